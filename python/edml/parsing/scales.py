"""Detection of rating scales, in words or with described points, and the value of each point."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from .normalization import get_most_frequent_variant, group_variants, to_category_key
from .scale_grammar import is_non_answer, is_scale_word, parse_answers, to_phrase

_MAX_POINTS = 11
MAX_SCALE_VARIANTS = 200  # It bounds the work on a column of numbers, names or prose.
_MAX_STRAY_FRACTION = 0.05  # Of cells such as typing errors, which are read as missing.
_NUMBER = r"(?P<number>[-+]?[0-9]{1,3})"
_TEXT = r"(?P<text>[^\W\d]\D*?)"
_SEPARATOR = r"[-\u2013\u2014=:.)]"
_NUMBERED_REGEXES = (
    re.compile(rf"{_NUMBER}(?P<text>)"),
    re.compile(rf"[(\[]?{_NUMBER}(?: ?{_SEPARATOR}|\]| ?[(\[]) ?{_TEXT}"),
    re.compile(rf"{_TEXT} ?(?:[(\[=:]|[-\u2013\u2014] |[-\u2013\u2014](?<! .)) ?{_NUMBER}[)\]]?"),
)
# These also match "5 kg" and "Room 5", so their text must be a scale word.
_UNSEPARATED_REGEXES = (re.compile(rf"{_NUMBER} {_TEXT}"), re.compile(rf"{_TEXT} {_NUMBER}"))

#: A cell's number or None, and its words or "".
_Cell = tuple[int | None, str]


def detect_scale(text_counts: Mapping[str, int]) -> dict[str, float] | None:
    """Return the value of each point in ascending order, or None if the cells are not a scale.

    `text_counts` is the result of `count_variants`. Each point is named by its most frequent text.
    """
    if len(text_counts) > MAX_SCALE_VARIANTS:
        return None
    variants = group_variants(text_counts)
    cells = {key: cell for key in variants if (cell := _split_cell(key))}
    counts = {key: sum(variants[key].values()) for key in cells}
    min_count = (1 - _MAX_STRAY_FRACTION) * sum(counts.values())
    for values in (_evaluate_numbered_points(cells), _evaluate_worded_points(cells, counts)):
        if len(set(values.values())) > 1 and sum(map(counts.__getitem__, values)) >= min_count:
            keys = sorted(values, key=lambda key: (values[key], -counts[key], key))
            return {get_most_frequent_variant(variants[key]): values[key] for key in keys}
    return None


def evaluate_point(text: str, points: Mapping[str, float]) -> float:
    """Return the value of `text` on the scale `points`, which need not include it, or NaN."""
    cell = _split_cell(to_category_key(text))
    if cell is None:
        return np.nan
    number, phrase = cell
    known = {
        point: value
        for label, value in points.items()
        if (point := _split_cell(to_category_key(label)))
    }
    if cell in known:
        return known[cell]
    if number is not None and any(point[0] is not None for point in known):
        is_in_range = np.ptp([number, *points.values()]) < _MAX_POINTS
        return float(number) if is_in_range else np.nan
    values = {point[1]: value for point, value in known.items() if point[1]}
    return values[phrase] if phrase in values else _interpolate_phrase(phrase, values)


def _split_cell(key: str) -> _Cell | None:
    """Split a normalised key into its number and its words. A non-answer gives None."""
    cell: _Cell = (None, to_phrase(key))
    for regex in (*_NUMBERED_REGEXES, *_UNSEPARATED_REGEXES):
        if match := regex.fullmatch(key):
            phrase = to_phrase(match["text"])
            if regex in _NUMBERED_REGEXES or is_scale_word(phrase) or is_non_answer(phrase):
                cell = (int(match["number"]), phrase)
                break
    return None if not key or is_non_answer(cell[1]) else cell


def _evaluate_numbered_points(cells: Mapping[str, _Cell]) -> dict[str, float]:
    """Return the number of each key that has one, or {} if the numbers are not a scale."""
    values = {key: float(number) for key, (number, _) in cells.items() if number is not None}
    phrases = {values[key]: cells[key][1] for key in sorted(values) if cells[key][1]}
    numbers = set(values.values())
    if not phrases or len(numbers) < 3 or max(numbers) - min(numbers) >= _MAX_POINTS:
        return {}
    ends = {min(numbers), max(numbers)}
    described_ends = ends & phrases.keys()
    if len(numbers) - len(phrases) >= 2 and len(phrases) <= 2 * len(described_ends):
        return values
    # Where nearly every number is described, only the words tell a scale from nominal codes.
    answers = parse_answers(filter(is_scale_word, phrases.values()))
    strengths = [answers[phrases[n]].strength for n in sorted(phrases) if phrases[n] in answers]
    directions = {np.sign(second - first) for first, second in pairwise(strengths)}
    return values if len(strengths) > len(phrases) / 2 and len(directions - {0}) <= 1 else {}


def _evaluate_worded_points(
    cells: Mapping[str, _Cell], counts: Mapping[str, int]
) -> dict[str, float]:
    """Return the rank, from 1, of each key that is an answer about the most frequent pole."""
    phrases = {key: phrase for key, (number, phrase) in cells.items() if number is None}
    parsed = parse_answers(phrases.values())
    answers = {key: parsed[phrase] for key, phrase in phrases.items() if phrase in parsed}
    pole_counts = Counter[str]()
    for key, answer in answers.items():
        pole_counts[answer.pole] += counts[key] if answer.pole else 0
    pole = max(sorted(pole_counts), key=pole_counts.__getitem__, default="")
    answers = {key: answer for key, answer in answers.items() if answer.pole in (pole, "")}
    strengths = {answer.strength for answer in answers.values()}
    is_graded = any(answer.is_graded for answer in answers.values())
    # Two opposites are a binary category, and an unknown pole needs more evidence.
    if len(strengths) < 4 - is_graded - is_scale_word(pole) + (pole == "high"):
        return {}
    positive = {strength for strength in strengths if strength > 0}
    negative = {-strength for strength in strengths if strength < 0}
    is_bipolar = any(answer.is_antonym for answer in answers.values())
    if is_bipolar and (positive <= negative or negative <= positive):
        strengths |= {-strength for strength in strengths}  # The points that nobody chose.
    ranks = {strength: float(rank) for rank, strength in enumerate(sorted(strengths), start=1)}
    return {key: ranks[answer.strength] for key, answer in answers.items()}


def _interpolate_phrase(phrase: str, values: Mapping[str, float]) -> float:
    """Return the value of an unseen `phrase` from the `values` of the known phrases, or NaN."""
    answers = parse_answers([*values, phrase])
    answer = answers.pop(phrase, None)
    poles = {"", *(known.pole for known in answers.values())}
    anchors = sorted({known.strength: values[text] for text, known in answers.items()}.items())
    if answer is None or answer.pole not in poles or len(anchors) < 2:
        return np.nan
    strengths, known_values = np.transpose(anchors)
    slope = (known_values[-1] - known_values[0]) / np.ptp(strengths)
    excess = answer.strength - np.clip(answer.strength, strengths[0], strengths[-1])
    return float(np.interp(answer.strength, strengths, known_values) + slope * excess)
