"""`validate` scores a learner only on held-out supervision."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs

import edml
from edml import _core
from edml.fitting.cross_validation import encode_and_cross_validate
from edml.fitting.parameters import DirectedParameters
from edml.fitting.supervision import Supervision

N_ROWS = 400


def make_classes_with_distractors(n_rows=N_ROWS):
    """Return rows and classes. Column 0 is informative, and three hold stronger distractors."""
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=n_rows)
    distractors = make_blobs(n_rows, 3, centers=2, random_state=1)[0]
    return np.c_[6 * truth + rng.normal(size=n_rows), distractors], truth


def make_supervision(kind, truth):
    pairs = np.arange(200).reshape(-1, 2)
    is_must_link = truth[pairs[:, 0]] == truth[pairs[:, 1]]
    return {
        "labels": {"y": np.where(np.arange(len(truth)) < 80, truth, -1)},
        "pairs": {"must_link": pairs[is_must_link], "cannot_link": pairs[~is_must_link]},
        "groups": {"known_groups": [np.flatnonzero(truth == label)[:40] for label in (0, 1)]},
    }[kind]


def cross_validate_callback(X, fit_fold, **supervision):
    core_supervision = Supervision.read(len(X), **supervision).core
    return _core.validate(X, core_supervision, fit_fold, 0, _core.ExecutionContext())


@pytest.mark.parametrize("kind", ["labels", "pairs", "groups"])
def test_informative_supervision_has_verdict_helped(kind):
    X, truth = make_classes_with_distractors()
    model = edml.GuidedClustering(2, random_state=0)
    validation = model.validate(X, **make_supervision(kind, truth))
    assert validation.verdict == "helped"
    assert validation.agreement > 0.9 > 0.3 > validation.baseline
    assert (
        0
        < validation.interval[0]
        < validation.agreement - validation.baseline
        <= validation.interval[1] + 1e-9
    )
    assert validation.baseline + validation.interval[1] < 1 + 1e-9
    assert not hasattr(model, "labels_")


@pytest.mark.parametrize("kind", ["labels", "pairs"])
def test_shuffled_supervision_has_verdict_no_signal(kind):
    X, truth = make_classes_with_distractors()
    verdicts = []
    for seed in range(12):
        supervision = make_supervision(kind, np.random.default_rng(seed).permutation(truth))
        model = edml.GuidedClustering(2, random_state=seed)
        verdicts.append(model.validate(X, **supervision).verdict)
    assert "helped" not in verdicts
    assert verdicts.count("no_signal") >= 10  # Noise can exceed two standard errors.


def test_insufficient_supervision_has_no_scores():
    X, truth = make_classes_with_distractors()
    validation = edml.GuidedClustering().validate(X, np.where(np.arange(N_ROWS) < 8, truth, -1))
    assert (validation.verdict, validation.agreement, validation.interval) == (
        "too_little",
        None,
        None,
    )
    assert "Too few" in validation.message


def test_each_supervised_row_is_held_out_of_exactly_one_fold():
    X, truth = make_classes_with_distractors()
    supervision = {}
    for kind in ("labels", "pairs", "groups"):
        supervision |= make_supervision(kind, truth)
    training_counts = np.zeros(N_ROWS, int)

    def fit_fold(_, labels, must_link, cannot_link, groups):
        rows = np.concatenate(
            [np.flatnonzero(labels >= 0), must_link.ravel(), cannot_link.ravel(), *groups]
        )
        training_counts[np.unique(rows)] += 1
        return truth

    assert cross_validate_callback(X, fit_fold, **supervision).agreement == pytest.approx(1)
    assert (training_counts[:80] == 4).all()


def test_agreement_is_chance_adjusted_balanced_accuracy():
    X, truth = make_blobs([300, 60, 40], centers=[(0, 0), (9, 0), (0, 9)], random_state=0)
    clusters = np.where(np.arange(N_ROWS) % 4 == 0, (truth + 1) % 3, truth)
    recall = np.mean([(clusters == truth)[truth == label].mean() for label in range(3)])
    scores = cross_validate_callback(X, lambda *_: clusters, y=truth)
    assert (scores.verdict, scores.held_out) == ("hurt", N_ROWS)
    assert (scores.agreement, scores.baseline) == pytest.approx(((recall - 1 / 3) / (2 / 3), 1))


def test_directed_learner_is_validated_on_a_large_table():
    X, truth = make_classes_with_distractors(50_000)
    y = np.where(np.arange(len(X)) % 500 == 0, truth, -1)
    assert (
        encode_and_cross_validate(DirectedParameters(2, random_state=0), X, y).verdict == "helped"
    )


def test_shared_preprocessing_does_not_leak_labels_between_folds():
    """Random labels, which only leakage could predict, score at chance level."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 30))
    y = np.where(np.arange(len(X)) < 300, rng.integers(3, size=len(X)), -1)
    assert abs(edml.GuidedClustering(3, random_state=0).validate(X, y).agreement) < 0.12


@pytest.mark.parametrize("kind", ["labels", "pairs"])
def test_validation_is_independent_of_thread_count(kind):
    X, truth = make_classes_with_distractors()
    X[:, 0] -= 4 * truth
    serial, *parallel = (
        edml.GuidedClustering(random_state=0, n_jobs=n_jobs).validate(
            X, **make_supervision(kind, truth)
        )
        for n_jobs in (1, 2, 3, 8)
    )
    assert 0.1 < serial.agreement < 0.9
    assert parallel == [serial] * 3
