"""Forcing the choices that the solver otherwise makes by its models of time."""

from skgrove.tree_search.solver import costs

PLANS = [
    ("bits", None),
    ("bits", 0),
    ("histogram", None),
    ("histogram", 0),
    ("histogram", 3),
]
"""The arguments of ``force_plan`` that must all give the same tree."""


def force_plan(monkeypatch, view, splits_worth):
    """Use this view where the loss allows, and say that a screen of depth three takes
    as long as so many splits. With None there is no such screen."""

    def choose_view(shape, room):
        return view if view != "histogram" or costs.fits_histograms(shape) else "bits"

    def screens_depth_three(view, shape):
        can_screen = costs.fits_histograms(shape) and shape.formula is not None
        return can_screen and splits_worth is not None

    monkeypatch.setattr(costs, "choose_view", choose_view)
    monkeypatch.setattr(costs, "screens_depth_three", screens_depth_three)
    screen, split = costs.NodeWork(1e4 * (splits_worth or 0)), costs.NodeWork(1e4)
    monkeypatch.setattr(costs, "screen_work", lambda shape: screen)
    monkeypatch.setattr(costs, "split_work", lambda view, shape: split)
