"""The reviser's pairs from whole histories."""

import random
from collections import defaultdict
from collections.abc import Iterator

from eval_lab.datasets.histories import SELF, History, Span, Turn
from eval_lab.seam.memory import Relation, Speaker, Statement, last_question, wording
from eval_lab.training.reviser_pairs import Pair


def crossed(lives: list[History], count: int, rng: random.Random) -> list[Pair]:
    """One user's new job or home after another's old one: a move ends any home that came before."""
    changes: dict[tuple[str, str | None], list[tuple[str, str]]] = defaultdict(list)
    for history in lives:
        said = {
            span.id: (words, span)
            for turn in history.turns()
            for words, span in turn.spans()
            if span.subject == SELF
            and span.topic in ("work", "home")
            and not (span.leans or turn.act)
        }
        for later, span in said.values():
            for earlier, old in (said[id_] for id_ in span.replaces[:1] if id_ in said):
                # Words that the two share tie the change to this one fact.
                if old.topic == span.topic and old.key not in later:
                    changes[history.language, span.topic].append((earlier, later))
    kinds = (
        rng.choices([*changes.values()], [*map(len, changes.values())], k=count) if changes else []
    )
    return [Pair(rng.choice(kind)[0], rng.choice(kind)[1], Relation.REPLACES) for kind in kinds]


def facts(history: History) -> Iterator[tuple[Turn, list[tuple[Span, str]]]]:
    """Each turn with its facts, worded as the reviser will see them."""
    for conversation in history.conversations:
        for before, turn in zip([None, *conversation.turns], conversation.turns, strict=False):
            question = last_question(before.text) if before and "\n" not in turn.text else None
            said = [(span, words) for words, span in turn.spans() if span.is_fact]
            yield turn, [(span, _wording(words, span, question)) for span, words in said]


def _wording(words: str, span: Span, question: str | None) -> str:
    subject = None if span.subject == SELF else span.subject
    return wording(Statement(words, question if span.leans else None, subject=subject))


def _remarks(turn: Turn) -> list[str]:
    """The reader takes some of these for facts, and "went to work" must not end a job."""
    own = [piece for piece in turn.pieces if piece.voice == "own" and not turn.act]
    has_change = any(span.replaces for _, span in turn.spans())
    return [p.text for p in own if p.span and p.span.topic == "junk" and not has_change]


def pairs(history: History) -> Iterator[Pair]:
    """Each fact after those that it changes or repeats, and after all its speaker's others."""
    current: dict[int, tuple[Speaker, Span, str]] = {}
    first_said: dict[int, int] = {}  # a repeat stands for the fact that it repeats

    def same(ids: tuple[int, ...]) -> set[int]:
        firsts = {first_said.get(id_, id_) for id_ in ids}
        return {id_ for id_ in current if first_said.get(id_, id_) in firsts}

    for turn, said in facts(history):
        for id_ in same(turn.targets):
            _, _, text = current.pop(id_)
            if turn.act == "withdraw" and not turn.spans():
                yield Pair(text, turn.text, Relation.REPLACES)
        for remark in _remarks(turn):
            lasting = (
                t for who, span, t in current.values() if who == turn.speaker and not span.passing
            )
            yield from (Pair(text, remark, Relation.INDEPENDENT) for text in lasting)
        # Of two facts in one message, the labels often name only one as the cause of a change.
        ending = same(tuple(id_ for span, _ in said for id_ in span.replaces))
        for span, later in said:
            relations = {
                **dict.fromkeys(same(span.repeats), Relation.SAME),
                **dict.fromkeys(same(span.extends), Relation.SAYS_MORE),
                **dict.fromkeys(same(span.replaces), Relation.REPLACES),
            }
            for id_, (speaker, known, text) in current.items():
                if id_ in relations:
                    # A correction needs no reviser, and out of context would mislead it.
                    if turn.act != "correct" or span.subject == known.subject:
                        yield Pair(text, later, relations[id_])
                elif speaker == turn.speaker and not known.passing and id_ not in ending:
                    yield Pair(text, later, Relation.INDEPENDENT)
            for id_ in same(span.replaces):
                del current[id_]
            for id_ in span.repeats + span.extends:
                first_said[span.id] = first_said.get(id_, id_)
            current[span.id] = turn.speaker, span, later
