"""Short physical paths between a module's regulators (Chasman et al. 2016)."""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Annotated
from zlib import crc32

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.algorithm import Cost, Request, Seed, algorithm
from genetempo.core.errors import InputError, bad_parameter, count, examples
from genetempo.core.ids import match_or_refuse
from genetempo.core.journal import note
from genetempo.core.kinds import Expression, GeneSets, Network, Table
from genetempo.core.mechanisms.ensemble import solve_ensemble
from genetempo.core.mechanisms.frames import require_columns
from genetempo.core.mechanisms.interactome import Interactome
from genetempo.core.mechanisms.pairs import PROTEIN, TYPES_TABLE, StandIns, Tasks, find_tasks
from genetempo.core.mechanisms.subnetwork import Assembly, Subnetworks, Task, summarise_run
from genetempo.core.sharded import Arrays, Sharded, blocks, concatenate

MOST_PATHS = 100_000
_DRAWS_IN_A_PART = 4


def _check(request: Request) -> None:
    if request.pairs is None and request.module_regulators is None:
        message = "Give pairs, or else module_regulators with network and regulator_types."
        raise InputError("missing_input", message, pointer="/inputs/pairs")
    require_columns(request.pairs, "pairs", "source", "sink")
    require_columns(request.regulator_types, "regulator_types", "gene", "type")
    for name in ("module_regulators", "protein_regulators"):
        require_columns(getattr(request, name), name, "module", "regulator")
    if (
        request.pairs is None
        and request.protein_regulators is None
        and "evidence" not in request.module_regulators.columns
    ):
        for name, holding in (("network", "which shows who shares targets"), ("regulator_types", TYPES_TABLE)):
            if getattr(request, name) is None:
                message = f"Pairing the regulators needs the input {name}, {holding}; or else protein_regulators."
                raise InputError("missing_input", message, pointer=f"/inputs/{name}")


def _cost(request: Request) -> Cost:
    nodes, edges = request.interactions.shape
    proteins = request.protein_regulators.shape[0] if request.protein_regulators else 0
    pairs = request.pairs.shape[0] if request.pairs else request.module_regulators.shape[0] + 4 * proteins
    branching = (1 + 2 * edges / max(1, nodes)) ** (request.max_length - 1)
    # Longer paths leave far more to the solver.
    solving = (1.2e-7 if request.max_length > 2 else 3e-8) * branching * (10 + request.solutions)
    seconds = pairs * (request.null_runs + 1) * (1e-5 + solving)
    return Cost(0.02 + 3e-7 * edges + seconds, 300 * edges + 50 * pairs * branching * request.solutions)


