"""What a recall gives."""

from dataclasses import dataclass, field

from lemon_agent.core.facts import Fact, Result, ScoredFact
from lemon_agent.core.messages import Passage
from lemon_agent.read.prompt import Block
from lemon_agent.settings import Settings

_FIRST_HITS = 3  # that get their room before the profile does


@dataclass(frozen=True)
class Recall(Result):
    """What the memory holds for one context.

    Attributes:
        user: The user's facts that fit, best first.
        bot: The bot's.
        standing: What applies whatever the context: `bot_persona`, then instructions.
        passages: Pieces of earlier conversations that fit, best first.
        profile: The few facts about the user that always matter. For a question about the
            user as a whole, all that fit the budget.
        in_context: The ids of those facts whose words stand in the context already.
        budget: The most characters in `prompt()`.
        excerpts: Longer stretches around the best of them, which `prompt()` shows if it has room.
        updates: The facts that have replaced those of the outdated passages.
        runners_up: For a personal message, the next best, which fill the room that is left.
        order: The ids of what was recalled, as it was heard.
    """

    user: list[ScoredFact] = field(default_factory=list)
    bot: list[ScoredFact] = field(default_factory=list)
    standing: list[Fact] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)
    profile: list[Fact] = field(default_factory=list)
    in_context: list[str] = field(default_factory=list)
    budget: int = Settings.budget
    excerpts: list[Passage] = field(default_factory=list)
    updates: list[Fact] = field(default_factory=list)
    runners_up: list[ScoredFact | Passage] = field(default_factory=list)
    order: list[str] = field(default_factory=list)

    def prompt(self) -> str:
        """The block to show a chat model before the user's message, or "" if nothing fits.

        Example:
            ```python
            block = memory.recall(text, user_id="ana").prompt()
            model.invoke(f"{block}\\n\\n{text}")
            ```
        """
        said: list[ScoredFact | Passage] = [*self.user, *self.bot, *self.passages]
        hits = sorted(said, key=lambda hit: -hit.score)
        block = Block(self.budget, self.in_context, self.order)
        for fact in self.standing:
            block.add("persona" if fact.speaker == "bot" else "instructions", fact)
        for hit in hits[:_FIRST_HITS]:
            block.add("quotes", hit)
        recalled = {hit.id for hit in hits}
        for fact in self.profile:
            block.add("quotes" if fact.id in recalled else "profile", fact)
        for quote in (*self.updates, *hits[_FIRST_HITS:]):
            block.add("quotes", quote)
        for excerpt in self.excerpts:
            block.add("quotes", excerpt, only_wider=True)
        for near in self.runners_up:
            block.add("quotes", near)
            for excerpt in (e for e in self.excerpts if e.message_id == near.message_id):
                block.add("quotes", excerpt, only_wider=True)
        return str(block)


def best_first(recall: Recall) -> list[ScoredFact]:
    """The facts of both memories as one ranking."""
    return sorted([*recall.user, *recall.bot], key=lambda fact: -fact.score)
