"""Seeded sequences of every kind of edit, against the invariants that all of them must keep."""

import numpy as np
import pytest

import edml
from multi_label_samples import make_logistic_table, to_label_lists

_NAMES = ["a", "b", "c", "d", "A"]


def take_snapshot(review):
    state = review._store.synchronize()
    return review.groups.tolist(), review.confidence.tobytes(), review.parents, state.settings


def apply_random_edit(review, rng, X, is_multi_label):
    group, other = rng.choice([*review.parents, "a"], 2).tolist()
    name = str(rng.choice(_NAMES))
    rows = rng.choice(len(review.groups), rng.choice([1, 3, 30]), replace=False)
    edits = [
        lambda: review.label(rows, name),
        lambda: review.move(rows, group),
        lambda: review.rename(group, name),
        lambda: review.merge([group, other]),
        lambda: review.split(group),
        lambda: review.exclude(rows),
        lambda: review.lock(group),
        lambda: review.unlock(group),
        lambda: review.set_parent(group, name),
        lambda: review.set_exhaustive(bool(rng.integers(2))),
        lambda: review.add(X[rng.choice(len(X), 15)]),
        review.regroup,
    ]
    if is_multi_label:
        edits.append(lambda: review.add_to_group(rows, name))
        edits.append(lambda: review.remove_from_group(rows, group))
    else:
        edits.append(lambda: review.answer(int(rows[0]), 7, bool(rng.integers(2))))
    return edits[rng.integers(len(edits))]()


@pytest.mark.parametrize(("is_multi_label", "seed"), [(False, 0), (True, 1)])
def test_random_edits_are_reported_saved_and_undone(is_multi_label, tmp_path, seed):
    X, is_member, _ = make_logistic_table(150)
    y = to_label_lists(is_member, 20)
    y = y if is_multi_label else [names[0] if names else None for names in y]
    review = edml.Review(X, y, multi_label=is_multi_label, n_clusters=5)
    review.save(tmp_path / "t.review")
    rng, snapshots = np.random.default_rng(seed), [take_snapshot(review)]
    for _ in range(50):
        before = review._state
        try:
            change = apply_random_edit(review, rng, X, is_multi_label)
        except ValueError as error:
            # NumPy's errors are ValueErrors too, but none of them has these words.
            assert any(word in str(error) for word in ("group", "row", "lock")), error  # noqa: PT017
            assert take_snapshot(review) == snapshots[-1]
            continue
        snapshots.append(take_snapshot(review))
        after, rows = review._state, np.arange(before.space.n_rows)
        pairs = zip(before.list_row_groups(rows), after.list_row_groups(rows), strict=True)
        assert {row for row, (old, new) in enumerate(pairs) if old != new} <= set(change.rows)
        for index, group in enumerate(before.groups):
            assert not group.locked or set(before.get_members(index)) <= set(
                after.get_members(index)
            )
        assert len(set(after.names[after.nonempty_groups])) == len(after.nonempty_groups)
        assert 0 <= np.nanmin(review.confidence) <= np.nanmax(review.confidence) <= 1

    reopened = edml.Review.open(tmp_path / "t.review")
    for suffix in ("csv", "edml", "html"):
        reopened.export(tmp_path / f"t.{suffix}")
    assert len(snapshots) > 25
    while len(snapshots) > 1:
        assert take_snapshot(reopened) == snapshots.pop()
        reopened.undo()
    assert take_snapshot(reopened) == snapshots[0]
