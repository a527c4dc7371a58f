"""Topic discovery by TEXTOIR's protocol, on the text data sets that have a column "split"."""

import itertools
import warnings

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from tasks import make_parser, make_rng, read_dataset, select_rows

import edml

KNOWN_CLASS_FRACTIONS, LABELED_FRACTION = (0.25, 0.5, 0.75), 0.1


def compute_accuracy(X, truth, is_training, known_fraction, rng):
    """Return the test accuracy under the optimal (Hungarian) matching of clusters to classes."""
    train, test = np.flatnonzero(is_training), np.flatnonzero(~is_training)
    y, n_classes = np.full(len(train), -1), int(truth.max()) + 1
    for label in rng.permutation(n_classes)[: round(known_fraction * n_classes)]:
        rows = rng.permutation(np.flatnonzero(truth[train] == label))
        y[rows[: round(LABELED_FRACTION * len(rows))]] = label
    model = edml.GuidedClustering(n_classes, random_state=0).fit(select_rows(X, train), y)
    contingency = pd.crosstab(truth[test], model.predict(select_rows(X, test))).to_numpy()
    return contingency[linear_sum_assignment(contingency, maximize=True)].sum() / len(test)


def main():
    parser = make_parser(__doc__)
    parser.add_argument("--text", action="store_true", help="fit on raw texts instead of vectors")
    parser.set_defaults(seeds=[0, 1, 2])
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    runs = []
    for path in sorted(options.data.glob("text_*.csv.gz")):
        name, table = path.name.split(".")[0], pd.read_csv(path)
        if "split" not in table or name not in (options.names or [name]):
            continue
        X, classes = read_dataset(options.data, name)
        row_indices = np.flatnonzero(table["split"].isin(["train", "test"]))
        X = select_rows(table[["text"]] if options.text else X, row_indices)
        truth = pd.factorize(classes, sort=True)[0][row_indices]
        is_training = table["split"].to_numpy()[row_indices] == "train"
        for known_fraction, seed in itertools.product(KNOWN_CLASS_FRACTIONS, options.seeds):
            score = compute_accuracy(
                X, truth, is_training, known_fraction, make_rng(name, known_fraction, seed)
            )
            runs.append({"name": name, "known": known_fraction, "accuracy": score})
    means = pd.DataFrame(runs).groupby(["name", "known"]).mean()
    print(means.round(3).to_string(), f"mean {means['accuracy'].mean():.3f}", sep="\n")


if __name__ == "__main__":
    main()
