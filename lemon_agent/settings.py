"""Every threshold and limit. Those that belong to a trained part are saved with its weights."""

import os
from dataclasses import dataclass
from typing import Self

from lemon_agent import checks

MAX_FILE_BYTES = 1024**3
MAX_NESTING = 50  # of lists and objects in a file
STANDING_BUDGET_CHARS = 1_000  # each for the bot's persona and the user's instructions
CACHED_ROWS = 50_000
CACHED_ENCODINGS = 512
CACHED_OPENINGS = 4_096  # about 20 KB for a fact, and at most 100
DENSE_CANDIDATES = 500
LEXICAL_CANDIDATES = 50
REVISION_CANDIDATES = 6
INGEST_BATCH_CHARS = 6_000  # few enough that two batches fit the cache of encodings


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How a memory writes and reads.

    Attributes:
        top_k: The most facts recalled from each of the two memories.
        min_score: Facts that score lower are not recalled.
        duplicate_threshold: With `revise` off, a new fact replaces a stored one at this cosine.
        weights: A folder of your own trained parts. Those it lacks come from the shipped set.
        extract: Pick persona clauses. Off, every message is stored whole.
        rerank: Score with the trained matcher. Off, the score is the backbone's cosine.
        lexical: Let shared names and rare words raise a score.
        revise: Let the trained reviser find duplicates and outdated facts.
        paper_rules: Split clauses at every punctuation mark, and score by the matcher's raw cosine.
    """

    top_k: int = 5
    min_score: float = 0.5
    duplicate_threshold: float = 0.95
    weights: str | os.PathLike[str] | None = None
    extract: bool = True
    rerank: bool = True
    lexical: bool = True
    revise: bool = True
    paper_rules: bool = False

    def __post_init__(self) -> None:
        checks.count("top_k", self.top_k)
        checks.fraction("min_score", self.min_score)
        checks.fraction("duplicate_threshold", self.duplicate_threshold)

    @classmethod
    def paper(cls) -> Self:
        """The rules and thresholds of Xu et al. 2022."""
        return cls(min_score=0.7, lexical=False, revise=False, paper_rules=True)
