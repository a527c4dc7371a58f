"""Detection of the multi-row headers that Qualtrics and SurveyMonkey export."""

import re
from dataclasses import dataclass

import polars as pl

_MAX_TITLE_ROWS = 10
_BODY_ROWS = 20  # The rows under a candidate header that it is compared with.
_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']\s*:""")
_RESPONSE_VALUE = re.compile(r"R_\w+|[0-9][-0-9.,:/ ]*")  # A response id, a number or a date.
_QUALTRICS_QUESTION = re.compile(r"Q(ID)?[0-9][\w.#]*")
_QUALTRICS_TIMESTAMPS = ("StartDate", "EndDate", "RecordedDate")
_OPEN_ENDED = "Open-Ended Response"
_GENERIC_ITEMS = ("", "Response", _OPEN_ENDED)
_DIGIT = re.compile("[0-9]")

Row = list[str]


@dataclass(frozen=True)
class SurveyHeader:
    """A header of `row_count` rows from the index `start`, and the column names that it implies."""

    tool: str
    start: int
    row_count: int
    names: list[str]


def find_survey_header(head: pl.DataFrame, start: int, is_explicit: bool) -> SurveyHeader | None:
    """Return the survey header that begins at or above the row `start` of `head`, or None.

    If `is_explicit`, the user chose `start`, and only a row of import ids can extend the header.
    """
    first = start if is_explicit else max(0, start - _MAX_TITLE_ROWS)
    rows = [
        [(cell or "").strip() for cell in row]
        for row in head[first : start + 3 + _BODY_ROWS].iter_rows()
    ]
    for index in range(min(start - first + 1, len(rows) - 1)):
        top, second, *body = rows[index:]
        if sum(map(bool, top)) < min(2, sum(map(bool, second))):  # A title.
            continue
        for row_count, row in enumerate([second, *body[:1]], 2):
            if 2 * sum(bool(_IMPORT_ID.match(cell)) for cell in row) > sum(map(bool, row)):
                names = _make_qualtrics_names(top, second)
                return SurveyHeader("Qualtrics", first + index, row_count, names)
        if is_explicit:
            break
        if _is_qualtrics_header(top, second, body):
            return SurveyHeader("Qualtrics", first + index, 2, _make_qualtrics_names(top, second))
        # pandas writes a blank column name as "Unnamed: 3".
        questions = [re.sub(r"^Unnamed: [0-9]+$", "", cell) for cell in top]
        if _is_surveymonkey_header(questions, second, body):
            names = _make_surveymonkey_names(questions, second)
            return SurveyHeader("SurveyMonkey", first + index, 2, names)
    return None


def _is_legacy_qualtrics_header(names: Row, labels: Row) -> bool:
    return ("V1", "ResponseID") in zip(names, labels, strict=True)


def _is_qualtrics_header(names: Row, labels: Row, body: list[Row]) -> bool:
    """Return True if `labels` describes the columns `names`, and is not a response."""
    if _is_legacy_qualtrics_header(names, labels):
        return True
    timestamp_labels, has_question_text = set(), []
    for name, label, *cells in zip(names, labels, *body, strict=True):
        if name.lower() == label.replace(" ", "").lower() == "responseid":
            return True
        if name in _QUALTRICS_TIMESTAMPS:  # Their labels depend on the language.
            if label and not _DIGIT.search(label) and all(map(_DIGIT.search, cells[:3])):
                timestamp_labels.add(label)
        elif _QUALTRICS_QUESTION.fullmatch(name):
            has_question_text.append("?" in label and "?" not in "".join(cells))
    is_response = any(map(_RESPONSE_VALUE.fullmatch, labels))
    has_question_texts = sum(has_question_text) > max(1, len(has_question_text) / 2)
    return not is_response and (len(timestamp_labels) >= 2 or has_question_texts)


def _make_qualtrics_names(names: Row, labels: Row) -> Row:
    """Return `names`, with the labels of a legacy export instead of V1, V2 and so on."""
    is_legacy = _is_legacy_qualtrics_header(names, labels)
    return [
        label if is_legacy and re.fullmatch("V[0-9]+", name) else name
        for name, label in zip(names, labels, strict=True)
    ]


def _is_surveymonkey_header(questions: Row, items: Row, body: list[Row]) -> bool:
    """Return True if `items` subdivides `questions`, each of which spans the blanks after it."""
    # The table need not start in column A.
    columns = list(filter(any, zip(questions, items, *body, strict=True)))
    if not (columns and columns[0][0]):
        return False
    questions, items = [column[0] for column in columns], [column[1] for column in columns]
    if any(item == _OPEN_ENDED and item not in cells for _, item, *cells in columns):
        return True
    # The id column has no item. Its name depends on the language, but its values are long numbers.
    has_id_column = any(
        not item
        and any(cells)
        and (
            re.fullmatch(r"(?i)respondent[ _]?id", question)
            or (index == 0 and all(re.fullmatch(r"[0-9]{10,}", cell) for cell in cells[:3]))
        )
        for index, (question, item, *cells) in enumerate(columns)
    )
    # An item is not a number, unless it is one of several under a question.
    has_value = any(
        question and next_question and re.match(r"\W*[0-9]", item)
        for question, next_question, item in zip(
            questions, [*questions[1:], "end"], items, strict=True
        )
    )
    has_item = [bool(item) for question, item, *cells in columns if not question and any(cells)]
    has_generic_item = any(item == "Response" and item not in cells for _, item, *cells in columns)
    return has_id_column and not has_value and all(has_item) and bool(has_item or has_generic_item)


def _make_surveymonkey_names(questions: Row, items: Row) -> Row:
    names, current_question = [], ""
    for question, item in zip(questions, items, strict=True):
        current_question = question or current_question
        names.append(question if item in _GENERIC_ITEMS else f"{current_question} - {item}")
    return names
