"""Baseline methods. They need `pip install igraph graphlearning evoc`."""

import random

import evoc
import graphlearning
import igraph
import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from tasks import to_numeric


def run_peers(task):
    """Return each peer's clusters. Data other than text is reduced to 50 dimensions by PCA."""
    Z, y, labeled = to_numeric(task.X), task.y, task.y >= 0
    if Z.shape[1] > 50 and not task.name.startswith("text_"):
        Z = PCA(50, random_state=0).fit_transform(Z)
    Z = np.ascontiguousarray(Z, np.float32)
    distances, neighbors = NearestNeighbors(n_neighbors=15).fit(Z).kneighbors(Z)
    predictions = {
        "leiden": _merge_by_majority_label(_run_leiden(neighbors), y),
        "evoc": _merge_by_majority_label(_run_evoc(Z), y),
        "kmeans_known_k": _run_seeded_kmeans(Z, y, task.truth.max() + 1),
    }
    if not labeled.any():
        return predictions
    classifiers = {
        "logistic": LogisticRegression(C=10, max_iter=300),
        "forest": RandomForestClassifier(random_state=0),
    }
    predictions |= {
        name: classifier.fit(Z[labeled], y[labeled]).predict(Z)
        for name, classifier in classifiers.items()
    }
    weights = graphlearning.weightmatrix.knn(None, 10, knn_data=(neighbors, distances + 1e-6))
    # The default solver does not converge on a disconnected graph.
    poisson = graphlearning.ssl.poisson(weights, solver="gradient_descent", max_iter=200)
    return predictions | {"poisson": poisson.fit_predict(np.flatnonzero(labeled), y[labeled])}


def _run_leiden(neighbors):
    random.seed(0)
    edges = [
        (row, neighbor)
        for row, row_neighbors in enumerate(neighbors.tolist())
        for neighbor in row_neighbors
    ]
    graph = igraph.Graph(len(neighbors), edges).simplify()
    return np.array(graph.community_leiden("modularity", n_iterations=2).membership)


def _run_evoc(Z):
    """Run EVoC and assign its noise rows to their nearest cluster, which raises its score."""
    clusters = evoc.EVoC(random_state=0).fit_predict(Z)
    is_clustered = clusters >= 0
    return (
        KNeighborsClassifier(1).fit(Z[is_clustered], clusters[is_clustered]).predict(Z)
        if is_clustered.any()
        else clusters
    )


def _run_seeded_kmeans(Z, y, n_clusters):
    """Run k-means from the class means, adding centres by farthest-first traversal."""
    unseeded = KMeans(n_clusters, n_init=3, random_state=0).fit(Z)
    centers = [Z[y == label].mean(axis=0) for label in range(y.max() + 1)]
    if not centers:
        return unseeded.labels_
    while len(centers) < n_clusters:
        squared_distances = np.square(unseeded.cluster_centers_[:, None] - np.array(centers)).sum(
            axis=2
        )
        centers.append(unseeded.cluster_centers_[squared_distances.min(axis=1).argmax()])
    return KMeans(n_clusters, init=np.array(centers), n_init=1).fit_predict(Z)


def _merge_by_majority_label(clusters, y):
    """Merge the clusters that have the same majority label."""
    merged = clusters + y.max() + 2
    for cluster in np.unique(clusters[y >= 0]):
        merged[clusters == cluster] = np.bincount(y[(clusters == cluster) & (y >= 0)]).argmax()
    return merged