@algorithm(version=1, cite=["chasman2016", "huangfu2018"], check=_check, cost=_cost)
def physical_subnetworks(
    interactions: Annotated[Network, "Physical interactions, directed or not."],
    pairs: Annotated[Table | None, "What to connect: source, sink, and perhaps module and source_evidence."] = None,
    module_regulators: Annotated[Table | None, "Each module's regulators, as from merlin: module, regulator."] = None,
    network: Annotated[Network | None, "The regulatory network, which shows who shares targets."] = None,
    regulator_types: Annotated[Table | None, "The candidate regulators: gene, and type (tf or signaling)."] = None,
    protein_regulators: Annotated[Table | None, "Each module's protein regulators: module, regulator."] = None,
    measured_proteins: Annotated[GeneSets | Expression | None, "The proteins that the null may draw."] = None,
    preferred: Annotated[GeneSets | None, "Intermediates that cost nothing, such as known host factors."] = None,
    excluded: Annotated[GeneSets | None, "Nodes that no path may use, such as ubiquitin."] = None,
    *,
    solutions: Annotated[int, Field(ge=1, le=1000, description="How many optimal subnetworks to draw.")] = 40,
    null_runs: Annotated[int, Field(ge=0, le=1000, description="How often to rerun with random regulators.")] = 40,
    confidence: Annotated[
        float, Field(gt=0, le=1, description="Flag as significant the paths in at least this share of the solutions.")
    ] = 0.75,
    max_length: Annotated[int, Field(ge=1, le=3, description="The most edges in a path.")] = 2,
    min_shared: Annotated[
        int, Field(ge=0, le=10**6, description="How many targets a signalling regulator and a TF must share.")
    ] = 3,
    time_limit: Annotated[float, Field(gt=0, le=3600, description="The most seconds for one solve.")] = 10,
    seed: Seed = 0,
) -> Sharded[Subnetworks]:
    """Join each module's regulators by short paths of physical interactions, through few other proteins.

    Signalling regulators are paired with the TFs that share their targets, and protein regulators with every mRNA
    regulator. An integer programme gives each undirected edge one direction, connects the most pairs, uses the fewest
    intermediates that are neither regulators nor preferred, and then keeps the most paths. Confidence is the share of
    random optima that have a path, node or edge. `fdr` is, as in the paper, how often random regulators of the same
    type and degree lead to it.
    """
    graph = Interactome(interactions, excluded)
    wanted = find_tasks(pairs, module_regulators, network, regulator_types, protein_regulators, min_shared)
    tasks = _located(wanted, graph)
    favoured = set() if preferred is None else set(graph.find(preferred.genes[preferred.members]).tolist()) - {-1}
    if preferred is not None and not favoured:
        note("no_preferred_nodes", "None of the preferred nodes is among the interactions.", caution=True)
    if null_runs and len(wanted.pairs) and (regulator_types is None or measured_proteins is None):
        note("null_from_all_nodes", "Where regulator_types or measured_proteins is not given, the null draws any node.")

    @cache
    def stand_ins() -> StandIns:
        pools = {type: graph.find(rows["gene"]) for (type,), rows in wanted.types.group_by("type")}
        measured = {} if measured_proteins is None else {PROTEIN: graph.find(measured_proteins.genes)}
        return StandIns(graph.degrees, pools | measured)

    def run_once(task: Task, draw: int) -> Arrays:
        rng = np.random.default_rng([seed, crc32(task.module.encode()), draw])
        ends, regulators = task.pairs, task.nodes.tolist()
        if draw:
            swap = stand_ins().draw(task.nodes, task.types, rng)
            ends, regulators = [(swap[source], swap[sink]) for source, sink in ends], list(swap.values())
        paths, free = list(islice(graph.candidate_paths(ends, max_length), MOST_PATHS + 1)), favoured.union(regulators)
        if len(paths) > MOST_PATHS:
            whose = f"{'A null run of module' if draw else 'Module'} {examples([task.module])}"
            message = f"{whose} has over {MOST_PATHS:,} candidate paths. Lower max_length, or exclude hubs."
            raise bad_parameter("max_length", message)
        ensemble = solve_ensemble(paths, free, graph.is_directed, solutions, time_limit, rng)
        return summarise_run(paths, ensemble, free, max_length, with_paths=not draw)

    def run(part: tuple[Task, range]) -> Arrays:
        return concatenate(run_once(part[0], draw) for draw in part[1])

    draws = [range(1), *(range(1, null_runs + 1)[block] for block in blocks(null_runs, _DRAWS_IN_A_PART))]

    def merge(parts: Iterator[Arrays]) -> Subnetworks:
        assembly = Assembly(graph, favoured, confidence, null_runs)
        for task in tasks:
            real, *null = islice(parts, len(draws)) if task.pairs else [run_once(task, 0)]
            assembly.add(task, real, null)
        return assembly.finish(wanted.pairs)

    return Sharded([(task, block) for task in tasks if task.pairs for block in draws], run, merge, label="connecting")


def _located(wanted: Tasks, graph: Interactome) -> list[Task]:
    """Each module's regulators and pairs, as nodes of the interactome."""
    names = wanted.regulators["regulator"].unique(maintain_order=True)
    # A few names may well be absent; many mean another kind of id.
    if len(names) >= 10:
        match_or_refuse(names, graph.names, "the pairs and regulators", "the interactions", "regulators")
    node = dict(zip(names, graph.find(names).tolist(), strict=True))
    if absent := [
        name for name in pl.concat(wanted.pairs[["source", "sink"]]).unique(maintain_order=True) if node[name] < 0
    ]:
        note(
            "regulators_absent", f"The interactions lack {count(len(absent), 'paired regulator')}: {examples(absent)}."
        )
    pairs: dict[str, list[tuple[int, int]]] = {}
    for module, source, sink, _ in wanted.pairs.iter_rows():
        pairs.setdefault(module, []).append((node[source], node[sink]))
    by_module = wanted.regulators.group_by("module", maintain_order=True)
    modules = by_module.agg(pl.col("regulator", "type").sort_by("regulator"))
    return [
        Task(module, np.array([node[name] for name in regulators]), types, pairs.get(module, []))
        for module, regulators, types in modules.iter_rows()
    ]
