"""One integer linear programme on HiGHS, over routes that depend on each other."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from genetempo.core.mechanisms.interactome import Pair
from genetempo.core.sharded import blocks

_MOST_RELAXATIONS = 60
_BATCH_VARIABLES = 500
_WHOLE = 1e-6


class Route(NamedTuple):
    """What the choice of a path depends on."""

    pair: Pair | None
    """The pair that it connects, unless that is connected anyway."""
    nodes: tuple[int, ...]
    """Its nodes that have to be paid for."""
    arcs: tuple[Pair, ...]
    """Its steps along undirected edges that some other path takes the other way."""


class _Row(NamedTuple):
    columns: Sequence[int]
    values: Sequence[int]
    upper: float = 0
    lower: float = -np.inf


class Programme:
    """Variables in [0, 1] for nodes used, directions taken, routes used and pairs connected.

    `gap` is None while every solve was optimal.
    """

    def __init__(self, routes: Sequence[Route], time_limit: float, *, one_route_a_pair: bool) -> None:
        """Where `one_route_a_pair` is enough, a pair's routes share each node and direction that they need.

        A relaxation then cannot connect a pair by many slivers of routes through a sliver of a hub.
        """
        self._time_limit, self._rows = time_limit, list[_Row]()
        self.gap: float | None = None
        self.nodes = sorted({node for route in routes for node in route.nodes})
        edges = sorted({(min(arc), max(arc)) for route in routes for arc in route.arcs})
        choices = [*self.nodes, *edges, *(edge[::-1] for edge in edges)]
        column: dict[object, int] = {key: at for at, key in enumerate(choices)}
        self._choices = self.size = len(column)
        for edge in edges:
            ways = [column[edge], column[edge[::-1]]]
            # Bounding both ways by a costly end, and not just by 1, makes most relaxations whole.
            ends = [_Row([*ways, column[node]], [1, 1, -1]) for node in edge if node in column]
            self._rows += ends or [_Row(ways, [1, 1], 1)]
        self.routes: list[int] = []
        by_pair, sharing = defaultdict(list), defaultdict(list)
        for route in routes:
            if len(route.nodes) == 1 and not route.arcs:
                used = column[route.nodes[0]]
            else:
                used = self._new_variable()
                for need in (*route.nodes, *route.arcs):
                    sharing[route.pair if one_route_a_pair else used, column[need]].append(used)
            self.routes.append(used)
            by_pair[route.pair].append(used)
        by_pair.pop(None, None)
        self._rows += [_Row([*users, need], [1] * len(users) + [-1]) for (_, need), users in sharing.items()]
        self.pairs = [self._new_variable() for _ in by_pair]
        for connected, used_by in zip(self.pairs, by_pair.values(), strict=True):
            self._rows.append(_Row([connected, *used_by], [1] + [-1] * len(used_by)))
        # A first solution, should time run out: every node, every edge forward, and a route for each pair that has one.
        self.solution = np.zeros(self.size)
        self.solution[: len(self.nodes) + len(edges)] = 1
        forward = {used for route, used in zip(routes, self.routes, strict=True) if all(a < b for a, b in route.arcs)}
        for connected, used_by in zip(self.pairs, by_pair.values(), strict=True):
            if possible := forward.intersection(used_by):
                self.solution[[connected, min(possible)]] = 1

    def _new_variable(self) -> int:
        self.size += 1
        return self.size - 1

    @cached_property
    def _highs(self) -> Any:
        return self._relaxation(copies=1)

    def _relaxation(self, copies: int) -> Any:
        """A linear programme of independent `copies` of this one."""
        highs, size = _new_highs(), copies * self.size
        highs.setOptionValue("presolve", "off")  # it would discard the last solve's basis
        highs.addVars(size, np.zeros(size), np.ones(size))
        columns, values, upper, lower = zip(*self._rows, strict=True)
        starts = np.cumsum([0, *map(len, columns * copies)])
        places = np.add.outer(np.arange(0, size, self.size), [at for row in columns for at in row]).ravel()
        entries = np.tile([value for row in values for value in row], copies)
        highs.addRows(len(starts) - 1, lower * copies, upper * copies, len(places), starts[:-1], places, entries)
        return highs

    def hold(self, columns: Sequence[int]) -> None:
        """Keep the sum of these variables where the last solve left it."""
        total, ones = self.solution[list(columns)].sum(), [1] * len(columns)
        self._highs.addRow(total, total, len(columns), columns, ones)
        self._rows.append(_Row(columns, ones, total, total))

    def minimise_count(self, columns: Sequence[int], sign: int) -> None:
        """Set as few of these variables as can be, or with a `sign` of -1 as many."""
        cost = np.zeros(self.size)
        cost[columns] = sign
        self._minimise(cost, least_gain=1 - _WHOLE)

    def minimise_each(self, columns: Sequence[int], costs: np.ndarray, allowed: np.ndarray | None = None) -> np.ndarray:
        """The best solution for each row of `costs`, using only that row's `allowed` routes if nothing is held.

        A small programme's solve is nearly all overhead, so many are relaxed side by side. Few then need a search.
        """
        full, upper = np.zeros((len(costs), self.size)), np.ones((len(costs), self.size))
        full[:, columns] = costs
        if allowed is not None:
            upper[:, self.routes] = allowed
        solutions = self._relaxed(full, upper)
        for row in np.flatnonzero(~(np.abs(solutions - solutions.round()) < _WHOLE).all(axis=1)):
            if allowed is not None:
                self._highs.changeColsBounds(self.size, np.arange(self.size), np.zeros(self.size), upper[row])
                self.solution = np.zeros(self.size)
            self._minimise(full[row], least_gain=1e-9)
            solutions[row] = self.solution
        return solutions > 0.5

    def _relaxed(self, costs: np.ndarray, upper: np.ndarray) -> np.ndarray:
        """The relaxation's optimum for each row of costs and bounds, or NaN where time ran out."""
        copies = min(len(costs), max(1, _BATCH_VARIABLES // self.size))
        highs, optima = self._highs if copies == 1 else self._relaxation(copies), np.full(costs.shape, np.nan)
        for batch in blocks(len(costs), copies):
            size = costs[batch].size
            highs.changeColsCost(size, np.arange(size), costs[batch].ravel())
            highs.changeColsBounds(size, np.arange(size), np.zeros(size), upper[batch].ravel())
            highs.setOptionValue("time_limit", highs.getRunTime() + self._time_limit)
            highs.run()
            if highs.getModelStatus().name == "kOptimal":
                optima[batch] = np.reshape(highs.getSolution().col_value[:size], (-1, self.size))
        return optima

    def _minimise(self, cost: np.ndarray, least_gain: float) -> None:
        self._highs.changeColsCost(self.size, np.arange(self.size), cost)
        self._highs.setOptionValue("time_limit", self._highs.getRunTime() + self._time_limit)
        self._budget = _MOST_RELAXATIONS
        if not self._branch(cost, least_gain):
            self._solve_in_full(cost)

    def _branch(self, cost: np.ndarray, least_gain: float) -> bool:
        """Improve `solution` by warm relaxations, of which one is mostly enough. False if that did not settle it.

        HiGHS's own search takes longer to set up than a hundred of these.
        """
        highs, self._budget = self._highs, self._budget - 1
        highs.run()
        status = highs.getModelStatus().name
        if status != "kOptimal" or self._budget < 0:
            return status == "kInfeasible"
        if highs.getObjectiveValue() > cost @ self.solution - least_gain:
            return True
        values = np.array(highs.getSolution().col_value)
        doubt = np.abs(values - values.round())
        if doubt.max() < _WHOLE:
            self.solution = values.round()
            return True
        unsure = int(doubt[: self._choices].argmax())
        unsure = unsure if doubt[unsure] >= _WHOLE else int(doubt.argmax())
        settled = True
        for value in (1, 0):
            highs.changeColBounds(unsure, value, value)
            settled = settled and self._branch(cost, least_gain)
        highs.changeColBounds(unsure, 0, 1)
        return settled

    def _solve_in_full(self, cost: np.ndarray) -> None:
        highs, everything = _new_highs(), np.arange(self.size)
        highs.passModel(self._highs.getLp())
        highs.changeColsIntegrality(self.size, everything, np.ones(self.size, np.uint8))
        highs.setOptionValue("time_limit", self._time_limit)
        highs.setOptionValue("mip_rel_gap", 0.0)
        highs.setSolution(self.size, everything, self.solution)
        highs.run()
        if highs.getSolution().value_valid and highs.getObjectiveValue() < cost @ self.solution:
            self.solution = np.round(highs.getSolution().col_value)
        if highs.getModelStatus().name != "kOptimal":
            value, bound = cost @ self.solution, max(cost.clip(max=0).sum(), highs.getInfo().mip_dual_bound)
            self.gap = max(self.gap or 0.0, abs(value - bound) / max(abs(value), abs(bound), 1e-9))


def _new_highs() -> Any:
    from highspy import Highs

    highs = Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("threads", 1)
    return highs
