"""Simulated data sets, with shapes, sizes and overlaps that the real ones lack."""

import numpy as np


def generate_simulations():
    """Yield the name, features and classes of each data set."""
    rng = np.random.RandomState(0)
    for name, class_count, column_count, spread, row_count in (
        ("separated", 12, 10, 3.0, 2000),
        ("overlapping", 6, 8, 1.1, 3000),
        ("many", 60, 24, 1.3, 3000),
        ("planar", 7, 2, 8.0, 1200),
        ("wide", 5, 40, 1.0, 6000),
        ("small", 5, 12, 2.0, 120),
    ):
        truth = rng.permutation(row_count) % class_count
        centers = spread * rng.normal(size=(class_count, column_count))
        yield (
            f"gaussians_{name}",
            centers[truth] + rng.normal(size=(row_count, column_count)),
            truth,
        )

    for column_count in (5, 8, 16):
        truth = rng.choice(5, 8000, p=[0.6, 0.1, 0.1, 0.1, 0.1])
        offsets = 2 * np.eye(column_count)[truth]
        yield f"cubes_{column_count}", rng.rand(8000, column_count) + offsets, truth

    truth = rng.randint(8, size=2400)
    factors = rng.normal(size=(8, 16, 3))[truth] @ rng.standard_t(5, size=(2400, 3, 1))
    noise = 0.5 * rng.normal(size=(2400, 16))
    yield "elongated", 1.3 * rng.normal(size=(8, 16))[truth] + factors[:, :, 0] + noise, truth

    components = rng.randint(18, size=2400)
    centers = 1.5 * rng.normal(size=(6, 12))[np.arange(18) % 6] + 1.2 * rng.normal(size=(18, 12))
    yield "multimodal", centers[components] + rng.normal(size=(2400, 12)), components % 6

    truth, angles = rng.randint(5, size=2000), rng.uniform(0, 2 * np.pi, 2000)
    radii = 1 + truth % 2 + 0.08 * rng.normal(size=2000)
    yield "rings", np.c_[radii * np.cos(angles) + 5 * (truth // 2), radii * np.sin(angles)], truth
