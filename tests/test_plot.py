import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import pdist
from sklearn.exceptions import NotFittedError

import edml
from edml import plot
from edml.explain.projection import compute_neighbor_embedding

plt.switch_backend("agg")

SPECIAL_NAMES = ["$\\nonsense$", "_hidden", "from $5 to $9"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    truth = np.arange(150) % 3
    X = rng.normal(size=(150, 3))
    X[:, 1] += 8 * truth
    return X, np.where(np.arange(150) < 45, truth, -1)


def fit_edml(X, y, **options):
    return edml.EDML(max_generations=3, random_state=0, **options).fit(X, y)


@pytest.fixture(scope="module")
def model(data):
    return fit_edml(*data)


def get_points(ax):
    return np.vstack([layer.get_offsets() for layer in ax.collections])


def get_legend_handles(ax):
    legend = ax.get_legend()
    pairs = zip(legend.get_texts(), legend.legend_handles, strict=True)
    return {text.get_text(): handle for text, handle in pairs}


def test_pca_layout_preserves_distances_of_2d_data(data):
    X, y = data[0][:, :2], data[1]
    model = fit_edml(X, y)
    before, after = plot.before_after(model, X, layout="pca")
    np.testing.assert_allclose(pdist(get_points(before)), pdist(X / X.std(0)), atol=1e-6)
    np.testing.assert_allclose(pdist(get_points(after)), pdist(model.transform(X)), atol=1e-5)


def test_rows_uses_neighbor_embedding(data, model):
    expected = compute_neighbor_embedding(model.transform(data[0]))
    np.testing.assert_array_equal(get_points(plot.rows(model, data[0])), expected)


@pytest.mark.parametrize("name", ["GuidedClustering", "KernelEDML", "DirectedKMeans"])
def test_plots_use_supplied_axes_for_every_learner(data, name):
    model = getattr(edml, name)(3).fit(*data)
    figure, axes = plt.subplots(4)
    assert plot.before_after(model, *data, ax=axes[:2]) == list(axes[:2])
    assert plot.metric(model, ax=axes[2]) is axes[2]
    assert plot.importances(model, ax=axes[3]) is axes[3]
    assert all(ax.has_data() for ax in axes)
    assert plt.get_fignums() == [figure.number]


def test_sampling_retains_labeled_rows(data, model):
    X = np.tile(data[0], (400, 1))
    y = np.r_[data[1], np.full(len(X) - 150, -1)]
    unlabeled, labeled = plot.rows(model, X, y, max_rows=200).collections
    assert (len(unlabeled.get_offsets()), len(labeled.get_offsets())) == (155, 45)


def test_cluster_graph_has_one_edge_per_adjacent_pair(data, model):
    lines, nodes = plot.cluster_graph(model, data[0]).collections
    assert len(lines.get_segments()) == (model.micro_distances_ == 1).sum() // 2
    sizes = np.bincount(model.micro_labels_)
    assert np.corrcoef(nodes.get_sizes(), sizes)[0, 1] == pytest.approx(1)


@pytest.mark.parametrize("learned", [False, True])
def test_som_plots_match_node_counts(data, learned):
    X, y = data
    model = (
        fit_edml(X, y, structure="som", som_shape=(3, 5)) if learned else edml.SOM((3, 5)).fit(X)
    )
    nodes = model.micro_labels_ if learned else model.labels_
    counts = np.array([np.bincount(nodes[y == label], minlength=15) for label in range(3)])
    actual = [ax.images[0].get_array() for ax in plot.som_density(model, X, y)]
    np.testing.assert_array_equal(actual, counts.reshape(3, 3, 5))

    ax = plot.som_classes(model, X, y)
    colors, legend = ax.images[0].get_array().reshape(15, 4), get_legend_handles(ax)
    for node in np.flatnonzero(counts.sum(0)):
        expected = legend[str(counts[:, node].argmax())].get_facecolor()
        np.testing.assert_allclose(colors[node], expected)


def test_convergence_plots_estimators_and_optimize_results(model):
    result = edml.optimize.minimize(lambda x: x @ x, [(-1, 1)] * 2, max_evaluations=200)
    first, second = plot.convergence({"fit": model, "sphere": result}).lines
    np.testing.assert_array_equal(first.get_data(), (model.evaluations_, model.history_))
    np.testing.assert_array_equal(second.get_data(), (result.evaluations, result.history))


def test_standardized_metric_is_scale_invariant(data):
    X = data[0] * [1000, 1, 0.001]
    model = fit_edml(X, data[1])
    expected = model.metric_ * np.outer(X.std(0), X.std(0))
    actual = plot.metric(model).images[0].get_array()
    np.testing.assert_allclose(actual, expected / np.trace(expected), atol=1e-6)
    raw = plot.metric(model, standardized=False).images[0].get_array()
    np.testing.assert_allclose(raw, model.metric_, atol=1e-9)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_columns_are_named_and_ranked(data, frame):
    X, y = data
    table = frame({"same": [1.0] * 150, "noise": X[:, 0], "kind": list("ab") * 75, "gap": X[:, 1]})
    model = fit_edml(table, y)
    ax = plot.importances(model, max_columns=2)
    assert [bar.get_width() for bar in ax.patches] == sorted(model.feature_importances_)[:1:-1]
    assert ax.get_yticklabels()[0].get_text() == "gap"
    assert "2 of 4" in ax.get_title()
    assert plot.metric(model, max_columns=1).get_xticklabels()[0].get_text() == "gap"
    assert len(get_points(plot.before_after(model, table, max_rows=40)[0])) == 40


def test_user_text_is_not_parsed_as_mathtext(data):
    table = pd.DataFrame(data[0], columns=SPECIAL_NAMES)
    y = [SPECIAL_NAMES[code] if code >= 0 else None for code in data[1]]
    model = fit_edml(table, y, structure="som", som_shape=(4, 4))
    plots = [
        [plot.rows(model, table, y)],
        [plot.cluster_graph(model, table)],
        [plot.som_classes(model, table, y)],
        plot.som_density(model, table, y),
        [plot.convergence(dict.fromkeys(SPECIAL_NAMES, model))],
        [plot.metric(model)],
        [plot.importances(model)],
    ]
    for axes in plots:
        axes[0].figure.canvas.draw()
        texts = [
            text for text in axes[0].figure.findobj(plt.Text) if text.get_text() in SPECIAL_NAMES
        ]
        assert {text.get_text() for text in texts} == set(SPECIAL_NAMES)
        assert not any(text.get_parse_math() for text in texts)


def test_legend_aggregates_classes_beyond_palette(data, model):
    legend = get_legend_handles(plot.rows(model, data[0], np.arange(150) % 50))
    assert list(legend)[-1] == "32 smaller"
    assert len({handle.get_facecolor() for handle in legend.values()}) == 19


def test_rows_accepts_single_row_or_column(data, model):
    assert get_points(plot.rows(model, data[0][:1])).tolist() == [[0, 0]]
    column = data[0][:, 1:2]
    assert not get_points(plot.rows(fit_edml(column, data[1]), column, layout="pca"))[:, 1].any()


def test_invalid_arguments_raise_descriptive_errors(data, model):
    X, y = data
    som = edml.SOM((3, 3)).fit(X)
    for message, call in {
        "149 labels for 150 rows": lambda: plot.rows(model, X, y[1:]),
        "layout must be": lambda: plot.rows(model, X, layout="tsne"),
        "has no map": lambda: plot.som_classes(model, X, y),
        "has no graph": lambda: plot.cluster_graph(som, X),
        "has no search": lambda: plot.convergence(som),
        "learns no metric": lambda: plot.metric(som),
        "no label 7": lambda: plot.som_density(som, X, y, classes=[7]),
        "150 classes": lambda: plot.som_density(som, X, np.arange(150)),
        "must hold 2 axes": lambda: plot.before_after(model, X, ax=plt.gca()),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(NotFittedError):
        plot.importances(edml.EDML())


def test_missing_matplotlib_error_names_install_command():
    code = "import sys; sys.modules['matplotlib'] = None; import edml; edml.plot"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert "pip install matplotlib" in run.stderr


@pytest.mark.filterwarnings("ignore:.*no labels")
def test_legend_names_discovered_clusters_by_title():
    X = np.random.default_rng(0).normal(9 * (np.arange(60) % 2))[:, None]
    model = edml.GuidedClustering(2, random_state=0).fit(X)
    legend = edml.plot.rows(model, X, layout="pca").get_legend()
    assert {text.get_text() for text in legend.get_texts()} == {"high x0", "low x0"}
