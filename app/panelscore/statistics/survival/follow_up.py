"""How long each patient was followed, and how it ended."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from panelscore.basics import Bools, Floats, Ints


class RiskSets(NamedTuple):
    """Who is at risk at each event, with patients in order of falling time.

    In that order a risk set is a prefix. Patients before `start` outlived the event, and those
    from `start` to `stop` had theirs at the same time. `share` is how much of these Efron's method
    keeps at risk. All but `order` have an entry for each event.
    """

    order: Ints
    position: Ints
    start: Ints
    stop: Ints
    share: Floats


@dataclass(frozen=True, eq=False)
class FollowUp:
    time: Floats
    event: Bools  # False where the time is censored

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: Ints | Bools) -> "FollowUp":
        return FollowUp(self.time[rows], self.event[rows])

    @property
    def events(self) -> int:
        return int(self.event.sum())

    def risk_sets(self) -> RiskSets:
        # Someone censored at the time of an event is taken to have outlived it.
        order = np.lexsort((self.event, -self.time))
        position = np.flatnonzero(self.event[order])
        times = -self.time[order][position]
        start = position[np.searchsorted(times, times, "left")]
        stop = position[np.searchsorted(times, times, "right") - 1] + 1
        return RiskSets(order, position, start, stop, (stop - position) / (stop - start))
