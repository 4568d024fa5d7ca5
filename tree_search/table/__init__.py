"""From a user's table and labels to numbers: the only code that knows dtypes."""

from skgrove.tree_search.table.containers import take
from skgrove.tree_search.table.labels import plain_labels, read_labels, read_numbers
from skgrove.tree_search.table.points import Axes, choose_axes, to_points
from skgrove.tree_search.table.reading import encode_table, read_table
from skgrove.tree_search.table.table import Table

__all__ = [
    "Axes",
    "Table",
    "choose_axes",
    "encode_table",
    "plain_labels",
    "read_labels",
    "read_numbers",
    "read_table",
    "take",
    "to_points",
]
