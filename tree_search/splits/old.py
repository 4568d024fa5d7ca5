"""The former interface, until its callers have moved to ``bin_table``."""

# mypy: ignore-errors
import math
from collections import namedtuple

from skgrove.tree_search.splits.binning import bin_table
from skgrove.tree_search.splits.candidates import Candidates
from skgrove.tree_search.splits.choosing import choose_candidates
from skgrove.tree_search.splits.memory import check_table_fits

Condition = namedtuple("Condition", "column threshold missing_left level_goes_left")


def find_candidates(
    table, columns, guide, settings, limit, deadline=None, node_errors=None
):
    check_table_fits(table, columns, guide, settings, limit)
    binned = bin_table(table, columns, limit, deadline=deadline)
    return choose_candidates(
        binned, guide, settings, node_errors=node_errors, deadline=deadline
    )


def cut_candidates_back(chosen, table, columns, guide, settings, status):
    return chosen.cut_back(status)


def _conditions(self, numbers):
    found = []
    for q in filter(None, self.questions(numbers)):
        if (sides := q.level_sides(self.binned.columns)) is None:
            found.append(Condition(q.column, q.threshold, q.missing_left, None))
        else:
            found.append(Condition(q.column, math.nan, q.missing_left, sides == 1))
    return found


Candidates.conditions = _conditions
Candidates.low = property(lambda self: self.binned.low)
Candidates.high = property(lambda self: self.binned.high)
