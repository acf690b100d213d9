"""The three stages that choose among a module's paths: most pairs, fewest costly nodes, most paths.

Most of a problem needs no solver. What is left falls into independent blocks, and each is a small programme.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from genetempo.core.mechanisms.interactome import Pair, Path
from genetempo.core.mechanisms.programme import Programme, Route


class Ensemble(NamedTuple):
    used: np.ndarray
    """Paths x solutions."""
    gap: float | None
    """The widest relative gap of a solve that ran out of time, if any did."""


def solve_ensemble(
    paths: Sequence[Path],
    free: Collection[int],
    is_directed: Callable[[int, int], bool],
    solutions: int,
    time_limit: float,
    rng: np.random.Generator,
) -> Ensemble:
    """Draw optimal `solutions`, each the cheapest of them all under random costs."""
    routes = _only_contested(
        [
            Route(
                (path[0], path[-1]),
                tuple(node for node in path[1:-1] if node not in free),
                tuple(arc for arc in pairwise(path) if not is_directed(*arc)),
            )
            for path in paths
        ]
    )
    solver = _Solver(solutions, time_limit, rng)
    chosen = solver.choose_nodes(routes)
    used = np.ones((len(routes), solutions), bool)
    for row, route in zip(used, routes, strict=True):
        for node in route.nodes:
            row &= chosen.get(node, False)
    solver.orient(routes, used)
    return Ensemble(used, max(solver.gaps, default=None))


class _Solver:
    def __init__(self, solutions: int, time_limit: float, rng: np.random.Generator) -> None:
        self._solutions, self._time_limit, self._rng = solutions, time_limit, rng
        self.gaps: list[float] = []

    def choose_nodes(self, routes: list[Route]) -> dict[int, np.ndarray]:
        """Stages 1 and 2: for costly nodes, which solutions have them."""
        routes, needed = _reduce(routes)
        chosen = dict.fromkeys(needed, np.ones(self._solutions, bool))
        for rows in _blocks(routes):
            block = [routes[row] for row in rows]
            if hubs := _lone_hubs(block):
                picks = self._rng.integers(len(hubs), size=self._solutions)
                chosen |= {hubs[pick]: picks == pick for pick in set(picks.tolist())}
            elif any(route.nodes for route in block):
                chosen |= self._fewest_nodes(block)
        return chosen

    def _fewest_nodes(self, block: list[Route]) -> dict[int, np.ndarray]:
        # Nodes that serve the same routes are one variable, which costs what the cheapest of them does.
        twins = _twins(block)
        distinct = [route for route in dict.fromkeys(block) if all(node in twins for node in route.nodes)]
        programme = Programme(distinct, self._time_limit, one_route_a_pair=True)
        nodes = list(range(len(programme.nodes)))
        if any(route.arcs for route in block):
            programme.minimise_count(programme.pairs, -1)
        programme.hold(programme.pairs)
        programme.minimise_count(nodes, 1)
        programme.hold(nodes)
        costs = [self._rng.random((len(twins[node]), self._solutions)) for node in programme.nodes]
        least = np.array([cost.min(axis=0) for cost in costs])
        taken = programme.minimise_each(nodes, least.T).T[nodes]
        self._record(programme)
        return {
            twin: has
            for node, cost, lowest, row in zip(programme.nodes, costs, least, taken, strict=True)
            if row.any()
            for twin, has in zip(twins[node], (cost == lowest) & row, strict=True)
        }

    def orient(self, routes: list[Route], used: np.ndarray) -> None:
        """Stage 3: of the paths that each solution's nodes allow, keep the most that agree on directions."""
        if not any(route.arcs for route in routes):
            return
        live = np.flatnonzero(used.any(axis=1))
        routes = _only_contested([routes[row] for row in live])
        safe: dict[Pair | None, np.ndarray] = defaultdict(lambda: np.zeros(self._solutions, bool))
        for row, route in zip(live, routes, strict=True):
            if not route.arcs:
                safe[route.pair] |= used[row]
        contested = live[[bool(route.arcs) for route in routes]]
        routes = [Route(None if safe[pair].all() else pair, (), arcs) for pair, _, arcs in routes if arcs]
        for rows in _blocks(routes):
            block, allowed = [routes[row] for row in rows], used[contested[rows]]
            worth = np.array([~safe[route.pair] if route.pair else np.zeros(self._solutions, bool) for route in block])
            used[contested[rows]] = self._most_paths(block, allowed, worth)

    def _most_paths(self, block: list[Route], allowed: np.ndarray, needed: np.ndarray) -> np.ndarray:
        """Both arrays are routes x solutions. A route is `needed` where its pair has no uncontested path."""
        programme = Programme(block, self._time_limit, one_route_a_pair=False)
        firsts = {route.pair: row for row, route in reversed(list(enumerate(block))) if route.pair}
        needed = needed[sorted(firsts.values())]
        # A pair outweighs all paths, and a path all of the random amounts that break ties.
        ties = self._rng.random((self._solutions, len(block))) / len(block)
        gains = np.hstack([1 + ties, needed.T * (len(block) + 2)])
        kept = programme.minimise_each(programme.routes + programme.pairs, -gains, allowed.T).T[programme.routes]
        self._record(programme)
        return kept

    def _record(self, programme: Programme) -> None:
        if programme.gap is not None:
            self.gaps.append(programme.gap)


