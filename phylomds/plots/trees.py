"""One tree, with its supports, its groups and strips of metadata."""

from collections import Counter
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from phylomds.checks import require_choice, require_type
from phylomds.data.arrays import Floats
from phylomds.errors import OptionError
from phylomds.options.figures import DEFAULT_STYLE, FigureStyle
from phylomds.options.stages import TreeLayout
from phylomds.plots.canvas import (
    FAINT,
    INK,
    Groups,
    Mark,
    Palette,
    draw_marks,
    page_of,
    sheet,
    styled,
    text_width,
)
from phylomds.plots.clades import Collapsed, collapse_clades, group_clades
from phylomds.plots.frames import (
    MOST_NAMES,
    STRIP,
    USUAL,
    Frame,
    Needs,
    margin_of,
    rectangular_frame,
    round_frame,
)
from phylomds.plots.labels import write
from phylomds.plots.layout import Arranged, arrange, round_length, support_text, upright
from phylomds.plots.legends import Key
from phylomds.plots.shapes import draw_lines, draw_polygons
from phylomds.plots.strips import Metadata, Strip, coloured_strips
from phylomds.runtime.messages import log
from phylomds.tree.supports import supports_of
from phylomds.tree.tree import Tree

_SUPPORT_BANDS = {0.95: INK, 0.7: "#aaaaaa", 0: "white"}
# Rows this high, in units of the font's size, have room for supports between the names.
_WITH_SUPPORTS = 1.65
# In lower rows, in points, their numbers could not be read, and they are dots.
_LEAST_ROW = 8


@styled
def plot_tree(
    tree: Tree,
    layout: TreeLayout = "rectangular",
    groups: Groups | None = None,
    *,
    metadata: Metadata | None = None,
    style: FigureStyle = DEFAULT_STYLE,
) -> Figure:
    """The tree with its names, its supports and a scale bar.

    Args:
        tree: If it is unrooted, it is drawn from its midpoint.
        layout: "rectangular", "circular" or "unrooted".
        groups: The group of each name, which colours it.
        metadata: For each strip beside the tips, its heading and the value of each name. Numbers
            and dates get a colour scale, and anything else is a category.
        style: The page, the lettering, and how clades and supports are shown.
    """
    require_type("tree", tree, Tree)
    require_type("style", style, FigureStyle)
    require_choice("layout", layout, TreeLayout)
    if layout == "unrooted" and (style.collapse or style.shade):
        raise OptionError("`collapse` and `shade` need the rectangular or the circular layout")
    tree, remark = upright(tree)
    palette, whole = Palette(tree.names, groups), arrange(tree, lengths=not style.cladogram)
    strips = coloured_strips(tree.names, {} if metadata is None else metadata, palette)
    shaded = group_clades(tree, palette.groups, style.shade, "shade")
    shown = collapse_clades(whole, group_clades(tree, palette.groups, style.collapse, "collapse"))
    names = shown.arranged.tree.names

    labels, supports = _shown_supports(shown.arranged.tree, supports_of(tree)[shown.nodes], style)
    is_crowded = 0 < page_of(style)[1] < _LEAST_ROW * len(names)
    has_dots = layout != "rectangular" or style.hide_names or is_crowded
    dots, support_key = _support_dots(supports, style) if has_dots else ({}, Key("", {}))
    has_numbers = bool(labels) and not has_dots
    needs = Needs(
        len(names),
        _WITH_SUPPORTS if has_numbers else USUAL,
        max(map(text_width, names)) + 0.7 + palette.needs_symbols,
        len(strips),
        max((text_width(strip.heading) + 0.5 for strip in strips), default=0),
        [*_keys(shown, palette, strips, style), support_key],
    )
    frame = (rectangular_frame if layout == "rectangular" else round_frame)(needs, style)
    figure, axes = sheet(frame.width, frame.height, style)

    arranged = shown.arranged.with_forks_in_gaps() if has_numbers else shown.arranged
    is_aligned = bool(strips or (frame.angle and frame.font))
    points, scale = _draw_edges(axes, frame, arranged, layout, is_aligned)
    start = frame.reach + needs.strips_width(frame.size)
    end = frame.reach if strips else start + frame.font * needs.name_width
    _draw_shades(axes, frame, shown, shaded, palette, end)
    tips = _draw_triangles(axes, frame, shown, palette, points)
    _draw_strips(axes, frame, shown, strips)
    if is_aligned and frame.row > 2:
        ends = frame.place(frame.reach, arranged.rows[: len(names)])
        draw_lines(axes, np.stack([tips, ends], axis=1), frame.row, FAINT, 0.4)
    diameter = np.clip(frame.row / 3, 2, 0.5 * frame.size)
    draw_marks(axes, points[list(dots)], list(dots.values()), diameter)
    reaches = np.full(len(names), start) if is_aligned else shown.tips * frame.reach
    _draw_names(axes, frame, shown, palette, reaches, tips, set(shaded.values()), style)
    if has_numbers:
        _write_supports(axes, frame, points, labels, arranged.tree)
    frame.legend.draw(axes, *frame.corner)
    remark = "" if layout == "unrooted" else remark
    _draw_scale_bar(axes, frame, margin_of(style), arranged.span, scale, remark)
    return figure


