"""Every full Steiner tree that may be part of a shortest tree in the plane (Winter 1985).

Points are complex numbers. Two branches that meet at a Steiner point s act like one point e, the
apex of an equilateral triangle on theirs: the whole is |es| long. The direction u of the third
edge then fixes everything: s = e + u (u . D), where D is a diameter of the triangle's circle, and
the branches run in the directions u turned by 60 degrees each way. So a branch is an apex and a
range of u. Ranges are narrowed by tests that any shortest tree passes, and most become empty.

The tests use the bottleneck distance of two terminals: the longest edge between them in the
spanning tree. Whichever edges are removed, that is the most it costs to link the two again.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phylomds.data.arrays import Floats, Ints, Words
from phylomds.data.bits import lowest_bit
from phylomds.runtime.jit import inlined, kernel, subroutine
from phylomds.runtime.messages import progress
from phylomds.runtime.resources import require_memory
from phylomds.steiner.length.budget import Budget
from phylomds.steiner.length.geometry import fermat_length
from phylomds.steiner.length.spanning import nearest

_TURN = complex(0.5, math.sqrt(3) / 2)
_BACK = _TURN.conjugate()
_ROOT_3 = math.sqrt(3)
# At a diameter of about 1: shorter edges are no edges, and smaller excesses are rounding.
_SLACK = 1e-11
_WITNESSES = 8
# Per terminal, where work is limited. Random points have tens; lattices have no end of them.
_MOST_BRANCHES = 1000
_PAIRS_PER_CALL = 3_000_000

_BRANCH = np.dtype(
    [
        *((name, np.complex128) for name in ("apex", "diameter", "first", "last", "middle")),
        # The Steiner point is within `radius` of `middle`. `spanned` is the bottleneck spanning
        # length of the terminals, and `gap` the bottleneck distance between the two parts.
        *((name, np.float64) for name in ("radius", "spanned", "gap")),
        # `anchor` is the terminal nearest the Steiner point, and `next` a branch with the same one.
        *((name, np.int64) for name in ("left", "right", "anchor", "next")),
    ]
)


class _Plane(NamedTuple):
    terminals: NDArray[np.complex128]
    bottlenecks: Floats
    near: Ints
    newest: Ints  # for each terminal, the last branch anchored at it
    extents: Floats  # for each terminal, how far the Steiner points of those branches can be
    branches: NDArray[np.void]
    sets: Words
    members: Ints  # scratch


class FullTrees:
    """Tree k joins `terminal_sets[k]` at `lengths[k]`. The spanning tree's edges are among them."""

    def __init__(self, plane: _Plane, count: int, spanning: Ints) -> None:
        self._plane = plane
        found = np.empty(len(plane.terminals), dtype=np.int64), np.empty(len(plane.terminals))
        shortest = {
            tuple(sorted(edge)): (abs(np.subtract(*plane.terminals[edge])), *edge)
            for edge in spanning.tolist()
        }
        branch = len(plane.terminals) - 1
        while (closed := _close_next(plane, branch + 1, count, *found))[0] < count:
            branch, closings, size = closed
            members = sorted(plane.members[:size].tolist())
            for end, length in zip(found[0][:closings].tolist(), found[1].tolist()):
                if length < shortest.get(key := (*members, end), (np.inf,))[0]:
                    shortest[key] = length, branch, end
        self.terminal_sets = list(shortest)
        self.lengths = np.array([length for length, _, _ in shortest.values()])
        self._closings = [(branch, end) for _, branch, end in shortest.values()]

    def edges(self, chosen: Ints) -> tuple[list[tuple[int, int]], list[float]]:
        """The edges and lengths of some trees. Steiner points are numbered after the terminals."""
        terminals, branches = self._plane.terminals, self._plane.branches
        edges, lengths, number = [], [], len(terminals)
        waiting = [(*self._closings[tree], terminals[self._closings[tree][1]]) for tree in chosen]
        while waiting:
            branch, above, position = waiting.pop()
            own, node = branches[branch], branch
            u = (position - own["apex"]) / abs(position - own["apex"])
            point = own["apex"] + u * (u.conjugate() * own["diameter"]).real
            if branch >= len(terminals):
                node, number = number, number + 1
                waiting += [(own["left"], node, point), (own["right"], node, point)]
            edges.append((node, above))
            lengths.append(abs(position - point))
        return edges, lengths


