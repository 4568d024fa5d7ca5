"""A measurement's question and its answer. Both travel as JSON."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Job:
    solver: str
    """A key of `solvers.SOLVERS`."""

    data: str
    """A name that `data.load` knows."""

    depth: int | None
    params: dict[str, Any] = field(default_factory=dict)
    """Further parameters under skgrove's names; ``rule`` names a default rule."""

    task: str = "fit"
    """A key of `tasks.TASKS`."""

    budget: float | None = None
    """Seconds, where the question is what a solver has after that long."""

    row_weights: bool = False
    kernel: str | None = None
    baseline: bool = False
    """Whether to run the skgrove of --baseline."""


@dataclass(frozen=True)
class Result:
    status: str
    """The solver's status, or "crashed", "killed" (far past its limit) or "skipped"."""

    seconds: float | None = None
    error: float | None = None
    """Computed from `predict`, since some solvers misreport theirs."""

    details: dict[str, Any] = field(default_factory=dict)

    @property
    def proven(self) -> bool:
        return self.status == "optimal"

    @property
    def stopped(self) -> bool:
        """Whether a proof would have taken longer than `seconds`."""
        return self.status in ("time_limit", "killed")
