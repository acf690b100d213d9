"""The table that a test of every gene returns."""

import numpy as np
import polars as pl

from genetempo.core.fdr import benjamini_hochberg
from genetempo.core.kinds import Chart, Expression
from genetempo.core.preparation.moderated import Tested
from genetempo.core.preparation.standard import noted_rows


def volcano(effect: str, effect_title: str) -> Chart:
    """For a ranking that has gained the columns `effect` and `selected`."""
    return Chart(
        mark="point",
        title="Evidence against size of change",
        x=effect,
        x_title=effect_title,
        y="p",
        y_title="−log₁₀ p",
        y_minus_log=True,
        color="selected",
        marked="selected",
        label="gene",
    )


def ranking(expression: Expression, tested: Tested) -> pl.DataFrame:
    """`row`, `gene`, `gene_name` if known, `statistic`, `p` and `p_adj`, the strongest evidence first."""
    reason, fix = "for having too few values to test", "Check for empty samples."
    rows = noted_rows(expression.genes, ~np.isnan(tested.p), "untestable_genes_left_out", reason, fix)
    names = expression.gene_info.select(pl.selectors.by_name("gene_name", require_all=False))
    columns = {"row": rows, "gene": expression.genes[rows], **{name.name: name[rows] for name in names}}
    p = tested.p[rows]
    table = pl.DataFrame(columns | {"statistic": tested.statistic[rows], "p": p, "p_adj": benjamini_hochberg(p)})
    return table.sort("p", "statistic", "gene", descending=[False, True, False])


def by_variance(expression: Expression) -> pl.DataFrame:
    """A `ranking` whose statistic is the variance over all samples. It is no test, so `p` and `p_adj` are null."""
    variances = np.nanvar(expression.values, axis=1, ddof=1)
    table = ranking(expression, Tested(variances, np.ones(len(variances))))
    return table.with_columns(p=pl.lit(None, pl.Float64), p_adj=pl.lit(None, pl.Float64))
