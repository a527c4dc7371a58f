"""Cluster titles: a phrase from the rows, or the genes or column values that discriminate them.

Every fit imports this module, so it imports Polars only inside the functions that need it.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice, zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from .._utils.formatting import truncate_text
from .._utils.sampling import sample_row_indices
from .._utils.typing import IndexArray
from ..fitting.encoding import TrainingData
from ..fitting.fit_result import FitResult
from ..parsing.frame_adapter import Frame
from ..text.threads import use_embedding_threads
from .column_titles import compute_column_titles, count_title_features
from .term_ranking import (
    TARGET_SAMPLE_ELEMENTS,
    StratifiedSample,
    deduplicate_by_subject,
    rank_terms,
)

if TYPE_CHECKING:
    import polars as pl

    from ..preprocessing.recipe import ColumnRecipe
    from .phrase_selection import ChosenPhrase

# The titles of clusters that nothing describes.
_NO_ROWS, _ALL_ROWS = "no rows", "all rows"
_NO_PHRASE, _NO_TRAIT = "no common phrase", "no distinct trait"
# Above either limit, ranking terms would noticeably delay a fit that was requested to stop.
_MAX_CLUSTERS_AFTER_STOP = 100
_MAX_ELEMENTS_AFTER_STOP = 4 * TARGET_SAMPLE_ELEMENTS
_MAX_KEYWORDS = 8
# Keywords are never saved, so repeats of a text count a little towards their minimum frequency.
_KEYWORD_DUPLICATE_WEIGHT = 0.25
# A phrase describes a parent only if more than this fraction of its rows have it.
_MIN_PARENT_FRACTION = 0.5
# The sample of texts is sized by their mean length in this many rows.
_LENGTH_SAMPLE_ROWS = 200
_CHARACTERS_PER_ELEMENT = 4


def is_stopped(result: FitResult) -> bool:
    """Return True if the fit ended on an interrupt or at its time limit."""
    return result.stop_reason in ("interrupted", "time_limit")


def compute_fit_titles(
    result: FitResult,
    data: TrainingData,
    clusters: Any,
    cluster_count: int,
    part_titles: Sequence[str] = (),
) -> list[str]:
    """Return the titles of `clusters`, which is any assignment of the rows of `data`."""
    with use_embedding_threads(result.parameters.n_jobs):
        return compute_table_titles(
            data.features,
            clusters,
            cluster_count,
            result.column_names,
            result.recipe,
            data.X,
            is_stopped(result),
            part_titles=part_titles,
        )


def compute_table_titles(
    features: Any,
    clusters: Any,
    cluster_count: int,
    column_names: Sequence[str] | None = None,
    recipe: "ColumnRecipe | None" = None,
    frame: Any = None,
    stop_requested: bool = False,
    use_encoder: bool = True,
    part_titles: Sequence[str] = (),
) -> list[str]:
    """Return each cluster's title, or "" if the only input is an unnamed embedding.

    Args:
        features: The encoded matrix, dense or CSR.
        clusters: Each row's cluster, or -1 for none, or a boolean matrix of rows by clusters.
        cluster_count: The number of clusters.
        column_names: The names of the columns of `features`, if there is no `recipe`.
        recipe: The transformer that produced `features`.
        frame: The input of `recipe`, from which text columns are read.
        stop_requested: Return empty titles if computing them would be slow.
        use_encoder: Embed the candidate phrases, and prefer those near the cluster's centroid.
        part_titles: For parents, the joined titles of each one's clusters. They replace a phrase
            that most of its rows lack.
    """
    width = count_title_features(features, recipe)
    sample = StratifiedSample(clusters, cluster_count, width)
    is_slow = (
        cluster_count > _MAX_CLUSTERS_AFTER_STOP
        or len(sample.rows) * width > _MAX_ELEMENTS_AFTER_STOP
    )
    if stop_requested and is_slow:
        return [""] * cluster_count
    if not len(sample.rows):
        return [_NO_ROWS] * cluster_count
    titles = compute_column_titles(features, sample, column_names, recipe)
    phrases = None
    if recipe is not None:
        use_encoder = use_encoder and not stop_requested
        phrases = _choose_recipe_phrases(
            features, clusters, cluster_count, recipe, Frame(frame), use_encoder
        )
    if phrases is not None:
        titles = _apply_phrases(phrases, titles or [""] * cluster_count, part_titles)
    if titles is None:
        return [""] * cluster_count
    return _complete_titles(titles, sample, _NO_TRAIT if phrases is None else _NO_PHRASE)


def compute_text_titles(
    texts: "pl.Series", clusters: Any, cluster_count: int, part_titles: Sequence[str] = ()
) -> list[str]:
    """Return each cluster's title from one text per row, such as the source of an embedding."""
    from .phrase_selection import choose_phrases

    sample, sampled_texts = _sample_texts(texts, clusters, cluster_count)
    phrases = choose_phrases([sampled_texts.to_list()], sample)
    titles = _apply_phrases(phrases, [""] * cluster_count, part_titles)
    return _complete_titles(titles, sample, _NO_PHRASE)


def find_keywords(
    texts: "pl.Series",
    clusters: Any,
    cluster_count: int,
    clean: "Callable[[pl.Series], pl.Series] | None" = None,
) -> list[list[str]]:
    """Return each cluster's most discriminative words. Rows with a negative cluster are ignored."""
    from .phrases import extract_phrases

    sample, sampled_texts = _sample_texts(texts, clusters, cluster_count)
    phrases = extract_phrases(
        clean(sampled_texts) if clean else sampled_texts, _KEYWORD_DUPLICATE_WEIGHT
    )
    return [
        [term.text for term in islice(deduplicate_by_subject(terms), _MAX_KEYWORDS)]
        for terms in rank_terms(phrases.terms, sample, (phrases.word_counts == 1).astype(float))
    ]


