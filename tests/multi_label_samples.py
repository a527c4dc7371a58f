"""Tables and texts whose rows have several groups."""

import numpy as np
import polars as pl

from edml import GuidedClustering
from edml.tables.columns import ColumnRecipe
from texts import PRODUCTS, TEMPLATES_BY_TOPIC

NAMES = np.array(["a", "b", "c"])
TOPICS = np.array(sorted(TEMPLATES_BY_TOPIC))
CODEBOOK = {
    "billing": "refund of a charge or invoice",
    "delivery": "courier or parcel",
    "login": "account password to log in",
}
FILLERS = ["thank you for reading this", "we moved house last spring", "the weather was fine today"]


def make_model(**parameters):
    return GuidedClustering(**{"multi_label": True, "random_state": 0, **parameters})


def to_label_lists(is_member, labeled_count, names=NAMES):
    """Return the names of the leading `labeled_count` rows, and None for the others."""
    lists = [names[row].tolist() for row in is_member[:labeled_count]]
    return lists + [None] * (len(is_member) - labeled_count)


def make_logistic_table(row_count=600, seed=0):
    """Return rows, groups drawn from a known logistic model, and its probabilities."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, 6))
    probabilities = 1 / (1 + np.exp(-(3 * X[:, :3] - [0, 1, 3])))
    return X, rng.random(probabilities.shape) < probabilities, probabilities


def make_marker_counts(row_count=300, column_count=300):
    """Return counts in which group i raises the columns from 10 * i to 10 * i + 9."""
    rng = np.random.default_rng(0)
    is_member = rng.random((row_count, 3)) < 0.35
    rates = np.full((row_count, column_count), 0.3)
    rates[:, :30] += 4 * np.repeat(is_member, 10, axis=1)
    return rng.poisson(rates).astype(float), is_member


def make_comments(row_count=200, seed=0):
    """Return texts with a sentence for each of their topics and a filler, and their topics."""
    rng = np.random.default_rng(seed)
    is_member = rng.random((row_count, 3)) < 0.4
    texts = []
    for row in is_member:
        templates = [rng.choice(TEMPLATES_BY_TOPIC[topic]) for topic in TOPICS[row]]
        sentences = [template.format(rng.choice(PRODUCTS)) for template in templates]
        texts.append(". ".join(rng.permutation([*sentences, rng.choice(FILLERS)])) + ".")
    return pl.DataFrame({"body": texts}), is_member


def fit_comments(table, y=None, codebook=None, **parameters):
    recipe = ColumnRecipe.learn(table, text="body", encoder="tfidf")
    return make_model(**parameters).fit(table, y, recipe=recipe, codebook=codebook)


def compute_f1(memberships, is_member):
    predicted = memberships[:, : is_member.shape[1]] >= 0.5
    return 2 * (predicted & is_member).sum() / (predicted.sum() + is_member.sum())