def full_trees(points: Floats, spanning: Ints, budget: Budget) -> FullTrees | None:
    """None if the budget runs out first."""
    size = len(points)
    require_memory(24.0 * size**2, "the exact search", "use `exact=False`")
    terminals = points[:, 0] + 1j * points[:, 1]
    branches = np.zeros(size, dtype=_BRANCH)
    sets = np.zeros((size, -(-size // 64)), dtype=np.uint64)
    branches["apex"] = branches["middle"] = terminals
    everyone = branches["anchor"] = np.arange(size)
    sets[everyone, everyone // 64] = np.uint64(1) << (everyone % 64).astype(np.uint64)
    fixed = terminals, _bottlenecks(terminals, spanning), nearest(points, _WITNESSES)
    scratch = np.empty(size, dtype=np.int64)
    plane = _Plane(*fixed, np.full(size, -1), np.zeros(size), branches, sets, scratch)
    done, count = 0, size
    with progress("branches", None) as advance:
        while done < count:
            if budget.is_spent() or (count > _MOST_BRANCHES * size and budget.work_left < math.inf):
                return None
            # One more branch can pair both ways with every earlier one.
            if len(plane.sets) < 4 * count:
                require_memory(
                    8.0 * count * (_BRANCH.itemsize + sets[0].nbytes),
                    "the exact search",
                    "use `exact=False`",
                )
                plane = plane._replace(
                    branches=np.resize(plane.branches, 8 * count),
                    sets=np.resize(plane.sets, (8 * count, sets.shape[1])),
                )
            before, (done, count, pairs) = done, _grow(plane, done, count)
            budget.spend(pairs * 1.5e-8)
            advance(done - before)
    return FullTrees(plane, count, spanning)


def _bottlenecks(terminals: NDArray[np.complex128], spanning: Ints) -> Floats:
    lengths = abs(terminals[spanning[:, 0]] - terminals[spanning[:, 1]])
    bottlenecks, groups = np.zeros((len(terminals),) * 2), np.arange(len(terminals))
    for edge in np.argsort(lengths):
        one, other = (np.flatnonzero(groups == groups[end]) for end in spanning[edge])
        bottlenecks[one[:, None], other] = bottlenecks[other[:, None], one] = lengths[edge]
        groups[other] = groups[one[0]]
    return bottlenecks


@inlined
def _dot(a: complex, b: complex) -> float:
    return a.real * b.real + a.imag * b.imag


@inlined
def _cross(a: complex, b: complex) -> float:
    return a.real * b.imag - a.imag * b.real


@inlined
def _size(a: complex) -> float:
    return math.sqrt(_dot(a, a))


@inlined
def _unit(a: complex) -> complex:
    scale = 1 / _size(a)
    return complex(a.real * scale, a.imag * scale)


@inlined
def _steiner_point(branch: np.void, u: complex) -> complex:
    return branch["apex"] + u * _dot(u, branch["diameter"])


@kernel
def _grow(plane: _Plane, done: int, count: int) -> tuple[int, int, int]:
    """Pair each branch from `done` on with all before it. Also returns the work, in pairs."""
    branches, pairs = plane.branches, 0
    while done < count and pairs < _PAIRS_PER_CALL and count + 2 * done < len(branches):
        own = branches[done]
        for anchor in range(len(plane.terminals)):
            # The two edges meet at 120 degrees, and neither is longer than the bottleneck.
            reach = own["radius"] + _ROOT_3 * plane.bottlenecks[own["anchor"], anchor] + _SLACK
            away = plane.terminals[anchor] - own["middle"]
            other = (
                plane.newest[anchor]
                if _dot(away, away) <= (reach + plane.extents[anchor]) ** 2
                else -1
            )
            while other >= 0:
                away, pairs = branches[other]["middle"] - own["middle"], pairs + 1
                if _dot(away, away) <= (reach + branches[other]["radius"]) ** 2:
                    for left, right in ((done, other), (other, done)):
                        if _can_meet(plane, left, right, count):
                            count, pairs = count + _passes(plane, count), pairs + 200
                other = branches[other]["next"]
        anchor = own["anchor"]
        own["next"], plane.newest[anchor] = plane.newest[anchor], done
        extent = _size(own["middle"] - plane.terminals[anchor]) + own["radius"]
        plane.extents[anchor], done = max(plane.extents[anchor], extent), done + 1
    return done, count, pairs


@inlined
def _clipped(first: complex, last: complex, normal: complex) -> tuple[complex, complex, bool]:
    """The part of a range of directions whose dot product with `normal` is positive, if any."""
    at_first, at_last = _dot(first, normal), _dot(last, normal)
    if at_first <= _SLACK and at_last <= _SLACK:
        return first, last, False
    if at_first < 0:
        return _unit(normal) * -1j, last, True
    return first, _unit(normal) * 1j if at_last < 0 else last, True


@inlined
def _can_meet(plane: _Plane, left: int, right: int, new: int) -> bool:
    """Draft the branch of two others, if some direction suits both with edges of allowed length."""
    a, b, taxa = plane.branches[left], plane.branches[right], len(plane.terminals)
    base = b["apex"] - a["apex"]
    if left >= taxa and (_cross(base, a["last"]) <= 0 or _cross(a["first"], base * _TURN) <= 0):
        return False
    if right >= taxa and (_cross(b["first"], -base) <= 0 or _cross(-base * _BACK, b["last"]) <= 0):
        return False
    for word in range(plane.sets.shape[1]):
        if plane.sets[left, word] & plane.sets[right, word]:
            return False
        plane.sets[new, word] = plane.sets[left, word] | plane.sets[right, word]
    first = _unit(base) * _TURN
    last, apex, diameter = first * _TURN, a["apex"] + base * _BACK, base * (2j / _ROOT_3)
    for index, part, turn in ((left, a, _TURN), (right, b, _BACK)):
        if index >= taxa:
            if _cross(first, part["first"] * turn) > 0:
                first = part["first"] * turn
            if _cross(part["last"] * turn, last) > 0:
                last = part["last"] * turn
    if not _cross(first, last) > 0:
        return False
    longest = plane.bottlenecks[a["anchor"], b["anchor"]] + _SLACK
    for part, turn in ((a, _TURN), (b, _BACK)):
        # The length of the edge to this part is u . normal.
        normal = (apex - part["apex"] - part["diameter"]) * turn + diameter / 2
        first, last, is_left = _clipped(first, last, normal)
        if not is_left or min(_dot(first, normal), _dot(last, normal)) > longest:
            return False
    own = plane.branches[new]
    own["apex"], own["diameter"], own["first"], own["last"] = apex, diameter, first, last
    own["left"], own["right"] = left, right
    return True


@subroutine
def _list_members(plane: _Plane, branch: int, count: int) -> int:
    for word in range(plane.sets.shape[1]):
        bits = plane.sets[branch, word]
        while bits:
            plane.members[count] = 64 * word + lowest_bit(bits)
            bits, count = bits & (bits - np.uint64(1)), count + 1
    return count


@subroutine
def _spanned(plane: _Plane, count: int) -> float:
    """The bottleneck spanning length of the members. In an ultrametric, any order adds up to it."""
    total = 0.0
    for index in range(1, count):
        least = np.inf
        for earlier in range(index):
            least = min(least, plane.bottlenecks[plane.members[index], plane.members[earlier]])
        total += least
    return total


@subroutine
def _ruled_out(plane: _Plane, branch: int, u: complex, members: int) -> float:
    """An angle around u within which the branch is longer than it could be; 0 if u may stand."""
    own, terminals, bottlenecks = plane.branches[branch], plane.terminals, plane.bottlenecks
    a, b = plane.branches[own["left"]], plane.branches[own["right"]]
    # Per radian, a Steiner point moves by its diameter, and an excess changes by at most `speed`.
    point, diameter, angle = _steiner_point(own, u), _size(own["diameter"]), 0.0
    speed = 2 * diameter + max(_size(a["diameter"]), _size(b["diameter"]))
    for part, other, turn in ((a, b, _BACK), (b, a, _TURN)):
        end, drift = _steiner_point(part, u * turn), _size(part["diameter"])
        edge = _dot(point - end, u * turn) - _SLACK
        # This edge, or its whole part, could give way to spanning edges.
        whole = _dot(point - part["apex"], u * turn) - part["spanned"] - _SLACK
        angle = max(angle, (max(edge, whole) - own["gap"]) / speed)
        # Or the edge's two sides could be linked through any terminal.
        for anchor in (part["anchor"], other["anchor"]):
            for witness in plane.near[anchor]:
                to_point, to_end = terminals[witness] - point, terminals[witness] - end
                outer = min(_dot(to_point, to_point), bottlenecks[other["anchor"], witness] ** 2)
                inner = min(_dot(to_end, to_end), bottlenecks[part["anchor"], witness] ** 2)
                if edge > 0 and max(outer, inner) < edge**2:
                    # From afar, the lead of a witness close to the end changes much more slowly.
                    slow = (edge**2 - _dot(to_point, to_point)) / (
                        2 * diameter * (_size(to_end) + 3 * drift)
                    )
                    outer_angle = max((edge - math.sqrt(outer)) / speed, min(1.0, slow))
                    angle = max(angle, min(outer_angle, (edge - math.sqrt(inner)) / speed))
    # Or the whole branch could, with the Steiner point joined to two of its terminals.
    closest, to_closest, added = 0, np.inf, np.inf
    for member in plane.members[:members]:
        if _dot(terminals[member] - point, terminals[member] - point) < to_closest:
            closest, to_closest = member, _dot(terminals[member] - point, terminals[member] - point)
    for member in plane.members[:members]:
        away, apart = terminals[member] - point, terminals[member] - terminals[closest]
        via = fermat_length(to_closest, _dot(away, away), _dot(apart, apart))
        added = min(added, via - bottlenecks[closest, member])
    # `fermat_length` is good to about eight digits.
    excess = _dot(u, own["diameter"]) * (1 - 1e-7) - own["spanned"] - added - _SLACK
    return max(angle, excess / speed)


@subroutine
def _passes(plane: _Plane, new: int) -> bool:
    """Narrow a drafted branch from both ends, in steps too small to skip a possible direction."""
    own = plane.branches[new]
    on_left = _list_members(plane, own["left"], 0)
    members, own["gap"] = _list_members(plane, own["right"], on_left), np.inf
    for one in plane.members[:on_left]:
        for other in plane.members[on_left:members]:
            own["gap"] = min(own["gap"], plane.bottlenecks[one, other])
    own["spanned"] = _spanned(plane, members)
    first, last = own["first"], own["last"]
    for way in (1j, -1j):
        for _ in range(40):
            step = _ruled_out(plane, new, first if way == 1j else last, members)
            if step <= 0:
                break
            if way == 1j:
                first = _unit(first * (1 + way * step))
            else:
                last = _unit(last * (1 + way * step))
            if _cross(first, last) <= 0:
                return False
            if step < 0.004 * _cross(first, last):
                break
    own["first"], own["last"] = first, last
    one_end, other_end = _steiner_point(own, first), _steiner_point(own, last)
    own["middle"], own["radius"] = (one_end + other_end) / 2, _size(one_end - other_end) / 2
    own["anchor"] = plane.members[0]
    for member in plane.members[:members]:
        if _size(plane.terminals[member] - own["middle"]) < _size(
            plane.terminals[own["anchor"]] - own["middle"]
        ):
            own["anchor"] = member
    return True


@kernel
def _close_next(
    plane: _Plane, start: int, stop: int, ends: Ints, lengths: Floats
) -> tuple[int, int, int]:
    """Find the next branch that a later terminal completes, so that each tree is met once.

    Returns it, the number of such terminals, and the number of its members.
    """
    for branch in range(start, stop):
        own, members, found = plane.branches[branch], _list_members(plane, branch, 0), 0
        for end in range(plane.members[members - 1] + 1, len(plane.terminals)):
            ray = plane.terminals[end] - own["apex"]
            if _cross(own["first"], ray) < 0 or _cross(ray, own["last"]) < 0:
                continue
            u, gap, point = _unit(ray), np.inf, _steiner_point(own, _unit(ray))
            edge = _size(ray) - _dot(u, own["diameter"])
            for member in plane.members[:members]:
                gap = min(gap, plane.bottlenecks[end, member])
            if _SLACK < edge <= gap + _SLACK and _size(ray) < own["spanned"] + gap:
                least = np.inf
                for witness in plane.near[end]:
                    to_point = min(
                        _size(plane.terminals[witness] - point),
                        plane.bottlenecks[own["anchor"], witness],
                    )
                    least = min(least, max(to_point, plane.bottlenecks[end, witness]))
                if edge <= least + _SLACK and not _ruled_out(plane, branch, u, members):
                    ends[found], lengths[found], found = end, _size(ray), found + 1
        if found:
            return branch, found, members
    return stop, 0, 0
