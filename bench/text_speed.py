"""Compare embedding speed with sentence-transformers, for the same model, texts and threads.

    python bench/text_speed.py --data DIR [--threads N] [--python PYTHON]

DIR holds text_*.csv.gz files with the columns `text` and `class`. PYTHON is an interpreter that has
sentence-transformers, if this one does not. Each library runs in a separate process, after a
warm-up. edml's time includes the word vectors and writing to an empty cache. The last columns
compare the encoders' vectors by mean cosine similarity and by leave-one-out 1-NN accuracy.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def load_edml(directory):
    """Return the function to time, and a function that returns the encoder's raw vectors."""
    import polars as pl

    from edml.tables.columns import ColumnRecipe
    from edml.text.embedders import choose_embedder

    def embed(texts):
        os.environ["EDML_CACHE"] = tempfile.mkdtemp(dir=directory)
        table = pl.DataFrame({"text": texts})
        ColumnRecipe.learn(table, text="text", encoder=MODEL).encode(table)

    return embed, choose_embedder(MODEL).embed


def load_sentence_transformers(directory):
    from sentence_transformers import SentenceTransformer

    model, vectors = SentenceTransformer(MODEL, device="cpu"), []
    return lambda texts: vectors.append(model.encode(texts)), lambda _: vectors[-1]


def measure_library(library, directory, repeats):
    texts = json.loads((directory / "texts.json").read_text())
    load = {"edml": load_edml, "peer": load_sentence_transformers}[library]
    embed, get_vectors = load(directory)
    embed(texts[:50])
    times = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        embed(texts)
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    np.savez(directory / library, vectors=get_vectors(texts), seconds=min(times))


def compute_1nn_accuracy(vectors, classes):
    cosines = vectors @ vectors.T
    np.fill_diagonal(cosines, -1)
    return (classes[cosines.argmax(axis=1)] == classes).mean()


def compare_libraries(path, options):
    import polars as pl

    table = pl.read_csv(path).with_columns(pl.col("text").str.strip_chars())
    table = table.unique("text", maintain_order=True)
    table = table.sample(min(options.texts, len(table)), seed=0)
    texts, classes = table["text"].to_list(), table["class"].to_numpy()
    threads = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(options.threads))
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "texts.json").write_text(json.dumps(texts))
        for library, python in (("edml", sys.executable), ("peer", options.python)):
            command = [python, __file__, f"--library={library}", f"--data={directory}"]
            command.append(f"--repeats={options.repeats}")
            subprocess.run(command, env=os.environ | threads, check=True, stdout=subprocess.DEVNULL)
        result, peer = (dict(np.load(Path(directory, f"{name}.npz"))) for name in ("edml", "peer"))
    wall_ratio, cpu_ratio = peer["seconds"] / result["seconds"]
    mean_cosine = (result["vectors"] * peer["vectors"]).sum(axis=1).mean()
    print(
        f"| {path.name.split('.')[0]} | {np.mean([len(text.split()) for text in texts]):.0f} "
        f"| {len(texts) / result['seconds'][0]:.0f} | {len(texts) / peer['seconds'][0]:.0f} "
        f"| {wall_ratio:.2f}x | {cpu_ratio:.2f}x | {mean_cosine:.4f} "
        f"| {compute_1nn_accuracy(result['vectors'], classes):.3f} "
        f"and {compute_1nn_accuracy(peer['vectors'], classes):.3f} |",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--texts", type=int, default=2000, help="number of texts per file")
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--library", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.library:
        measure_library(options.library, options.data, options.repeats)
    else:
        print("| Texts | Words | edml (1/s) | Peer | Ratio | In CPU time | Cosine | Accuracy |")
        for path in sorted(options.data.glob("text_*.csv.gz")):
            compare_libraries(path, options)
