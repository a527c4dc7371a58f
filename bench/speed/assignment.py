"""Nearest-centre assignment of a million rows, against scikit-learn and faiss, on one thread."""

import faiss
from common import format_duration, format_ratio, make_mixture, measure_min_times
from sklearn.cluster import KMeans

import edml


def compare_assignment(n_columns, k):
    X, _ = make_mixture(1_000_000, n_columns, k)
    model = edml.KMeans(k, random_state=0, n_jobs=1).fit(X[:10_000])
    centers = model.cluster_centers_.astype(X.dtype)
    sklearn_model = KMeans(k, init=centers, n_init=1, max_iter=1).fit(centers)
    index = faiss.IndexFlatL2(n_columns)
    index.add(centers)
    agreement = (model.predict(X[:50_000]) == sklearn_model.predict(X[:50_000])).mean()
    assert agreement > 0.999, agreement
    edml_seconds, *peer_times = measure_min_times(
        lambda: model.predict(X),
        lambda: sklearn_model.predict(X),
        lambda: index.search(X, 1),
        seconds=2,
    )
    peer_seconds, peer_name = min(zip(peer_times, ("scikit-learn", "faiss"), strict=True))
    return {
        "Rows": f"1,000,000 x {n_columns}, k = {k}",
        "edml": format_duration(edml_seconds),
        "Fastest peer": f"{format_duration(peer_seconds)}, {peer_name}",
        "Ratio": format_ratio(peer_seconds, edml_seconds),
        "GFLOP/s": f"{2 * X.size * k / edml_seconds / 1e9:.0f}",
    }


def measure_rows(options):
    faiss.omp_set_num_threads(1)
    for n_columns, k in ((2, 8), (16, 20), (32, 100), (16, 500), (384, 20), (384, 100)):
        yield compare_assignment(n_columns, k)
