"""Every labelled data set of a data directory, as a numeric matrix, and the simulated ones.

The directory has three subdirectories:

    field/data      prepared vectors and tables: see bench/field/tasks.py
    jobs/data       raw exports, topics_NAME.csv.gz with the column "text" and tables_NAME.csv.gz,
                    each with its classes in "true_class"
    datasets        numeric tables: see bench/scenarios.py
"""

from argparse import Namespace

import pandas as pd

import scenarios
from edml.fitting.encoding import encode_training_data
from edml.fitting.parameters import GuidedParameters
from edml.tables.columns import ColumnRecipe
from field import tasks as field

from .simulations import generate_simulations


def load_datasets(directory):
    """Return the features and classes of each data set, by name."""
    sources = (
        field.load_datasets(Namespace(data=directory / "field/data", names=None)),
        scenarios.load_tables(Namespace(data=directory / "datasets", names=None)),
        _load_exports(directory / "jobs/data"),
        generate_simulations(),
    )
    return {name: (_encode_table(X), truth) for source in sources for name, X, truth in source}


def _load_exports(directory):
    for path in sorted([*directory.glob("topics_*"), *directory.glob("tables_*")]):
        table = pd.read_csv(path, keep_default_na=False, na_values=[""])
        truth = pd.factorize(table["true_class"])[0]
        X = table[["text"]].fillna("") if "text" in table else table.filter(regex="^(?!true_)")
        yield path.name.split(".")[0], X, truth


def _encode_table(X):
    is_text = isinstance(X, pd.DataFrame) and list(X) == ["text"]
    recipe = ColumnRecipe.learn(X, text="text") if is_text else None
    return encode_training_data(GuidedParameters(), X, recipe=recipe).features
