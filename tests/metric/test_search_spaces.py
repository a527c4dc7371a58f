import numpy as np
import pytest

from edml._core import MetricSpace


def to_symmetric_matrix(genes, size):
    upper = np.zeros((size, size))
    upper[np.triu_indices(size)] = genes
    return upper + np.triu(upper, 1).T


@pytest.mark.parametrize("size", [1, 2, 5, 12])
def test_repair_enforces_diagonal_dominance_and_is_idempotent(size):
    space, rng = MetricSpace("dominant", size), np.random.default_rng(size)
    for _ in range(20):
        genes = rng.uniform(space.lower, space.upper)
        M = to_symmetric_matrix(genes, size)
        off_diagonal = M - np.diag(np.diag(M))
        shrinkage = np.minimum(1, np.diag(M) / np.maximum(np.abs(off_diagonal).sum(1), 1e-300))
        repaired = space.repair(genes)
        expected = np.diag(np.diag(M)) + off_diagonal * np.minimum.outer(shrinkage, shrinkage)
        np.testing.assert_allclose(to_symmetric_matrix(repaired, size), expected, rtol=1e-12)
        assert np.array_equal(space.repair(repaired), repaired)
        np.testing.assert_allclose(
            space.factor(repaired), np.linalg.cholesky(expected).T, atol=1e-7
        )


def test_singular_metric_has_an_upper_triangular_factor():
    M = np.array([[1, -1, 0, 0], [-1, 1, 0, 0], [0, 0, 0.5, 0.5], [0, 0, 0.5, 0.5]])
    L = MetricSpace("dominant", 4).factor(M[np.triu_indices(4)])
    assert np.array_equal(L, np.triu(L))
    np.testing.assert_allclose(L.T @ L, M, atol=1e-15)


def test_diagonal_and_full_spaces_decode_genes_to_factors():
    assert MetricSpace("diagonal", 2).factor([0.25, 1]).tolist() == [[0.5, 0], [0, 1]]
    assert MetricSpace("full", 2).factor([0.1, -0.9, 0.3]).tolist() == [[0.1, -0.9], [0, 0.3]]
