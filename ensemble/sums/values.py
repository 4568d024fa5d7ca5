"""The values of all terms together: penalised Newton steps, shrinkage, and order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import nnls
from skgrove.tree_search.solver.strategies.monotone.subtrees import LeafOrder
from skgrove.tree_search.splits import Tests

from .grid import Grid, Rows
from .losses import Floats
from .terms import Ramp, Term, features_of, in_preorder, node_values, trees_of

_MANY_ROWS = 50_000
"""With more, a rough fit is as good: what it leaves is a tiny share of the error."""

ROUGH, _FINE = 0.3, 1e-8
"""Newton's method stops at a step that would gain less, in units of the noise."""

NO_NOISE = 1e-18
"""A target's variance is about 1, so residuals of this variance are rounding errors."""

_MOST_STEPS = 50
_MOST_DRIFT = 0.15
_MOST_COUPLED = 256
"""With more coefficients than this, a step treats the classes one by one."""

_PRIOR_FREEDOM = 4
"""The degrees of freedom of the Student prior on the effect of a term."""

_BLOCK_ROWS = 4096
_LEAST_PENALTY = 1e-11
"""Per unit of weight. It keeps the steps defined when two terms are the same."""


@dataclass(frozen=True, eq=False)
class Fit:
    """Terms with coefficients, of shape (outputs, 1 + terms), on some rows."""

    rows: Rows
    terms: tuple[Term, ...]
    features: Floats
    coefficients: Floats
    drift: float = 0.0
    """About how far the scores have moved since the curvatures were worked out."""

    @classmethod
    def of(
        cls, rows: Rows, terms: Sequence[Term], start: Floats | None = None
    ) -> "Fit":
        """Not yet fitted: by default, all but the intercept is zero."""
        if start is None:
            start = np.zeros((len(rows.targets), len(terms) + 1))
            mean = rows.targets @ rows.weights / rows.weights.sum()
            start[:, 0] = rows.loss.score_of(mean)
        return cls(rows, tuple(terms), features_of(terms, rows), start)

    def extended(self, term: Term, feature: Floats) -> "Fit":
        """With one more term, whose coefficient is zero."""
        zeros = np.zeros((len(self.coefficients), 1))
        features = np.concatenate([self.features, feature[None]])
        coefficients = np.concatenate([self.coefficients, zeros], axis=1)
        longer = Fit(self.rows, (*self.terms, term), features, coefficients, self.drift)
        gram = np.empty((len(features), len(features)))
        gram[:-1, :-1] = self.gram
        gram[-1] = gram[:, -1] = features @ (feature * self.working_weights)
        vars(longer).update(
            _evaluated=self._evaluated,
            working_weights=self.working_weights,
            residuals=self.residuals,
            gram=gram,
        )
        return longer

    @cached_property
    def _evaluated(self) -> tuple[Floats, float]:
        rows = self.rows
        scores = self.coefficients @ self.features
        means, deviances = rows.loss.evaluate(rows.targets, scores)
        return means, float(deviances @ rows.weights)

    @property
    def deviance(self) -> float:
        return self._evaluated[1]

    @cached_property
    def working_weights(self) -> Floats:
        """With these weights, a squared error is the quadratic model of the loss."""
        return self.rows.weights * self.rows.loss.curvature(self._evaluated[0])

    @cached_property
    def residuals(self) -> Floats:
        """The working residuals, multiplied by the working weights."""
        return (self.rows.targets - self._evaluated[0]) * self.rows.weights

    @cached_property
    def dispersion(self) -> float:
        """The variance of the noise, which is the unit of gains and penalties."""
        rows = self.rows
        squares = rows.loss.dispersion(rows.targets, self._evaluated[0], rows.weights)
        if squares is None:
            return 1.0
        return max(squares / max(rows.weights.sum() - len(self.terms), 1), NO_NOISE)

    @property
    def ridge(self) -> float:
        return self.rows.loss.prior_precision * self.dispersion

    @cached_property
    def gram(self) -> Floats:
        """The products of the features, under the working weights."""
        return weighted_products(self.features, self.working_weights)

    @cached_property
    def _hessians(self) -> Floats:
        """One matrix for all coefficients, or one for each output."""
        (n_outputs, width), features = self.coefficients.shape, self.features
        if n_outputs == 1:
            return self.gram[None]
        means, weights = self._evaluated[0], self.rows.weights
        if n_outputs * width > _MOST_COUPLED:
            variances = (weights * own * (1 - own) for own in means)
            return np.array([weighted_products(features, own) for own in variances])
        hessian = np.zeros((n_outputs * width, n_outputs * width))
        for part in _blocks(len(weights)):
            roots = features[:, part] * np.sqrt(weights[part])
            by_class = means[:, None, part] * roots
            stacked = by_class.reshape(len(hessian), -1)
            hessian -= stacked @ stacked.T
            for k, block in enumerate(by_class @ roots.T):
                hessian[k * width : (k + 1) * width, k * width : (k + 1) * width] += (
                    block
                )
        return hessian[None]

    @cached_property
    def _slopes_of_loss(self) -> Floats:
        return self.residuals @ self.features.T

    @cached_property
    def order(self) -> Floats | None:
        return order_constraints(self.terms, self.rows.grid)

    def penalties(self, ridge: float | Floats) -> Floats:
        """For each coefficient of an output; the intercept has next to none."""
        penalties = np.zeros(len(self.terms) + 1)
        penalties[1:] = ridge
        return penalties + _LEAST_PENALTY * self.gram[0, 0]

    def shrinkage_penalties(self, shrinkage: float) -> Floats:
        """A ridge for all, and more for a term that is weak beside its cost.

        A term that was chosen for its gain has been overrated, the more so the nearer
        that gain is to what noise would give.
        """
        costs = np.array([term.cost for term in self.terms])
        chance = max(len(self.coefficients) - 1, 1) + 0.7 * costs
        effects = np.square(self.coefficients[:, 1:]).sum(axis=0) + 1e-30
        doubts = np.minimum(chance * self.dispersion / effects, 1e6 * self.gram[0, 0])
        # Large effects are commoner than a normal prior allows, so they are spared.
        ridges = self.ridge / (
            1 + effects * self.rows.loss.prior_precision / _PRIOR_FREEDOM
        )
        return self.penalties(shrinkage * ridges + 1.2 * shrinkage**0.5 * doubts)

    def newton_step(self, penalties: Floats) -> tuple[Floats, float]:
        """The step to the least of the quadratic model, and twice its gain or less."""
        n_outputs, (n_blocks, size, _) = len(self.coefficients), self._hessians.shape
        diagonal = np.tile(penalties, n_outputs // n_blocks)
        if n_outputs > 1:
            # The loss does not change if all classes' intercepts move together.
            diagonal[:: len(penalties)] += 1e-6
        hessians = self._hessians + np.diag(diagonal)
        descent = self._slopes_of_loss - penalties * self.coefficients
        by_block = np.linalg.solve(hessians, descent.reshape(n_blocks, size, 1))
        step: Floats = by_block.astype(np.float64, copy=False).reshape(descent.shape)
        if n_outputs > 1:
            step -= step.mean(axis=0)
        if self.order is not None:
            step += _push_into_order(hessians[0], self.order, self.coefficients + step)
        return step, float(np.vdot(step, descent))

    def fitted(self, penalties: Floats, tolerance: float) -> "Fit":
        """Minimise the deviance plus each penalty times its coefficients' squares."""

        def objective(fit: Fit) -> float:
            return fit.deviance + float((np.square(fit.coefficients) @ penalties).sum())

        fit = self
        for _ in range(_MOST_STEPS):
            step, gain = fit.newton_step(penalties)
            if gain < tolerance * fit.dispersion:
                break
            before = objective(fit)
            for halvings in range(30):
                moved = fit._moved(step / 2**halvings)
                if objective(moved) < before:
                    break
            else:
                break
            fit = moved
        return fit

    def _moved(self, step: Floats) -> "Fit":
        """After a short step the old curvatures still serve, which saves work."""
        drift = self.drift
        if self.rows.loss.link != "identity":
            drift += (abs(np.vdot(step @ self.gram, step)) / self.gram[0, 0]) ** 0.5
        moved = replace(self, coefficients=self.coefficients + step, drift=drift)
        if drift > _MOST_DRIFT:
            return replace(moved, drift=0.0)
        for name in "order", "gram", "_hessians", "working_weights":
            vars(moved)[name] = getattr(self, name)
        return moved

    def with_ridge(self, tolerance: float = ROUGH) -> "Fit":
        """Fit under the ridge, which weakens as the noise turns out to be less."""
        fit = self
        while True:
            ridge = fit.ridge
            fit = fit.fitted(fit.penalties(ridge), tolerance)
            if fit.ridge > ridge / 2:
                return fit

    def roughly_shrunk(self, shrinkage: float) -> Floats:
        """Coefficients near those of ``shrunk``, for a fit that has its ridge."""
        penalties = self.shrinkage_penalties(shrinkage)
        step, gain = self.newton_step(penalties)
        if gain < 0.05 * self.deviance or self.rows.loss.link == "identity":
            return self.coefficients + step
        return self.fitted(penalties, ROUGH).coefficients

    def shrunk(self, shrinkage: float) -> "Fit":
        """The final values of these terms."""
        tolerance = ROUGH if len(self.rows) > _MANY_ROWS else _FINE
        fit = self.with_ridge(tolerance)
        return fit.fitted(fit.shrinkage_penalties(shrinkage), tolerance)


def _blocks(n_rows: int) -> list[slice]:
    return [slice(at, at + _BLOCK_ROWS) for at in range(0, n_rows, _BLOCK_ROWS)]


def weighted_products(features: Floats, weights: Floats) -> Floats:
    products = np.zeros((len(features), len(features)))
    for part in _blocks(len(weights)):
        products += (features[:, part] * weights[part]) @ features[:, part].T
    return products


def order_constraints(terms: Sequence[Term], grid: Grid) -> Floats | None:
    """The sum is monotone if no product of a line and the coefficients is negative.

    That makes each tree and each slope monotone by itself, on any input.
    """
    if not grid.signs.any():
        return None
    identity = np.eye(len(terms) + 1)
    lines = [
        identity[[place]] * grid.signs[term.column]
        for place, term in enumerate(terms, 1)
        if isinstance(term, Ramp) and grid.signs[term.column]
    ]
    for tree, places in trees_of(terms).items():
        if not any(grid.signs[terms[place].column] for place in places.values()):
            continue
        nodes = list(in_preorder(terms, tree))
        questions = [split.question for _, split in nodes if split]
        leaves = [node for node, split in nodes if split is None]
        routes = [
            [
                2 * questions.index(question) + (not is_left)
                for question, is_left in path
            ]
            for _, path in leaves
        ]
        tests = Tests.of(questions, grid.binned.columns)
        order = LeafOrder(tests, grid.signs, np.ones(len(grid.signs), dtype=bool))
        lesser, greater = node_values(terms, leaves)[order.pairs(routes)]
        lines.append(greater - lesser)
    return np.concatenate(lines) if any(map(len, lines)) else None


def _push_into_order(hessian: Floats, order: Floats, wanted: Floats) -> Floats:
    """The least move, by the quadratic model, that meets the constraints."""
    if (order @ wanted[0] >= 0).all():
        return np.zeros_like(wanted)
    # The dual problem asks how hard each constraint pushes, which is never negative.
    root = np.linalg.cholesky(hessian)
    pushes = np.linalg.solve(root, order.T)
    lengths = np.linalg.norm(pushes, axis=0)
    goal = -root.T @ wanted[0]
    size = np.linalg.norm(goal)
    strengths, _ = nnls(pushes / lengths, goal / size, maxiter=100 * len(order))
    return np.linalg.solve(root.T, pushes @ (strengths * size / lengths))[None]