def _keys(shown: Collapsed, palette: Palette, strips: list[Strip], style: FigureStyle) -> list[Key]:
    """Triangles bear their groups' names, so only the groups of other leaves need a key."""
    marks, title = palette.key, next((strip.heading for strip in strips if not strip.key), "")
    if not (title or style.hide_names):
        of_leaves = {palette.marks[own[0]] for own in shown.members if len(own) == 1}
        marks = {group: mark for group, mark in marks.items() if mark in of_leaves}
    return [Key(title, marks), *(strip.key for strip in strips if strip.key)]


def _shown_supports(
    tree: Tree, supports: Floats, style: FigureStyle
) -> tuple[dict[int, str], dict[int, float]]:
    """The labels to write, and the supports among them, by node."""
    labels = {node: label for node, label in enumerate(tree.labels or ()) if label}
    if style.min_support is not None:
        if np.isnan(supports).all():
            log.warning("the tree has no supports, so `min_support` shows none")
        labels = {node: x for node, x in labels.items() if supports[node] >= _least(style)}
    if len(tree) > MOST_NAMES:
        labels = {}
    return labels, {node: supports[node] for node in labels if not np.isnan(supports[node])}


def _least(style: FigureStyle) -> float:
    least = style.min_support or 0
    return least / 100 if least > 1 else least


def _support_dots(supports: dict[int, float], style: FigureStyle) -> tuple[dict[int, Mark], Key]:
    bands = {
        max(least, _least(style)): Mark(fill, edge=INK)
        for least, fill in reversed(_SUPPORT_BANDS.items())
    }
    bounds = sorted(bands, reverse=True)
    texts = [f"{bounds[0]:g} or more"]
    texts += [f"{low:g} to {top:g}" if low else f"under {top:g}" for top, low in pairwise(bounds)]
    dots = {node: bands[next(x for x in bounds if own >= x)] for node, own in supports.items()}
    return dots, Key("support", {text: bands[x] for text, x in zip(texts, bounds) if dots})


def _draw_edges(
    axes: Axes, frame: Frame, arranged: Arranged, layout: TreeLayout, has_ring: bool
) -> tuple[Floats, float]:
    """Returns the nodes' points, and the length on the page of a depth of 1."""
    if layout == "rectangular":
        corners = arranged.elbows()
        lines = frame.place(corners[..., 0].ravel() * frame.reach, corners[..., 1].ravel())
        draw_lines(axes, lines.reshape(-1, 3, 2), frame.row)
        return frame.place(arranged.depths * frame.reach, arranged.rows), frame.reach
    arranged = replace(arranged, gap=frame.gap)
    points, edges = arranged.circular() if layout == "circular" else arranged.unrooted()
    scale, middle = frame.reach, np.zeros(2)
    if layout == "unrooted" and has_ring:
        scale /= max(1e-9, np.linalg.norm(points, axis=1).max())
    elif layout == "unrooted":
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
        scale /= max(1e-9, abs(points - middle).max())
    # The page's second axis points down.
    stretch = np.array([scale, -scale])
    origin, weight = frame.origin - middle * stretch, np.clip(frame.reach / 600, 1, 3)
    draw_lines(axes, [edge * stretch + origin for edge in edges], frame.row, weight=weight)
    return points * stretch + origin, scale


def _draw_shades(
    axes: Axes, frame: Frame, shown: Collapsed, clades: dict[int, str], palette: Palette, end: float
) -> None:
    """Each begins halfway along the edge above its clade."""
    if not clades:
        return
    arranged, tree = shown.arranged, shown.arranged.tree
    firsts, bands, colours = tree.starts_by(arranged.rows), [], []
    colour_of = dict(zip(palette.groups, palette.colours))
    for node, original in enumerate(shown.nodes.tolist()):
        if original in clades:
            start = frame.reach * arranged.depths[[node, tree.parents[node]]].mean()
            last = firsts[node] + tree.leaf_counts[node] - 1
            bands.append(frame.band(start, end, firsts[node], last))
            colours.append(colour_of[clades[original]])
    draw_polygons(axes, bands, colours, 0.22)


def _draw_triangles(
    axes: Axes, frame: Frame, shown: Collapsed, palette: Palette, points: Floats
) -> Floats:
    """Each reaches as far as its clade's farthest tip. Returns where all the leaves end."""
    tips, triangles, colours = points[: len(shown.members)].copy(), [], []
    for leaf, members in enumerate(shown.members):
        if len(members) > 1:
            rows = shown.arranged.rows[leaf] + np.array([-0.42, 0, 0.42])
            base = frame.place(shown.tips[leaf] * frame.reach, rows)
            triangles.append(np.vstack([points[leaf], base, points[leaf]]))
            colours.append(palette.colours[members[0]])
            tips[leaf] = base[1]
    draw_polygons(axes, triangles, colours, 0.7)
    draw_lines(axes, triangles, frame.row, weight=0.5)
    return tips


