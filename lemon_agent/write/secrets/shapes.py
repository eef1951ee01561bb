"""Secrets that their shape or checksum gives away, with no word to name them."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from mnemonic import Mnemonic
from stdnum import iban, luhn

from lemon_agent.write.secrets.folding import MASKED, Span
from lemon_agent.write.secrets.values import GRAMMAR, is_jargon, is_placeholder, is_something_else

_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)?-----\s*+"
    r"((?:(?:Proc-Type|DEK-Info|Version|Comment):[^\n]{0,100}\s++)*+"
    r"[\w+/=\\.]{8,}+(?:\s++(?:[\w+/=\\.]{16,}+|[\w+/=\\.]++(?=\s*+-----END)))*+)",
    re.ASCII,
)
_LONG_WORD = re.compile(r"[\w+/=.:-]{16,}", re.ASCII)
_VENDOR_KEY = re.compile(
    r"""(?<![\w-])(?:
        (?: sk | [sr]k_(?:live|test) | whsec | gh[pousr] | github_pat | gl(?:pat|rt|dt) | xox[a-z]
          | xapp | hf | npm | pypi | gsk | xai | pplx | r8 | do[opr]_v1 | shp(?:at|ss|ca) | lsv2
          | lin_api | ntn | secret | key | tvly | pcsk | sbp | dckr_pat | nvapi | GOCSPX
          | sq0[a-z]{3}
        ) [-_] (?=[\w-]{0,60}?(?:\d|[a-z][A-Z])) [\w-]{12,}
      | (?:AKIA|ASIA|LTAI|AKID)[A-Za-z\d]{12,}
      | (?:AIza|ATATT|dapi(?=[\da-f]{32})|ya29\.|hvs\.)[\w-]{20,}
      | SG\.[\w-]{16,}\.[\w-]{16,} | SK[\da-f]{32} | \d{8,10}:AA[\w-]{30,}
      | eyJ[\w-]{8,}+\.[\w-]{8,}+(?:\.[\w-]+)?
      | [MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}
    )""",
    re.VERBOSE | re.ASCII,
)
_WEBHOOK = re.compile(
    r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks|/bot/v2/hook)/([\w/-]{16,})",
    re.ASCII,
)
_IN_URL = re.compile(rf"://[^\s/:@]{{0,100}}:([^\s/{MASKED}]{{1,100}})@(?=[\w\[])")
_RANDOM = re.compile(r"(?![13]\w{25,34}$|0x|AAAA)[A-Za-z\d][A-Za-z\d+/]{27,90}={0,2}")

_DIGIT = re.compile(r"\d")
# Letters, a digit and a symbol: what sites demand, and little else looks like.
_STRONG_PASSWORD = re.compile(
    r"""(?:(?<![!\#-&(-_a-~])|(?<=[^ -~]:))(?=\w{1,30}[!@\#$&*])(?=\S{0,30}[A-Za-z][a-z])
        (?=\S{0,30}[A-Z] | [a-z]{3,30}(?:\d{2,8}[!@\#$]|[!@\#$]\d\d))
        (?=[\w!@\#$%&*]{0,30}\d)[\w!@\#$%&*]{8,100}+(?![.:]\w|[-/=(\[;])""",
    re.VERBOSE | re.ASCII,
)
_CARD = re.compile(
    r"""(?<![\w+/=-])(?<!\d[.,]) [2-6]\d{3} (?:
        \d{9,15}
      | (?P<gap>[ .-]|\ -\ |\ \ )
        (?:\d{4} (?P=gap) \d{4} (?P=gap) \d{4} (?:(?P=gap)?\d{3})? | \d{6} (?P=gap) \d{4,5})
      | \d{4}[ -]\d{8}
    )(?!\w)""",
    re.VERBOSE | re.ASCII,
)
_AFTER_EXPIRY = re.compile(
    rf"{MASKED}[\s,，|]{{1,3}}(?:exp\w* )?\d\d/\d{{2,4}}[\s,，|]{{1,3}}(\d{{3,4}})\b"
)
_IBAN = re.compile(r"(?i)\b[a-z]{2}\d\d(?: ?[a-z\d]{4}){2,7}(?: ?[a-z\d]{1,3})?\b", re.ASCII)
_NATIONAL_ID = re.compile(
    r"""(?<![\w+/=-])(?<!\d\.)(?:
        (?!000|666)[0-8]\d\d-\d\d-\d{4}  # United States
      | [1-8]\d{5}[ -]?(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])[ -]?\d{3}[\dXx]  # China
      | [A-Z]{1,2}\d{6}[(（][\dA][)）]  # Hong Kong
      | [A-Z]{2}\ ?\d\d\ ?\d\d\ ?\d\d\ ?[A-D]  # United Kingdom
    )(?![\w-])""",
    re.VERBOSE | re.ASCII,
)
_TAIWAN_ID = re.compile(r"\b[A-Z][1289]\d{8}\b", re.ASCII)
_TAIWAN_REGIONS = "ABCDEFGHJKLMNPQRSTUVXYWZIO"

_SEED_WORDS = frozenset(Mnemonic("english").wordlist)
_SHORTEST_SEED = 12
_WORD = re.compile(r"[a-z]+")
_WORD_LIST = re.compile(r"\b[a-z]{3,8}\b(?:[\s,]{1,3}(?:\d\d?[.)]? ?)?[a-z]{3,8}\b){11,}", re.ASCII)


def find(text: str) -> Iterator[Span]:
    """The spans of keys, card numbers, national ids and wallets' seed phrases in folded text."""
    for pattern in (_PRIVATE_KEY, _IN_URL, _WEBHOOK):
        yield from (m.span(1) for m in pattern.finditer(text) if not _is_example(m[1]))
    yield from _keys(text)
    yield from _seed_phrases(text.lower())
    if _DIGIT.search(text):
        yield from _valid(_IBAN.finditer(text), iban.is_valid)
        spans = [*_numbers(text), *_strong_passwords(text)]
        yield from (span for span in spans if not is_something_else(text, span[0]))


def _is_example(value: str) -> bool:
    return is_placeholder(value) or value in ("pass", "password")


def _keys(text: str) -> Iterator[Span]:
    for word in _LONG_WORD.finditer(text):
        keys = _VENDOR_KEY.finditer(text, *word.span())
        yield from (key.span() for key in keys if not is_placeholder(key[0]))
        if _is_random(bare := word[0].rstrip(".:")) and not is_something_else(text, word.start()):
            yield word.start(), word.start() + len(bare)


def _is_random(word: str) -> bool:
    """Unlike a name or a path, it keeps changing case; unlike a hash, it has both cases."""
    if not _RANDOM.fullmatch(word) or not any(map(str.isdigit, word)):
        return False
    changes = sum(a.islower() != b.islower() for a, b in pairwise(word))
    return changes > 0.36 * len(word) and sum(map(str.isupper, word)) > 0.2 * len(word)


def _strong_passwords(text: str) -> Iterator[Span]:
    return (found.span() for found in _STRONG_PASSWORD.finditer(text) if not is_jargon(found[0]))


def _numbers(text: str) -> Iterator[Span]:
    yield from (found.span() for found in _NATIONAL_ID.finditer(text))
    yield from (found.span(1) for found in _AFTER_EXPIRY.finditer(text))
    yield from _valid(_CARD.finditer(text), _is_card)
    yield from _valid(_TAIWAN_ID.finditer(text), _is_taiwan_id)


def _valid(numbers: Iterator[re.Match[str]], is_valid: Callable[[str], bool]) -> Iterator[Span]:
    for found in numbers:
        # What looks like the last groups may be the next words.
        for extra in range(3):
            if is_valid(number := found[0].rsplit(" ", extra)[0]):
                yield found.start(), found.start() + len(number)
                break


def _is_card(number: str) -> bool:
    digits = re.sub(r"\D", "", number)
    is_date = digits.startswith("20")  # as order numbers begin, and no issuer's do
    return len(digits) >= 13 and not is_date and luhn.is_valid(digits)


def _is_taiwan_id(number: str) -> bool:
    digits = f"{_TAIWAN_REGIONS.index(number[0]) + 10}{number[1:]}"
    weights = (1, 9, 8, 7, 6, 5, 4, 3, 2, 1, 1)
    return sum(int(d) * weight for d, weight in zip(digits, weights, strict=True)) % 10 == 0


def _seed_phrases(text: str) -> Iterator[Span]:
    for listing in _WORD_LIST.finditer(text):
        words = list(_WORD.finditer(text, *listing.span()))
        for at in range(len(words) - _SHORTEST_SEED + 1):
            run = words[at : at + _SHORTEST_SEED]
            seed = [word for word in run if word[0] in _SEED_WORDS]
            is_prose = any(word[0] in GRAMMAR for word in run)
            if len(run) - len(seed) <= (0 if is_prose else 1):  # one may be copied wrongly
                yield seed[0].start(), seed[-1].end()
