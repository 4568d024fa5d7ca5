"""What a suite declares, and what a measurement returns. Jobs travel as pickles."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

OURS, RELEASE = "skgrove", "release"
"""The labels of a case's job for this version, and for the earlier release."""


class Call:
    """A call that is made in a worker, as only its environment may have the package."""

    def __init__(self, path: str, /, *args: Any, **keywords: Any) -> None:
        self.path, self.args, self.keywords = path, args, keywords

    def __call__(self) -> Any:
        keywords = {
            k: v() if isinstance(v, Call) else v for k, v in self.keywords.items()
        }
        return resolve_name(self.path)(*self.args, **keywords)

    def __repr__(self) -> str:
        return f"{self.path}{self.args}{self.keywords}"


def load(name: str, *args: Any, **keywords: Any) -> Call:
    return Call(f"benchmarks.data.{name}", *args, **keywords)


def recipe(name: str, *args: Any, **keywords: Any) -> Call:
    return Call(f"benchmarks.models.{name}", *args, **keywords)


@dataclass(frozen=True)
class Job:
    """Fit a model on some data, time that, and score the model."""

    model: Call
    data: Call
    score: str
    """The name of a function in `scores`."""
    limit: float = 60
    """The model's own time limit. A fit that runs far past it is killed."""
    package: str = ""
    """The module that does the work, if the model's path does not start with it."""
    repeats: int = 5
    """The most runs. With none, the job is untimed, and a peer's result is cached."""
    timed: str = "fit"

    @property
    def module(self) -> str:
        return self.package or self.model.path.partition(".")[0]


@dataclass(frozen=True)
class Result:
    status: str
    """"done", "stopped" by the time limit, or "failed: " and the cause."""
    seconds: float = float("nan")
    figures: dict[str, float] = field(default_factory=dict)

    @property
    def has_failed(self) -> bool:
        return self.status.startswith("failed")

    def __getitem__(self, figure: str) -> float:
        return self.figures.get(figure, float("nan"))


Results = dict[str, Result]


@dataclass(frozen=True)
class Case:
    group: str
    name: str
    jobs: dict[str, Job | Callable[[Results], Job | None]]
    """By label, in the order in which they run. A function gets the results so far."""
    optimum: float | None = None
    """The error that our job must prove, if it is known."""


Row = tuple[Case, Results]
Table = list[dict[str, Any]]


@dataclass(frozen=True)
class Suite:
    """The docstring of ``cases`` gives the page a title, and then the method."""

    cases: Callable[[bool], list[Case]]
    """It is told whether ``--full`` was given."""
    summarise: Callable[[list[Row]], Table]
    seconds: float | None
    """Without ``--full``, no case starts later. None keeps the suite off the page."""
    plot: Callable[[list[Row], Any], None] | None = None

    @property
    def name(self) -> str:
        return self.cases.__name__.replace("_", "-")
