"""From a user's table and labels to numbers: the only code that knows dtypes."""

from skgrove.tree_search.table.arguments import check_weights, column_index, per_column
from skgrove.tree_search.table.containers import check_length, column_names, take
from skgrove.tree_search.table.labels import (
    accuracy,
    encode_labels,
    plain_labels,
    read_groups,
    read_labels,
    read_numbers,
)
from skgrove.tree_search.table.matching import find_level
from skgrove.tree_search.table.names import check_names, record_names
from skgrove.tree_search.table.points import Axes, choose_axes, to_points
from skgrove.tree_search.table.reading import encode_table, read_table
from skgrove.tree_search.table.table import Table

__all__ = [
    "Axes",
    "Table",
    "accuracy",
    "check_length",
    "check_names",
    "check_weights",
    "choose_axes",
    "column_index",
    "column_names",
    "encode_labels",
    "encode_table",
    "find_level",
    "per_column",
    "plain_labels",
    "read_groups",
    "read_labels",
    "read_numbers",
    "read_table",
    "record_names",
    "take",
    "to_points",
]
