"""A list of edges that was cut short never passes for the whole network."""

import math
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from genetempo.core.errors import InputError, bad_parameter
from genetempo.core.ids import match_ids
from genetempo.core.kinds import Network
from genetempo.core.kinds.network import NetworkDescription
from genetempo.core.networks.recipe import Recipe
from genetempo.core.networks.similarity import Scorer, joined, raised
from genetempo.core.preparation.profiles import Profiles

Edges = Annotated[
    Literal["all", "listed", "significant"],
    Field(description="all is the whole network, computed again if its list was cut short. Others take the rest as 0."),
]

_CHECKED_EDGES = 16


def check_edges(networks: list[NetworkDescription], edges: Edges, can_restore: bool = False) -> None:
    """Refuse a list that was cut short, unless the rest can be computed again or is not wanted."""
    if edges == "significant" and not any("significant" in network.edge_columns for network in networks):
        raise bad_parameter("edges", "The edges have no column called significant. Use all or listed.")
    for network in networks:
        recipe, listed = Recipe.parse(network.recipe), network.shape[1]
        if edges == "all" and network.omitted_edges and not (recipe and (network.points or can_restore)):
            fix = "Give its .gt file, which holds what is needed to compute the rest" if recipe else "Give all of it"
            raise InputError(
                "network_truncated",
                f"A network lists only {listed:,} of its {listed + network.omitted_edges:,} edges. {fix}; or set edges "
                "to listed, to take the rest as 0.",
            )


def restored(network: Network, course: Profiles) -> Network:
    """A truncated list with the `course` that it was computed from, if its size and some weights bear that out."""
    recipe, rows = Recipe.parse(network.recipe), match_ids(network.nodes["node"], course.genes)
    assert recipe is not None
    fits = rows.min() >= 0 and math.comb(len(course.genes), 2) == len(network.edges) + network.omitted_edges
    if fits:
        sample = np.linspace(0, len(network.edges) - 1, _CHECKED_EDGES).astype(int)
        (sources, targets), values = rows[network.ends[:, sample]], joined(course, recipe).values
        similarity = Scorer(recipe, len(course.points)).scores(values[sources], values[targets])["similarity"]
        fits = np.allclose(
            raised(similarity.diagonal(), recipe.power or 1), network.edges["weight"][sample], rtol=1e-6, atol=0
        )
    if not fits:
        raise InputError(
            "wrong_expression",
            "The network is truncated, and this expression does not give its weights. Give the expression and sample "
            "sheet that it was built from, or the network's .gt file.",
        )
    names = course.genes[rows]
    edges = network.edges.with_columns(source=names[network.ends[0]], target=names[network.ends[1]])
    return replace(
        network,
        nodes=course.genes.to_frame("node"),
        edges=edges,
        points=course.points,
        time_unit=course.time_unit,
        profiles=course.values,
    )
