"""The tree over the clusters, and its cut into parents."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.cluster import hierarchy
from sklearn.metrics import adjusted_rand_score, silhouette_score

import edml
from edml import _core
from edml._utils.validation import make_execution_context
from edml.explain.parents import recut_parents
from edml.fitting.codebook import Codebook
from edml.fitting.encoding import encode_training_data
from edml.fitting.hierarchy import ClusterHierarchy
from samples import make_learner, make_partial_labels, parametrize_learners

pytestmark = pytest.mark.filterwarnings("ignore:.*holds rows")
TRUTH = np.arange(240) % 6
# Three pairs of nearby classes.
CENTERS = np.array([[0, 0, 0], [0, 0, 7], [40, 0, 0], [40, 0, 7], [0, 40, 0], [0, 40, 7]])
X = CENTERS[TRUTH] + np.random.default_rng(0).normal(size=(240, 3))


def build_tree(centers, sizes=None, declared=(), parent_count=0):
    sizes = np.ones(len(centers)) if sizes is None else sizes
    context = make_execution_context(1)
    return _core.build_hierarchy(
        centers, range(len(centers)), sizes, declared, parent_count, context
    )


def list_subtrees(linkage):
    return [set(node.pre_order()) for node in hierarchy.to_tree(linkage, rd=True)[1]]


def test_linkage_equals_scipy_ward():
    centers = np.random.default_rng(0).normal(size=(60, 5))
    np.testing.assert_allclose(build_tree(centers)[0], hierarchy.ward(centers))


def test_sizes_weigh_like_repeated_points():
    rng = np.random.default_rng(0)
    centers, sizes = rng.normal(size=(20, 3)), rng.integers(1, 9, 20)
    expected = hierarchy.ward(np.repeat(centers, sizes, axis=0))[-19:, 2]
    np.testing.assert_allclose(build_tree(centers, sizes)[0][:, 2], expected)


@pytest.mark.parametrize("parent_count", [2, 5, 17])
def test_default_cut_maximizes_silhouette_and_recovers_simulated_parents(parent_count):
    rng = np.random.default_rng(parent_count)
    truth = np.repeat(np.arange(parent_count), rng.integers(2, 7, parent_count))
    centers = rng.normal(size=(parent_count, 30))[truth] + 0.3 * rng.normal(size=(len(truth), 30))
    linkage, parents = build_tree(centers)
    assert adjusted_rand_score(truth, parents) == 1
    cuts = hierarchy.cut_tree(linkage, range(2, min(21, len(truth)))).T
    best_score = max(silhouette_score(centers, cut) for cut in cuts)
    assert silhouette_score(centers, parents) == pytest.approx(best_score)
    assert (np.diff(np.bincount(parents)) <= 0).all()


@pytest.mark.parametrize(
    ("cluster_count", "expected"), [(1, 1), (2, 2), (8, 4), (36, 12), (2000, 20)]
)
def test_parent_count_without_structure_follows_from_cluster_count(cluster_count, expected):
    linkage, parents = build_tree(np.random.default_rng(0).normal(size=(cluster_count, 24)))
    assert linkage.shape == (cluster_count - 1, 4)
    assert cluster_count == 1 or hierarchy.is_valid_linkage(linkage)
    assert len(set(parents)) == expected


@pytest.mark.parametrize("seed", range(20))
def test_declared_parents_are_subtrees_despite_ties_and_empty_clusters(seed):
    rng = np.random.default_rng(seed)
    centers, sizes = rng.integers(0, 3, (25, 2)).astype(float), rng.integers(0, 4, 25)
    declared = np.maximum(rng.integers(-4, 4, 25), -1)
    linkage, parents = build_tree(centers, sizes, declared, seed)
    assert hierarchy.is_valid_linkage(linkage)
    assert hierarchy.is_monotonic(linkage)
    subtrees = list_subtrees(linkage)
    assert all(set(np.flatnonzero(parents == parent)) in subtrees for parent in set(parents))
    assert all(set(np.flatnonzero(declared == name)) in subtrees for name in set(declared) - {-1})
    assert adjusted_rand_score(declared[declared >= 0], parents[declared >= 0]) == 1


def test_undeclared_cluster_joins_a_near_parent_and_not_a_distant_one():
    centers = np.array([[0.0], [1], [50], [51], [52], [200]])
    assert build_tree(centers, declared=[0, 0, 1, 1, -1, -1])[1].tolist() == [1, 1, 0, 0, 0, 2]


@parametrize_learners
def test_fit_has_a_hierarchy_and_model_file_preserves_it(name, tmp_path):
    model = make_learner(name, n_clusters=6).fit(X, make_partial_labels(TRUTH, 15))
    assert hierarchy.num_obs_linkage(model.cluster_linkage_) == model.n_clusters_
    assert set(model.cluster_parents_) == set(range(len(model.parent_titles_)))
    assert all(model.parent_titles_)
    model.save(tmp_path / "m")
    loaded = edml.load(tmp_path / "m")
    assert loaded.parent_titles_ == model.parent_titles_
    np.testing.assert_array_equal(loaded.cluster_parents_, model.cluster_parents_)
    np.testing.assert_array_equal(loaded.cluster_linkage_, model.cluster_linkage_)


def test_released_model_has_no_hierarchy():
    model = edml.load(Path(__file__).parents[1] / "model" / "released" / "1" / "guided.edml")
    assert not hasattr(model, "cluster_parents_")


@pytest.mark.filterwarnings("ignore:.*no labels")
def test_table_without_labels_gets_its_segments_and_can_be_recut():
    model = edml.GuidedClustering(6, random_state=0).fit(X)
    assert adjusted_rand_score(TRUTH // 2, model.cluster_parents_[model.labels_]) == 1
    assert model.parent_titles_[model.cluster_parents_[model.labels_[2]]].startswith("high x0")
    result = model._get_result()
    data = encode_training_data(result.parameters, X)
    for count, expected in [(1, 1), (4, 4), (50, 6)]:
        tree = recut_parents(result, data, count).hierarchy
        assert len(set(tree.parent_titles)) == len(set(tree.parents)) == expected
        np.testing.assert_array_equal(tree.linkage, model.cluster_linkage_)
    with pytest.raises(ValueError, match="parent_count"):
        recut_parents(result, data, 0)


def test_parents_take_declared_names_and_names_of_only_clusters():
    names = list("abcdef")
    y = np.array(names)[TRUTH]
    result = edml.GuidedClustering(6, random_state=0).fit(X, y)._get_result()
    codebook = Codebook(names, [""] * 6, ["odd", "even", "odd", "even", None, None], [[]] * 6)
    data = encode_training_data(result.parameters, X, y)
    tree = recut_parents(replace(result, codebook=codebook), data, 4).hierarchy
    assert [tree.parent_titles[parent] for parent in tree.parents] == [
        *["odd", "even"] * 2,
        "e",
        "f",
    ]


def test_parent_names_are_unique_and_not_empty():
    tree = ClusterHierarchy(np.empty((0, 4)), np.arange(4), ["a", "", "a (4)", "a"])
    assert tree.make_parent_names() == ["a", "parent 2", "a (4)", "a (4) (4)"]
