"""How far apart networks are, and which genes are rewired."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import combinations
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.algorithm import Cost, Request, algorithm
from genetempo.core.errors import InputError, bad_parameter, count, examples
from genetempo.core.ids import match_ids, match_or_refuse
from genetempo.core.journal import note, settle
from genetempo.core.kinds import Chart, Network, Table
from genetempo.core.networks import weights as w
from genetempo.core.networks.him import Spectra
from genetempo.core.networks.recipe import Recipe
from genetempo.core.networks.strips import Strips, precision
from genetempo.core.networks.truncation import Edges, check_edges
from genetempo.core.sharded import Arrays, Sharded, blocks

MOST_NETWORKS = 200


class Distances(NamedTuple):
    distances: Table
    rewiring: Table


def _size(request: Request) -> tuple[int, bool]:
    """The nodes, as far as the descriptions show them, and whether directions count."""
    networks = request.networks
    measured = [network.shape[0] for network in networks if Recipe.parse(network.recipe) and network.points]
    sizes = [network.shape[0] for network in networks]
    nodes = min(sizes) if request.nodes == "shared" else min(measured, default=max(sizes))
    return nodes, _have_directions(networks) if request.directed is None else request.directed


def _have_directions(networks: list[Any]) -> bool:
    """Whether all do that have edges, by their descriptions."""
    return {network.directed_edges > 0 for network in networks if network.shape[1]} == {True}


def _memory(networks: int, nodes: int, directed: bool) -> float:
    return np.dtype(precision(nodes)).itemsize * nodes**2 * (networks + 2 * (10 if directed else 1.5))


def _seconds(networks: int, nodes: int, directed: bool) -> float:
    order = nodes * (1 + directed)
    spectrum = min(5e-11 * order**3, 1.4e-11 * order**3 + 4e-8 * order**2)
    return 0.01 + networks * spectrum + math.comb(networks, 2) * (1e-9 * nodes**2 + 3e-5)


def _check(request: Request) -> None:
    networks, names = request.networks, request.names
    if not 2 <= len(networks) <= MOST_NETWORKS:
        message = f"Give from 2 to {MOST_NETWORKS} networks, not {len(networks)}."
        raise InputError("wrong_number_of_inputs", message, pointer="/inputs/networks")
    if names is not None and not len(names) == len(set(names)) == len(networks):
        raise bad_parameter("names", f"Give {len(networks)} different names, one for each network.")
    check_edges(networks, request.edges)
    nodes, directed = _size(request)
    w.check_size(nodes, request.max_nodes, _memory(len(networks), nodes, directed))


def _cost(request: Request) -> Cost:
    networks, (nodes, directed) = request.networks, _size(request)
    reading = sum(w.matrix_seconds(network, request.edges, nodes) for network in networks)
    seconds = reading + _seconds(len(networks), nodes, directed)
    return Cost(seconds, _memory(len(networks), nodes, directed) + 16 * sum(network.cells for network in networks))


@algorithm(version=1, cite=["jurman2015", "riccadonna2016"], check=_check, cost=_cost)
def network_distance(
    networks: Annotated[list[Network], "Two or more networks, with weights from 0 to 1."],
    *,
    names: Annotated[
        list[Annotated[str, Field(min_length=1, max_length=200)]] | None,
        Field(description="What to call each network."),
    ] = None,
    xi: Annotated[float, Field(ge=0, le=1e6, description="The weight of the spectral distance in HIM.")] = 1.0,
    directed: Annotated[
        bool | None, Field(description="Whether directions count. By default they do if every network has them.")
    ] = None,
    nodes: Annotated[
        Literal["measured", "shared"],
        Field(description="measured is the nodes of any network, less those that a co-expression network lacks."),
    ] = "measured",
    edges: Edges = "all",
    binary: w.Binary = False,
    common_power: Annotated[
        bool, Field(description="Bring networks of one measure to one power, if the data chose any of their powers.")
    ] = True,
    max_nodes: w.MaxNodes = 10_000,
) -> Sharded[Distances]:
    """Measure how far apart networks are, edge by edge and in overall structure.

    The Hamming distance H is the mean difference in weight. The Ipsen-Mikhailov distance IM compares the spectra of
    the Laplacians. HIM = sqrt((H² + xi IM²) / (1 + xi)), and all three run from 0 to 1. Nodes are matched by id.
    A gene's rewiring is the mean difference in the weights of its own edges.
    """
    names = names or [f"network_{number}" for number in range(1, len(networks) + 1)]
    recipes = [Recipe.parse(network.recipe) for network in networks]
    if directed is None:
        directed = _have_directions([network.description for network in networks])
    if any(recipes) or any("significant" in network.edges.columns for network in networks):  # they were inferred
        message = (
            "Nothing here is tested: networks from two repeats of one condition also differ, and have most rewired "
            "genes. To see how far chance goes, build a network from each replicate, and compare those."
        )
        note("distances_untested", message, caution=True)
    settle(names=names, directed=directed)
    required = [
        nodes == "shared" or bool(recipe and (len(network.points) or not network.omitted_edges))
        for network, recipe in zip(networks, recipes, strict=True)
    ]
    genes = _common_nodes(networks, names, required)
    w.check_size(len(genes), max_nodes, _memory(len(networks), len(genes), directed))
    powers = _powers(recipes, names, common_power)
    sources = [
        w.Weights(network, name, genes, edges, binary, directed, power)
        for network, name, power in zip(networks, names, powers, strict=True)
    ]

    def plan(whole: list[Strips]) -> Sharded[Distances]:
        matrices, spectra = [one.strips[0] for one in whole], Spectra(len(genes), directed)
        finish = partial(_compare, matrices, names, genes, directed, xi)
        return Sharded(matrices, lambda matrix: {"density": spectra.of(matrix)}, finish, label="finding spectra")

    return w.after_weights(sources, len(genes), plan, _seconds(len(networks), len(genes), directed))


def _common_nodes(networks: list[Network], names: list[str], required: list[bool]) -> pl.Series:
    """A node that an edge list lacks has no edges there. One that a `required` network lacks was not measured."""
    genes = pl.Series("gene", [], pl.String)
    for network, name in zip(networks, names, strict=True):
        own = network.nodes["node"]
        if len(own) and len(genes):
            own = own.filter(match_or_refuse(own, genes, name, "the networks before it", "nodes") < 0)
        genes = pl.concat([genes, own.alias("gene")])
    present = np.array([match_ids(genes, network.nodes["node"]) >= 0 for network in networks])
    keep = np.logical_and.reduce(present[required])
    if len(left_out := genes.filter(~keep)):
        message = f"{count(len(left_out), 'node')} left out for not being in every network: {examples(left_out, 3)}."
        note("nodes_left_out", message)
    if len(added := genes.filter(keep & ~present.all(axis=0))):
        message = f"{count(len(added), 'node')} taken to have no edges where not listed: {examples(added, 3)}."
        note("nodes_added", message)
    if keep.sum() < 2:
        raise InputError("too_few_genes", "The networks have fewer than two nodes to compare. Check their ids.")
    return genes.filter(keep).sort()


def _powers(recipes: list[Recipe | None], names: list[str], common: bool) -> list[int | None]:
    """Otherwise the distance between two conditions would mostly be that between their powers."""
    powers = []
    for recipe in recipes:
        alike = {
            name: other
            for name, other in zip(names, recipes, strict=True)
            if recipe and other and (other.measure, other.network_type) == (recipe.measure, recipe.network_type)
        }
        own = {other.power or 1 for other in alike.values()}
        shared = max(own) if len(own) > 1 and common and any(other.power_chosen for other in alike.values()) else None
        if len(own) > 1:
            listed = f"The networks {examples(list(alike))} have the powers {examples(sorted(own))}"
            if shared:
                note("common_power", f"{listed}. All were compared at the power {shared}.")
            else:
                note("powers_differ", f"{listed}, which sets them apart whatever the data.", caution=True)
        powers.append(shared)
    return powers


def _compare(
    matrices: list[np.ndarray], names: list[str], genes: pl.Series, directed: bool, xi: float, spectra: Iterator[Arrays]
) -> Distances:
    densities, n = [spectrum["density"] for spectrum in spectra], len(genes)
    pairs, rows, changes = list(combinations(range(len(names)), 2)), [], np.zeros(n)
    for a, b in pairs:
        change = np.zeros(n)  # over the edges that start at a gene, and those that end there
        for block in blocks(n, 64):
            difference = np.abs(matrices[a][block] - matrices[b][block])
            change[block] += difference.sum(axis=1, dtype=float)
            change += difference.sum(axis=0, dtype=float)
        changes += change / len(pairs)
        hamming, spectral = change.sum() / (2 * n * (n - 1)), float(np.linalg.norm(densities[a] - densities[b]))
        him = math.sqrt((hamming**2 + xi * spectral**2) / (1 + xi))
        rows.append((names[a], names[b], hamming, spectral, him, f"{names[a]} vs {names[b]}"))
    strengths = np.array([matrix.sum(axis=0, dtype=float) + matrix.sum(axis=1, dtype=float) for matrix in matrices])
    possible = 2 * strengths.mean(axis=0)
    rewiring = pl.DataFrame(
        {
            "gene": genes,
            "rewiring": changes / (2 * (n - 1)),
            "share": np.divide(changes, possible, out=np.zeros(n), where=possible > 0),
        }
        | {f"connectivity_{name}": k / (1 if directed else 2) for name, k in zip(names, strengths, strict=True)}
    ).sort("rewiring", descending=True, maintain_order=True)
    plane = Chart(
        mark="point",
        title="Distances between networks",
        x="hamming",
        x_title="Hamming distance",
        y="ipsen_mikhailov",
        y_title="Ipsen-Mikhailov distance",
        label="pair",
        origin=True,
        diagonal=True,
        caption="HIM grows with distance from the origin. Below the line, edges differ more than structure does.",
    )
    bars = Chart(
        mark="bar", title="Most rewired genes", x="rewiring", x_title="Mean change in weight", y="gene", y_title="Gene"
    )
    distances = pl.DataFrame(rows, ["a", "b", "hamming", "ipsen_mikhailov", "him", "pair"], orient="row")
    return Distances(Table(distances, [plane]), Table(rewiring, [bars]))
