import copy
import pickle
import shutil
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

import edml
from edml.tables.columns import ColumnRecipe
from edml.text.lsa import Vocabulary
from samples import run_python
from texts import LetterFrequencyEncoder, make_tickets, to_cluster_names, write_bert

TABLE, TRUE_TOPICS = make_tickets()
X, Y = TABLE.select("body"), TABLE["topic"]


def fit_model(encoder, table=X):
    recipe = ColumnRecipe.learn(table, columns=table.columns, text="body", encoder=encoder)
    return edml.GuidedClustering(3, random_state=0).fit(table, Y, recipe=recipe)


def infer_kinds(table, **options):
    return {encoder.name: encoder.kind for encoder in ColumnRecipe.learn(table, **options).encoders}


@pytest.mark.parametrize("convert", [pl.DataFrame.to_pandas, pl.DataFrame.to_arrow])
def test_text_only_frame_is_embedded_by_default(convert, tmp_path):
    model = edml.GuidedClustering(3, random_state=0).fit(convert(X), Y)
    assert (to_cluster_names(model, model.labels_) == TRUE_TOPICS).mean() > 0.95
    model.save(tmp_path / "model.edml")
    model, new_texts = edml.load(tmp_path / "model.edml"), ["Package not delivered", "Billed twice"]
    clusters = model.predict(convert(pl.DataFrame({"body": new_texts})))
    assert to_cluster_names(model, clusters).tolist() == ["delivery", "billing"]


def test_options_select_the_embedded_columns():
    table = TABLE.drop("topic").with_columns(size=pl.int_range(90) % 7, title=pl.col("body") + "!")
    table = table.with_columns(address=pl.format("{} the old mill road", pl.int_range(90)))
    tfidf = {"encoder": "tfidf"}
    assert infer_kinds(table) == {"size": "number"}
    assert infer_kinds(table, text="Title", **tfidf) == {"title": "text"}
    assert infer_kinds(table, ignore="size", **tfidf) == {"body": "text", "title": "text"}
    assert infer_kinds(table, columns="body", **tfidf) == {"body": "text"}
    assert infer_kinds(table, columns="size", text="body", **tfidf) == {
        "body": "text",
        "size": "number",
    }
    with pytest.raises(ValueError, match=r"no column is left.*`text=`"):
        infer_kinds(table.select("id", "address"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"text": "bdy"}, "did you mean 'body'"),
        (
            {"text": "body", "ignore": "body"},
            r"cannot be embedded, because it is left out \(ignored",
        ),
        ({"encoder": "tfidf"}, "no column is embedded; name one with `text=`"),
        ({"text": "body", "encoder": 3}, "an object with encode.*got int"),
        (
            {"text": "body", "encoder": LetterFrequencyEncoder("")},
            "must return a row of finite numbers",
        ),
        ({"text": "id", "columns": [], "encoder": "tfidf"}, "texts that share no words"),
        ({"text": "blank", "columns": [], "encoder": "tfidf"}, "'blank': empty"),
    ],
)
def test_invalid_text_options_are_rejected(options, message):
    with pytest.raises(ValueError, match=message):
        ColumnRecipe.learn(TABLE.with_columns(blank=pl.lit(" ")), **options)


def test_lsa_matches_truncated_svd_of_tfidf():
    texts = pl.Series([*X["body"], "Refund REFUND refund the lamp"])
    tfidf = TfidfVectorizer(sublinear_tf=True, min_df=2, token_pattern=r"\w+").fit_transform(texts)
    left_vectors, singular_values, _ = np.linalg.svd(tfidf.toarray())
    # Nine templates and ten products span 18 components, followed by a large spectral gap.
    expected = normalize(left_vectors[:, :18] * singular_values[:18])
    vocabulary = Vocabulary.learn(texts, 18)
    actual = vocabulary.embed(texts, 50)
    np.testing.assert_allclose(actual @ actual.T, expected @ expected.T, atol=0.01)
    assert Vocabulary.learn(texts.reverse(), 18) == vocabulary
    assert not vocabulary.embed(pl.Series(["unheard", "!"]), 50).any()


def test_vocabulary_supports_any_script_and_omits_singletons_and_codes():
    texts = pl.Series(["退款 Größe возврат Kowalski 5550123", "要退 GRÖßE Возврат 5550123"])
    assert set(Vocabulary.learn(texts, 8).words) == {"退", "größe", "возврат"}


def test_tfidf_works_without_text_extra_and_import_error_suggests_it():
    process = run_python("""
        import sys

        sys.modules.update(dict.fromkeys(["huggingface_hub", "onnx", "onnxruntime", "tokenizers"]))
        from edml.tables.columns import ColumnRecipe
        from texts import make_tickets

        table = make_tickets()[0].select("body")
        assert ColumnRecipe.learn(table, encoder="tfidf").encode(table).any()
        try:
            ColumnRecipe.learn(table)
        except ImportError as error:
            print(error)
    """)
    assert "edml[text]" in process.stdout
    assert "`encoder='tfidf'`" in process.stdout


