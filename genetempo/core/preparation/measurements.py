"""What the tests of time and of conditions share: the values and weights they fit, and the choice of a model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.errors import InputError, bad_parameter
from genetempo.core.fdr import ALPHA, benjamini_hochberg
from genetempo.core.journal import note, settle
from genetempo.core.kinds import Expression
from genetempo.core.preparation.effects import Design, Effects
from genetempo.core.preparation.groups import group_means, pairing_column
from genetempo.core.preparation.moderated import Tested, moderated_f
from genetempo.core.preparation.spline import Spline
from genetempo.core.preparation.standard import dispersion, keep_genes, standard_preparation
from genetempo.core.sharded import blocks

MOST_SHAPES = 16
_BLOCK_GENES = 2048  # temporaries of this many genes stay in the cache
_PILOT_GENES = 1000
_FEWEST_TO_JUDGE = 500
_SHORT_SERIES = 10
_CLEAR_GAIN = 10  # genes
_WORTHWHILE = 1.04  # by how much a pairing must lower the variance

Paired = Annotated[
    bool | None,
    Field(
        description="Whether samples of one subject (or else replicate) belong together. By default those of a subject "
        "do, and those of a replicate do if the data show it."
    ),
]


@dataclass(frozen=True)
class Part:
    """A design for some of the samples."""

    columns: np.ndarray
    design: Design
    orders: np.ndarray
    """Of each shape: 1 for a line, 2 for one bend, and so on. A shape of order 0 is fitted, but not tested."""
    means_by: tuple[np.ndarray, ...]
    """The groupings of the samples whose effects make up the null model."""


Model = list[Part]


@dataclass(frozen=True)
class Measurements:
    """Log-scale values, with what is needed to weigh those that were counts."""

    expression: Expression
    size_factors: np.ndarray | None
    dispersion: float

    @classmethod
    def of(cls, expression: Expression) -> "Measurements":
        logs, factors, _ = standard_preparation(expression)
        varies = np.abs(logs.values[:, 0] - logs.values[:, -1]) > 1e-10  # which settles most genes at once
        rest = logs.values[~varies]
        varies[~varies] = np.fmax.reduce(rest, axis=1) - np.fmin.reduce(rest, axis=1) > 1e-10
        logs = keep_genes(logs, varies, "constant_genes_left_out", "for not changing", "Check the matrix.")
        if factors is None:
            return cls(logs, None, 0)
        return cls(logs, factors["size_factor"].to_numpy(), dispersion(logs.values, logs.samples))

    def fit(self, model: Model, rows: np.ndarray | None = None) -> Effects:
        values = self.expression.values if rows is None else self.expression.values[rows]
        fitted = [[self._fit(values[block], part) for part in model] for block in blocks(len(values), _BLOCK_GENES)]
        return Effects(
            np.block([[effects.squares for effects in block] for block in fitted]),
            np.concatenate([np.sum([effects.residual for effects in block], axis=0) for block in fitted]),
            np.concatenate([np.sum([effects.residual_df for effects in block], axis=0) for block in fitted]),
        )

    def _fit(self, values: np.ndarray, part: Part) -> Effects:
        logs, design = values.take(part.columns, axis=1), part.design
        if self.size_factors is None:
            return design.fit(logs)
        note("counts_weighted", "In the test, each count was weighted by its expected precision.")
        # Weights come from the null model's means. The full model's would favour whatever noise it had fitted.
        expected = np.zeros(logs.shape)
        for groups in part.means_by:
            expected += group_means(logs - expected, groups)[:, groups]
        depths = self.size_factors[part.columns]
        weights = 1 / (np.exp2(-expected) / depths + self.dispersion)
        return design.fit(_unbiased(logs, depths), np.ascontiguousarray(weights))

    def choose_pairing(self, paired: bool | None, models: Callable[[str | None], list[Model]]) -> Model:
        """The model in which samples belong together by subject, by replicate, or not at all.

        `models` lists the ways to pair by a column, simplest first. Each costs precision, so the data must show it.
        """
        column = pairing_column(self.expression.samples)
        (apart,) = models(None)
        others = [] if column is None or paired is False else models(column)
        choices = [model for model in others if _groups(model) > _groups(apart)]
        if not choices or (paired is None and column == "replicate"):
            choices.insert(0, apart)
        chosen = choices[0]
        if len(choices) > 1:
            pilot = self.expression.genes.arg_sort().to_numpy()[:: -(-len(self.expression.genes) // _PILOT_GENES)]
            costs = [self._noise(model, pilot) * _WORTHWHILE**place for place, model in enumerate(choices)]
            chosen = choices[int(np.argmin(costs))]
        settle(paired=chosen is not apart)
        if chosen is not apart:
            note("samples_paired", f"Samples of one {column} were compared with each other, whatever its own level.")
        return chosen

    def _noise(self, model: Model, rows: np.ndarray) -> float:
        """The typical residual variance of these genes."""
        from scipy.special import digamma

        _, residual, df = self.fit(model, rows)
        usable = (df > 0) & (residual > 0)
        return float(np.exp(np.mean(np.log(residual[usable]) - digamma(df[usable] / 2)))) if usable.any() else np.inf

    def test(self, model: Model) -> Tested:
        effects, orders = self.fit(model), np.concatenate([part.orders for part in model])
        measurable = ~np.isnan(effects.squares).all(axis=0)
        values, levels = self.expression.values, None
        if self.expression.scale != "log_ratio":
            levels = group_means(values, np.zeros(values.shape[1], int))[:, 0]

        def with_noise(noise: np.ndarray) -> Tested:
            tested = measurable & (orders > 0) & ~noise
            if not tested.any():
                message = "Too few values are left to tell a response from noise. Add time points or replicates."
                raise InputError("too_few_times", message)
            split = effects.with_noise(noise)
            split = split.with_noise(_idle(split, measurable & (orders == 0)))
            return moderated_f(split._replace(squares=split.squares[:, tested]), orders[tested], levels)

        usual, *others = map(with_noise, _roughest(effects, np.where(measurable, orders, 0)))
        # Chance moves the count of discoveries by a few genes, so only a clear gain can sway the choice.
        best = max(others, key=_discoveries, default=usual)
        return best if others and _discoveries(best) > 1.05 * _discoveries(usual) + _CLEAR_GAIN else usual


def _discoveries(tested: Tested) -> int:
    return int(np.count_nonzero(benjamini_hochberg(tested.p[tested.p <= ALPHA], len(tested.p)) <= ALPHA))


def _roughest(effects: Effects, orders: np.ndarray) -> list[np.ndarray]:
    """Without replicates, only smoothness tells a response from noise: the roughest third of the shapes is noise.

    In a short series one shape more or less decides the power, so the other places to draw that line follow.
    """
    df, noise = effects.residual_df.mean(), np.zeros(len(orders), bool)
    if df < 1.5 or orders.max() == MOST_SHAPES:
        wanted = max((np.count_nonzero(orders) + df) // 3, 1) - round(df)
        noise[np.argsort(-orders, kind="stable")[: max(int(wanted), 0)]] = True
    if not noise.any():
        return [noise]
    note("noise_from_roughness", "For want of replicates, the roughest changes over time were taken as noise.")
    lines = [orders > order for order in range(1, orders.max())] if orders.max() < _SHORT_SERIES else []
    return [noise, *(line for line in lines if (line != noise).any() and ((orders > 0) & ~line).any())]


def _idle(effects: Effects, candidates: np.ndarray) -> np.ndarray:
    """The last of the `candidates`, as far back as genes vary no more along them than noise does."""
    idle = np.zeros(len(candidates), bool)
    for shape in np.flatnonzero(candidates)[:2:-1]:
        rows = np.flatnonzero((effects.squares[:, shape] > 0) & (effects.residual_df > 0))
        squares = effects.squares[rows, shape]
        shares = squares / (squares + effects.residual[rows]) * (effects.residual_df[rows] + 1)  # 1, if it is noise
        if len(rows) < _FEWEST_TO_JUDGE or shares.mean() > 1 + 2 * shares.std() / np.sqrt(len(rows)):
            break
        idle[shape] = True
    return idle


def _unbiased(logs: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """Add half a read in place of one normalised count: the mean of that log does not depend on a library's depth."""
    return np.log2(np.exp2(logs) - 1 + 0.5 / depths)


def _groups(model: Model) -> int:
    return sum(int(groups.max()) for part in model for groups in part.means_by)


def check_pairing(paired: bool | None, samples: pl.DataFrame) -> None:
    if paired and pairing_column(samples) is None:
        message = "Pairing needs a subject or replicate column in the sample sheet."
        raise bad_parameter("paired", message)


def response_shapes(sample_times: np.ndarray) -> np.ndarray:
    """Samples x shapes: a trend, one bend, two bends and so on.

    Samples are taken closely where change is fast, so gaps count by their square root.
    """
    times, which, replicates = np.unique(sample_times, return_inverse=True, return_counts=True)
    axis = np.r_[0, np.sqrt(np.diff(times)).cumsum()]
    return Spline.over(axis, replicates).shapes[which, 1 : MOST_SHAPES + 1]
