"""Which of the ranked rows are recalled."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import takewhile

from lemon_agent.core.facts import Fact
from lemon_agent.core.messages import Passage
from lemon_agent.core.rows import FactRow, PassageRow, Said
from lemon_agent.core.transcript import overlap

Hit = tuple[Said, float]
Test = Callable[[Fact | Passage], bool]

# Each further passage of one message has its odds cut by this: the first brings its neighbours.
_REPEAT_ODDS = 0.4
# Runners-up need these odds beside those of `min_score`, and may be this many times `k`.
_FAR_ODDS, _WIDER = 1 / 10_000, 6
_PERSONAL = 0.2, 0.75  # the chances between which the spare room grows from none to all
_LINE_CHARS, _TINY = 20, 1e-6


def best(ranked: Sequence[Hit], k: int, min_score: float, is_news: Test) -> list[Hit]:
    """Up to `k` facts of each speaker's and `k` passages, best first.

    A fact and the passage that holds it are one statement: the fact takes the better score, and
    the passage is only given if it has no other to make way for.
    """
    scores = {row: score for row, score in ranked if isinstance(row, FactRow)}
    by_message: defaultdict[str | None, list[FactRow]] = defaultdict(list)
    for fact in scores:
        by_message[fact.receipt_id].append(fact)
    passages: list[tuple[PassageRow, float, FactRow | None]] = []
    for row, score in takewhile(lambda hit: hit[1] >= min_score, ranked):
        if isinstance(row, PassageRow) and is_news(row.passage):
            held = (f for f in by_message[row.receipt_id] if f.span and overlap(f.span, row.span))
            passages.append((row, score, twin := next(held, None)))
            if twin:
                scores[twin] = max(scores[twin], score)

    facts: list[Hit] = []
    fitting = _by_score([hit for hit in scores.items() if hit[1] >= min_score])
    for speaker in ("user", "bot"):
        facts += [hit for hit in fitting if hit[0].said.speaker == speaker][:k]

    recalled, heard = dict(facts), Counter(row.receipt_id for row, _ in facts)
    fresh: list[Hit] = []
    told: list[Hit] = []
    for row, score, twin in passages:
        if twin in recalled:
            told.append((row, score))
        else:
            cut = _with_odds(score, _REPEAT_ODDS ** heard[row.receipt_id])
            fresh.append((row, max(min_score, cut)))
            heard[row.receipt_id] += 1
    return _by_score([*facts, *[*_by_score(fresh), *told][:k]])


def spare_room(personal: float, min_score: float, budget: int) -> int:
    """The characters to spend beyond the hits: none on a task, all on a personal question."""
    odds = (1 - min_score) / max(min_score, _TINY)
    least, most = _PERSONAL
    return round(budget * min(1, max(0, _with_odds(personal, odds) - least) / (most - least)))


def runners_up(
    ranked: Sequence[Hit], hits: Sequence[Hit], k: int, min_score: float, room: int, is_news: Test
) -> list[Hit]:
    """The next best, with a far lower bar, as far as their lines fill `room`.

    A chat model can tell what "a fun fact for my slide" needs better than a small ranker can.
    """
    more: list[Hit] = []
    given, bar = dict(hits), _with_odds(min_score, _FAR_ODDS)
    for row, score in best(ranked, _WIDER * k, bar, is_news) if room else ():
        if row not in given and is_news(row.said):
            if (room := room - len(row.said.text) - _LINE_CHARS) < 0:
                break
            more.append((row, score))
    return more


def _with_odds(score: float, factor: float) -> float:
    return 1.0 if score == 1 else score * factor / (1 - score + score * factor)


def _by_score(hits: Sequence[Hit]) -> list[Hit]:
    return sorted(hits, key=lambda hit: -hit[1])
