"""Cuts English and Chinese text into clauses.

A cut too many does little harm, since the extractor joins clauses that belong together. A cut too
few stores a request along with a fact, or ties two facts together so that they retire as one.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

MAX_CLAUSE_CHARS = 300
MAX_QUESTION_CHARS = 200
_RECENT_TEXTS = 16  # several steps of a write cut the same message

HAN = "\u3400-\u9fff"
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
_CLOSERS = r"""["'”’)）」』】*]*"""
_SPEAKER = r"(?:i|i['’]?m|i['’]?ve|we|we['’]re)\b"
_REQUEST = (
    r"(?:(?:can|could|would|will|do|did|are|have) (?:you|u)|(?:can|should|do) (?:i|we)"
    r"|what['’]?s|what (?:is|are|do|does|should|can|would|about|kind)|which|is (?:it|there|that)"
    r"|how (?:do|does|can|should|much|many|long|about)|where (?:can|should|do)"
    r"|any (?:tips|ideas|advice|suggestions|recs)|please|pls|plz|help me|give me|tell me)\b"
)
_PERSONA_VERB = r"(?:live|work|have|own|love|hate|speak|study|teach|drive|am)\b"

_SCANNER = re.compile(
    rf"""
    (?P<code> ```.*?(?:```|\Z) )
  | (?P<whole>
        `[^`\n]{{1,200}}`
      | (?:https?://|www\.)[!-~]*[\w/=#]
      | \b(?:dr|mr|mrs|ms|prof|st|mt|jr|sr|vs|approx|dept|e\.g|i\.e|ph\.d)\.
      | \b(?-i:[A-Z]\.(?:\ ?[A-Z]\.){{1,4}}|[A-Z][a-z]{{1,20}}\ [A-HJ-Z]\.(?=\ [A-Z][a-z]))
      | \b(?:[ap]\.m|etc|inc|ltd|no)\.(?=\ (?-i:[a-z\d]))
      | (?m:^)\ {{0,8}}\d{{1,3}}\.(?=\ )
      | \d[.,:：](?=\d)
    )
  | (?:
        [。！？；，：…]+{_CLOSERS}
      | (?<![.!?,;:])[.!?,;:]++{_CLOSERS}(?=\s|[{HAN}]|(?-i:I)\b)
      | (?<=[{HAN}])[!?,;:~～]+
      | (?<=[a-z]{{2}})(?:[!?,]|\.{{2,5}})(?=[a-z])
      | \n | \ [-–]\  | —+
      | (?<=[{HAN}])[\ \u3000]+(?=[{HAN}])
      | [{_EMOJI}]\ufe0f?\ ?(?={_SPEAKER}|my\b|(?-i:[A-Z])|[{HAN}])
      | \ (?=(?:and|but|so|plus|also|btw|anyway)\ (?:also\ |now\ )?(?!i\ (?:are|both)\b)
             (?:{_SPEAKER}|my\b|our\b|{_REQUEST}))
      | \ (?=(?:and|but)\ {_PERSONA_VERB})
    )
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)

# Where a new clause is likely to open in text typed without punctuation.
_OPENER = re.compile(
    rf"(?<= )(?:{_SPEAKER}|{_REQUEST}|my \w+(?: \w+)? (?:is|was|are|has)\b)"
    r"|(?<![给帮和跟对向让叫把被为替是的比在了问诉请陪教像说得果如算合有])我"
    r"|(?<![请能以你烦])(?:帮我|给我|请问|你能|能不能|对了|另外|顺便)",
    re.IGNORECASE,
)
_LEADS_ON = re.compile(
    r"\b(?:and|but|so|or|that|if|when|while|since|because|cause|cos|as|than|what|where|how|why|who"
    r"|which|until|after|before|though|think|know|say|said|guess|wish|like|now|then|also|do|did|can"
    r"|could|should|would|am|will|me|you|time|whenever|unless|suppose|imagine|pretend|of|in|for) $",
    re.IGNORECASE,
)
_LEADING_LINK = re.compile(
    r"(?:[-*•]\s+)?(?:(?:and|but|so|plus|also|btw|anyway)\s+(?=\S))*", re.IGNORECASE
)
_PAPER_CLAUSE = re.compile(r"[^.!?,;:。！？，；：\n]+[.!?,;:。！？，；：]*")
_SENTENCE = re.compile(r"[^\n]+?(?:[。！？]+|[.!?]+(?=\s)|$)", re.MULTILINE)
_HAN = re.compile(f"[{HAN}]")


class Clause(NamedTuple):
    start: int
    end: int
    is_code: bool = False


def length(text: str) -> int:
    """In Latin letters: a Chinese character says about as much as three."""
    return len(text) + 2 * len(_HAN.findall(text))


@lru_cache(_RECENT_TEXTS)
def split(text: str) -> tuple[Clause, ...]:
    """The clauses of `text`, in order. Only white space falls between them."""
    clauses: list[Clause] = []
    start = 0
    for match in _SCANNER.finditer(text):
        if match["code"]:
            clauses += [*_prose(text, start, match.start()), Clause(*match.span(), is_code=True)]
            start = match.end()
        elif not match["whole"]:
            clauses += _prose(text, start, match.end())
            start = match.end()
    return *clauses, *_prose(text, start, len(text))


def split_at_punctuation(text: str) -> list[Clause]:
    """The paper's rule."""
    spans = (match.span() for match in _PAPER_CLAUSE.finditer(text))
    return [clause for start, end in spans for clause in bounded(text, start, end)]


def tidy(clause: str) -> str:
    """Drop what only tied `clause` to its neighbours: a leading "and", a trailing comma."""
    link = _LEADING_LINK.match(clause)
    return clause[link.end() if link else 0 :].rstrip(",;:，；：、—–- ")


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE.findall(text)]


def last_question(message: str) -> str:
    """The part of `message` that a reply answers: its last question, or else its last sentence."""
    said = sentences(message.strip()[-2_000:])
    questions = [sentence for sentence in said if sentence.endswith(("?", "？"))]
    return (questions or said or [""])[-1][-MAX_QUESTION_CHARS:]


def _prose(text: str, start: int, end: int) -> Iterator[Clause]:
    cuts = [start]
    run = text[start:end].strip()
    if not (run.endswith((".", "。")) and not run[0].islower() and length(run) < 120):
        for opener in _OPENER.finditer(text, start, end):
            before = text[max(cuts[-1], opener.start() - 30) : opener.start()]
            after = text[opener.start() : min(end, opener.start() + 30)]
            if min(length(before), length(after)) >= 12 and not _LEADS_ON.search(before):
                cuts.append(opener.start())
    for left, right in pairwise([*cuts, end]):
        yield from bounded(text, left, right)


def bounded(text: str, start: int, end: int) -> Iterator[Clause]:
    """The span less its outer white space, in pieces that the encoder can read whole."""
    while start < end:
        stop = min(end, start + MAX_CLAUSE_CHARS)
        if stop < end and (space := text.rfind(" ", start + 1, stop)) > 0:
            stop = space
        if words := (piece := text[start:stop]).strip():
            first = start + len(piece) - len(piece.lstrip())
            yield Clause(first, first + len(words))
        start = stop
