"""How another process builds the same engine. Losses and rules do not pickle."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.driver.engine import Engine
from skgrove.tree_search.solver.objectives.leaf_losses import UserError
from skgrove.tree_search.solver.objectives.loss import Loss
from skgrove.tree_search.solver.problem import LEAF, Settings
from skgrove.tree_search.solver.search_rules import SearchRule
from skgrove.tree_search.solver.splits import Splits


class Recipe(NamedTuple):
    """Functions that pickle, and make a search's loss and its rules."""

    loss: Callable[[], Loss]
    rules: Callable[[], Sequence[SearchRule]]


class Variant(NamedTuple):
    """Which of a search's engines is meant."""

    kept_splits: NDArray[np.intp] | None
    """The coarse splits, or None for all."""
    rescalings: tuple[float, ...]
    """The costs that ``on_finer_grid`` has been given, in order."""


def on_finer_grid(loss: Loss, cost: float) -> Loss:
    return loss.rescaled(cost) or UserError(loss.measure, loss.statistics, False, cost)


def build_engine(
    splits: Splits, settings: Settings, recipe: Recipe, variant: Variant
) -> Engine:
    loss = recipe.loss()
    for cost in variant.rescalings:
        loss = on_finer_grid(loss, cost)
    if variant.kept_splits is not None:
        splits = splits.keeping(variant.kept_splits)
    return Engine(splits, loss, settings, recipe.rules(), settings.max_memory * 2**20)


def fingerprint(engine: Engine) -> dict[str, object]:
    """What two engines must agree on, to read each other's cache entries."""
    config, loss = engine.config, engine.config.loss
    leaf = engine.builder.complete(np.array([LEAF], dtype=np.int32), 0)
    return {
        "version of skgrove": import_module("skgrove").__version__,
        "order of rows": crc32(
            np.asarray(loss.statistics.order, dtype="<i8").tobytes()
        ),
        "scale of costs": (loss.unit, loss.quantum, config.penalty),
        "cost of one leaf": leaf.cost,
    }
