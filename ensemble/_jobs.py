"""Many small jobs on the joblib backend, of which some may fail."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.utils.parallel import Parallel, delayed


@dataclass(frozen=True)
class Failure:
    """An exception as text, which can always travel back from a worker."""

    message: str
    is_type_error: bool = False


def run_all(
    function: Callable,
    tasks: Sequence[tuple],
    title: str,
    *,
    n_jobs: int | None,
    verbose: int,
) -> list[Any]:
    """Return each task's result or `Failure`, in order."""
    jobs = (delayed(_attempt)(function, *task) for task in tasks)
    if not (verbose and tasks):
        return Parallel(n_jobs=n_jobs)(jobs)
    # Imported late: in a notebook, the import itself looks for widgets and may warn.
    from tqdm.auto import tqdm

    with tqdm(desc=title, total=len(tasks)) as bar:
        parallel = _ParallelWithBar(bar, n_jobs)
        results = parallel(jobs)
        parallel.print_progress()
    return results


class _ParallelWithBar(Parallel):
    """Every backend reports progress, but not every one can yield results early."""

    def __init__(self, bar: Any, n_jobs: int | None) -> None:
        super().__init__(n_jobs=n_jobs)
        self.bar = bar

    def print_progress(self) -> None:
        self.bar.update(self.n_completed_tasks - self.bar.n)


def _attempt(function: Callable, *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except Exception as error:
        return Failure(f"{type(error).__name__}: {error}", isinstance(error, TypeError))
