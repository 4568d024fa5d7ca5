"""Write a suite's section of the benchmarks page."""

import inspect
import os
import platform
import re
import textwrap
from pathlib import Path

from .jobs import Row, Suite, Table

MARK = ".. suite: "


def as_text(table: Table) -> str:
    """A simple table of reStructuredText."""
    lines = [list(table[0]), *([str(cell) for cell in row.values()] for row in table)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    rule = ["=" * width for width in widths]
    lines = [rule, lines[0], rule, *lines[1:], rule]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def hardware() -> str:
    from skgrove.tree_search.solver.kernels import active_kernel

    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = names[0] if names else platform.machine()
    return (
        f"{processor}, {os.cpu_count()} cores, the ``{active_kernel()}`` kernel, "
        f"Python {platform.python_version()}"
    )


def section(suite: Suite, rows: list[Row], note: str, images: Path) -> str:
    title, method = inspect.getdoc(suite.cases).split("\n\n", 1)
    title = title.removesuffix(".")
    parts = [f"{title}\n{'-' * len(title)}", method, as_text(suite.summarise(rows))]
    if suite.plot:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(7, 4.5), layout="constrained")
        suite.plot(rows, figure.subplots())
        images.mkdir(exist_ok=True)
        figure.savefig(images / f"{suite.name}.png", dpi=100)
        parts.append(f".. image:: {images.name}/{suite.name}.png\n   :alt: {title}")
    parts.append(
        textwrap.fill(f"{note} Measured on {hardware()}.", 88, break_on_hyphens=False)
    )
    return "\n\n".join(parts)


def write(page: Path, name: str, text: str, order: list[str]) -> None:
    """Replace or add one section. The text before the first mark is left alone."""
    head, *marked = page.read_text(encoding="utf-8").split(MARK)
    sections = dict(part.split("\n", 1) for part in marked) | {name: text}
    parts = (f"{MARK}{n}\n\n{sections[n].strip()}" for n in order if n in sections)
    page.write_text("\n\n".join([head.strip(), *parts]) + "\n", encoding="utf-8")
