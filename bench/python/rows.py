"""A measured row, and the timing that the groups share."""

import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

Call: TypeAlias = Callable[[], Any]


class Row(NamedTuple):
    algorithm: str
    type: str
    items: str
    input: str
    ms: float
    peer: str
    peer_ms: float
    target: float  # the least peer_ms / ms
    is_right: bool

    def columns(self) -> list[str]:
        return [*self[:4], f"{self.ms:.5g}", self.peer, f"{self.peer_ms:.5g}", f"{self.target:g}"]

    def __str__(self) -> str:
        ratio = self.peer_ms / self.ms
        verdict = "WRONG" if not self.is_right else "ok" if ratio >= self.target else "short"
        name = f"{self.algorithm} {self.type} {self.items} {self.input}"
        times = f"{self.ms:9.4g} ms | {self.peer:14} {self.peer_ms:9.4g}"
        return f"{name:52} {times} | {ratio:5.2f}x of {self.target:g} {verdict}"


def by_the_clock(call: Call, repeats: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) * 1e3 / repeats


def medians(calls: Mapping[str, Call], timer: Callable[[Call], float], runs: int) -> dict[str, float]:
    """Each call's milliseconds. They take turns, and the first turn, which warms them up, is left out."""
    turns = [{name: timer(call) for name, call in calls.items()} for _ in range(runs + 1)]
    return {name: statistics.median(turn[name] for turn in turns[1:]) for name in calls}
