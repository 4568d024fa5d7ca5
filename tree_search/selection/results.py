"""The table of every candidate's scores, and its plot."""

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def tabulate(
    scores: NDArray[np.float64], leaves: range, amounts: NDArray[np.float64]
) -> dict[str, Any]:
    """``cv_results_``, size by size, from scores of shape (folds, sizes, amounts)."""
    n_folds, n_sizes, n_amounts = scores.shape
    sizes = np.repeat(leaves, n_amounts)
    amounts, scores = np.tile(amounts, n_sizes), scores.reshape(n_folds, len(sizes))
    usable = usable_folds(scores) if n_folds else np.full((1, len(sizes)), np.nan)
    means = usable.mean(axis=0)
    return {
        "param_max_leaf_nodes": sizes,
        "param_shrinkage": amounts,
        "params": [
            {"max_leaf_nodes": size, "shrinkage": amount}
            for size, amount in zip(sizes.tolist(), amounts.tolist(), strict=True)
        ],
        **{f"split{fold}_test_score": own for fold, own in enumerate(scores)},
        "mean_test_score": means,
        "std_test_score": usable.std(axis=0),
        "rank_test_score": rankdata(np.nan_to_num(-means), method="min").astype(
            np.int32
        ),
    }


def usable_folds(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Drop the folds whose score is undefined, as AUC is on rows of one class."""
    is_usable = np.isfinite(scores).all(axis=tuple(range(1, scores.ndim)))
    if len(scores) and not is_usable.any():
        raise ValueError(
            "scoring gave NaN or infinity in every fold. Use another score, or folds "
            "on which it is defined."
        )
    return scores[is_usable]


def plot_scores(
    results: dict[str, Any], chosen: int, score_name: str, ax: "Axes | None"
) -> "Axes":
    """The mean score by size: with the chosen shrinkage, and with none."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    sizes, amounts = results["param_max_leaf_nodes"], results["param_shrinkage"]
    means, spreads = results["mean_test_score"], results["std_test_score"]
    own = amounts == amounts[chosen]
    ax.plot(sizes[own], means[own], ".-", label=f"shrinkage {amounts[chosen]:.3g}")
    band = (means - spreads)[own], (means + spreads)[own]
    ax.fill_between(sizes[own], *band, alpha=0.15, label="± sd over the folds")
    if amounts[chosen]:
        none = amounts == 0
        ax.plot(sizes[none], means[none], ":", color="gray", label="no shrinkage")
    ax.plot(sizes[chosen], means[chosen], "o", color="C3", label="chosen")
    ax.set(xlabel="most leaves", ylabel=textwrap.fill(f"held-out {score_name}", 40))
    ax.locator_params(axis="x", integer=True)
    ax.legend()
    return ax
