"""Which message each row of a pool is from, and which messages lie around it."""

import numpy as np

from lemon_agent.core.rows import Array
from lemon_agent.core.transcript import MAX_SILENCE
from lemon_agent.read.pool import Pool

REACH = 6  # messages to either side


class Turns:
    """Numbers a pool's messages in the order heard. Turn -1 is none, and an array's last item.

    Attributes:
        of_rows: The turn of each passage.
        speakers: For each turn, 1 if it is the bot's and 0 if the user's.
    """

    def __init__(self, pool: Pool) -> None:
        places = np.flatnonzero(pool.is_passage)
        # Each shelf is nearly in order, which a stable sort is quick on and `np.unique` is not.
        places = places[pool.numbers[places].argsort(kind="stable")]
        is_first = np.diff(pool.numbers[places], prepend=-1) != 0
        self._numbers = pool.numbers[members := places[is_first]]
        self.count, self.of_rows = len(members), np.full(len(pool), -1)
        self.of_rows[places] = is_first.cumsum() - 1
        self.speakers = np.append(pool.is_bot[members], -1)
        is_new = np.diff(pool.conversations[members], prepend=-1) != 0
        is_new |= np.abs(np.diff(pool.times[members], prepend=0)) > MAX_SILENCE.total_seconds()
        self._sittings = np.append(np.cumsum(is_new), -1)

    def numbered(self, numbers: Array) -> Array:
        """The turns of the messages that have these numbers in the ledger."""
        turns = np.searchsorted(self._numbers, numbers)
        return np.where(np.append(self._numbers, np.nan)[turns] == numbers, turns, -1)

    def best(self, scores: Array) -> Array:
        """For each turn, the highest of its rows' scores, and at least 0."""
        best = np.zeros(self.count + 1, scores.dtype)
        np.maximum.at(best, self.of_rows, scores)
        best[-1] = 0
        return best

    def windows(self, turns: Array) -> Array:
        """For each turn, those to either side of it in one sitting. It is itself at `REACH`."""
        around = np.clip(turns[:, None] + np.arange(-REACH, REACH + 1), -1, self.count)
        together = (self._sittings[around] == self._sittings[turns, None]) & (turns[:, None] >= 0)
        return np.where(together, around, -1)

    def exchanges(self, scores: Array) -> Array:
        """For each passage, the highest score in its message or the one that it answers."""
        best = self.best(scores)
        follows = self._sittings[1:] == self._sittings[:-1]
        best[1:] = np.maximum(best[1:], best[:-1] * follows)
        return best[self.of_rows]
