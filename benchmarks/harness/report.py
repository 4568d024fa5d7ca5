"""Tables and summary figures."""

from collections.abc import Iterable
from statistics import geometric_mean
from typing import NamedTuple

from .job import Result

SLOW_ENOUGH = 0.2
"""Seconds that STreeD must need for a proof to count in a mean."""


class Table:
    """Prints each row at once, since a run may be cut short."""

    def __init__(self, title: str, *columns: str) -> None:
        self._widths = [26] + [max(9, len(column)) for column in columns]
        print(f"\n{title}")
        self.row("data", *columns)

    def row(self, name: str, *cells: object) -> None:
        right = zip(cells, self._widths[1:], strict=True)
        line = "  ".join(str(cell).rjust(width) for cell, width in right)
        print(name.ljust(self._widths[0]), line, flush=True)


def case_name(data: str, depth: int | None) -> str:
    return f"{data.split('/')[1]} d{depth}"


def _missing(result: Result) -> str:
    return "-" if result.status == "skipped" else result.status


def seconds(result: Result) -> str:
    """Format a time to the proof, with ">" if the search was stopped."""
    if result.seconds is None:
        return _missing(result)
    return f"{'>' if result.stopped else ''}{result.seconds:.3f}"


def error(result: Result) -> str:
    """Format an error, with "*" if the solver calls it optimal."""
    if result.error is None:
        return _missing(result)
    return f"{result.error:.7g}{'*' if result.proven else ''}"


def accuracy(result: Result) -> str:
    """Format an error rate as a percentage right, with "~" if a search was stopped."""
    if result.error is None:
        return _missing(result)
    return f"{'~' if result.stopped else ''}{100 * (1 - result.error):.2f}"


def no_worse(ours: Result, *peers: Result) -> bool:
    """Whether we have a tree as good as each that the peers returned."""
    errors = [peer.error for peer in peers if peer.error is not None]
    return ours.error is not None and all(ours.error <= e * (1 + 1e-9) for e in errors)


def share(outcomes: Iterable[bool]) -> str:
    outcomes = list(outcomes)
    percent = f" ({sum(outcomes) / len(outcomes):.0%})" if outcomes else ""
    return f"{sum(outcomes)} of {len(outcomes)}{percent}"


class Race(NamedTuple):
    """Two times to the proof of one problem."""

    name: str
    ours: Result
    other: Result

    @property
    def speedup(self) -> float | None:
        """A lower bound if the other was stopped; None without our proof or a time."""
        if self.ours.proven and (self.other.proven or self.other.stopped):
            return self.other.seconds / self.ours.seconds
        return None

    def __str__(self) -> str:
        if self.speedup is None:
            return "-"
        return f"{'>' if self.other.stopped else ''}{self.speedup:.2f}x"


def summarise(label: str, races: list[Race]) -> None:
    """Print the geometric mean and the worst speed-up, and each race left out."""
    timed = [race for race in races if race.speedup is not None]
    if timed:
        n_stopped = sum(race.other.stopped for race in timed)
        mean = geometric_mean(race.speedup for race in timed)
        worst = min(timed, key=lambda race: race.speedup)
        print(
            f"{label}: {'at least ' if n_stopped else ''}{mean:.2f} times faster "
            f"(geometric mean of {len(timed)}, the other stopped in {n_stopped}); "
            f"worst {worst} on {worst.name}"
        )
    else:
        print(f"{label}: nothing to compare")
    for race in races:
        if race.speedup is None and race.other.status != "skipped":
            print(f"  left out: {race.name} ({race.ours.status}, {race.other.status})")


def race_table(title: str, peer: str, races: Iterable[Race]) -> list[Race]:
    """Print the races as they are run, and whether our objectives hold up."""
    table = Table(title, "skgrove s", f"{peer} s", "speed-up", "our error", "its error")
    done = []
    for race in races:
        pair = race.ours, race.other
        table.row(race.name, *map(seconds, pair), race, *map(error, pair))
        done.append(race)
    scored = [race for race in done if race.other.error is not None]
    print("Equal or better error:", share(no_worse(r.ours, r.other) for r in scored))
    return done
