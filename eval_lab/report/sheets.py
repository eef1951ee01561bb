"""The results and the rows behind them, as CSV files."""

import csv
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from eval_lab.report.results import Results
from eval_lab.report.verdicts import verdict, was_recalled
from eval_lab.selfchat.transcript import Place

Rows = Iterator[Sequence[object]]

_PLACE = ["system", "model", "episode", "session", "round"]
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def write_sheets(results: Results, folder: Path) -> None:
    for sheet in (_results, _probes, _replies, _ratings):
        _write(folder / f"{sheet.__name__.removeprefix('_')}.csv", sheet(results))


def _results(results: Results) -> Rows:
    yield (
        "table",
        "system",
        "model",
        "baseline",
        "baseline_model",
        "measure",
        "value",
        "low",
        "high",
        "n",
    )
    models = results.models
    for table in results.tables:
        for row in table.rows:
            who = row.system, models[row.system], row.baseline, models.get(row.baseline or "")
            for measure, estimate in row.cells.items():
                if estimate:
                    yield table.title, *who, measure, *estimate
    for criterion, alpha in results.agreement.items():
        if alpha is not None:
            yield "Krippendorff's alpha", "", "", "", "", criterion, alpha, "", "", ""


def _probes(results: Results) -> Rows:
    yield *_PLACE[:-1], "about", "question", "current", "earlier", "answer", "verdict", "recalled"
    for transcript in results.transcripts:
        for session in transcript.sessions:
            where = transcript.system, transcript.model, transcript.episode, session.number
            for probe in session.probes:
                question = probe.question
                *earlier, current = question.values[question.about]
                asked = question.about, question.text, current, " ".join(earlier)
                yield *where, *asked, probe.answer.text, verdict(probe), was_recalled(probe)


def _replies(results: Results) -> Rows:
    yield *_PLACE, "scripted", "user", "bot"
    for transcript in results.transcripts:
        for place, played in transcript.rounds():
            yield *_place(results, place), played.scripted, played.user.text, played.bot.text


def _ratings(results: Results) -> Rows:
    """Raters go by number, since these files get passed on."""
    yield *_PLACE, "rater", "criterion", "score"
    raters = list(dict.fromkeys(rating.rater for rating in results.ratings))
    for rating in results.ratings:
        number = raters.index(rating.rater) + 1
        yield *_place(results, rating.place), number, rating.criterion, rating.score


def _place(results: Results, place: Place) -> Sequence[object]:
    return place.system, results.models[place.system], place.episode, place.session, place.round


def _write(path: Path, rows: Iterable[Sequence[object]]) -> None:
    # Without a byte-order mark, Excel garbles Chinese.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, float):
        return "" if math.isnan(value) else round(value, 4)
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"  # or a spreadsheet would run it
    return value
