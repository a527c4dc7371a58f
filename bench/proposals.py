"""Measure the rows that `Review.propose_rows` proposes for a class, from its name alone."""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import edml

DATASETS = ("airline_reasons", "assistant_intents", "long_articles", "patient_feedback")
MAX_ROWS, CLASS_COUNT, LABEL_COUNT = 3000, 5, 60


def measure_proposals(table):
    """Yield the scores of some classes, under three kinds of supervision of the other classes."""
    texts, truth = table[["text"]], table.true_class.to_numpy()
    options = {"recipe": edml.ColumnRecipe.learn(texts, text="text"), "n_jobs": 1}
    classes, rng = sorted(set(truth)), np.random.RandomState(0)
    unsupervised = edml.Review(texts, **options)
    for name in rng.permutation(classes)[:CLASS_COUNT].tolist():
        y = np.where((rng.permutation(len(truth)) < LABEL_COUNT) & (truth != name), truth, None)
        codebook = [other for other in classes if other != name]
        for supervision, review in {
            "nothing": unsupervised,
            "labels": edml.Review(texts, y, **options),
            "entries": edml.Review(texts, codebook=codebook, **options),
        }.items():
            is_correct = pd.Series(truth[review.propose_rows(name)] == name)
            yield {
                "supervision": supervision,
                "precision": is_correct.mean(),
                "first_third": is_correct.head(max(len(is_correct) // 3, 1)).mean(),
                "recall": is_correct.sum() / np.sum(truth == name),
            }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="as for bench/codebooks.py")
    directory, records = parser.parse_args().data, []
    warnings.simplefilter("ignore")
    for dataset in DATASETS:
        table = pd.read_csv(directory / f"topics_{dataset}.csv.gz", keep_default_na=False)
        records += measure_proposals(table.sample(min(len(table), MAX_ROWS), random_state=0))
    print(pd.DataFrame(records).groupby("supervision").mean().round(2).to_string())


if __name__ == "__main__":
    main()
