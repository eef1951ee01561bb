"""The names of months, weekdays and small numbers, in English and Chinese."""

_MONTHS = "january february march april may june july august september october november december"
_SHORT_MONTHS = [name[:3] for name in _MONTHS.split()]
_DIGITS = "零一二三四五六七八九"

# As patterns.
MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS.split())
WEEKDAY = "monday|tuesday|wednesday|thursday|friday|saturday|sunday"
NUMBER = "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"


def month(word: str) -> int:
    """From 1."""
    return _SHORT_MONTHS.index(word[:3]) + 1 if word[:3] in _SHORT_MONTHS else number(word)


def weekday(word: str) -> int:
    """Monday is 0. In Chinese, the word is what follows 周."""
    if word.isascii():
        return WEEKDAY.split("|").index(word)
    return min(6, "一二三四五六日天".index(word))


def number(word: str) -> int:
    if word.isdecimal():
        return int(word)
    if word.isascii():
        return NUMBER.split("|").index(word)
    tens, ten, ones = word.rpartition("十")
    return (10 * _DIGITS.index(tens or "一") if ten else 0) + _DIGITS.index(ones or "零")