def _draw_strips(axes: Axes, frame: Frame, shown: Collapsed, strips: list[Strip]) -> None:
    """A collapsed clade's cell is divided among the values of its taxa."""
    if not strips:
        return
    by_row = [shown.members[leaf] for leaf in np.argsort(shown.arranged.rows[: len(shown.members)])]
    starts, width = frame.reach + frame.size * (0.5 + STRIP * np.arange(len(strips))), frame.size
    width *= STRIP - 0.2
    cells, colours = [], []
    for strip, left in zip(strips, starts.tolist()):
        first = 0
        for own, run in groupby(sorted(strip.colours[x] for x in members) for members in by_row):
            rows, start = len(list(run)), left
            for colour, count in Counter(own).items():
                end = start + width * count / len(own)
                if colour:
                    cells.append(frame.band(start, end, first, first + rows - 1))
                    colours.append(colour)
                start = end
            first += rows
    draw_polygons(axes, cells, colours)
    headings, middles = [strip.heading for strip in strips], starts + width / 2
    size, drops = frame.size, np.full(len(strips), -0.4 * frame.size)
    if frame.angle:
        # They are centred in the circle's gap.
        widths = np.array([*map(text_width, headings)])
        size = min(size, frame.gap * frame.reach / widths.max())
        drops = size * widths / 2
    write(axes, np.column_stack([middles, drops]) + frame.origin, headings, size, degrees=90)


def _draw_names(
    axes: Axes,
    frame: Frame,
    shown: Collapsed,
    palette: Palette,
    reaches: Floats,
    tips: Floats,
    shaded: set[str],
    style: FigureStyle,
) -> None:
    """Without names, the tips themselves show the groups."""
    names, rows = shown.arranged.tree.names, shown.arranged.rows[: len(reaches)]
    firsts = [members[0] for members in shown.members]
    is_taxon = np.array([len(members) == 1 for members in shown.members])
    taxa, clades = np.flatnonzero(is_taxon), np.flatnonzero(~is_taxon)
    if palette.key and (palette.needs_symbols or not frame.font):
        at = frame.place(reaches + 0.7 * frame.font, rows) if frame.font else tips
        size = 0.75 * frame.font or np.clip(frame.row, 2.2, 6)
        draw_marks(axes, at[taxa], [palette.marks[firsts[leaf]] for leaf in taxa], size)
    if frame.font:
        indents = frame.font * (0.35 + palette.needs_symbols * is_taxon)
        places, degrees = frame.place(reaches + indents, rows), -np.degrees(frame.angles(rows))
        for leaves, italic, group in ((taxa, style.italic, "names"), (clades, False, "clades")):
            colours = [
                INK if palette.groups[firsts[leaf]] in shaded else palette.colours[firsts[leaf]]
                for leaf in leaves
            ]
            texts = [names[leaf] for leaf in leaves]
            at, turns = places[leaves], degrees[leaves]
            write(axes, at, texts, frame.font, colours, turns, italic=italic, group=group)


def _write_supports(
    axes: Axes, frame: Frame, points: Floats, labels: dict[int, str], tree: Tree
) -> None:
    """A fork's stands to its right, between two rows; a collapsed clade's above its apex."""
    size = min(0.75 * frame.font, (frame.row - 0.7 * frame.font) / 0.72)
    if not size:
        log.warning("there is no room for the supports; `hide_names` shows them as dots")
        return
    nodes, texts = np.array(list(labels)), [*map(support_text, labels.values())]
    at = np.add(points[nodes], (size / 4, 0))
    for place in np.flatnonzero(nodes < len(tree)):
        left = at[place, 0] - size * (text_width(texts[place]) + 0.4)
        # On a short edge it would cross the fork before.
        at[place, 0] = max(left, points[tree.parents[nodes[place]], 0] + size / 4)
        at[place, 1] -= 0.55 * size
    write(axes, at, texts, size, "#555555", group="supports")


def _draw_scale_bar(
    axes: Axes, frame: Frame, left: float, span: float | None, scale: float, remark: str
) -> None:
    size, middle = 0.9 * frame.size, frame.foot
    if span:
        bar = round_length(span)
        ends = left, left + bar / span * scale
        axes.plot(ends, [middle] * 2, color=INK, linewidth=size / 9, marker="|", ms=size / 2)
        left, remark = ends[1] + size / 2, f"{bar:g}" + f"   ({remark})" * bool(remark)
    size = min(size, (frame.width - left - 2) / max(1, text_width(remark)))
    write(axes, np.array([[left, middle]]), [remark], size)
