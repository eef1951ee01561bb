"""Labelled data, ours or a user's. `docs/training.md` describes the formats."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

from eval_lab.datasets.files import parse_each
from eval_lab.seam.memory import Relation, Speaker

BUILT_IN = Path(__file__).parent / "model_labelled"


class _Row(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Span(_Row):
    text: str
    type: Literal["fact", "standing", "answer"] = "fact"


class Message(_Row):
    lang: str = ""
    kind: str = ""
    speaker: Speaker = "user"
    in_reply_to: str = ""
    text: str
    facts: list[Span]

    def spans(self) -> Iterator[tuple[int, int, Span]]:
        end = 0
        for fact in self.facts:
            if (start := self.text.find(fact.text, end)) < 0:
                raise ValueError("facts must be parts of the text, in order")
            yield start, (end := start + len(fact.text)), fact

    @model_validator(mode="after")
    def _facts_are_quotes(self) -> Self:
        list(self.spans())
        return self


class Revision(_Row):
    """A stored fact, and later statements by how they relate to it."""

    lang: str = ""
    kind: str = ""
    old: str
    duplicate: list[str] = []
    elaborates: list[str] = []
    replaces: list[str] = []
    independent: list[str] = []

    def statements(self) -> list[tuple[str, Relation]]:
        return [
            *((text, Relation.SAME) for text in self.duplicate),
            *((text, Relation.SAYS_MORE) for text in self.elaborates),
            *((text, Relation.REPLACES) for text in self.replaces),
            *((text, Relation.INDEPENDENT) for text in self.independent),
        ]


class Query(_Row):
    kind: str = ""
    earlier: list[str] = []
    text: str
    want: list[int]

    @property
    def context(self) -> list[str]:
        return [*self.earlier, self.text]


class Profile(_Row):
    """One conversation's facts, the first `bot_facts` of them the bot's, and contexts to match."""

    lang: str = ""
    facts: list[str]
    bot_facts: int = 0
    queries: list[Query]

    def speaker(self, index: int) -> Speaker:
        return "bot" if index < self.bot_facts else "user"

    @model_validator(mode="after")
    def _wants_are_facts(self) -> Self:
        if any(not 0 <= i < len(self.facts) for query in self.queries for i in query.want):
            raise ValueError("want must hold indexes into facts")
        return self


class Chat(_Row):
    """Each side's facts, and pairs of a user's message and the reply to learn."""

    bot: list[str] = []
    user: list[str] = []
    exchanges: list[tuple[str, str]] = Field(min_length=1)


class Probe(_Row):
    """A question about one side. `own` spells that side's value, and `other` the other side's."""

    about: Speaker
    bot: list[str]
    user: list[str]
    question: str
    own: list[str]
    other: list[str]


RowT = TypeVar("RowT", Message, Revision, Profile, Chat, Probe)
_FOLDERS = {
    Message: "extraction",
    Revision: "revision",
    Profile: "recall",
    Chat: "generation",
    Probe: "probes",
}


def files(sources: Sequence[str], built_in: str) -> list[Path]:
    """Each source is a file, or `built-in` for our own that fit that pattern."""
    ours = sorted(BUILT_IN.glob(built_in))
    return [path for name in sources for path in (ours if name == "built-in" else [Path(name)])]


def read(
    kind: type[RowT], sources: Sequence[str] = ("built-in",), split: str = "train"
) -> list[RowT]:
    """Each source is a JSON Lines file, or `built-in` for that split of our own data."""
    paths = files(sources, f"{_FOLDERS[kind]}/{split}-*.jsonl")
    return [row for path in paths for row in parse_each(path, kind.model_validate)]
