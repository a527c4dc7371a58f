"""Figs. 10 to 13: SOMs of Segment, Euclidean and learned with and without smoothing."""

import numpy as np
import pandas as pd
from study import fit_preprocessor, make_subplots

import edml
from edml import plot
from edml.metrics import weighted_purity

SOM_SHAPE = (13, 13)


def fit_edml_som(study, smoothed):
    options = study.get_search_options("segment") | {"n_neighbors": 5 if smoothed else 0}
    model = edml.EDML(structure="som", som_shape=SOM_SHAPE, index="wfme", random_state=0, **options)
    return model.fit(*study.load_dataset("segment"))


def score_som(nodes, classes):
    """Return node purity, and the fraction of adjacent non-empty nodes with one majority class."""
    majority_class = pd.crosstab(nodes, pd.factorize(classes)[0]).idxmax(axis=1)
    grid = majority_class.reindex(range(np.prod(SOM_SHAPE))).to_numpy(float).reshape(SOM_SHAPE)
    differences = np.r_[np.diff(grid, axis=0).ravel(), np.diff(grid, axis=1).ravel()]
    return {
        "Node purity": weighted_purity(classes, nodes),
        "Adjacent nodes that share a class": np.mean(differences[~np.isnan(differences)] == 0),
    }


def run_experiment(study):
    if not study.filter_names("segment"):
        return
    X, classes = study.load_dataset("segment")
    Z = fit_preprocessor(X).transform(X)
    soms = {
        "SOM": (edml.SOM(SOM_SHAPE).fit(Z), Z),
        "EDML-SOM, no smoothing": (study.load_or_compute(fit_edml_som, False), X),
        "EDML-SOM, smoothing": (study.load_or_compute(fit_edml_som, True), X),
    }
    figure, axes = make_subplots(1, 3, (3.3, 3))
    scores = {}
    for index, (title, (model, rows)) in enumerate(soms.items()):
        ax = plot.som_classes(model, rows, classes, ax=axes[0, index])
        ax.set_title(title)
        ax.get_legend().set_visible(index == 2)
        densities = plot.som_density(model, rows, classes)[0].figure
        densities.suptitle(title)
        study.save_figure(f"fig{11 + index}_densities", densities)
        scores[title] = score_som(getattr(model, "micro_labels_", model.labels_), classes)
    study.save_figure("segment-maps", figure)
    study.save_table("fig10_maps", pd.DataFrame(scores).T.rename_axis("Map"))
