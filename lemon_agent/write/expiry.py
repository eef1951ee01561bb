"""When a passing fact ends: after the date in its words, or else after a span that suits it."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta

from lemon_agent.core.calendar_words import MONTH, NUMBER, WEEKDAY, month, number, weekday
from lemon_agent.core.facts import Topic

_USUAL_DAYS: dict[Topic, int] = {"health": 14}
_OTHER_DAYS = 30
_GRACE_DAYS = 3  # "how did it go?" comes after the day itself

_VAGUE = {"a": 1, "an": 1, "a couple of": 2, "a few": 4, "两": 2, "几": 4, "半": 1}
_UNIT_DAYS = {"day": 1, "week": 7, "month": 31, "天": 1, "周": 7, "星期": 7, "礼拜": 7, "月": 31}
_DAYS_AHEAD = {
    "today": 0,
    "tonight": 0,
    "tomorrow": 1,
    "今天": 0,
    "今晚": 0,
    "明天": 1,
    "明早": 1,
    "后天": 2,
}

_COUNT = rf"\d{{1,2}}|a couple of|a few|an?|{NUMBER}"
_HAN_COUNT = r"\d{1,2}|[二三]?十[一二三四五六七八九]?|[一二三四五六七八九两几半]"

Said = dict[str, str]


def expiry(text: str, topic: Topic, said_at: datetime) -> datetime:
    """Dates are read in English and Chinese. Of several, the last to come counts."""
    days = [
        ahead({name: words for name, words in match.groupdict().items() if words}, said_at)
        for pattern, ahead in _RULES
        for match in re.finditer(pattern, text.casefold(), re.ASCII)
    ]
    usual = _USUAL_DAYS.get(topic, _OTHER_DAYS)
    if not days:
        return said_at + timedelta(usual)
    # "I caught a cold today" dates its start, not its end.
    return said_at + timedelta(max(max(days) + _GRACE_DAYS, usual if topic == "health" else 0))


def _calendar(said: Said, today: datetime) -> int:
    """The next such day, unless it was only just now."""
    day = _number(said.get("day", "31"))
    if "month" not in said:
        return (day - today.day) % 31
    word = said["month"]
    days = round(((_VAGUE.get(word) or month(word)) - today.month) * 30.5) + day - today.day
    return max(0, days) if days > -45 else days + 366


def _weekday(said: Said, today: datetime) -> int:
    ahead = weekday(said.get("weekday", "sunday")) - today.weekday()
    return ahead + 7 if "next" in said else ahead % 7


def _month_end(said: Said, today: datetime) -> int:
    return 31 - today.day + 31 * ("next" in said)


def _span(said: Said, today: datetime) -> int:
    return _number(said["count"]) * _UNIT_DAYS[said["unit"]]


def _number(word: str) -> int:
    return _VAGUE.get(word) or number(word)


_RULES: list[tuple[str, Callable[[Said, datetime], int]]] = [
    (rf"(?P<word>{'|'.join(_DAYS_AHEAD)})", lambda said, _: _DAYS_AHEAD[said["word"]]),
    (r"\b\d{4}-(?P<month>\d\d)-(?P<day>\d\d)\b", _calendar),
    (rf"\b(?P<month>{MONTH})\.? (?:the )?(?P<day>\d\d?)(?:st|nd|rd|th)?\b", _calendar),
    (rf"\b(?P<day>\d\d?)(?:st|nd|rd|th)? (?:of )?(?P<month>{MONTH})\b", _calendar),
    (rf"\b(?:in|until|till|this|next|through) (?P<month>{MONTH})\b(?!\.? \d)", _calendar),
    (r"\bthe (?P<day>\d\d?)(?:st|nd|rd|th)\b", _calendar),
    (rf"(?:(?P<month>{_HAN_COUNT})月)?(?P<day>{_HAN_COUNT})[日号]", _calendar),
    (rf"(?P<month>{_HAN_COUNT})月(?![\d一二三四五六七八九十]+[日号])", _calendar),
    (rf"\b(?P<next>next )?(?:(?P<weekday>{WEEKDAY})|weekend)", _weekday),
    (r"\b(?:this|(?P<next>next)) week\b", _weekday),
    (r"(?P<next>下)?个?(?:周|星期|礼拜)(?:(?P<weekday>[一二三四五六日天])|末)", _weekday),
    (r"(?:[这本]|(?P<next>下))个?(?:周|星期|礼拜)(?![一二三四五六日天])", _weekday),
    (r"\b(?:this|(?P<next>next)) month\b|月底", _month_end),
    (r"(?:[这本]|(?P<next>下))个?月", _month_end),
    (rf"\b(?:in|for|next|another) (?P<count>{_COUNT}) (?P<unit>day|week|month)", _span),
    (rf"(?P<count>{_HAN_COUNT})(?:个|(?!月))(?P<unit>天|周|星期|礼拜|月)(?![以之]?前)", _span),
]  # fmt: skip
