"""The original tools' values, and networks as the matrices that they take and give."""

import gzip
import json
from pathlib import Path

import numpy as np
import polars as pl

from genetempo import Network
from tests.builders import gene_ids


def reference(name):
    return json.loads(gzip.decompress((Path(__file__).parent / "reference" / f"{name}.json.gz").read_bytes()))


def network_of(matrix, directed=False):
    matrix = np.array(matrix, float)
    ids, (rows, columns) = gene_ids(len(matrix)), np.nonzero(matrix if directed else np.triu(matrix, 1))
    edges = pl.DataFrame({"source": ids[rows], "target": ids[columns], "weight": matrix[rows, columns]})
    return Network(ids.to_frame("node"), edges.with_columns(directed=directed))


def matrix_of(network, column="weight", diagonal=0.0):
    matrix = np.eye(len(network.nodes)) * diagonal
    matrix[*network.ends] = matrix[*network.ends[::-1]] = network.edges[column].to_numpy()
    return matrix
