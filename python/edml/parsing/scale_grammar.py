"""The grammar of the English answers on a rating scale, such as "somewhat disagree"."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_UNMODIFIED = 3.0
_SLIGHT = 1.0
_INTENSIFIERS = {
    phrase: strength
    for phrases, strength in {
        "not at all|definitely not": -5.5,
        "not": -_UNMODIFIED,
        "not very|not so|not too|not that|not really|not particularly|hardly|very little": -1.5,
        "slightly|a little|a little bit|a bit|mildly": _SLIGHT,
        "somewhat|some what|partly|partially|tend to": 1.5,
        "moderately|fairly|rather|reasonably": 2.0,
        "mostly|quite|quite a bit|pretty|generally|largely": 2.5,
        "very|strongly|highly|really|a lot|very much": 4.0,
        "extremely|very strongly|a great deal": 5.0,
        "completely|totally|entirely|absolutely|definitely|fully": 5.5,
    }.items()
    for phrase in phrases.split("|")
}
_INTENSIFIER_PATTERN = "|".join(sorted(_INTENSIFIERS, key=len, reverse=True))
_PHRASE_REGEXES = (
    re.compile(rf"(?P<modifier>{_INTENSIFIER_PATTERN})(?P<head>)"),
    re.compile(rf"(?:(?P<modifier>{_INTENSIFIER_PATTERN}) )?(?P<head>[a-z]+)(?: to .+)?"),
    re.compile(rf"(?P<head>[a-z]+) (?P<modifier>{_INTENSIFIER_PATTERN})"),
)
_MIDPOINT_REGEX = re.compile(
    r"(?:neutral|undecided|indifferent|neither)(?: .*)?|ok|okay|average|moderate|medium|so so"
)
_NON_ANSWER_REGEX = re.compile(
    r"(?:i )?(?:(?:dont|do not) know|(?:prefer|would rather|rather) not|cant say|cannot say).*"
    r"|not applicable.*|n a(?: .*)?|na|dk|not sure|unsure|unknown|does not apply|doesnt apply"
    r"|no (?:opinion|answer|response)|not answered|refused|skipped|declined? to (?:answer|say)"
)
# The positive poles whose antonym is formed with a prefix.
_POSITIVE_POLES = (
    "agree|satisfied|likely|important|happy|pleased|comfortable|confident|useful|helpful|clear"
    "|familiar|interested|effective|acceptable|appropriate|approve|like|concerned|aware|relevant"
    "|favorable|favourable|friendly|reliable|probable|certain|true|valuable|convenient|accurate"
    "|easy|good|positive|support|often|frequently|well|satisfactory|professional|safe|fair|willing"
)
_HEADS = (
    {
        prefix + pole: (pole, -1 if prefix else 1)
        for pole in _POSITIVE_POLES.split("|")
        for prefix in ("", "dis", "un", "in", "im", "ir")
    }
    | {
        antonym: (pole, -1)
        for pole, antonyms in {
            "easy": "difficult|hard",
            "good": "poor|bad",
            "well": "poorly|badly",
            "positive": "negative",
            "support": "oppose",
            "true": "false",
            "useful": "useless",
            "high": "low",
            "often": "rarely|seldom|infrequently",
        }.items()
        for antonym in antonyms.split("|")
    }
    | {"frequently": ("often", 1)}
)
# The answers whose strength is not that of an intensifier and a pole.
_IDIOMS = {
    phrase: (pole, strength)
    for pole, phrases, strength in (
        ("often", "never", -6.0),
        ("often", "almost never|hardly ever", -5.0),
        ("often", "occasionally|once in a while", -1.0),
        ("often", "sometimes|some of the time", 0.0),
        ("often", "about half the time|half the time", 0.5),
        ("often", "usually|most of the time", 4.5),
        ("often", "almost always|nearly always", 5.0),
        ("often", "always|all the time|all of the time", 6.0),
        ("good", "terrible|awful|horrible", -6.0),
        ("good", "below average", -1.5),
        ("good", "fair", -0.5),
        ("good", "above average", 1.5),
        ("good", "great", 4.5),
        ("good", "excellent", 6.0),
        ("good", "outstanding|exceptional", 7.0),
        ("important", "of little importance|low importance", -1.5),
        ("important", "essential|absolutely essential|critical", 6.0),
    )
    for phrase in phrases.split("|")
}


class Answer(NamedTuple):
    """A parsed answer.

    Attributes:
        pole: The positive end of its scale, such as "agree", or "" if it fits any scale.
        strength: Its signed distance from the midpoint. Only the order is meaningful.
        is_antonym: Whether it names the negative end, such as "disagree".
        is_graded: Whether it has an intensifier.
    """

    pole: str
    strength: float
    is_antonym: bool = False
    is_graded: bool = False


def to_phrase(key: str) -> str:
    """Return the words of a normalised key, without punctuation."""
    return " ".join(re.findall(r"[^\W_]+", re.sub("['\u2019]", "", key)))


def is_non_answer(phrase: str) -> bool:
    """Return True if `phrase` declines to answer, as "dont know" does."""
    return bool(_NON_ANSWER_REGEX.fullmatch(phrase))


def is_scale_word(phrase: str) -> bool:
    """Return True if `phrase` suggests a scale even in isolation, unlike "sales"."""
    answer = parse_answer(phrase)
    return answer is not None and (answer.is_graded or answer.pole in ("", "high", *_HEADS))


def parse_answer(phrase: str) -> Answer | None:
    """Parse an intensifier, a word, or both. An unknown word is taken as a positive pole."""
    if phrase in _IDIOMS:
        return Answer(*_IDIOMS[phrase])
    if _MIDPOINT_REGEX.fullmatch(phrase):
        return Answer("", 0.0)
    for regex in _PHRASE_REGEXES:
        if match := regex.fullmatch(phrase):
            pole, sign = _HEADS.get(match["head"], (match["head"], 1))
            strength = _INTENSIFIERS.get(match["modifier"], _UNMODIFIED)
            return Answer(pole, sign * strength, sign < 0, match["modifier"] not in (None, "not"))
    return None


def parse_answers(phrases: Iterable[str]) -> dict[str, Answer]:
    """Parse the `phrases` of one column, in the context of each other. Failures are omitted."""
    answers = {phrase: answer for phrase in phrases if (answer := parse_answer(phrase))}
    poles = {answer.pole for answer in answers.values()}
    for phrase, answer in answers.items():
        pole = re.sub("^(?:dis|un|in)", "", answer.pole)
        if pole != answer.pole and pole in poles:
            answers[phrase] = Answer(pole, -answer.strength, True, answer.is_graded)
    if any(answer.is_antonym for answer in answers.values()):
        return answers
    # Without an antonym, "slightly important" is below "neutral".
    return {
        phrase: answer._replace(strength=-0.5) if answer.strength == _SLIGHT else answer
        for phrase, answer in answers.items()
    }
