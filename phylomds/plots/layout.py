"""Where the nodes of a tree go."""

import re
from dataclasses import dataclass, replace

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.tree.rooting import root_at_midpoint
from phylomds.tree.tree import Tree

_ARC_POINTS = 40


@dataclass(frozen=True, eq=False)
class Arranged:
    """A tree with a row for each node, and its depth from 0 to 1, where 1 stands for `span`.

    `span` is None if the depths are not lengths. Round layouts leave the angle `gap` open.
    """

    tree: Tree
    rows: Floats
    depths: Floats
    span: float | None
    gap: float = 0.0

    def with_forks_in_gaps(self) -> Arranged:
        """Each fork in the gap before its middle child, where nothing stands to its right."""
        tree, starts = self.tree, self.tree.starts_by(self.rows)
        children, counts = (
            np.lexsort((starts[:-1], tree.parents[:-1])),
            tree.child_counts[len(tree) :],
        )
        gaps = starts[children[np.cumsum(counts) - counts + counts // 2]] - 0.5 * (counts > 1)
        return replace(self, rows=np.concatenate([starts[: len(tree)], gaps]))

    def elbows(self) -> Floats:
        """(edges, 3, 2): from the parent across to the child's row, and along that to the child."""
        parents, own = self.tree.parents[:-1], slice(0, -1)
        depths = np.column_stack([self.depths[parents], self.depths[parents], self.depths[own]])
        return np.dstack(
            [depths, np.column_stack([self.rows[parents], self.rows[own], self.rows[own]])]
        )

    @property
    def angles(self) -> Floats:
        return (self.gap - 2 * np.pi) * (self.rows + 0.5) / len(self.tree) - self.gap / 2

    def circular(self) -> tuple[Floats, list[Floats]]:
        """The nodes' points in the unit circle, and each edge's line."""
        angles, lines = self.angles, []
        points = on_circle(angles) * self.depths[:, None]
        for node, parent in enumerate(self.tree.parents[:-1].tolist()):
            steps = 2 + int(_ARC_POINTS * abs(angles[node] - angles[parent]))
            arc = on_circle(np.linspace(angles[parent], angles[node], steps)) * self.depths[parent]
            lines.append(np.vstack([arc, points[node]]))
        return points, lines

    def unrooted(self) -> tuple[Floats, list[Floats]]:
        """The same by equal angles: each edge points into the middle of its leaves' wedge."""
        tree = self.tree
        middles = (
            np.array(tree.sums_below(self.rows[: len(tree)].astype(int).tolist()))
            / tree.leaf_counts
        )
        steps = on_circle(replace(self, rows=middles).angles).T * (
            self.depths - self.depths[tree.parents]
        )
        points = np.column_stack([tree.depths(each) for each in steps])
        return points, list(points[tree.edges()])


def on_circle(angles: Floats) -> Floats:
    return np.column_stack([np.cos(angles), np.sin(angles)])


def upright(tree: Tree) -> tuple[Tree, str]:
    """An unrooted tree is drawn from its midpoint. Also returns a remark that says so."""
    if len(tree) < 3 or tree.child_counts[-1] < 3:
        return tree, ""
    if not _has_span(tree):
        return tree, "unrooted"
    return root_at_midpoint(tree), "unrooted, drawn from its midpoint"


def _has_span(tree: Tree) -> bool:
    return tree.has_lengths and bool((tree.lengths[:-1] > 0).any())


def arrange(tree: Tree, keys: Floats | Ints | None = None, *, lengths: bool = True) -> Arranged:
    """Sisters stand in the order of their keys; by default the smaller one comes first."""
    by_size = tree.leaf_counts + tree.leaf_starts / len(tree)
    rows = tree.starts_by(by_size if keys is None else keys).astype(np.float64).tolist()
    lowest, highest, heights = [np.inf] * len(rows), [-np.inf] * len(rows), [0] * len(rows)
    for node, parent in enumerate(tree.parents.tolist()):
        if node >= len(tree):
            rows[node] = (lowest[node] + highest[node]) / 2
        if parent >= 0:
            lowest[parent], highest[parent] = (
                min(lowest[parent], rows[node]),
                max(highest[parent], rows[node]),
            )
            heights[parent] = max(heights[parent], heights[node] + 1)
    if lengths and _has_span(tree):
        depths = tree.depths(np.maximum(tree.lengths, 0))
        return Arranged(tree, np.array(rows), depths / depths.max(), float(depths.max()))
    return Arranged(tree, np.array(rows), 1 - np.array(heights) / max(1, heights[-1]), None)


def round_length(span: float) -> float:
    """1, 2 or 5 times a power of ten, for a scale bar of up to a quarter of the span."""
    power = 10.0 ** np.floor(np.log10(span / 4))
    return float(max(step * power for step in (1, 2, 5) if step * power <= span / 4 * (1 + 1e-9)))


def support_text(label: str) -> str:
    """Long decimals are cut, not rounded up, to two places. Any other label stays as it is."""
    return label[:4] if re.fullmatch(r"0\.\d+", label) else label
