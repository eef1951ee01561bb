"""A user's head row, which tells other processes what has changed since they last looked.

Each write adds a key to it that names the rows written. An upsert keeps the keys it is not given,
so two writes at once both leave theirs. A write that names no rows stands for any change, and
clears every key that its writer saw: a reader that has missed a key has then lost its own too.
"""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

_KEY = "w-"
_MAX_WRITES, _MAX_ROWS_A_WRITE = 24, 100  # every read fetches the head, so it must stay small


@dataclass(frozen=True)
class Head:
    version: str
    writes: Mapping[str, str]  # from a write's key to its rows' ids

    @classmethod
    def of(cls, metadata: Mapping[str, Any]) -> Self:
        writes = {key: ids for key, ids in metadata.items() if key.startswith(_KEY)}
        return cls(metadata.get("version", ""), writes)

    def rows_since(self, known: "Head | None") -> set[str] | None:
        """The ids of the rows written since `known`, or None if it cannot tell."""
        if self == known:
            return set()
        if not (known and known.writes and known.writes.keys() <= self.writes.keys()):
            return None
        unseen = [self.writes[key].split() for key in self.writes.keys() - known.writes.keys()]
        return set().union(*unseen) if all(unseen) and self._has_last_write else None

    def moved(self, row_ids: Sequence[str]) -> dict[str, str | None]:
        """The metadata to upsert beside those rows. None deletes a key."""
        version = uuid.uuid4().hex
        has_room = len(self.writes) < _MAX_WRITES and len(row_ids) <= _MAX_ROWS_A_WRITE
        if row_ids and has_room and self._has_last_write:
            return {"version": version, _KEY + version: " ".join(row_ids)}
        return {"version": version, _KEY + version: "", **dict.fromkeys(self.writes)}

    @property
    def _has_last_write(self) -> bool:
        """The format lets a writer change the version alone."""
        return _KEY + self.version in self.writes
