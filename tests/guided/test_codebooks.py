"""Groups that are given by name, by description or by marker columns."""

import pickle
import zlib

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import edml
from edml.exceptions import DataWarning
from samples import make_blobs, make_partial_labels
from texts import make_tickets

TOPICS = ["baggage", "delay", "food", "seats"]


class TopicEncoder:
    """Sums word vectors. A word such as "food7" is noise plus the vector of its letters."""

    def encode(self, texts):
        return [sum(map(self._embed_word, text.split()), np.full(96, 1e-3)) for text in texts]

    def _embed_word(self, word):
        stem = word.lower().strip(":,").rstrip("0123456789")
        return self._draw_vector(stem) + self._draw_vector(f"{word} ")

    @staticmethod
    def _draw_vector(key):
        return np.random.default_rng(zlib.crc32(key.encode())).normal(size=96)


def make_comments(seed=0, row_count=240, topic_word_count=3):
    """Return a table of texts, its recipe, and each text's topic. No text has a topic's name."""
    rng = np.random.default_rng(seed)
    truth = np.resize(TOPICS, row_count)
    texts = [
        " ".join(
            [f"{topic}{number}" for number in rng.integers(30, size=topic_word_count)]
            + ["".join(rng.choice(list("klmnop"), 3)) for _ in range(3)]
        )
        for topic in truth
    ]
    table = pl.DataFrame({"text": texts})
    return table, edml.ColumnRecipe.learn(table, text="text", encoder=TopicEncoder()), truth


@pytest.fixture(scope="module")
def comments():
    return make_comments()


def fit_comments(comments, y=None, codebook=None, **parameters):
    table, recipe, _ = comments
    model = edml.GuidedClustering(random_state=0, **parameters)
    return model.fit(table, y, codebook=codebook, recipe=recipe)


