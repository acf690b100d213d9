"""The standard preparation, which every algorithm applies to data that is not on a log scale yet."""

from dataclasses import replace

import numpy as np

from genetempo.core.errors import InputError, count
from genetempo.core.journal import note
from genetempo.core.kinds import Expression

MIN_COUNT = 10


def on_log_scale(expression: Expression) -> Expression:
    """Logs and log-ratios as they are; anything else as log2, counts after normalising and filtering."""
    if expression.scale in ("log", "log_ratio"):
        return expression
    if expression.scale == "counts":
        expressed = np.flatnonzero((expression.values >= MIN_COUNT).sum(axis=1) >= 2)
        complete = expression.values[(expression.values > 0).all(axis=1)]
        if not len(expressed) or not len(complete):
            raise InputError("too_few_counts", "No gene has counts in every sample. Leave out the empty samples.")
        logs = np.log(complete)
        factors = np.exp(np.median(logs - logs.mean(axis=1, keepdims=True), axis=0))
        left_out = count(len(expression.genes) - len(expressed), "gene")
        note("counts_prepared", f"Counts were normalised by median of ratios; {left_out} with low counts left out.")
        expression = expression.take_genes(expressed)
        expression = replace(expression, values=expression.values / factors)
    note("log_transformed", "Values were taken to log2(x + 1), with negative ones as 0.")
    return replace(expression, values=np.log2(np.maximum(expression.values, 0) + 1), scale="log")
