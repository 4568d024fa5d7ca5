"""The live line that ``verbose`` shows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from skgrove.tree_search.fitting.training import describe_gap
from skgrove.tree_search.solver.problem import Progress


@contextmanager
def progress_line(title: str) -> Iterator[Callable[[Progress], None]]:
    """Give the function that updates the line, in a terminal or a notebook."""
    # Imported late: in a notebook, the import itself looks for widgets and may warn.
    from tqdm.auto import tqdm

    with tqdm(desc=title, bar_format="{desc}") as line:

        def show(now: Progress) -> None:
            line.set_description_str(
                f"{title}: {now.seconds:.1f} s, pass {now.n_passes}, best error "
                f"{now.error:.6g}, {describe_gap(now.objective, now.lower_bound)}"
            )

        yield show
