"""No modules import each other in a circle, and neither do folders."""

import graphlib
import re
from pathlib import Path

import pytest

TOP = Path(__file__).parents[2]
IMPORT = re.compile(
    r"^ *from +(\.+|skgrove\.)([\w.]*) +c?import +(\([^)]*\)|.*)", re.MULTILINE
)


def imports():
    """For each module, as a tuple of names, those that it imports anywhere in it."""
    files = [
        file.relative_to(TOP)
        for folder in ("tree_search", "ensemble")
        for file in (TOP / folder).rglob("*.p[yx]*")
        if file.suffix in (".py", ".pyx", ".pxd", ".pxi")
    ]
    graph = {file.with_suffix("").parts: set() for file in files}
    for file in files:
        for start, path, names in IMPORT.findall((TOP / file).read_text("utf-8")):
            above = () if start == "skgrove." else file.parts[: -len(start)]
            source = (*above, *filter(None, path.split(".")))
            for name in re.findall(r"(\w+)(?: as \w+)?", names.partition("#")[0]):
                choices = (*source, name), source, (*source, "__init__")
                found = next((each for each in choices if each in graph), None)
                graph[file.with_suffix("").parts] |= {found} - {None}
    return graph


def check_no_circle(graph):
    try:
        graphlib.TopologicalSorter({k: x - {k} for k, x in graph.items()}).prepare()
    except graphlib.CycleError as error:
        pytest.fail(" is imported by ".join(map("/".join, error.args[1])))


def test_no_circle_of_modules():
    graph = imports()
    assert sum(map(len, graph.values())) > len(graph) > 100
    check_no_circle(graph)


def test_no_circle_among_the_parts_of_a_folder():
    graph = {}
    for module, sources in imports().items():
        for source in sources - {module}:
            pairs = enumerate(zip(module, source, strict=False))
            depth = next(at for at, (own, other) in pairs if own != other) + 1
            graph.setdefault(module[:depth], set()).add(source[:depth])
    check_no_circle(graph)
