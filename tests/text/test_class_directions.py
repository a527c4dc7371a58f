import numpy as np
import polars as pl
import pytest
from threadpoolctl import threadpool_limits

import edml
from edml.cli import main
from edml.preprocessing import text_encoder
from edml.preprocessing.class_directions import add_class_directions

ROW_COUNT, RARE_ROW_COUNT, TOPIC_COUNT = 2000, 12, 4
RARE_WORDS = ["fire", "smoke", "burning", "overheated", "exploded", "sparks"]


@pytest.fixture(autouse=True)
def limit_components(monkeypatch):
    """With 16 components, a small table suffices for the rare words to lie outside their span."""
    monkeypatch.setattr(text_encoder, "_MAX_LSA_COMPONENTS", 16)


def make_table(seed=0, label_count=4):
    """Return a table whose first `RARE_ROW_COUNT` rows are a rare class, and each class's rows."""
    rng = np.random.default_rng(seed)
    classes = rng.integers(TOPIC_COUNT, size=ROW_COUNT)
    texts = []
    for row, topic in enumerate(classes):
        words = [f"t{topic}x{index}" for index in rng.integers(12, size=4)]
        words += [f"w{index}" for index in rng.integers(60, size=6)]
        if row < RARE_ROW_COUNT:  # Only these words distinguish the row from the other classes.
            words += list(rng.choice(RARE_WORDS, 4, replace=False))
        texts.append(" ".join(words))
    classes[:RARE_ROW_COUNT] = TOPIC_COUNT
    groups = [np.flatnonzero(classes == topic)[:label_count] for topic in range(TOPIC_COUNT + 1)]
    return pl.DataFrame({"body": texts}), groups


def make_labels(groups):
    labels = [None] * ROW_COUNT
    for topic, rows in enumerate(groups):
        for row in rows:
            labels[row] = f"topic {topic}"
    return labels


def learn_recipe(table):
    return edml.ColumnRecipe.learn(table, text="body", encoder="tfidf")


@pytest.mark.parametrize(("seed", "label_count"), [(0, 3), (1, 4), (2, 6)])
def test_rare_labelled_class_keeps_its_rows(seed, label_count, tmp_path):
    table, groups = make_table(seed, label_count)
    model = edml.GuidedClustering(random_state=0)
    model.fit(table, make_labels(groups), recipe=learn_recipe(table))
    rare_cluster = list(model.cluster_names_).index(f"topic {TOPIC_COUNT}")
    assert np.flatnonzero(model.labels_ == rare_cluster).tolist() == list(range(RARE_ROW_COUNT))
    model.save(tmp_path / "model.edml")
    np.testing.assert_array_equal(edml.load(tmp_path / "model.edml").predict(table), model.labels_)


def test_command_line_and_review_use_the_direction(tmp_path):
    table, groups = make_table()
    labels, expected = make_labels(groups), [f"topic {TOPIC_COUNT}"] * RARE_ROW_COUNT
    review = edml.Review(table, labels, recipe=learn_recipe(table))
    assert review.groups[:RARE_ROW_COUNT].tolist() == expected
    input_path, output_path = tmp_path / "input.csv", tmp_path / "output.csv"
    table.with_columns(topic=pl.Series(labels)).write_csv(input_path)
    flags = ["--text", "body", "--encoder", "tfidf", "--label", "topic", "-o", str(output_path)]
    main(["cluster", str(input_path), *flags])
    assert pl.read_csv(output_path)["cluster"][:RARE_ROW_COUNT].to_list() == expected


def test_direction_replaces_one_component_and_is_added_once():
    table, groups = make_table()
    recipe = learn_recipe(table)
    extended = add_class_directions(recipe, table, groups)
    before, after = recipe.encoders[0].vocabulary, extended.encoders[0].vocabulary
    assert before.words == after.words
    assert (before.projection != after.projection).any(axis=0).sum() == 1
    assert add_class_directions(extended, table, groups) is extended


def test_direction_ignores_row_order_and_thread_count():
    table, groups = make_table()
    recipe = learn_recipe(table)
    expected = add_class_directions(recipe, table, groups)
    reversed_groups = [ROW_COUNT - 1 - rows for rows in groups[::-1]]
    with threadpool_limits(2):
        assert add_class_directions(recipe, table.reverse(), reversed_groups) == expected


def test_direction_does_not_favour_the_labelled_texts():
    table, groups = make_table()
    recipe = learn_recipe(table)
    before = recipe.encoders[0].vocabulary
    after = add_class_directions(recipe, table, groups).encoders[0].vocabulary
    direction = after.projection[:, (before.projection != after.projection).any(axis=0)]
    tfidf, idf = after.compute_tfidf(table["body"])
    scores = (tfidf @ (direction.ravel() / idf))[:RARE_ROW_COUNT]
    assert scores[:4].mean() == pytest.approx(scores[4:].mean(), rel=0.1)


def test_shuffled_labels_add_no_direction():
    table, groups = make_table()
    recipe, rng = learn_recipe(table), np.random.default_rng(0)
    for _ in range(5):
        random_groups = list(rng.choice(ROW_COUNT, np.shape(groups), replace=False))
        assert add_class_directions(recipe, table, random_groups) is recipe


def test_copies_of_two_texts_add_no_direction():
    table, _ = make_table()
    copies = [f"{table['body'][index % 2]} ticket{index}" for index in range(4)]
    recipe = learn_recipe(table)
    table = pl.concat([pl.DataFrame({"body": [*copies, "", None]}), table])
    assert add_class_directions(recipe, table, [np.arange(6)]) is recipe
