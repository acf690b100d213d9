"""The definitions, with no tricks."""

import math
from collections import Counter
from functools import cache
from itertools import groupby

import numpy as np


def _equipartition(groups, bins):
    left, closed = sum(map(len, groups)), [[]]
    target = left / bins
    for group in groups:
        held = len(closed[-1])
        if held and abs(held + len(group) - target) >= abs(held - target):
            target = left / (bins - len(closed))
            closed.append([])
        closed[-1] += group
        left -= len(group)
    return closed


def _ties(values):
    return [list(points) for _, points in groupby(np.argsort(values), key=lambda point: values[point])]


def _scan(u, v, rows, columns, c):
    bins = _equipartition(_ties(v), rows)
    row = {point: number for number, points in enumerate(bins) for point in points}
    runs = groupby(_ties(u), key=lambda tie: row[tie[0]] if len({row[point] for point in tie}) == 1 else -1 - tie[0])
    clumps = [[point for tie in run for point in tie] for _, run in runs]
    if len(clumps) > (most := max(int(c * columns), 1)):
        clumps = _equipartition(clumps, most)

    @cache
    def cost(first, stop):
        counts = Counter(row[point] for clump in clumps[first:stop] for point in clump)
        return sum(-count * math.log(count / counts.total()) for count in counts.values())

    @cache
    def cheapest(k, stop):
        return cost(0, stop) if k == 1 else min(cheapest(k - 1, s) + cost(s, stop) for s in range(stop + 1))

    return max(
        (cost(0, len(clumps)) - cheapest(k, len(clumps))) / (len(u) * math.log(max(min(k, len(bins)), 2)))
        for k in range(2, columns + 1)
    )


def mic(x, y, alpha, c):
    cells = max(len(x) ** alpha, 4) if alpha <= 1 else min(alpha, len(x))
    return max(_scan(u, v, r, int(cells / r), c) for u, v in ((x, y), (y, x)) for r in range(2, int(cells / 2) + 1))


def warping_paths(x, y, window=None):
    """The least cost, and the cells of each path that has it. Absolute differences often tie."""

    @cache
    def best(i, j):
        if min(i, j) < 0 or (window is not None and abs(i - j) > window):
            return math.inf, []
        step = abs(x[i] - y[j])
        if i == j == 0:
            return step, [[(0, 0)]]
        ways = (best(i - 1, j - 1), 2), (best(i - 1, j), 1), (best(i, j - 1), 1)
        costs = [(cost + times * step, paths) for (cost, paths), times in ways]
        least = min(cost for cost, _ in costs)
        return least, [[*path, (i, j)] for cost, paths in costs if cost < least + 1e-5 for path in paths]

    return best(len(x) - 1, len(y) - 1)
