"""The colours of a picture's nodes."""

import colorsys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from skgrove.tree_search.export._leaves import ClassLeaves, LabelLeaves, Leaves
from skgrove.tree_search.export._model import read_by_key

Color: TypeAlias = tuple[float, float, float]

WHITE: Color = (1.0, 1.0, 1.0)

# Both get darker as they go, so that their order shows in grey and to the colour-blind.
_RISKS: list[Color] = [(1.0, 0.99, 0.92), (0.99, 0.8, 0.5), (0.95, 0.47, 0.38)]
_AMOUNTS: list[Color] = [(0.96, 0.98, 1.0), (0.7, 0.84, 0.93), (0.38, 0.65, 0.87)]

# Blue, orange, green, purple, red and yellow.
_LABELS: list[Color] = [
    (0.45, 0.68, 0.9),
    (0.98, 0.66, 0.36),
    (0.47, 0.78, 0.52),
    (0.73, 0.6, 0.87),
    (0.94, 0.54, 0.58),
    (0.93, 0.85, 0.38),
]
_WEAKEST_TINT = 0.2
_SCALE_STOPS = 33


@dataclass(frozen=True)
class Palette:
    """A scale from its low end to its high one, and the colours chosen for labels."""

    scale: Sequence[Color]
    of_label: Mapping[int, Color] = field(default_factory=dict)

    def color(self, label: int | None, strength: float) -> Color:
        """The colour of a ``Leaves.shade``. A label of -1 stands for none."""
        if label is None:
            return blend(self.scale, strength)
        if label < 0:
            return WHITE
        # Steps of the golden angle keep hues apart, however many there are.
        later = colorsys.hls_to_rgb(
            (0.48 + 0.382 * (label - len(_LABELS))) % 1, 0.68, 0.5
        )
        full = self.of_label.get(
            label, _LABELS[label] if label < len(_LABELS) else later
        )
        return blend([WHITE, full], _WEAKEST_TINT + (1 - _WEAKEST_TINT) * strength)


def read_palette(leaves: Leaves, colors: Any = None) -> Palette:
    """The palette that ``plot`` was asked for. Only that needs matplotlib."""
    scale = _RISKS if leaves.is_risk else _AMOUNTS
    if colors is None:
        return Palette(scale)
    from matplotlib import colormaps
    from matplotlib.colors import Colormap, is_color_like, to_rgb

    def rgb(color: Any) -> Color:
        if not is_color_like(color):
            raise ValueError(
                f"colors holds {color!r}, which matplotlib does not know as a colour "
                "or a colormap."
            )
        return to_rgb(color)

    labels = leaves.classes.tolist() if isinstance(leaves, LabelLeaves) else []
    if isinstance(colors, Colormap) or (
        isinstance(colors, str) and colors in colormaps
    ):
        colormap = colormaps.get_cmap(colors)
        stops, places = (np.linspace(0, 1, n) for n in (_SCALE_STOPS, len(labels)))
        if len(labels) <= colormap.N < _SCALE_STOPS:  # A list of distinct colours.
            places = np.arange(len(labels)) / max(colormap.N - 1, 1)
        of_label = dict(enumerate(map(rgb, colormap(places))))
        return Palette(list(map(rgb, colormap(stops))), of_label)
    if isinstance(colors, str) or not np.iterable(colors) or is_color_like(colors):
        return Palette(
            [WHITE, rgb(colors)], dict.fromkeys(range(len(labels)), rgb(colors))
        )
    if not labels:
        if isinstance(colors, Mapping) or len(list(colors)) < 2:
            raise ValueError(
                "For a tree that predicts numbers, colors must be a colormap, a "
                f"colour, or a list of colours from low to high; got {colors!r}."
            )
        return Palette(list(map(rgb, colors)))
    of_label = {k: rgb(c) for k, c in read_by_key(colors, "colors", labels).items()}
    if isinstance(leaves, ClassLeaves) and (rare := leaves.rare_label) is not None:
        scale = [of_label.get(1 - rare, WHITE), WHITE, of_label.get(rare, WHITE)]
        scale = scale if len(of_label) == 2 else scale[::2]
    return Palette(scale, of_label)


def blend(stops: Sequence[Color], place: float) -> Color:
    """The colour at a place from 0 to 1 along evenly spaced stops."""
    places = np.linspace(0, 1, len(stops))
    red, green, blue = (float(np.interp(place, places, x)) for x in np.transpose(stops))
    return red, green, blue


def is_dark(color: Color) -> bool:
    """Whether white text reads better on it than black."""
    return bool(np.dot(np.power(color, 2.2), (0.2126, 0.7152, 0.0722)) < 0.22)


def as_hex(color: Color) -> str:
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in color)
