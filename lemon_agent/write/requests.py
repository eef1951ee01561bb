"""What a user points at when they correct a fact, withdraw an instruction or ask to forget."""

from collections.abc import Sequence
from itertools import product

from lemon_agent.core import revision
from lemon_agent.core.facts import Change
from lemon_agent.core.ledger import Ledger
from lemon_agent.core.rows import FactRow, Owner, Receipt, Said
from lemon_agent.steps import Steps
from lemon_agent.write.kinship import are_related

# In cosine, and chosen on the validation histories.
_SHARED_WORD, _JUST_SAID, _MIN_WITHDRAWN = 0.3, 0.2, 0.27


class Request:
    """`words` that point at something said before. They come after `turns`."""

    def __init__(self, steps: Steps, words: FactRow, turns: Sequence[Receipt]) -> None:
        self.words, self.turns, self._subject = words, turns, steps.reviser.subject
        self.shares_a_word = steps.matcher.echoes([words.wording])
        self._latest = _just_said(turns)

    def reaches(self, row: Said) -> bool:
        """A pinned fact is the application's, and an old log has no say over what came after it."""
        said, request = row.said, self.words.fact
        is_pinned = isinstance(row, FactRow) and row.fact.pinned
        is_earlier = said.said_at <= request.said_at and (request.dated or not said.dated)
        return is_earlier and not is_pinned

    def follows(self, row: Said) -> bool:
        return row.receipt_id in self._latest

    def nearness(self, row: Said) -> float:
        subjects = self._subject(row) @ self._subject(self.words)
        return float(row.vector @ self.words.vector + subjects) / 2

    def fit(self, row: Said) -> float:
        cues = _SHARED_WORD * self.shares_a_word(row.wording) + _JUST_SAID * self.follows(row)
        return self.nearness(row) + cues


def corrected(
    ledger: Ledger, facts: Sequence[FactRow], turns: Sequence[Receipt]
) -> tuple[FactRow, FactRow] | None:
    """Which of `facts` sets right which of those just said."""
    said = [row for receipt_id in _just_said(turns) for row in ledger.facts_from(receipt_id)]
    pairs = [
        (new, old)
        for new, old in product(facts, said)
        if not old.replaced_by
        and (new.fact.in_reply_to or are_related(new.fact.topic, old.fact.topic))
    ]
    return max(pairs, key=lambda pair: pair[0].vector @ pair[1].vector, default=None)


def withdraw(ledger: Ledger, request: Request) -> list[Change]:
    """The words expire at once. They are kept only so that `history` and `restore` work.

    Words that cancel nothing, and could be an instruction themselves, become one.
    """
    words, said_at = request.words, request.words.fact.said_at
    shelf = ledger.shelf(Owner.of(words.fact))
    standing = [row for row in shelf.rows if row.fact.standing and request.reaches(row)]
    meant = max(standing, key=request.fit, default=None)
    if not meant or request.fit(meant) < _MIN_WITHDRAWN:
        return [revision.apply(ledger, words, {}, (), said_at)] if words.fact.standing else []
    ended = words.edited(id=revision.free_id(ledger, words), expires_at=said_at, standing=False)
    ledger.put(ended)
    return [Change("replaced", ended.fact, (revision.retire(ledger, meant, ended.id, said_at),))]


def _just_said(turns: Sequence[Receipt]) -> list[str]:
    """The ids of the user's last two messages, latest first."""
    return [turn.id for turn in reversed(turns) if turn.speaker == "user"][:2]
