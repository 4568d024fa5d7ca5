"""The losses of a sum. Targets, scores and means have the shape (outputs, rows)."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

Floats = NDArray[np.float64]

_LEAST_MEAN = 1e-12
"""Stands for a mean of zero, whose score would be infinite."""

_LEAST_CURVATURE = 1e-6
"""A working residual is divided by the curvature, which must therefore not vanish."""


class Loss(ABC):
    """A deviance with its canonical link, so that its gradient is mean less target."""

    link: str

    prior_precision: float
    """One over the variance that a split's effect on the score is expected to have."""

    @abstractmethod
    def score_of(self, mean: Floats) -> Floats:
        """The link function."""

    @abstractmethod
    def evaluate(self, targets: Floats, scores: Floats) -> tuple[Floats, Floats]:
        """The means, and each row's deviance."""

    @abstractmethod
    def curvature(self, means: Floats) -> Floats:
        """Half of each row's second derivative, on average over the outputs."""

    def dispersion(
        self, targets: Floats, means: Floats, weights: Floats
    ) -> float | None:
        """The sum of squared Pearson residuals; None if their variance is known."""
        return None

    def held_out_error(self, targets: Floats, scores: Floats) -> Floats:
        """What cross-validation adds up: by default, each row's squared error."""
        return np.square(targets - self.evaluate(targets, scores)[0]).sum(axis=0)


class SquaredError(Loss):
    """For a target of variance 1."""

    link, prior_precision = "identity", 8.0

    def score_of(self, mean: Floats) -> Floats:
        return mean

    def evaluate(self, targets: Floats, scores: Floats) -> tuple[Floats, Floats]:
        return scores, np.square(targets[0] - scores[0])

    def curvature(self, means: Floats) -> Floats:
        return np.ones(means.shape[1])

    def dispersion(self, targets: Floats, means: Floats, weights: Floats) -> float:
        return float(np.square(targets[0] - means[0]) @ weights)


class Poisson(Loss):
    """For a target of mean 1."""

    link, prior_precision = "log", 4.0

    def score_of(self, mean: Floats) -> Floats:
        return np.log(np.maximum(mean, _LEAST_MEAN))

    def evaluate(self, targets: Floats, scores: Floats) -> tuple[Floats, Floats]:
        # A trial step may overshoot, and is then refused for its deviance.
        y, means = targets[0], np.exp(np.minimum(scores, 300))
        return means, 2 * (xlogy(y, y) - y * scores[0] - y + means[0])

    def curvature(self, means: Floats) -> Floats:
        return np.maximum(means[0], _LEAST_CURVATURE)

    def dispersion(self, targets: Floats, means: Floats, weights: Floats) -> float:
        return float(np.square(targets[0] - means[0]) / self.curvature(means) @ weights)

    def held_out_error(self, targets: Floats, scores: Floats) -> Floats:
        return self.evaluate(targets, scores)[1]


class Logistic(Loss):
    """Two classes have one output, which is 1 for the second."""

    link, prior_precision = "logit", 2.0

    def score_of(self, mean: Floats) -> Floats:
        return np.log(np.maximum(mean, _LEAST_MEAN) / np.maximum(1 - mean, _LEAST_MEAN))

    def evaluate(self, targets: Floats, scores: Floats) -> tuple[Floats, Floats]:
        scores = np.maximum(scores, -300)
        inverse = 1 + np.exp(-scores)
        return 1 / inverse, 2 * (np.log(inverse) + (1 - targets) * scores)[0]

    def curvature(self, means: Floats) -> Floats:
        return np.maximum(means[0] * (1 - means[0]), _LEAST_CURVATURE)


class Softmax(Loss):
    """Each class has an output, which is 1 for its own rows."""

    link, prior_precision = "softmax", 2.0

    def score_of(self, mean: Floats) -> Floats:
        return np.log(np.maximum(mean, _LEAST_MEAN))

    def evaluate(self, targets: Floats, scores: Floats) -> tuple[Floats, Floats]:
        scores = scores - scores.max(axis=0)
        odds = np.exp(scores)
        total = odds.sum(axis=0)
        return odds / total, 2 * (np.log(total) - (targets * scores).sum(axis=0))

    def curvature(self, means: Floats) -> Floats:
        variance = 1 - np.square(means).sum(axis=0)
        return np.maximum(variance / max(len(means) - 1, 1), _LEAST_CURVATURE)
