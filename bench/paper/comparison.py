"""Tables 4 to 7: five folds, 30% labels, wPFM@20/5 with sigma = 6."""

import numpy as np
import pandas as pd
from fits import LABELED_FRACTION, get_kernel, make_kernel_jobs, make_linear_jobs, make_peer_jobs
from sklearn.metrics import adjusted_rand_score
from study import QUICK_MARK, WPFM_20_5, fit_preprocessor, generate_folds

import edml
from edml.metrics import knn_graph_distances, weighted_pairwise_f_measure

TRIVIAL_METHOD = "One cluster"


def make_clusterer(n_clusters, seed, kernel=None, n_init=1):
    if kernel is None:
        return edml.KMeans(n_clusters, n_init=n_init, random_state=seed)
    return edml.KernelKMeans(n_clusters, n_init=n_init, random_state=seed, **kernel)


def compute_partitions(Z, train, n_clusters, seed, kernel=None, learner=None, X=None):
    """Return the 20 micro-cluster labels, their hop counts, and the labels for `n_clusters`.

    `Z` holds the rows after the method's metric transform.
    """
    coarse = make_clusterer(n_clusters, seed, kernel, n_init=10).fit(Z[train]).predict(Z)
    if learner is not None:
        return learner.predict_micro(X), learner.micro_distances_, coarse
    fine = make_clusterer(WPFM_20_5["n_micro_clusters"], seed, kernel).fit(Z[train])
    n_neighbors = WPFM_20_5["n_neighbors"]
    if kernel is None:
        return fine.predict(Z), knn_graph_distances(fine.cluster_centers_, n_neighbors), coarse
    return fine.predict(Z), fine.graph_distances(n_neighbors), coarse


def compute_scores(classes, rows, micro, hops, coarse):
    return {
        "wpfm": weighted_pairwise_f_measure(classes[rows], micro[rows], hops, WPFM_20_5["sigma"]),
        "pfm": weighted_pairwise_f_measure(classes[rows], coarse[rows]),
        "ari": adjusted_rand_score(classes[rows], coarse[rows]),
        "graph_disconnected": np.isinf(hops).any(),
    }


def evaluate_dataset(study, name):
    X, classes = study.load_dataset(name)
    single_cluster, is_full_budget = np.zeros(len(X), int), {}
    linear, is_full_budget["EDML"] = study.get_results(make_linear_jobs(name))
    kernelized, is_full_budget["K-EDML"] = study.get_results(make_kernel_jobs(name))
    peers = [{}] * len(linear)
    if study.peer_python:
        peers, is_full_budget["ITML"] = study.get_results(make_peer_jobs(name))
        is_full_budget["LMNN"] = is_full_budget["ITML"]
    for fold, (train, test, _) in enumerate(generate_folds(classes, LABELED_FRACTION)):
        Z, kernel = fit_preprocessor(X[train]).transform(X), get_kernel(study, name, fold)
        arguments = train, len(set(classes)), fold
        partitions = {
            TRIVIAL_METHOD: (single_cluster, np.zeros((1, 1)), single_cluster),
            "KMN": compute_partitions(Z, *arguments),
        }
        for method, factor in peers[fold].items():
            partitions[method] = compute_partitions(Z @ np.transpose(factor), *arguments)
        partitions["K-KMN"] = compute_partitions(Z, *arguments, kernel)
        partitions["EDML"] = compute_partitions(
            linear[fold].transform(X), *arguments, None, linear[fold], X
        )
        learner = kernelized[fold]
        partitions["K-EDML"] = compute_partitions(
            learner.transform(X), *arguments, kernel, learner, X
        )
        for method, result in partitions.items():
            for split, rows in (("train", train), ("test", test)):
                yield {
                    "dataset": name,
                    "method": method,
                    "fold": fold,
                    "split": split,
                    "quick": not is_full_budget.get(method, True),
                    "kernel": kernel if method.startswith("K-") else None,
                } | compute_scores(classes, rows, *result)


def pivot_by_method(runs, split, value):
    return runs[runs.split == split].pivot_table(value, "dataset", "method", sort=False)


def append_mean(table):
    return pd.concat([table, table.mean().to_frame("mean").T]).rename(index=str.capitalize)


def mark_quick_results(table, runs):
    """Append QUICK_MARK to each cell that includes a search at the quick budget."""
    quick = append_mean(pivot_by_method(runs, "test", "quick"))[table.columns]
    return (table + np.where(quick > 0, QUICK_MARK, "")).rename_axis("Data")


def make_wpfm_table(study, runs, split):
    wpfm, ari = (append_mean(pivot_by_method(runs, split, value)) for value in ("wpfm", "ari"))
    table = mark_quick_results(wpfm.map("{:.3f}".format) + ari.map(" ({:z.2f})".format), runs)
    if study.quoted_path is None:
        return table
    quoted = pd.read_csv(study.quoted_path).query("split == @split")
    quoted = quoted.pivot_table("wpfm", "dataset", "method").loc[study.names, ["EDML", "K-EDML"]]
    return table.join(append_mean(quoted).add_prefix("Paper's "))


def make_rank_table(runs, value):
    """Return training/test ranks. Unlike the paper's, K-EDML's rank does not fall back to EDML."""
    train, test = (
        append_mean(
            pivot_by_method(runs, split, value)
            .drop(columns=TRIVIAL_METHOD)
            .rank(axis=1, ascending=False)
        )
        for split in ("train", "test")
    )
    return mark_quick_results(train.map("{:.2g}/".format) + test.map("{:.2g}".format), runs)


def run_experiment(study):
    runs = pd.DataFrame(record for name in study.names for record in evaluate_dataset(study, name))
    runs.to_csv(study.output_directory / "tables_by_fold.csv", index=False)
    study.save_table("table4_training", make_wpfm_table(study, runs, "train"))
    study.save_table("table5_test", make_wpfm_table(study, runs, "test"))
    ranks = {
        "wPFM (Table 6)": make_rank_table(runs, "wpfm"),
        "PFM (Table 7)": make_rank_table(runs, "pfm"),
    }
    for name, table in zip(("table6_wpfm_ranks", "table7_pfm_ranks"), ranks.values(), strict=True):
        study.save_table(name, table)
    means = pd.DataFrame({title: table.iloc[-1] for title, table in ranks.items()})
    study.save_table("mean_ranks", means.T.rename_axis("Mean rank, training/test"))
