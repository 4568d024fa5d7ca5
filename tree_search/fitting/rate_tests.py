"""Exact tests that a rate in the population is within its limit.

Each gives a p-value: if the population breaks the limit, a value of at most ``risk``
comes up in at most that share of the samples.
"""

import numpy as np
from scipy.stats import beta, binom

_SHARE_OF_RISK_FOR_RANGE = 0.05
_POINTS_IN_RANGE = 17
_NEGLIGIBLE = 1e-9

Sample = tuple[int, int]
"""How many rows were flagged, and out of how many."""


def recall_p_value(sample: Sample, limit: float) -> float:
    """The binomial test against a recall below the limit."""
    found, n_rows = sample
    return float(binom.sf(found - 1, n_rows, limit)) if limit else 0.0


def lead_p_value(first: Sample, second: Sample, limit: float, risk: float) -> float:
    """The test against the first group's rate exceeding the second's by over the limit.

    It is the chance of so small a lead, if the true lead is the limit. That chance
    depends on the second rate, which is unknown. So its highest value is taken over a
    confidence interval for that rate, and the interval's own risk is added (Berger and
    Boos, JASA 1994).
    """
    (k, m), (j, n) = first, second
    if limit == 1:
        return 0.0
    if m > n:
        # The larger group has the narrower interval. In rows that were not flagged, the
        # lead is the other group's.
        return lead_p_value((n - j, n), (m - k, m), limit, risk)
    slack = _SHARE_OF_RISK_FOR_RANGE * risk
    low = beta.ppf(slack / 2, j, n - j + 1) if j else 0.0
    high = min(beta.isf(slack / 2, j + 1, n - j) if j < n else 1.0, 1 - limit)
    if low > high:
        return slack
    rates = np.linspace(low, high, _POINTS_IN_RANGE)[:, None]
    fewest, most = binom.ppf(_NEGLIGIBLE, n, low), binom.isf(_NEGLIGIBLE, n, high)
    counts = np.arange(int(fewest), int(most) + 1)
    as_low = binom.cdf(k + (counts - j) * m // n, m, np.minimum(rates + limit, 1))
    chances = (binom.pmf(counts, n, rates) * as_low).sum(axis=1)
    return float(chances.max()) + slack + 2 * _NEGLIGIBLE
