"""When an exact search gives up."""

import math
import time

#: A tree within this share of a proven lower bound is optimal.
TOLERANCE = 1e-8


class Budget:
    """A limit on the clock, and one on work.

    Work is counted in nominal seconds, so that the default's choice between an exact and a
    heuristic tree is the same on every machine.
    """

    def __init__(self, seconds: float | None, work: float = math.inf) -> None:
        self._deadline = time.monotonic() + (seconds or math.inf)
        self.work_left = work

    def seconds_left(self) -> float:
        return max(0.0, self._deadline - time.monotonic())

    def spend(self, work: float) -> None:
        self.work_left -= work

    def is_spent(self) -> bool:
        return self.work_left < 0 or not self.seconds_left()
