"""Sphinx settings. The build uses the installed skgrove, and no network."""

import doctest
import re
from collections import defaultdict

from docutils.parsers.rst.directives.tables import ListTable
from docutils.statemachine import StringList
from skgrove.tree_search.fitting.combinations import REFUSALS

project = "skgrove"
copyright = "the skgrove developers"

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.doctest",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
]
templates_path = ["_templates"]
exclude_patterns = ["examples", "_templates"]
default_role = "literal"

html_theme = "furo"
html_title = "skgrove"

autodoc_typehints = "none"
autodoc_default_options = {
    "members": True,
    "inherited-members": True,
    # scikit-learn documents these, with links into its own manual.
    "exclude-members": "get_metadata_routing, set_fit_request, set_score_request",
}
numpydoc_show_class_members = False

doctest_default_flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE

sphinx_gallery_conf = {
    "examples_dirs": "examples",
    "gallery_dirs": "auto_examples",
    "within_subsection_order": "FileNameSortKey",
    "abort_on_example_error": True,
    "download_all_examples": False,
    "write_computation_times": False,
    "capture_repr": (),
}


def escape_shapes(app, what, name, obj, options, lines):
    """Keep reST from reading the name in ``shape (n_classes_,)`` as a link."""
    for i, line in enumerate(lines):
        if "shape (" in line:
            lines[i] = re.sub(r"(?<=\w)_(?=[,)])", r"\\_", line)


def unlink_inherited(app, env, node, text):
    """The inherited ``score`` methods link into scikit-learn's manual."""
    return text if node["reftarget"] in ("accuracy_score", "r2_score") else None


class RefusedPairs(ListTable):
    """The table that ``fit`` itself reads, with one row for each option and reason."""

    def run(self):
        others = defaultdict(list)
        for first, second, reason in REFUSALS:
            others[first, reason].append(as_option(second))
        rows = [("Option", "Cannot be used with", "Reason")] + [
            (as_option(first), ", ".join(seconds), reason[0].upper() + reason[1:] + ".")
            for (first, reason), seconds in others.items()
        ]
        lines = [f"{'  ' if at else '* '}- {x}" for r in rows for at, x in enumerate(r)]
        self.content, self.options = StringList(lines), {"header-rows": 1}
        return super().run()


def as_option(name):
    name = "search rules" if name == "rules" else name
    return name if " " in name else f"``{name}``"


def setup(app):
    app.add_directive("refused-pairs", RefusedPairs)
    app.connect("autodoc-process-docstring", escape_shapes)
    app.connect("missing-reference", unlink_inherited)
