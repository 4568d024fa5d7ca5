"""Pictures of a tree as text: DOT for Graphviz, and SVG for notebooks."""

from html import escape

from skgrove.tree_search.export._box import ANSWERS, Box
from skgrove.tree_search.export._layout import CORNER_RADIUS, edges, labels, place_boxes

_FONT_PIXELS = 12


def to_dot(root: Box) -> str:
    lines = [
        "digraph Tree {",
        "  rankdir=LR;",
        '  node [shape=box, style="rounded,filled", fontname="Helvetica"];',
        '  edge [fontname="Helvetica"];',
    ]
    for box in root.walk():
        label = r"\n".join(_escape_dot(p.words) for line in box.lines for p in line)
        lines.append(f'  {box.node} [label="{label}", fillcolor="{box.color}"];')
        for answer, child in zip(ANSWERS, box.children, strict=False):
            lines.append(f'  {box.node} -> {child.node} [label="{answer}"];')
    return "\n".join([*lines, "}"])


def to_svg(root: Box) -> str:
    width, height = map(_pixels, place_boxes(root))
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'font-family="DejaVu Sans, Verdana, sans-serif" font-size="{_FONT_PIXELS}" '
        'style="background: white; max-width: none">'
    ]
    for box in root.walk():
        parts.append(
            f'<rect x="{_pixels(box.x - box.width / 2)}" '
            f'y="{_pixels(box.y - box.height / 2)}" width="{_pixels(box.width)}" '
            f'height="{_pixels(box.height)}" rx="{_pixels(CORNER_RADIUS)}" '
            f'fill="{box.color}" stroke="{box.line_color}"/>'
        )
        for child, corners in edges(box):
            points = " ".join(f"{_pixels(x)},{_pixels(y)}" for x, y in corners)
            parts.append(
                f'<polyline points="{points}" fill="none" stroke="{child.line_color}"/>'
            )
        parts.extend(
            f'<text x="{_pixels(x)}" y="{_pixels(y)}" dy="0.35em" fill="{ink}" '
            f'text-anchor="{"middle" if is_centred else "start"}" '
            f'font-weight="{weight}">{escape(words)}</text>'
            for x, y, is_centred, words, weight, ink in labels(box)
        )
    return "".join([*parts, "</svg>"])


def _escape_dot(text: str) -> str:
    # Graphviz reads HTML entities even in a quoted label.
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def _pixels(length: float) -> float:
    return round(length * _FONT_PIXELS, 1)
