"""Requests for the co-expression algorithms: 2,000 genes in 30 samples at the usual size."""

import genetempo
from tests.core.networks.courses import planted_modules


def _course(scale, seed=0, genes=2000):
    return planted_modules(seed, genes=int(genes * scale), modules=max(int(10 * scale**0.5), 2))[0]


def _network(scale, **course):
    return genetempo.coexpression(_course(scale, **course), measure="pearson").network


REQUESTS = {
    "coexpression": lambda scale: ({"expression": _course(scale)}, {}),
    "network_modules": lambda scale: ({"network": _network(scale)}, {}),
    "network_distance": lambda scale: ({"networks": [_network(scale, seed=seed, genes=800) for seed in (0, 1)]}, {}),
}
