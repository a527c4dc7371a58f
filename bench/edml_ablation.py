"""Ablation of EDML: the contributions of the informed initialisation and of the search to ARI."""

import pandas as pd

from scenarios import average_by_scenario, generate_tasks, make_parser

VARIANTS = {
    "random start, no search": {"init": "random", "max_evaluations": 1},
    "random start, 480 evaluations": {"init": "random", "max_evaluations": 480},
    "informed start, no search": {"max_evaluations": 1},
    "informed start, default search": {},
}


def main() -> None:
    """Print each variant's mean ARI in each scenario."""
    runs = pd.DataFrame(
        {"scenario": task.scenario, "table": task.table}
        | {
            name: task.score(task.fit(learner="EDML", **parameters).labels_)
            for name, parameters in VARIANTS.items()
        }
        for task in generate_tasks(make_parser(__doc__).parse_args())
    )
    print(average_by_scenario(runs).T.round(3).to_string())


if __name__ == "__main__":
    main()
