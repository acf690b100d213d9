import numpy as np

from tests.core.mechanisms.studies import hub_graph, matrix, network_of, planted, table_of, walks


def _protein_regulators(scale):
    (expression, proteins, modules), _ = planted(0, proteins=1000, modules=max(1, round(10 * scale)), genes=100)
    return {"expression": expression, "proteins": proteins, "modules": modules}, {}


def _active_networks(scale):
    """Each gene follows a mix of three regulators."""
    rng, genes = np.random.default_rng(0), round(7000 * scale)
    parents = np.array([rng.choice(genes // 10, 3, replace=False) for _ in range(genes)])
    drivers = walks(rng, genes // 10, conditions=6)
    values = np.vstack([drivers, drivers[parents[len(drivers) :]].sum(axis=1) / 3**0.5])
    edges = [(f"g{parent}", f"g{gene}", True) for gene in range(len(drivers), genes) for parent in parents[gene]]
    return {"expression": matrix(values, "g", conditions=6), "network": network_of(edges)}, {}


def _physical_subnetworks(scale):
    rng, nodes = np.random.default_rng(0), max(2000, round(15_000 * scale))
    interactions = hub_graph(rng, nodes, 12 * nodes)
    ends = np.concatenate([interactions.edges[end].to_numpy() for end in ("source", "target")])
    modules = {f"m{module}": rng.choice(ends, 9) for module in range(max(1, round(25 * scale)))}
    pairs = [(module, a, b) for module, chosen in modules.items() for a in chosen[:4] for b in chosen[3:] if a != b]
    return {"interactions": interactions, "pairs": table_of(pairs, "module", "source", "sink")}, {}


REQUESTS = {
    "protein_regulators": _protein_regulators,
    "active_networks": _active_networks,
    "physical_subnetworks": _physical_subnetworks,
}
