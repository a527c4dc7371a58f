"""Run the EDML paper's experiments, and write their tables and figures.

    python bench/paper --data DIR

Each result uses Table 3's budget if `--full` has finished its searches, and otherwise the quick
budget. Fits are cached in the output directory, so an interrupted run resumes. Delete it to refit.
"""

import argparse
import time
from pathlib import Path

import comparison
import full_budget
import label_fraction
import maps
import rings
import searches
from study import TABLE_3, Study

EXPERIMENTS = {
    "rings": rings.run_experiment,
    "landscape": searches.run_landscape,
    "optimizers": searches.run_optimizers,
    "labels": label_fraction.run_experiment,
    "maps": maps.run_experiment,
    "tables": comparison.run_experiment,
}


def main():
    parser = argparse.ArgumentParser("python bench/paper", description=__doc__.splitlines()[0])
    add_argument = parser.add_argument
    add_argument(
        "--data",
        type=Path,
        required=True,
        help="a directory of NAME.csv files with a column 'class'",
    )
    add_argument("--full", action="store_true", help="first run the searches at Table 3's budgets")
    add_argument("--only", nargs="+", choices=EXPERIMENTS, default=list(EXPERIMENTS))
    add_argument(
        "--names", nargs="+", choices=TABLE_3, default=list(TABLE_3), help="the data sets to use"
    )
    add_argument(
        "--peer-python", type=Path, help="a Python that has metric-learn, to run ITML and LMNN"
    )
    add_argument(
        "--quoted", type=Path, help="the paper's Tables 4 and 5: split,dataset,method,wpfm"
    )
    add_argument("--page", type=Path, help="docs/paper.md, to update its tables and images")
    add_argument(
        "--output", type=Path, default=Path(__file__).resolve().parents[1] / "results" / "paper"
    )
    args = parser.parse_args()
    optional_paths = [args.peer_python, args.quoted, args.page]
    inputs = [*(args.data / f"{name}.csv" for name in args.names), *optional_paths]
    if missing := [str(path) for path in inputs if path and not path.is_file()]:
        parser.error(f"no such file: {', '.join(missing)}")

    args.output.mkdir(parents=True, exist_ok=True)
    study = Study(args.data, args.output, args.names, *optional_paths)
    if args.full:
        full_budget.run_searches(study)
    for name in args.only:
        start = time.process_time()
        EXPERIMENTS[name](study)
        print(f"({name}: {time.process_time() - start:.0f} s of CPU in this process)", flush=True)
    print(f"\nTables and figures are in {args.output}")


main()
