"""Who a visitor is, and what they have chosen. Their browser keeps it."""

import hashlib
import secrets
from dataclasses import dataclass, field

MAX_PERSONA_CHARS = 1_000  # all that `recall` passes on


@dataclass(frozen=True)
class Visitor:
    key: str = field(default_factory=secrets.token_urlsafe, repr=False)
    persona: list[str] = field(default_factory=lambda: ["My name is Lemon.", "I love hiking."])
    paper_rules: bool = False

    def __post_init__(self) -> None:
        if (size := sum(map(len, self.persona))) > MAX_PERSONA_CHARS:
            raise ValueError(
                f"The persona has {size:,} characters; the limit is {MAX_PERSONA_CHARS:,}."
            )

    @property
    def user_id(self) -> str:
        """A hash, so that an id read in an export or in the store opens nobody's memory."""
        return f"visitor-{hashlib.sha256(self.key.encode()).hexdigest()[:32]}"
