"""What the tests of time and of conditions share: the values and weights they fit, their shapes and their table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.errors import InputError
from genetempo.core.fdr import benjamini_hochberg
from genetempo.core.journal import note, settle
from genetempo.core.kinds import Expression
from genetempo.core.preparation.effects import Design, Effects
from genetempo.core.preparation.groups import group_means, pairing_column
from genetempo.core.preparation.moderated import Tested, moderated_f
from genetempo.core.preparation.spline import Spline
from genetempo.core.preparation.standard import dispersion, keep_genes, noted_rows, standard_preparation
from genetempo.core.sharded import blocks

MOST_SHAPES = 16
_BLOCK_GENES = 2048  # temporaries of this many genes stay in the cache
_PILOT_GENES = 2000

Paired = Annotated[
    bool | None,
    Field(
        description="Whether samples of one subject (or else replicate) belong together. By default those of a subject "
        "do, and those of a replicate do if the data show it."
    ),
]


@dataclass(frozen=True)
class Part:
    """A design for some of the samples, and each of its shapes' order: 1 for a line, 2 for one bend, and so on."""

    columns: np.ndarray
    design: Design
    orders: np.ndarray


@dataclass(frozen=True)
class Measurements:
    """Log-scale values, with what is needed to weigh those that were counts."""

    expression: Expression
    size_factors: np.ndarray | None
    dispersion: float

    @classmethod
    def of(cls, expression: Expression) -> "Measurements":
        logs, factors, _ = standard_preparation(expression)
        varies = np.fmax.reduce(logs.values, axis=1) - np.fmin.reduce(logs.values, axis=1) > 1e-10
        logs = keep_genes(logs, varies, "constant_genes_left_out", "for not changing", "Check the matrix.")
        if factors is None:
            return cls(logs, None, 0)
        note("counts_weighted", "In the test, each count was weighted by its expected precision.")
        return cls(logs, factors["size_factor"].to_numpy(), dispersion(logs.values, logs.samples))

    def fit(self, parts: Sequence[Part], rows: np.ndarray | None = None) -> Effects:
        values = self.expression.values if rows is None else self.expression.values[rows]
        fitted = [[self._fit(values[block], part) for part in parts] for block in blocks(len(values), _BLOCK_GENES)]
        return Effects(
            np.block([[effects.squares for effects in block] for block in fitted]),
            np.concatenate([np.sum([effects.residual for effects in block], axis=0) for block in fitted]),
            np.concatenate([np.sum([effects.residual_df for effects in block], axis=0) for block in fitted]),
        )

    def _fit(self, values: np.ndarray, part: Part) -> Effects:
        logs, design = values.take(part.columns, axis=1), part.design
        if self.size_factors is None:
            return design.fit(logs)
        # Weights come from the null model's means. The full model's would favour whatever noise it had fitted.
        expected = group_means(logs, design.groups)[:, design.groups]
        expected += group_means(logs - expected, design.other_groups)[:, design.other_groups]
        depths = self.size_factors[part.columns]
        weights = 1 / (np.exp2(-expected) / depths + self.dispersion)
        return design.fit(_unbiased(logs, depths), np.ascontiguousarray(weights))

    def choose_pairing(self, paired: bool | None, parts_for: Callable[[str | None], list[Part]]) -> list[Part]:
        """The parts of the model in which samples belong together by subject, by replicate, or not at all."""
        samples = self.expression.samples
        column = pairing_column(samples)
        apart = parts_for(None)
        together = apart if column is None or paired is False else parts_for(column)
        differs = _groups(together) > _groups(apart)
        if paired is None:
            paired = differs and (column != "replicate" or self._noise(together) < 0.97 * self._noise(apart))
        settle(paired=paired)
        if paired and differs:
            note("samples_paired", f"Samples of one {column} were compared with each other, whatever its own level.")
        return together if paired else apart

    def _noise(self, parts: list[Part]) -> float:
        """The typical residual variance under a model."""
        from scipy.special import digamma

        pilot = self.expression.genes.arg_sort().to_numpy()[:: -(-len(self.expression.genes) // _PILOT_GENES)]
        _, residual, df = self.fit(parts, pilot)
        usable = (df > 0) & (residual > 0)
        return float(np.exp(np.mean(np.log(residual[usable]) - digamma(df[usable] / 2)))) if usable.any() else np.inf

    def test(self, parts: Sequence[Part]) -> Tested:
        effects, orders = self.fit(parts), np.concatenate([part.orders for part in parts])
        tested = ~np.isnan(effects.squares).all(axis=0)
        # Without replicates, only smoothness tells a response from noise: the roughest third of the shapes is noise.
        wanted = max(tested.sum() + np.median(effects.residual_df), 3) // 3 - np.median(effects.residual_df)
        rough = np.flatnonzero(tested)[np.argsort(-orders[tested], kind="stable")][: max(int(wanted), 0)]
        if np.median(effects.residual_df) >= 2 and orders.max() < MOST_SHAPES:
            rough = rough[:0]
        tested[rough] = False
        if not tested.any():
            message = "Too few values are left to tell a response from noise. Add time points or replicates."
            raise InputError("too_few_times", message)
        if len(rough):
            note("noise_from_roughness", "For want of replicates, the roughest changes over time were taken as noise.")
        effects = Effects(
            effects.squares[:, tested],
            effects.residual + np.nansum(effects.squares[:, rough], axis=1),
            effects.residual_df + np.isfinite(effects.squares[:, rough]).sum(axis=1),
        )
        values = self.expression.values
        levels = None if self.expression.scale == "log_ratio" else group_means(values, np.zeros(values.shape[1], int))
        return moderated_f(effects, orders[tested], None if levels is None else levels[:, 0])


def _unbiased(logs: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """Add half a read in place of one normalised count: the mean of that log does not depend on a library's depth."""
    return np.log2(np.exp2(logs) - 1 + 0.5 / depths)


def _groups(parts: list[Part]) -> int:
    return sum(int(part.design.groups.max() + part.design.other_groups.max()) for part in parts)


def check_pairing(paired: bool | None, samples: pl.DataFrame) -> None:
    if paired and pairing_column(samples) is None:
        message = "Pairing needs a subject or replicate column in the sample sheet."
        raise InputError("invalid_parameter", message, pointer="/params/paired")


def response_shapes(sample_times: np.ndarray) -> np.ndarray:
    """Samples x shapes: a trend, one bend, two bends and so on.

    Samples are taken closely where change is fast, so gaps count by their square root.
    """
    times, which, replicates = np.unique(sample_times, return_inverse=True, return_counts=True)
    axis = np.r_[0, np.sqrt(np.diff(times)).cumsum()]
    return Spline.over(axis, replicates).shapes[which, 1 : MOST_SHAPES + 1]


def ranking(expression: Expression, tested: Tested) -> pl.DataFrame:
    """`row`, `gene`, `gene_name` if known, `statistic`, `p` and `p_adj`, the strongest evidence first."""
    reason, fix = "for having too few values to test", "Check for empty samples."
    rows = noted_rows(expression.genes, ~np.isnan(tested.p), "untestable_genes_left_out", reason, fix)
    names = expression.gene_info.select(pl.selectors.by_name("gene_name", require_all=False))
    columns = {"row": rows, "gene": expression.genes[rows], **{name.name: name[rows] for name in names}}
    p = tested.p[rows]
    table = pl.DataFrame(columns | {"statistic": tested.statistic[rows], "p": p, "p_adj": benjamini_hochberg(p)})
    return table.sort("p", "statistic", "gene", descending=[False, True, False])