def is_descriptive(title: str) -> bool:
    """Return False if `title` is empty, or only says that nothing describes its cluster."""
    return title not in ("", _NO_ROWS, _NO_PHRASE, _NO_TRAIT)


def get_chart_label(name: str, title: str) -> str:
    """Return a group's name or, if that is only a number such as "group 7", its title."""
    return title if is_descriptive(title) and re.fullmatch(r"group \d+", name) else name


def shorten_label(label: str, max_length: int) -> str:
    """Return `label` within `max_length` characters, cut after a term if its first one fits."""
    if len(label) <= max_length:
        return label
    return label[: max_length + len(", ")].rpartition(", ")[0] or truncate_text(label, max_length)


def _sample_texts(
    texts: "pl.Series", clusters: Any, cluster_count: int
) -> tuple[StratifiedSample, "pl.Series"]:
    from ..parsing.normalization import as_text

    if np.ndim(clusters) == 1:
        clusters = _validate_clusters(clusters, cluster_count, len(texts))
    cells = texts.gather(sample_row_indices(len(texts), _LENGTH_SAMPLE_ROWS)).to_list()
    sample = StratifiedSample(clusters, cluster_count, _estimate_text_width(cells))
    return sample, as_text(texts.gather(sample.rows)).fill_null("")


def _estimate_text_width(cells: Sequence[object]) -> float:
    """Return the cost of a text like `cells`, in matrix elements."""
    from .phrases import MAX_TEXT_LENGTH

    length = sum(min(len(str(cell)), MAX_TEXT_LENGTH) for cell in cells)
    return length / max(len(cells), 1) / _CHARACTERS_PER_ELEMENT


def _choose_recipe_phrases(
    features: Any,
    clusters: Any,
    cluster_count: int,
    recipe: "ColumnRecipe",
    frame: Frame,
    use_encoder: bool,
) -> "list[ChosenPhrase | None] | None":
    """Return each cluster's phrase, or None if every text column identifies a person."""
    from ..parsing.normalization import find_columns
    from ..preprocessing.text_encoder import TextEncoder
    from ..text.personal_data import PERSONAL_COLUMN_NAME_REGEX

    encoders: list[TextEncoder] = []
    feature_indices: list[int] = []
    for encoder, indices in recipe.feature_slices:
        if isinstance(encoder, TextEncoder) and not PERSONAL_COLUMN_NAME_REGEX.search(encoder.name):
            encoders.append(encoder)
            feature_indices += range(indices.start, indices.stop)
    if not encoders:
        return None
    from .phrase_selection import choose_phrases

    names = find_columns([encoder.name for encoder in encoders], frame.names)
    rows = sample_row_indices(frame.n_rows, _LENGTH_SAMPLE_ROWS)
    width = sum(_estimate_text_width(frame.get_cells(name, rows)) for name in names)
    sample = StratifiedSample(clusters, cluster_count, width)
    centroids = None
    if use_encoder:
        # Only their directions matter, so the sums serve as centroids.
        sums = [features[sample.rows[row_slice]].sum(axis=0) for row_slice in sample.slices]
        centroids = np.array(sums)[:, feature_indices]
    columns = [frame.get_cells(name, sample.rows) for name in names]
    return choose_phrases(columns, sample, encoders, centroids)


def _apply_phrases(
    phrases: "list[ChosenPhrase | None]", column_titles: list[str], part_titles: Sequence[str]
) -> list[str]:
    """Return each cluster's phrase, unless its column title or part titles describe it better."""
    titles = []
    for phrase, column_title, parts in zip_longest(phrases, column_titles, part_titles):
        if column_title and not (phrase and phrase.is_significant):
            titles.append(column_title)
        elif parts and not (phrase and phrase.fraction > _MIN_PARENT_FRACTION):
            titles.append(parts)
        else:
            titles.append(phrase.text if phrase else "")
    return titles


def _validate_clusters(clusters: Any, cluster_count: int, row_count: int) -> IndexArray:
    """Return `clusters` as an index array, with -1 for every negative value."""
    array = np.asarray(clusters)
    if array.shape != (row_count,) or array.dtype.kind not in "iu":
        raise ValueError(
            f"clusters must hold an integer for each of the {row_count:,} rows, got shape "
            f"{array.shape} and dtype {array.dtype}"
        )
    indices: IndexArray = np.maximum(array.astype(np.intp), -1)
    if (max_cluster := indices.max(initial=-1)) >= cluster_count:
        raise ValueError(f"cluster_count is {cluster_count}, but there is a cluster {max_cluster}")
    return indices


def _complete_titles(titles: list[str], sample: StratifiedSample, default: str) -> list[str]:
    """Number the duplicates among `titles`, and give the clusters without one a placeholder."""
    if np.count_nonzero(sample.sizes) == 1:
        default = _ALL_ROWS
    completed, occurrences = [], Counter[frozenset[str]]()
    for title, size in zip(titles, sample.sizes, strict=True):
        occurrences[key := frozenset(title.lower().split(", "))] += 1
        suffix = f" ({occurrences[key]})" if occurrences[key] > 1 else ""
        completed.append(title + suffix if title else default if size else _NO_ROWS)
    return completed