def make_cells(seed=0):
    """Return counts of 120 genes and each cell's type. Type t is high in genes 10t to 10t + 9."""
    rng = np.random.default_rng(seed)
    types = np.arange(360) % 3
    rates = np.where(np.arange(120) // 10 == types[:, None], 4.0, 0.4)
    return rng.poisson(rates * rng.uniform(0.5, 2, (360, 1))), types


def to_anndata(counts):
    anndata = pytest.importorskip("anndata")
    genes = pd.DataFrame(index=[f"G{index}" for index in range(counts.shape[1])])
    return anndata.AnnData(sparse.csr_matrix(counts), var=genes)


@pytest.mark.parametrize("seed", range(3))
def test_names_alone_classify_the_rows(seed):
    comments = table, _, truth = make_comments(seed)
    model = fit_comments(comments, codebook=TOPICS[::-1])
    assert model.cluster_names_ == TOPICS[::-1]
    assert np.mean(model.predict_names(table) == truth) > 0.97
    np.testing.assert_array_equal(model.predict(table), model.labels_)
    assert np.isnan(model.cluster_accuracy_intervals_).all()


@pytest.mark.parametrize("row_count", [4, 8, 20])
def test_names_classify_a_very_small_table(row_count):
    comments = table, _, truth = make_comments(row_count=row_count)
    assert (fit_comments(comments, codebook=TOPICS).predict_names(table) == truth).all()


@pytest.mark.parametrize("codebook", [TOPICS[:1], TOPICS[:2]])
def test_unlisted_classes_are_discovered(comments, codebook):
    table, _, truth = comments
    model = fit_comments(comments, codebook=codebook)
    assert model.cluster_names_ == codebook + [None] * (4 - len(codebook))
    assert adjusted_rand_score(truth, model.labels_) > 0.95
    assert np.mean(model.predict_names(table)[truth == "baggage"] == "baggage") > 0.95


@pytest.mark.parametrize("listed", [TOPICS, TOPICS[:2]])
def test_entry_that_matches_no_row_stays_empty(comments, listed):
    model = fit_comments(comments, codebook=["volcanoes", *listed])
    assert model.cluster_names_[: len(listed) + 1] == ["volcanoes", *listed]
    assert not (model.labels_ == 0).any()
    assert model.predict_proba(comments[0])[:, 0].max() < 1e-3


@pytest.mark.parametrize(
    ("parameters", "discovered_count"),
    [
        ({"resolution": 0}, 0),
        ({"n_clusters": 2}, 0),
        ({"n_clusters": 3}, 1),
        ({"n_clusters": 4}, 2),
    ],
)
def test_cluster_count_includes_the_entries(comments, parameters, discovered_count):
    model = fit_comments(comments, codebook=TOPICS[:2], **parameters)
    assert model.cluster_names_ == TOPICS[:2] + [None] * discovered_count
    assert np.mean(model.labels_[comments[2] == "delay"] == 1) > 0.95


def test_discovered_cluster_is_nearest_to_a_similar_class_and_not_to_a_diffuse_one():
    rng = np.random.default_rng(0)
    truth, centers = np.arange(800) % 8, np.eye(80)[:8]
    centers[7] = 0.3 * centers[6] + 0.95 * centers[7]
    rotation = np.linalg.qr(rng.normal(size=(80, 80)))[0]
    X = (centers[truth] + 0.1 * rng.normal(size=(800, 80))) @ rotation
    y = np.where(np.arange(800) < 40, np.take(["mixed"] * 6 + ["similar", None], truth), None)
    model = edml.GuidedClustering(3, random_state=0).fit(X, y)
    assert model.cluster_nearest_ == [None, None, "similar"]


def test_too_few_clusters_for_the_codebook_are_rejected(comments):
    with pytest.raises(ValueError, match="name 4 classes, so n_clusters must be at least"):
        fit_comments(comments, codebook=TOPICS, n_clusters=3)


def test_description_gives_a_code_its_meaning(comments):
    table, _, truth = comments
    model = fit_comments(comments, codebook={f"Q{i}": topic for i, topic in enumerate(TOPICS)})
    assert np.mean(np.take(TOPICS, model.predict(table)) == truth) > 0.97


def test_labels_outweigh_swapped_names(comments):
    table, _, truth = comments
    swapped = pd.Series(truth).replace({"baggage": "delay", "delay": "baggage"}).to_numpy()
    model = fit_comments(comments, np.where(np.arange(240) < 8, swapped, None), TOPICS)
    assert np.mean(model.predict_names(table) == swapped) > 0.95


def test_labels_pairs_and_entries_mix(comments):
    table, recipe, truth = comments
    y = ["BAGGAGE", None, None, "chairs", "BAGGAGE", None, None, "chairs"] + [None] * 232
    model = edml.GuidedClustering(random_state=0).fit(
        table, y, must_link=[(1, 5)], cannot_link=[(1, 2)], codebook=TOPICS[:3], recipe=recipe
    )
    assert model.cluster_names_ == ["BAGGAGE", "delay", "food", "chairs"]
    assert np.mean(np.take(TOPICS, model.labels_) == truth) > 0.95


def test_meaningful_label_names_help_and_others_change_nothing():
    comments = _, _, truth = make_comments(topic_word_count=1, row_count=120)
    indices = np.where(np.arange(120) < 8, np.arange(120) % 4, -1)

    def fit_with_names(names):
        model = fit_comments(comments, np.take([*names, None], indices), resolution=0)
        return np.array([names.index(name) for name in model.cluster_names_])[model.labels_]

    expected = fit_with_names([0, 1, 2, 3])
    np.testing.assert_array_equal(fit_with_names(["c0", "c1", "c2", "c3"]), expected)
    scores = [
        np.mean(np.take(TOPICS, clusters) == truth)
        for clusters in (expected, fit_with_names(TOPICS), fit_with_names(TOPICS[::-1]))
    ]
    assert scores[1] > scores[0]
    assert scores[2] >= scores[0] - 0.02


def test_descriptions_work_without_an_encoder():
    table, truth = make_tickets()
    codebook = {
        "delivery": "parcel, courier",
        "billing": "refund, invoice",
        "login": "password, account",
    }
    recipe = edml.ColumnRecipe.learn(table, text="body", columns=[], encoder="tfidf")
    model = edml.GuidedClustering(resolution=0, random_state=0)
    assert (model.fit(table, codebook=codebook, recipe=recipe).predict_names(table) == truth).all()


def test_validation_uses_the_codebook_and_reuses_the_folds(comments):
    table, recipe, truth = comments
    y = np.where(np.arange(240) < 40, truth, None)
    arguments = {"codebook": TOPICS, "recipe": recipe}
    reused = fit_comments(comments, y, TOPICS).validate(table, y, **arguments)
    assert reused == edml.GuidedClustering(random_state=0).validate(table, y, **arguments)
    assert reused.agreement > 0.9


def test_result_does_not_depend_on_the_thread_count():
    comments = make_comments(row_count=600, topic_word_count=1)
    single, several = (fit_comments(comments, codebook=TOPICS[:3], n_jobs=n) for n in (1, 3))
    np.testing.assert_array_equal(
        single.predict_proba(comments[0]), several.predict_proba(comments[0])
    )


def test_codebook_survives_saving_and_a_warm_start(comments, tmp_path):
    table, recipe, _ = comments
    names = ["volcanoes", *TOPICS]
    codebook = pd.DataFrame(
        {" Name": names, "PARENT": [None, "ground", "ground", "cabin", "Cabin"]}
    )
    model = fit_comments(comments, codebook=codebook, warm_start=True)
    model.save(tmp_path / "model.edml")
    loaded = edml.load(tmp_path / "model.edml", encoder=TopicEncoder())
    np.testing.assert_array_equal(loaded.predict_proba(table), model.predict_proba(table))
    assert [loaded.parent_titles_[parent] for parent in loaded.cluster_parents_[1:]] == [
        "ground", "ground", "cabin", "cabin",
    ]  # fmt: skip
    loaded.fit(table, codebook=codebook, recipe=recipe)
    assert loaded.cluster_names_ == names
    assert np.mean(loaded.labels_ == model.labels_) > 0.97


def test_review_regroups_with_the_codebook(comments, tmp_path):
    table, recipe, truth = comments
    review = edml.Review(table, codebook=["volcanoes", *TOPICS], recipe=recipe)
    review.rename("food", "meals")
    review.save(tmp_path / "comments.review")
    review = edml.Review.open(tmp_path / "comments.review", encoder=TopicEncoder())
    review.regroup()
    assert np.mean(review.groups == np.where(truth == "food", "meals", truth)) > 0.97


@pytest.mark.parametrize("form", ["sparse", "frame", "batches"])
def test_markers_name_cell_types(form):
    counts, types = make_cells()
    codebook = {"first": ["G0", "g1"], "second": "G10; G11", "absent": ["G100", "G101"]}
    X, arguments = to_anndata(counts), {}
    if form == "frame":
        X = pd.DataFrame(counts, columns=X.var_names)
    elif form == "batches":
        arguments["batch"] = np.arange(360) // 180
    model = edml.GuidedClustering(random_state=0).fit(X, codebook=codebook, **arguments)
    assert model.cluster_names_ == ["first", "second", "absent", None]
    assert np.mean(model.labels_ == np.take([0, 1, 3], types)) > 0.97
    assert pickle.loads(pickle.dumps(model)).cluster_names_ == model.cluster_names_


def test_missing_markers_are_reported():
    X = to_anndata(make_cells()[0])
    with pytest.warns(DataWarning, match="markers 'CD3E', so they are ignored"):
        edml.GuidedClustering().fit(X, codebook={"first": ["G0", "CD3E"]})
    with pytest.raises(ValueError, match=r"has neither \('CD3E' are not among"):
        edml.GuidedClustering().fit(X, codebook={"first": ["CD3E"]})


@pytest.mark.parametrize(
    ("codebook", "error", "message"),
    [
        (["a", "b"], ValueError, "needs text to compare its names with, or marker columns"),
        ("codes.csv", TypeError, "must be a list of names"),
        ([], ValueError, "must have 1 to"),
        (["a", " "], ValueError, "entry 2 of the codebook has no name"),
        ([["a"]], TypeError, "entry 1 of the codebook must be a name"),
        ({"a": {"parent": "b"}}, TypeError, "to give parents, pass a frame"),
        ({"a": "x", "A ": "y"}, ValueError, "lists 'A' twice"),
        ({"a": "x" * 10_001}, ValueError, "over 10,000 characters"),
        (pd.DataFrame({"code": ["a"]}), ValueError, "has no column 'name'"),
    ],
)
def test_invalid_codebook_is_rejected(codebook, error, message):
    X, truth = make_blobs()
    with pytest.raises(error, match=message):
        edml.GuidedClustering().fit(X, make_partial_labels(truth), codebook=codebook)


def test_white_space_in_a_name_is_normalized(comments):
    assert fit_comments(comments, codebook=[" late\u00a0 delay"]).cluster_names_[0] == "late delay"


def test_other_learners_reject_a_codebook():
    with pytest.raises(ValueError, match="only GuidedClustering takes `codebook=`"):
        edml.DirectedKMeans().fit(make_blobs()[0], codebook=["a"])
