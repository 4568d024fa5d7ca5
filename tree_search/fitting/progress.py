"""The live line that ``verbose`` shows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

OnProgress = Callable[[float, int, float, float], None]


@contextmanager
def progress_line(title: str) -> Iterator[OnProgress]:
    """Give the function that updates the line, in a terminal or a notebook."""
    # Imported late: in a notebook, the import itself looks for widgets and may warn.
    from tqdm.auto import tqdm

    with tqdm(desc=title, bar_format="{desc}") as line:

        def show(seconds: float, number: int, error: float, bound: float) -> None:
            line.set_description_str(
                f"{title}: {seconds:.1f} s, pass {number}, best error {error:.6g}, "
                f"lower bound {bound:.6g}"
            )

        yield show
