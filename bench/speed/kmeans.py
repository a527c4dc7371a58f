"""k-means on one thread.

It is compared with scikit-learn, its Intel extension and faiss from the same initial centres.
SuperKMeans accepts no initial centres, so that comparison includes seeding.
"""

import faiss
import numpy as np
from common import format_duration, format_ratio, make_mixture, measure_min_times
from sklearn.cluster import KMeans
from sklearnex.cluster import KMeans as IntelKMeans
from superkmeans import SuperKMeans

import edml

SHAPES = [
    (200_000, 2, 8),
    (200_000, 8, 20),
    (200_000, 32, 10),
    (200_000, 32, 50),
    (50_000, 384, 30),
    (100_000, 16, 500),
    (20_000, 384, 500),
]


def compare_same_initialization(n_rows, n_columns, k):
    X, _ = make_mixture(n_rows, n_columns, k)
    initial_centers = X[np.random.default_rng(1).choice(n_rows, k, replace=False)]
    model = edml.KMeans(k, init=initial_centers, n_jobs=1)
    lloyd, elkan = (
        KMeans(k, init=initial_centers, n_init=1, algorithm=name) for name in ("lloyd", "elkan")
    )
    intel = IntelKMeans(k, init=initial_centers, n_init=1, n_jobs=1)

    def run_faiss():
        # faiss has no convergence test, so it runs as many iterations as scikit-learn's Lloyd.
        faiss_model = faiss.Kmeans(
            n_columns, k, niter=lloyd.n_iter_, max_points_per_centroid=n_rows
        )
        faiss_model.train(X, init_centroids=initial_centers)
        faiss_model.assign(X)

    edml_seconds, *peer_times = measure_min_times(
        lambda: model.fit(X),
        lambda: lloyd.fit(X),
        lambda: elkan.fit(X),
        lambda: intel.fit(X),
        run_faiss,
        seconds=3,
    )
    peer_seconds, name = min(zip(peer_times, ("Lloyd", "Elkan", "intelex", "faiss"), strict=True))
    return {
        "Rows": f"{n_rows:,} x {n_columns}, k = {k}",
        "edml": format_duration(edml_seconds),
        "Fastest peer": f"{format_duration(peer_seconds)}, {name}",
        "Ratio": format_ratio(peer_seconds, edml_seconds),
        "Inertia ratio": f"{model.inertia_ / lloyd.inertia_:.4f}",
    }


def make_embeddings(n_rows, n_columns, k):
    """Return unit vectors with a sentence encoder's spectrum, in unequal, overlapping topics."""
    rng = np.random.default_rng(0)

    def sample_normal(n_vectors):
        return rng.standard_normal((n_vectors, n_columns), dtype=np.float32)

    topics = sample_normal(k) + sample_normal(k // 20)[rng.integers(k // 20, size=k)]
    X = 1.5 * sample_normal(n_rows) + topics[rng.choice(k, n_rows, p=rng.dirichlet(np.ones(k)))]
    X *= np.arange(8, n_columns + 8, dtype=np.float32) ** -0.55
    X = X @ np.linalg.qr(sample_normal(n_columns))[0]
    return X / np.linalg.norm(X, axis=1, keepdims=True)


DATA_GENERATORS = {
    "embeddings": make_embeddings,
    "mixture": lambda *shape: make_mixture(*shape)[0],
    "noise": lambda *shape: np.random.default_rng(0).standard_normal(shape[:2], dtype=np.float32),
}


def compare_with_seeding(data_name, X, k, sampled):
    """Compare with SuperKMeans. With `sampled`, it uses 30% of the rows and edml one iteration."""
    model = edml.KMeans(k, max_iter=1 if sampled else 300, random_state=0, n_jobs=1)
    peer_result = {}

    def run_peer():
        peer_model = SuperKMeans(
            k, X.shape[1], n_threads=1, sampling_fraction=0.3 if sampled else 1.0
        )
        peer_result["centers"] = peer_model.train(X)
        peer_result["labels"] = peer_model.assign(X, peer_result["centers"])

    edml_seconds, peer_seconds = measure_min_times(
        lambda: model.fit(X), run_peer, seconds=8, max_rounds=3
    )
    inertia = np.square(X - peer_result["centers"][peer_result["labels"]]).sum(dtype=float)
    peer_sample = "30%" if sampled else "all rows"
    return {
        "Rows": f"{data_name}, {len(X):,} x {X.shape[1]}, k = {k:,}",
        "edml": format_duration(edml_seconds) + (", `max_iter=1`" if sampled else ""),
        "Fastest peer": f"{format_duration(peer_seconds)}, SuperKMeans on {peer_sample}",
        "Ratio": format_ratio(peer_seconds, edml_seconds),
        "Inertia ratio": f"{model.inertia_ / inertia:.4f}",
    }


def measure_rows(options):
    faiss.omp_set_num_threads(1)
    for shape in SHAPES:
        yield compare_same_initialization(*shape)
    for n_rows, n_columns, k in ((40_000, 384, 500), (40_000, 768, 1_000)):
        for data_name, generate in DATA_GENERATORS.items():
            X = generate(n_rows, n_columns, k)
            yield from (compare_with_seeding(data_name, X, k, sampled) for sampled in (False, True))