def _only_contested(routes: list[Route]) -> list[Route]:
    """Forget the direction of edges that all these routes cross the same way."""
    taken = {arc for route in routes for arc in route.arcs}
    return [
        Route(route.pair, route.nodes, tuple(arc for arc in route.arcs if arc[::-1] in taken)) if route.arcs else route
        for route in routes
    ]


def _reduce(routes: list[Route]) -> tuple[list[Route], list[int]]:
    """The routes that still bear on stages 1 and 2, and the nodes that every optimum has.

    A pair with an uncontested route is connected in every optimum. If that route is free, the pair needs nothing; if
    it is the pair's only one, its nodes are needed, and are then free for the others. Where one node connects a pair
    uncontested, the pair's other routes through that node are detours.
    """
    needed: list[int] = []
    while True:
        settled = {route.pair for route in routes if not route.nodes and not route.arcs}
        choices = Counter(route.pair for route in routes)
        forced = {node for route in routes if choices[route.pair] == 1 and not route.arcs for node in route.nodes}
        alone = {(route.pair, route.nodes[0]) for route in routes if len(route.nodes) == 1 and not route.arcs}
        detours = {
            route
            for route in routes
            if len(route.nodes) + len(route.arcs) > 1 and any((route.pair, node) in alone for node in route.nodes)
        }
        if not settled and not forced and not detours:
            return routes, needed
        needed += forced
        routes = _only_contested(
            [
                route
                if forced.isdisjoint(route.nodes)
                else route._replace(nodes=tuple(sorted(set(route.nodes) - forced)))
                for route in routes
                if route.pair not in settled and route not in detours
            ]
        )


def _blocks(routes: Sequence[Route]) -> list[list[int]]:
    """Group the routes' positions so that no two groups share a pair, a node or an edge."""
    leaders = list(range(len(routes)))

    def leader(row: int) -> int:
        while leaders[row] != row:
            leaders[row] = leaders[leaders[row]]
            row = leaders[row]
        return row

    first: dict[object, int] = {}
    for row, route in enumerate(routes):
        for key in (route.pair, *route.nodes, *map(frozenset, route.arcs)):
            if key is not None:
                leaders[leader(row)] = leader(first.setdefault(key, row))
    groups = defaultdict(list)
    for row in range(len(routes)):
        groups[leader(row)].append(row)
    return list(groups.values())


def _lone_hubs(block: list[Route]) -> list[int]:
    """The nodes that connect all of an uncontested block's pairs alone. If there are any, they are its optima."""
    if any(route.arcs for route in block):
        return []
    served = Counter(route.nodes[0] for route in set(block) if len(route.nodes) == 1)
    pairs = len({route.pair for route in block})
    return sorted(node for node, number in served.items() if number == pairs)


def _twins(block: list[Route]) -> dict[int, list[int]]:
    """Group the nodes that alone, and uncontested, connect the same pairs. Each group is under its first node."""
    uses = defaultdict(set)
    for route in block:
        for node in route.nodes:
            uses[node].add((route.pair, node if route.arcs or len(route.nodes) > 1 else None))
    groups = defaultdict(list)
    for node, served in uses.items():
        groups[frozenset(served)].append(node)
    return {group[0]: group for group in groups.values()}
