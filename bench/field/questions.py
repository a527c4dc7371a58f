"""ARI after eight rounds of active learning from no supervision, on 3,000 rows per data set."""

import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score
from tasks import load_datasets, make_parser, make_rng, select_rows

import edml

N_ROWS, N_ROUNDS, N_PAIRS = 3000, 8, 200


def fit_guided(X, y=None, **constraints):
    return edml.GuidedClustering(random_state=0).fit(X, y, **constraints)


def query_labels(X, truth, choose_rows):
    """Return a model fitted on up to 40 queried labels, or two per class if that is more."""
    y, batch_size = np.full(len(truth), -1), max(40, 2 * (truth.max() + 1)) // N_ROUNDS
    for _ in range(N_ROUNDS):
        rows = choose_rows(y, batch_size)
        y[rows] = truth[rows]
    return fit_guided(X, y)


def query_pairs(X, truth):
    pairs, model = np.empty((0, 2), int), fit_guided(X)
    for _ in range(N_ROUNDS):
        pairs = np.r_[pairs, model.suggest_pairs(N_PAIRS // N_ROUNDS)]
        same_class = truth[pairs[:, 0]] == truth[pairs[:, 1]]
        model = fit_guided(X, must_link=pairs[same_class], cannot_link=pairs[~same_class])
    return model


def compare_strategies(X, truth, rng):
    models = {
        "random rows": query_labels(
            X, truth, lambda y, batch_size: rng.permutation(np.flatnonzero(y < 0))[:batch_size]
        ),
        "suggested rows": query_labels(
            X, truth, lambda y, batch_size: fit_guided(X, y).suggest_rows(batch_size)
        ),
        "suggested pairs": query_pairs(X, truth),
    }
    return {name: adjusted_rand_score(truth, model.labels_) for name, model in models.items()}


def main():
    warnings.simplefilter("ignore")
    scores = {
        name: compare_strategies(
            select_rows(X, slice(N_ROWS)), truth[:N_ROWS], make_rng(name, "loop")
        )
        for name, X, truth in load_datasets(make_parser(__doc__).parse_args())
    }
    table = pd.DataFrame(scores).T
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
