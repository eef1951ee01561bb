"""Every threshold and limit. Those that belong to a trained part are saved with its weights."""

import os
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from typing import Annotated, Self

from pydantic import Field

from lemon_agent.core.arguments import Count, Fraction, check, now
from lemon_agent.core.facts import Topic

MAX_FILE_BYTES = 1024**3
MAX_NESTING = 50  # of lists and objects in a file
STANDING_BUDGET_CHARS = 1_000  # each for the bot's persona and the user's instructions
CACHED_ROWS = 50_000  # of about 5 KB each
CACHED_USERS = 128
CACHED_TRANSCRIPT_ROWS = 15_000  # of one user's; older passages are found through Chroma's index
CACHED_EMBEDDINGS = 4_000  # of 1.5 KB each
CACHED_ENCODING_TOKENS = 6_000  # of 3 KB each
CACHED_OPENING_TOKENS = 8_000  # of 1.5 KB each
FACT_CANDIDATES = 64  # of each speaker's
PASSAGE_CANDIDATES = 32
LEXICAL_CANDIDATES = 16  # for each other way in: by words, by date, as a reply
BACKLOG_CANDIDATES = 40
REVISION_CANDIDATES = 6
CONTEXT_MESSAGES = 4  # that a message is read after
READ_AHEAD_BYTES = 6_000  # of a log; few enough to fit the cache of encodings


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How a memory writes and reads.

    Attributes:
        top_k: The most facts recalled from each of the two memories, and the most passages.
        min_score: Facts and passages that score lower are not recalled.
        budget: The most characters in `Recall.prompt()`.
        transcript: Keep the conversation beside the facts.
        keep_days: Erase passages this long after they were said. Facts stay.
        never_store: Topics that are kept out of both the facts and the transcript.
        duplicate_threshold: With `revise` off, a new fact replaces a stored one at this cosine.
        weights: A folder of your own trained parts. Those it lacks come from the shipped set.
        extract: Pick persona clauses. Off, every message is stored whole.
        rerank: Score with the trained matcher. Off, the score is the backbone's cosine.
        lexical: Let shared names and rare words raise a score.
        revise: Let the trained reviser find duplicates and outdated facts.
        paper_rules: Split clauses at every punctuation mark, and score by the matcher's raw cosine.

    Example:
        ```python
        Settings(keep_days=90, never_store=["health"])
        ```
    """

    top_k: Count = 5
    min_score: Fraction = 0.5
    budget: Count = 3_000
    transcript: bool = True
    keep_days: Annotated[float, Field(gt=0, le=36_500)] | None = None
    never_store: Annotated[tuple[Topic, ...], Field(strict=False)] = ()
    duplicate_threshold: Fraction = 0.95
    weights: str | os.PathLike[str] | None = None
    extract: bool = True
    rerank: bool = True
    lexical: bool = True
    revise: bool = True
    paper_rules: bool = False

    def __post_init__(self) -> None:
        for field in fields(self):
            if field.name != "weights":  # opening it says what is wrong
                value = check(field.type, field.name, getattr(self, field.name))
                object.__setattr__(self, field.name, value)

    def kept_since(self) -> datetime | None:
        """Passages that were said before this are past `keep_days`."""
        return now() - timedelta(self.keep_days) if self.keep_days else None

    def keeps(self, said_at: datetime) -> bool:
        """Whether words that were said then belong in the transcript."""
        return self.transcript and said_at >= (self.kept_since() or said_at)

    @classmethod
    def paper(cls) -> Self:
        """The rules and thresholds of Xu et al. 2022, who keep no transcript."""
        return cls(min_score=0.7, lexical=False, revise=False, paper_rules=True, transcript=False)
