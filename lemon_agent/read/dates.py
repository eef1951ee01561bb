"""Finds the time that a question is about, in English and Chinese."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from lemon_agent.core.calendar_words import MONTH, NUMBER, WEEKDAY, month, number, weekday

_VAGUE = {"a": 1, "an": 1, "a couple of": 2, "a few": 3, "few": 3, "两": 2, "几": 3}
_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_UNITS = {"天": "day", "日": "day", "周": "week", "星期": "week", "礼拜": "week", "月": "month"}
_UNITS["年"] = "year"
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_SEASONS |= {"春": 3, "夏": 6, "秋": 9, "冬": 12}
_STEPS_BACK = {"this": 0, "last": 1, "previous": 1, "这": 0, "本": 0, "今": 0, "上": 1, "去": 1}
_STEPS_BACK |= {"昨": 1, "上上": 2, "前": 2, "大前": 3, "today": 0, "tonight": 0, "yesterday": 1}

_PARTS = {
    "MONTH": rf"(?P<month>{MONTH}|sept)\b\.?",
    "DAY": r"(?P<day>\d{1,2})(?:st|nd|rd|th)?\b",
    "YEAR": r"(?P<year>(?:19|20)\d\d)(?!\d)",
    "COUNT": rf"(?P<count>\d{{1,3}}|a couple of|a few|few|an?|{NUMBER})",
    "UNIT": r"(?P<unit>day|week|month|year)s?\b",
    "SEASON": r"(?P<season>spring|summer|autumn|fall|winter)",
    "往回": r"(?P<back>上上|上|这|本)个?",
    "年份": r"(?:(?P<year>(?:19|20)\d\d)年|(?P<back>今|去|前)年)",
    "数目": r"(?P<count>\d{1,3}|[一二三四五六七八九十]{1,3}|两|几)个?",
    "单位": r"(?P<unit>天|周|星期|礼拜|月|年)",
    "数字": r"\d{1,2}|[一二三四五六七八九十]{1,3}",
}


class Period(NamedTuple):
    start: datetime
    end: datetime


Groups = dict[str, str]


def period(question: str, at: datetime) -> Period | None:
    """The days that `question` names, in the time zone of `at`. Without a year, the latest such."""
    today = at.replace(hour=0, minute=0, second=0, microsecond=0)
    for pattern, read in _RULES:
        for match in pattern.finditer(question.casefold()):
            try:
                return read({k: v for k, v in match.groupdict().items() if v}, today)
            except (ValueError, OverflowError):  # such as the 31st of June
                continue
    return None


def _calendar(said: Groups, today: datetime) -> Period:
    """A day, a month, a season or a year."""
    first = _SEASONS[said["season"]] if "season" in said else month(said.get("month", "1"))
    year = int(said.get("year", today.year - _STEPS_BACK.get(said.get("back", ""), 0)))
    day = _number(said.get("day", "1"))
    if not said.keys() & {"year", "back"} and (first, day) > (today.month, today.day):
        year -= 1
    start = today.replace(year=year, month=first, day=day)
    if "day" in said:
        return _days(start, 1)
    return Period(
        start, _add_months(start, 3 if "season" in said else 1 if "month" in said else 12)
    )


def _numeric(said: Groups, today: datetime) -> Period:
    """The day comes first, unless it cannot."""
    if int(said["month"]) > 12:
        said = {**said, "day": said["month"], "month": said["day"]}
    return _calendar(said, today)


def _stepped(said: Groups, today: datetime) -> Period:
    """This week, last month, yesterday."""
    back, unit = _STEPS_BACK[said["back"]], _unit(said.get("unit", "day"))
    if unit == "day":
        return _days(today - timedelta(back), 1)
    if unit == "week":
        return _days(today - timedelta(today.weekday() + 7 * back), 7)
    months = 1 if unit == "month" else 12
    start = _add_months(
        today.replace(day=1, month=today.month if months == 1 else 1), -back * months
    )
    return Period(start, _add_months(start, months))


def _ago(said: Groups, today: datetime) -> Period:
    """People round, so it reaches half a unit to either side."""
    days = _DAYS[_unit(said["unit"])]
    slack = days * 3 // 2 if said["count"] in ("a few", "few", "几") else days // 2
    return _days(today - timedelta(days * _number(said["count"]) + slack), 2 * slack + 1)


def _lately(said: Groups, today: datetime) -> Period:
    days = _DAYS[_unit(said.get("unit", "week"))] * _number(said.get("count", "1"))
    return _days(today - timedelta(days), days + 1)


def _weekday(said: Groups, today: datetime) -> Period:
    back = today.weekday() - weekday(said.get("weekday", "saturday"))
    back = back + 7 * _STEPS_BACK[said["back"]] if "back" in said else back % 7 or 7
    return _days(today - timedelta(back), 1 if "weekday" in said else 2)


def _days(start: datetime, count: int) -> Period:
    return Period(start, start + timedelta(count))


def _add_months(first_day: datetime, count: int) -> datetime:
    year, months = divmod(first_day.year * 12 + first_day.month - 1 + count, 12)
    return first_day.replace(year=year, month=months + 1)


def _unit(word: str) -> str:
    return _UNITS.get(word, word)


def _number(word: str) -> int:
    return _VAGUE.get(word) or number(word)


def _rule(pattern: str) -> re.Pattern[str]:
    return re.compile(re.sub("|".join(_PARTS), lambda part: _PARTS[part[0]], pattern), re.ASCII)


# The more exact come first.
_RULES: list[tuple[re.Pattern[str], Callable[[Groups, datetime], Period]]] = [
    (_rule(r"\bYEAR[-/.](?P<month>\d\d?)[-/.]DAY"), _calendar),
    (_rule(r"\bDAY[-/.](?P<month>\d\d?)[-/.]YEAR"), _numeric),
    (_rule(r"\bDAY (?:of )?MONTH(?:,? YEAR)?"), _calendar),
    (_rule(r"\bMONTH (?:the )?DAY(?:,? ?YEAR)?"), _calendar),
    (_rule(r"\bMONTH,? (?:of )?(?:YEAR|(?P<back>this|last) year)"), _calendar),
    (_rule(r"\b(?:in|during|last|this|of|from|since|early|late|mid)[ -]MONTH"), _calendar),
    (_rule(r"年份?(?P<month>数字)月(?:(?P<day>数字)[日号])?"), _calendar),
    (_rule(r"\bCOUNT UNIT (?:ago|back)\b"), _ago),
    (_rule(r"数目单位[以之]?前"), _ago),
    (_rule(r"\b(?:the (?:past|last)|past) (?:COUNT )?UNIT(?! of)"), _lately),
    (_rule(r"(?:最近|过去|这|前)数目单位"), _lately),
    (_rule(rf"\b(?:on|last|past) (?P<weekday>{WEEKDAY})\b"), _weekday),
    (_rule(r"\b(?:last|past|the) weekend\b"), _weekday),
    (_rule(r"往回(?:周|星期|礼拜)(?:末|(?P<weekday>[一二三四五六日天]))"), _weekday),
    (_rule(r"\b(?:last|this|in|the) SEASON(?: (?:of )?YEAR)?\b"), _calendar),
    (_rule(r"年份(?P<season>[春夏秋冬])[天季]"), _calendar),
    (_rule(r"\b(?P<back>this|last|previous) (?:UNIT|night|morning|afternoon|evening)"), _stepped),
    (_rule(r"\b(?P<back>yesterday|today|tonight)\b"), _stepped),
    (_rule(r"往回(?P<unit>周|星期|礼拜|月)"), _stepped),
    (_rule(r"(?P<back>大前|前|昨|今|去)(?:(?P<unit>天|日|年)|晚|早)"), _stepped),
    (_rule(r"\b(?:in|during|of) YEAR"), _calendar),
    (_rule(r"YEAR年"), _calendar),
    (_rule(r"\bthe other day\b|前些天|前阵子"), _lately),
]  # fmt: skip
