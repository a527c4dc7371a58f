"""Compare a learner with k-means on a directory of labelled tables: ARI and single-thread time."""

import time

import pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from scenarios import Task, average_by_scenario, generate_tasks, make_parser


def measure_task(task: Task, learner: str) -> dict[str, object]:
    """Return the ARI and CPU seconds of k-means and of `learner` on `task`."""
    scaled = scale(task.X[:, task.X.std(0) > 0])
    start = time.process_time()
    kmeans_labels = KMeans(task.n_classes, n_init=10, random_state=0).fit_predict(scaled)
    kmeans_end = time.process_time()
    clusters = task.fit(learner=learner).labels_
    end = time.process_time()
    return {
        "scenario": task.scenario,
        "table": task.table,
        "kmeans": task.score(kmeans_labels),
        "edml": task.score(clusters),
        "kmeans_seconds": kmeans_end - start,
        "edml_seconds": end - kmeans_end,
    }


def main() -> None:
    """Print the ARI for each table and scenario, the means, the worst case and the time."""
    parser = make_parser(__doc__)
    parser.add_argument("--learner", default="GuidedClustering", help="a learner's class name")
    options = parser.parse_args()
    with threadpool_limits(1):
        runs = pd.DataFrame(measure_task(task, options.learner) for task in generate_tasks(options))
    for method in ("kmeans", "edml"):
        mean_scores = runs.pivot_table(method, "table", "scenario", sort=False)
        print(f"{method}:", mean_scores.round(3).to_string(na_rep="-"), "", sep="\n")
    print(average_by_scenario(runs)[["kmeans", "edml"]].round(3).to_string(), end="\n\n")
    gains = (runs.edml - runs.kmeans).groupby([runs.table, runs.scenario]).mean()
    print(f"minimum gain over k-means: {gains.min():+.3f}, at {gains.idxmin()}")
    edml_seconds, kmeans_seconds = runs.edml_seconds.sum(), runs.kmeans_seconds.sum()
    print(
        f"{len(runs)} fits: {edml_seconds:.1f} s against {kmeans_seconds:.1f} s, "
        f"or {edml_seconds / kmeans_seconds:.1f}x k-means"
    )


if __name__ == "__main__":
    main()
