"""The tokens that are no words, and how much each looks like each kind of secret."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lemon_agent.write.secrets import values
from lemon_agent.write.secrets.names import HINTS, Kind

_LONGEST_WORD = 24
_LONGEST_NUMBER = 34  # an IBAN; a UUID is longer
_COMMIT_HASH = 40
_DIGITS: dict[Kind, range] = {
    "password": range(4, 64),
    "code": range(4, 64),
    "number": range(6, _LONGEST_NUMBER),
    "lock": range(4, 9),
    "bank": range(7, _LONGEST_NUMBER),
    "login": range(6, 9),
}

_DIGIT = r"""(?: zero|oh|one|two|three|four|five|six|seven|eight|nine|double|ten|eleven|twelve
               | (?:twen|thir|four?|for|fif|six|seven|eigh|nine)(?:ty|teen) )"""
_SPELLED = rf"""\b(?i:(?=[zotfsend]){_DIGIT}(?:[ ,-]{{1,2}}{_DIGIT}){{2,20}})\b
              | [零〇一幺二两三四五六七八九]{{4,20}}"""
_TOKEN = re.compile(
    rf"""(?P<spelled> {_SPELLED})
      | (?i:pin|otp|cvv)(?=\d{{3,8}}\b)  # a name run into its value
      | \b(?:\w\ ){{5,30}}\w\b(?!\S)  # letter by letter
      | (?:\d\d?[LR][ ,-]{{1,2}}){{2,4}}\d\d?[LR]?\b  # turns of a dial
      | (?:[A-Z]{{1,2}}\d{{0,2}}\ )?\d{{1,8}}(?:[ .-]\d{{1,8}}){{1,18}}(?:\ [A-D]\b)?
          (?![\w/!@\#$%&*-]|[.:]\w)
      | (?=[A-Z\d]{{0,3}}[A-Z])[A-Z\d]{{4}}(?:\ [A-Z\d]{{4}}\b){{3,15}}
      | [\w!@\#$%^&~+]
          (?:[\w!@\#$%^&*~+=/\\.?|-]|:(?=//|\d\d\b)|[(\[](?=\S)(?![\dA]\))){{0,500}}""",
    re.VERBOSE | re.ASCII,
)
_ANY_TOKEN = re.compile(
    rf"[\d@\#$%^&*+~_] | [!?.-][A-Za-z] | \b[A-Za-z]{{{_LONGEST_WORD}}} | {_SPELLED}",
    re.VERBOSE | re.ASCII,
)
_PACKED = re.compile(r"[!-~]{60}")  # an address or minified code, which `config` reads

_NUMBER = re.compile(r"[\d .#*-]+!?|(?:\d\d?[LR]\W*)+\d*")
_DIAL = re.compile(r"\d\d?(?:-\d\d?){2,}|\d+(?:\.\d{3,4}){2,}")  # unlike a date or an address
_EVERYDAY_NUMBER = re.compile(
    r"""(?: 19\d\d | 20[0-3]\d | 0[1-9][03]0  # a year or a time
          | [1-9]\d?[05]?00+ | \d+\.\d+ | 1024 | 2048  # an amount
          | \d{1,4}-\d{1,3}0 | \d{4}-20\d\d  # a range
        )!?""",
    re.VERBOSE,
)
_PHONE = re.compile(r"\+.*|1[3-9]\d(?:[ -]?\d{4}){2}|(?:1-)?\d{3}[ .-]\d{3}[ .-]\d{4}|955\d\d")
_GROUPS = re.compile(r"[A-Z\d]{4,6}(?:[ -][A-Z\d]{4,6}){2,}|[a-z]{4}(?:-[a-z]{4}){3,}")
_ISSUED = re.compile(r"(?=(?:\D*\d){4})[A-Z\d-]{5,}|(?=(?:\D*\d){2})\w{4,5}(?:-\w{4,5})+")
_JOINED_WORDS = re.compile(r"[A-Z][a-z]+(?:[._-][A-Z][a-z]+)+")
# What people make up: unlike a model or a flight, it has a word in it, or a symbol.
_CHOSEN = re.compile(
    r"""[a-z]{2}[._-]?\d\d | [a-z]{3}[._-]?\d | \d[a-z]{3} | [a-z]\d+[a-z]+\d
      | \w[!@\#$%^&*]+\w | \d[!@\#$%^&*]""",
    re.VERBOSE | re.IGNORECASE,
)
_IDENTIFIER = re.compile(
    r"""[a-z_]+_[a-z]+_?\d | [A-Z\d_-]+ | [a-z\d._-]*/[\w./-]* | [\da-f]{7} | [\da-f]{40} | @.*
      | [\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12} | [A-Za-z]+!!+[A-Za-z]+!*  # a UUID; two sentences
      | [a-z]+s\d  # a footnote""",
    re.VERBOSE,
)
# Chinese is written without spaces, and so are the names of devices in it: `HuaweiMate60`.
_DEVICE = re.compile(
    r"""(?: huawei|honor|xiaomi|redmi|oppo|vivo|iqoo|oneplus|realme|meizu|samsung|galaxy|pixel
          | ipad|macbook|thinkpad|matebook|surface|kindle|playstation
        ) [a-z]{0,8} \d\d? [a-z]{0,6}""",
    re.VERBOSE | re.IGNORECASE,
)
_UNMISTAKABLE = re.compile(
    r"""[3-6]\d{3}(?:[ -]?\d{4}){3}(?:[ -]?\d{3})?  # a card, even if mistyped
      | (?=.{8})[A-Z][a-z]{3,}(?:[A-Z][a-z]+)?[._]?(?!36[05]$)\d{2,}  # Tigger1990
      | [a-z]{2,}[._]?(?:123\d*|520|1314|666+|888+)  # molly1234
      | (?=.{8,16}$)(?=.*[g-z])[A-Za-z]+[013-5][a-z]+[013-5][a-z]+\d*  # p4ssw0rd""",
    re.VERBOSE,
)


class Token(NamedTuple):
    text: str
    start: int
    end: int

    @property
    def digits(self) -> int:
        return sum(map(str.isdigit, self.text))

    def could_be(self, kind: Kind) -> bool:
        """Whether to believe a sentence which says that it is a secret of that kind."""
        text, digits, is_number = self.text, self.digits, _NUMBER.fullmatch(self.text)
        match kind:
            case "password" | "answer" if is_number:
                return digits >= 3
            case "password" | "answer":
                return len(text) >= 5 and bool(values.is_mixed(text) or _JOINED_WORDS.match(text))
            case "code" if is_number:
                return digits >= 3 and not _PHONE.fullmatch(text)
            case "code":
                return len(text) >= 4 and bool(values.is_mixed(text) or _GROUPS.fullmatch(text))
            case "number" if is_number:
                return digits >= 6 and not _EVERYDAY_NUMBER.fullmatch(text)
            case "number":
                return digits >= 4 and 6 <= len(text) <= _LONGEST_NUMBER and text[0] != "+"
            case "key" if is_number:
                return digits >= 20 and bool(_GROUPS.fullmatch(text))
            case "key" if len(text) >= 9:
                has_capitals = digits > 0 and not text.islower() and "_" not in text
                is_random = len(re.findall(r"\d+", text)) >= 3 or digits >= len(text) / 3
                return has_capitals or is_random or text.isalpha() or bool(_GROUPS.fullmatch(text))
        return False

    def looks_like(self, kind: Kind) -> bool:
        """Whether it could hardly be anything else near such a name, however it is introduced."""
        text, digits = self.text, self.digits
        if _NUMBER.fullmatch(text):
            is_everyday = _EVERYDAY_NUMBER.fullmatch(text) or _PHONE.fullmatch(text)
            return not is_everyday and digits in _DIGITS.get(kind, ())
        if _CHOSEN.search(text) and not _IDENTIFIER.fullmatch(text):
            if kind in HINTS:
                return len(text) >= 7 and not _DEVICE.fullmatch(text)
            if kind in ("password", "code"):
                return len(text) >= 6
        match kind:
            case "password" | "code":
                return bool(_ISSUED.fullmatch(text) or (_JOINED_WORDS.match(text) and "_" in text))
            case "number" | "bank":
                return digits >= 6 and len(text) <= _LONGEST_NUMBER
            case "key":
                return text.isalnum() and digits >= 3 and 16 <= len(text) != _COMMIT_HASH
        return False

    def is_generated(self) -> bool:
        """Whether it mixes capitals and digits, as one-time and entry codes do."""
        return bool(re.fullmatch(r"[A-Z\d]{5,10}", self.text)) and values.is_mixed(self.text)

    def is_unmistakable(self) -> bool:
        """Whether, in chat, it needs no name at all."""
        return bool(_UNMISTAKABLE.fullmatch(self.text)) and not _DEVICE.fullmatch(self.text)


def find(text: str) -> Iterator[Token]:
    """Those in folded text that are not explained as a date, an amount, an order or the like."""
    for found in _TOKEN.finditer(text) if _ANY_TOKEN.search(text) else ():
        word = found[0].rstrip(".?").removesuffix("**")
        start, end = found.start(), found.start() + len(word)
        if found["spelled"]:  # it stands for as many digits
            word = "1" * len(re.findall(r"[a-zA-Z]+|\w", word))
        if len(word) < (_LONGEST_WORD if word.isalpha() else 3) or values.is_placeholder(word):
            continue
        if values.is_jargon(word) and not _DIAL.fullmatch(word):
            continue
        is_packed = start >= 30 and _PACKED.match(text, start - 30)
        if not is_packed and not values.is_explained(text, start, end):
            yield Token(word, start, end)
