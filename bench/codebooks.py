"""Measures what descriptions, parents and marker columns add to a codebook's names.

No label is used. The descriptions and markers below were written by a language model from
the class names. DIR holds the raw exports: topics_*.csv.gz, with the columns `text` and
`true_class`, and batches_blood.h5ad.
"""

import argparse
import warnings
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_mutual_info_score

import edml

DESCRIPTIONS = {
    "topics_airline_reasons": {
        "Bad Flight": "the seat, wifi, food or cabin was uncomfortable or broken on board",
        "Cancelled Flight": "my flight was cancelled and I need to be rebooked",
        "Customer Service Issue": "on hold for hours, no reply to my call or email, poor service",
        "Damaged Luggage": "my suitcase arrived broken or its contents were ruined",
        "Flight Attendant Complaints": "the cabin crew or gate agent was rude",
        "Flight Booking Problems": "I cannot book, change or pay for a ticket on the website",
        "Late Flight": "the departure was delayed for hours and I will miss my connection",
        "Long Lines": "a long queue at check-in, security or the counter",
        "Lost Luggage": "my bag did not arrive and is still missing",
    },
    "topics_airline_sentiment": {
        "negative": "an angry complaint about terrible service, a delay or a lost bag",
        "neutral": "a factual question or request about a flight",
        "positive": "thanks and praise for great service",
    },
    "topics_long_articles": {
        "business": "companies, markets, profits and the economy",
        "entertainment": "film, music, television and awards",
        "politics": "government, parties, ministers and elections",
        "sport": "matches, teams, players and championships",
        "tech": "computers, software, phones and the internet",
    },
    "topics_patient_feedback": {
        "Access": "waiting times, and how easy it was to get an appointment",
        "Care received": "the quality of my treatment, support and advice",
        "Communication": "I was listened to, kept informed, and things were explained",
        "Couldn't be improved": "nothing, no changes, all was fine",
        "Dignity": "I was treated with respect and had privacy",
        "Environment/ facilities": "the food, ward, parking, noise and cleanliness",
        "Staff": "the nurses and doctors were friendly, kind and professional",
        "Transition/coordination": "discharge, referral and handover between services",
    },
}
MARKERS = {
    "CD14 Mono": ["CD14", "LYZ", "S100A8", "S100A9"],
    "CD16 Mono": ["FCGR3A", "MS4A7", "VMO1"],
    "CD4 Naive T": ["CCR7", "SELL", "CD3D", "GIMAP5"],
    "CD4 Memory T": ["IL7R", "CD2", "CD3D", "CREM"],
    "CD8 T": ["CD8A", "CD8B", "CCL5"],
    "T activated": ["CD69", "CACYBP", "HSPH1", "CD3D"],
    "NK": ["GNLY", "NKG7", "KLRD1"],
    "B": ["MS4A1", "CD79A", "CD79B"],
    "B Activated": ["MIR155HG", "NME1", "MYC", "CD83"],
    "DC": ["FCER1A", "HLA-DQA1", "GPR183"],
    "pDC": ["TSPAN13", "IL3RA", "IGJ"],
    "Mk": ["PPBP", "GNG11", "PF4"],
    "Eryth": ["HBA2", "HBB"],
}


def fit_texts(table, codebook):
    texts = table[["text"]]
    recipe = edml.ColumnRecipe.learn(texts, text="text")
    return edml.GuidedClustering(random_state=0).fit(texts, codebook=codebook, recipe=recipe)


def compute_accuracy(model, truth):
    return np.mean(np.array(model.cluster_names_, object)[model.labels_] == truth)


def read_table(directory, name):
    return pd.read_csv(directory / f"{name}.csv.gz", keep_default_na=False)


def measure_descriptions(directory):
    """Yield the accuracy with the names alone, and with their descriptions."""
    for name, descriptions in DESCRIPTIONS.items():
        table = read_table(directory, name)
        models = (fit_texts(table, codebook) for codebook in (list(descriptions), descriptions))
        yield "descriptions", name, *(compute_accuracy(m, table["true_class"]) for m in models)


def measure_parents(directory):
    """Yield the AMI of the top level against the published one, without and with the parents."""
    table = read_table(directory, name := "topics_assistant_intents")
    codebook = table[["true_class", "true_parent"]].drop_duplicates()
    codebook.columns = ["name", "parent"]
    models = (fit_texts(table, entries) for entries in (codebook[["name"]], codebook))
    parents = (model.cluster_parents_[model.labels_] for model in models)
    yield "parents", name, *(adjusted_mutual_info_score(table["true_parent"], p) for p in parents)


def measure_markers(directory):
    """Yield the accuracy of each cell's highest mean marker z-score, and that of the codebook."""
    cells = anndata.read_h5ad(directory / "batches_blood.h5ad")
    truth = cells.obs.pop("true_class").to_numpy()
    counts = cells.to_df()
    totals = counts.sum(axis=1)
    values = np.log1p(counts.div(totals / totals.mean(), axis=0))
    z_scores = (values - values.mean()) / values.std()
    scores = pd.DataFrame(
        {name: z_scores.filter(genes).mean(axis=1) for name, genes in MARKERS.items()}
    )
    model = edml.GuidedClustering(random_state=0).fit(cells, codebook=MARKERS, batch="batch")
    baseline = np.mean(scores.idxmax(axis=1) == truth)
    yield "markers", "batches_blood", baseline, compute_accuracy(model, truth)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    directory = parser.parse_args().data
    warnings.simplefilter("ignore")
    measures = (measure_descriptions, measure_parents, measure_markers)
    records = [record for measure in measures for record in measure(directory)]
    results = pd.DataFrame(records, columns=["addition", "dataset", "without", "with"])
    print(results.round(3).to_string(index=False))


if __name__ == "__main__":
    main()