@pytest.mark.parametrize("source", ["tfidf", "directory", "object"])
def test_save_pickle_and_deepcopy_preserve_predictions(source, bert_directory, tmp_path):
    encoder = {"directory": bert_directory, "object": LetterFrequencyEncoder()}.get(source, source)
    model = fit_model(encoder)
    model.save(tmp_path / "model.edml")
    loaded = edml.load(
        tmp_path / "model.edml", encoder=LetterFrequencyEncoder() if source == "object" else None
    )
    for other in (loaded, pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        np.testing.assert_array_equal(other.predict(X), model.labels_)
        np.testing.assert_array_equal(other.recipe_.encode(X[5:6]), model.recipe_.encode(X)[5:6])


def test_custom_encoder_gets_each_text_once_and_its_output_is_unchanged():
    encoder = LetterFrequencyEncoder()
    model = fit_model(encoder)
    features = model.recipe_.encode(X)
    phrases = set(encoder.received_texts[1:]) - set(X["body"])  # The candidates for titles.
    assert sorted(encoder.received_texts[1:]) == sorted([*X["body"], *phrases])
    assert all(len(phrase.split()) <= 3 for phrase in phrases)
    np.testing.assert_allclose(
        features, LetterFrequencyEncoder().encode(X["body"].to_list()), rtol=1e-6
    )


def test_load_rejects_a_different_encoder(bert_directory, tmp_path):
    write_bert(tmp_path / "other", seed=1)
    other_encoders = [
        "tfidf",
        tmp_path / "other",
        LetterFrequencyEncoder("zyxwvutsrqponmlkjihgfedcba"),
        LetterFrequencyEncoder("ab"),
    ]
    for encoder in (bert_directory, LetterFrequencyEncoder(), "tfidf"):
        fit_model(encoder).save(tmp_path / "model.edml")
        for other in (candidate for candidate in other_encoders if candidate != encoder):
            with pytest.raises(ValueError, match="gives other vectors"):
                edml.load(tmp_path / "model.edml", encoder=other)
    fit_model(LetterFrequencyEncoder()).save(tmp_path / "model.edml")
    with pytest.raises(
        ValueError, match=r"a LetterFrequencyEncoder object, which is not saved.*encoder="
    ):
        edml.load(tmp_path / "model.edml")
    edml.KMeans(2).fit(np.eye(4)).save(tmp_path / "model.edml")
    with pytest.raises(ValueError, match="takes no encoder"):
        edml.load(tmp_path / "model.edml", encoder="tfidf")


def test_encoder_directory_can_be_moved_but_not_modified(bert_directory, tmp_path):
    model = fit_model(bert_directory)
    model.save(tmp_path / "model.edml")
    moved_directory = shutil.move(bert_directory, tmp_path / "moved")
    code = f"""
        import edml, polars as pl
        edml.load("{tmp_path}/model.edml").predict(pl.DataFrame({{"body": ["a new text"]}}))
    """
    assert "there is no encoder directory" in run_python(code, check=False).stderr
    write_bert(bert_directory, seed=1)
    assert "have changed since the model was fitted" in run_python(code, check=False).stderr
    loaded = edml.load(tmp_path / "model.edml", encoder=moved_directory)
    assert loaded.recipe_.to_dict()["columns"][0]["encoder"] == str(moved_directory)
    np.testing.assert_array_equal(loaded.predict(X), model.labels_)


def test_recipe_records_revision_and_deserializes_without_loading_encoder(monkeypatch):
    recipe = ColumnRecipe.learn(X)
    [entry] = recipe.to_dict()["columns"]
    assert (entry["encoder"], len(entry["revision"])) == (
        "sentence-transformers/all-MiniLM-L6-v2",
        40,
    )
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    assert ColumnRecipe.from_dict(recipe.to_dict()).bind_text_encoder(None) == recipe


@pytest.mark.parametrize(
    "corruption",
    [
        {"width": 0},
        {"width": 10**9},
        {"digest": "../file"},
        {"revision": "main"},
        {"encoder": "a/b/c"},
        {"words": ["parcel", "parcel"]},
        {"words": ["parcel"]},
        {"table": "not base64"},
        {"table": ""},
        {"probe": [1.0]},
    ],
)
def test_corrupt_text_entry_is_rejected(corruption):
    stored = ColumnRecipe.learn(X).to_dict()
    stored["columns"][0] |= corruption
    with pytest.raises(ValueError, match="corrupt"):
        ColumnRecipe.from_dict(stored)


def test_empty_long_and_non_english_texts_are_encoded_with_warnings():
    recipe = ColumnRecipe.learn(X)
    long_text = "the parcel is late " * 100_000
    edge_cases = [
        None,
        " ",
        "N/A",
        long_text,
        long_text + "refund",
        "Mein Paket ist leider noch nicht angekommen",
        "我的包裹没到",
    ]
    features, [warning] = recipe.encode_with_warnings(pl.DataFrame({"body": edge_cases}))
    assert not features[:3].any()
    assert (np.linalg.norm(features[3:], axis=1) > 0.5).all()
    np.testing.assert_array_equal(features[3], features[4])
    assert "3 empty texts" in warning
    assert "only the start of 2 texts" in warning
    assert "67% of the texts seem not to be English" in warning
    assert recipe.encode_with_warnings(X)[1] == []
    for missing_cells in ([None], [np.nan]):
        assert not recipe.encode(pl.DataFrame({"body": missing_cells})).any()
    assert recipe.encode(X[:0]).shape == (0, 384)


def test_text_features_keep_column_order():
    size = np.arange(90.0) % 7
    table = pl.DataFrame({"size": size, "body": X["body"], "town": ["Oslo", "Lima"] * 45})
    model = fit_model("tfidf", table)
    features = model.recipe_.encode(table)
    np.testing.assert_array_equal(features[:, 0], size)
    np.testing.assert_array_equal(features[:, 1:-1], fit_model("tfidf").recipe_.encode(X))
    assert (to_cluster_names(model, model.labels_) == TRUE_TOPICS).mean() > 0.9
    assert model.feature_importances_.argmax() == 1
