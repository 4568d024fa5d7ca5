"""Growing a sum one term at a time, with all values refitted after each."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._histograms import HINGE, SPLIT, Scan, merit_of
from .grid import Rows
from .limits import Limits
from .losses import Floats
from .terms import ROOT, Ramp, Site, Split, Term, features_of, renumbered, trees_of
from .values import NO_NOISE, Fit

INTERACTION_COST = 4.0
"""What a term pays for each test above it, in units of the noise. Few tables have
interactions, and there are many to choose from."""

_SHORTLIST = 16
"""So many terms, the best by their histograms, have their true gain worked out."""


class _Offer(NamedTuple):
    """One term, or the splits of one tree, with their features."""

    terms: Sequence[Term]
    features: Floats


def grow(
    rows: Rows,
    limits: Limits,
    forced: Sequence[Split],
    proposals: Sequence[Sequence[Term]] = (),
) -> Iterator[Fit]:
    """Yield the sums of no term, one term and so on; each extends the one before.

    The forced splits come first.
    A proposal is a whole tree. It enters once its gain per term is the best on offer.
    """
    fit = Fit.of(rows, []).with_ridge()
    yield fit
    grower = _Grower(rows, limits, proposals)
    for split, feature in zip(forced, features_of(forced, rows)[1:], strict=True):
        fit = fit.extended(split, feature).with_ridge()
        grower.record(split)
        yield fit
    while len(fit.terms) < limits.max_terms and not _is_perfect(fit):
        limits.check_clock()
        fits = grower.next_fits(fit)
        if not fits:
            return
        yield from fits
        fit = fits[-1]


def _is_perfect(fit: Fit) -> bool:
    return fit.dispersion <= 100 * NO_NOISE or np.abs(fit.residuals).max() <= 1e-9


def row_statistics(working_weights: Floats, residuals: Floats) -> Floats:
    """What a histogram adds up, with a line for each row."""
    statistics = np.empty((len(working_weights), 1 + len(residuals)))
    statistics[:, 0], statistics[:, 1:] = working_weights, residuals.T
    return statistics


class _Grower:
    """Keeps the nodes that may take a term, with their rows."""

    def __init__(
        self, rows: Rows, limits: Limits, proposals: Sequence[Sequence[Term]]
    ) -> None:
        self._rows, self._limits = rows, limits
        self._proposals = [
            _Offer(tree, features_of(tree, rows)[1:]) for tree in proposals
        ]
        self._listed: dict[Hashable, _Offer] = {}
        self._nodes = [ROOT]
        self._members = [np.ones(len(rows), dtype=bool)]
        # Nodes follow the root in pairs of siblings, the one with fewer rows first. For
        # each pair, its parent's place and those rows.
        self._pairs: list[tuple[int, NDArray[np.intp]]] = []
        n_columns = rows.grid.n_columns
        self._has_slope = np.zeros((1, n_columns), dtype=bool)
        self._is_allowed = np.ones((1, n_columns, 3), dtype=bool)

    def next_fits(self, fit: Fit) -> list[Fit]:
        """The fits after each term of the best offer; none if nothing gains."""
        for offer in self._offers(fit):
            terms, fits = offer.terms, [fit]
            if isinstance(terms[0], Split) and not terms[0].node.path:
                terms = renumbered(terms, len(trees_of(fit.terms)))
            for term, feature in zip(terms, offer.features, strict=True):
                fits.append(fits[-1].extended(term, feature).with_ridge())
            # A monotone constraint may leave a term nothing of its gain.
            gain = (fit.deviance - fits[-1].deviance) / fit.dispersion
            if fits[-1].order is None or gain > 0.5:
                self._proposals = [p for p in self._proposals if p is not offer]
                for term in terms:
                    self.record(term)
                return fits[1:]
        return []

    def _offers(self, fit: Fit) -> list[_Offer]:
        """The best first, by their gain once all values have been refitted."""
        limits, taken = self._limits, {term.key for term in fit.terms}
        allows_a_tree = limits.allows_a_tree(fit.terms)
        self._is_allowed[0, :, SPLIT] &= allows_a_tree
        # The ridge leaves a strong term some gain, which a copy must not take.
        fees = limits.fees(fit.terms)
        if fees is not None:
            fees *= self._rows.weights.sum() / fit.dispersion
        offers = [
            own for own in self._shortlist(fit, fees) if own.terms[0].key not in taken
        ]
        n_single, room = len(offers), limits.max_terms - len(fit.terms)
        offers += (
            own for own in self._proposals if allows_a_tree and len(own.terms) <= room
        )
        if not offers:
            return []
        features = np.concatenate([offer.features for offer in offers])
        gains = gains_of(fit, features, [len(own.terms) for own in offers[n_single:]])
        if fees is not None:
            paid = (fees[list({t.column for t in own.terms})].sum() for own in offers)
            gains = [gain - fee for gain, fee in zip(gains, paid, strict=True)]
        merits = [
            merit_of(
                gain / len(own.terms), sum(t.cost for t in own.terms) / len(own.terms)
            )
            for own, gain in zip(offers, gains, strict=True)
        ]
        # In single precision, rounding errors break no ties.
        order = np.argsort(-np.array(merits, dtype=np.float32), kind="stable")
        return [offers[k] for k in order.tolist() if gains[k] > 1e-6]

    def _shortlist(self, fit: Fit, fees: Floats | None) -> list[_Offer]:
        scan, grid = self._scan(fit), self._rows.grid
        merits = np.where(self._is_allowed, scan.merits, -np.inf)
        if fees is not None:
            merits -= fees[:, None]
        flat = -merits.astype(np.float32).ravel()
        best = np.argsort(flat, kind="stable")[:_SHORTLIST]
        places = np.transpose(np.unravel_index(best[flat[best] < np.inf], merits.shape))
        # Most terms were on the last shortlist too.
        known, self._listed = self._listed, {}
        for place, column, kind in places.tolist():
            sides = scan.goes_left[place, grid.bins_of(column)]
            knot = scan.knots.item(column) if kind == HINGE else None
            key = place, column, sides.tobytes() if kind == SPLIT else knot
            if key not in known:
                node, cost = self._nodes[place], scan.costs.item(place, column, kind)
                term: Term
                if kind == SPLIT:
                    term = Split(node, grid.question(column, sides), cost)
                else:
                    term = self._ramp(place, column, knot, cost)
                feature = term.on(self._rows)
                if place:
                    feature *= self._members[place]
                known[key] = _Offer([term], feature[None])
            self._listed[key] = known[key]
        return list(self._listed.values())

    def _ramp(self, place: int, column: int, knot: int | None, cost: float) -> Ramp:
        """``knot`` is as in ``Scan.knots``, or None for a slope over the whole span."""
        rows = self._rows
        low, high, _ = rows.grid.spans[column]
        if knot is not None:
            edge = rows.grid.edges[column].item(knot // 2)
            low, high = (edge, high) if knot % 2 else (low, edge)
        weights = rows.weights * self._members[place] if place else rows.weights
        return Ramp(self._nodes[place], column, low, high, cost).standardised(
            rows, weights
        )

    def _scan(self, fit: Fit) -> Scan:
        rows, weights = self._rows, fit.working_weights
        statistics = row_statistics(weights, fit.residuals)
        histograms = [rows.histogram(statistics)]
        for parent, members in self._pairs:
            smaller = rows.histogram(statistics, members)
            histograms += smaller, histograms[parent] - smaller
        return Scan(
            rows.grid,
            np.array(histograms),
            self._has_slope | self._has_slope[0],
            np.array([INTERACTION_COST * len(node.path) for node in self._nodes]),
            fit.ridge,
            rows.least_leaf(weights),
            fit.dispersion,
        )

    def record(self, term: Term) -> None:
        """Take note of a term that has entered the sum."""
        grid, depth = self._rows.grid, len(term.node.path)
        place = self._nodes.index(term.node) if depth else 0
        if isinstance(term, Ramp):
            # Constrained slopes cannot offset each other, so each is judged alone.
            self._has_slope[place, term.column] = not grid.signs[term.column]
            return
        if depth:
            self._is_allowed[place] = False
        if depth + 1 >= self._limits.max_depth:
            return
        goes_left, reaches = self._rows.goes_left(term.question), self._members[place]
        left, right = term.children
        sides = [(left, reaches & goes_left), (right, reaches & ~goes_left)]
        sides.sort(key=lambda side: np.count_nonzero(side[1]))
        self._pairs.append((place, np.flatnonzero(sides[0][1])))
        for node, members in sides:
            self._add_node(node, members, place)

    def _add_node(self, node: Site, members: NDArray[np.bool_], parent: int) -> None:
        self._nodes.append(node)
        self._members.append(members)
        is_allowed = np.ones_like(self._is_allowed[:1])
        signs = self._rows.grid.signs
        is_allowed[0, ~self._limits.allowed_below(node, len(signs))] = False
        if not node.may_have_slopes(signs):
            is_allowed[:, :, SPLIT + 1 :] = False
        self._is_allowed = np.concatenate([self._is_allowed, is_allowed])
        self._has_slope = np.concatenate([self._has_slope, self._has_slope[[parent]]])


def gains_of(fit: Fit, features: Floats, sizes: Sequence[int] = ()) -> list[float]:
    """What each feature would gain with all values refitted, in units of the noise.

    The last features come in sets of these ``sizes``, and each set has one gain.
    """
    weighted = features * fit.working_weights
    shared = weighted @ fit.features.T
    explained = np.linalg.solve(fit.gram + np.diag(fit.penalties(fit.ridge)), shared.T)
    ridge = fit.ridge + fit.penalties(0)[0]
    products = features @ fit.residuals.T / fit.dispersion**0.5
    start = len(features) - sum(sizes)
    variations = np.einsum("ij,ij->i", weighted[:start], features[:start])
    variations -= np.einsum("ij,ji->i", shared, explained)[:start]
    squares = np.square(products[:start]).sum(axis=1)
    gains = (squares / (np.maximum(variations, 0) + ridge)).tolist()
    for size in sizes:
        own, start = slice(start, start + size), start + size
        joint = weighted[own] @ features[own].T - shared[own] @ explained[:, own]
        steps = np.linalg.solve(joint + ridge * np.eye(size), products[own])
        gains.append(float(np.vdot(products[own], steps)))
    return gains
