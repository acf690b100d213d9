"""One run of `merlin` on yeast, and `dynamic_network` on DREAM4, beside their peers: in CPU time on one thread.

A peer that is not named, as in `peers/regulation.py`, is left out. Each takes minutes.
"""

import os
from functools import partial

import numpy as np

import genetempo
from benchmarks.clocks import calibration_product, cpu_seconds
from benchmarks.peers.regulation import authors_merlin, dyngenie3
from tests.core.regulation import authors
from tests.core.regulation.planted import aupr, dream4, jaccard, network_from_matrix, pairs


def timed(work, *arguments):
    """Its result, and the CPU seconds of this process and its children."""
    started = sum(os.times()[:4])
    return work(*arguments), sum(os.times()[:4]) - started


def main():
    print(f"calibration product: {calibration_product():.3f} s")
    request = authors.request("yeast-2000x50")
    ours = cpu_seconds(partial(genetempo.merlin, **request), 5)
    print(f"merlin, one run on 2,000 genes x 50 samples: {ours:.3f} s", flush=True)
    if "MERLIN" in os.environ:
        data, lists = request["expression"], (request["regulators"], request["initial_modules"])
        edges, seconds = timed(authors_merlin, data.genes, data.values, *lists)
        agreement = jaccard(edges, pairs(genetempo.merlin(**request).network))
        print(f"  the authors' C++: {seconds:.1f} s, {seconds / ours:.0f}x as long; edge Jaccard {agreement:.3f}")
    expression, truth = dream4(1)
    ours = cpu_seconds(partial(genetempo.dynamic_network, expression), 5)
    area = aupr(genetempo.dynamic_network(expression).network, truth)
    print(f"dynamic_network on DREAM4 network 1: {ours:.3f} s, AUPR {area:.3f}", flush=True)
    if "DYNGENIE3" in os.environ:
        weights, seconds = timed(dyngenie3, expression)
        network = network_from_matrix(np.nan_to_num(weights), expression.genes)
        print(f"  dynGENIE3: {seconds:.1f} s, {seconds / ours:.0f}x as long; AUPR {aupr(network, truth):.3f}")


if __name__ == "__main__":
    main()
