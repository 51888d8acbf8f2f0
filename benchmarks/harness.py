"""Timing side by side, and the table of results."""

import gc
import time
import tracemalloc
from dataclasses import dataclass

SETTLE = 0.1  # seconds for the idle BLAS threads of the last contestant to stop spinning


@dataclass
class Row:
    """One line of the table. Times are in seconds; `target` is the least ratio peer ÷ prinax."""

    job: str
    ours: float
    peer_name: str
    peer: float
    target: float | None = None
    error: float | None = None
    peer_error: float | None = None
    megabytes: float | None = None
    note: str = ""

    def __str__(self):
        def show(value, pattern):
            return "" if value is None else format(value, pattern)

        ratio = self.peer / self.ours
        verdict = "" if self.target is None else "met" if ratio >= self.target else "MISSED"
        cells = [
            self.job, f"{self.ours:.3g}", self.peer_name, f"{self.peer:.3g}", f"{ratio:.2f}",
            f"{show(self.target, 'g')} {verdict}".strip(), show(self.error, ".0e"),
            show(self.peer_error, ".0e"), show(self.megabytes, ",.0f"), self.note,
        ]  # fmt: skip
        return "| " + " | ".join(cells) + " |"


HEADER = (
    "| Job | prinax, s | Peer | Peer, s | Ratio | Target | Error | Peer error | Peak MB | Note |\n"
    + "| --- " * 10
    + "|"
)


def race(contestants, rounds=5, budget=4.0):
    """Each function's best time and its result. They take turns, so that noise hits all alike.

    A function stops taking turns once it has used `budget` seconds and had two.
    """
    best, spent, results = {}, dict.fromkeys(contestants, 0.0), {}
    for turn in range(rounds):
        for name, function in contestants.items():
            if spent[name] > budget * (1 if turn > 1 else 2):
                continue
            results.pop(name, None)
            gc.collect()
            time.sleep(SETTLE)
            # A quick job is repeated, as it would be in a loop.
            stop = time.perf_counter() + 0.05
            while True:
                began = time.perf_counter()
                results[name] = function()
                ended = time.perf_counter()
                best[name] = min(best.get(name, float("inf")), ended - began)
                spent[name] += ended - began
                if ended > stop:
                    break
    return best, results


def versus(job, ours, peer_name, peer, target=None, times=1):
    """A row for two functions. `peer` does one part in `times`, where the whole takes minutes."""
    best, _ = race({"prinax": ours, "peer": peer}, rounds=3, budget=2)
    note = f"the peer's time is {times:g} × that of a part" * (times > 1)
    megabytes = peak_megabytes(ours) if best["prinax"] < 2 else None
    return Row(
        job, best["prinax"], peer_name, best["peer"] * times, target, megabytes=megabytes, note=note
    )


def peak_megabytes(function):
    """The most that Python and NumPy had allocated at once during a call, its result included."""
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()
