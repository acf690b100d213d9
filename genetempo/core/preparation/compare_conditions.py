"""Find the genes whose course over time depends on the condition."""

from functools import partial
from itertools import combinations
from typing import Annotated, Literal, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.algorithm import Request, algorithm
from genetempo.core.errors import InputError, bad_parameter, count, examples
from genetempo.core.journal import note, settle
from genetempo.core.kinds import Expression, Table
from genetempo.core.preparation.effects import Design
from genetempo.core.preparation.groups import condition_names, group_numbers, membership, mostly_spans, point_numbers
from genetempo.core.preparation.lag import best_lag
from genetempo.core.preparation.measurements import (
    MOST_SHAPES,
    Measurements,
    Model,
    Paired,
    Part,
    check_pairing,
    response_shapes,
)
from genetempo.core.preparation.moderated import Tested
from genetempo.core.preparation.profiles import interpolate, point_means, require_times, time_points
from genetempo.core.preparation.ranking import ranking, volcano

_CONTROL_NAMES = ("control", "ctrl", "mock", "untreated", "vehicle", "dmso", "wt", "wildtype", "wild type", "wild_type")
_SAME_SHAPE = 0.8
_SCARCE_DF = 20


class Comparison(NamedTuple):
    comparison: Table
    contrasts: Table
    expression: Expression | None


def _check(request: Request) -> None:
    samples = request.expression.sample_frame()
    names = condition_names(samples, request.reference, "reference")
    if len(names) < 2:
        message = f"This needs two or more conditions, but every sample is of {names[0]!r}. Check the sample sheet."
        raise InputError("too_few_conditions", message)
    if request.method == "t_test":
        if request.paired:
            message = "The t-test filter is unpaired. Use the method time_course for paired samples."
            raise bad_parameter("paired", message)
        if len(lone := samples["condition"].filter(samples["condition"].is_unique())):
            message = f"A t-test needs two samples of each condition. Leave out those with one: {examples(lone)}."
            raise InputError("too_few_samples", message)
        return
    require_times(samples)
    check_pairing(request.paired, samples)
    reference = request.reference or _likely_control(names)
    fewest = 2 if samples.select("condition", "time").is_duplicated().any() else 3
    for name in names:
        if name != reference and len(shared := _shared_times(samples, reference, name)) < fewest:
            raise InputError(
                "too_few_times",
                f"{name!r} and {reference!r} share {count(len(shared), 'time point')}, and this needs {fewest}. "
                "Leave one out with select_samples, or compare their levels with the method t_test.",
            )


@algorithm(version=1, cite=["smyth2004", "benjamini1995"], check=_check)
def compare_conditions(
    expression: Annotated[Expression, "Time courses of two or more conditions. Give counts raw."],
    *,
    method: Annotated[
        Literal["time_course", "t_test"],
        Field(description="Test for courses that are not parallel, or t-test each pair of conditions, times pooled."),
    ] = "time_course",
    reference: Annotated[
        str | None,
        Field(
            description="What effects and lags are measured from: by default one named like a control, or the first."
        ),
    ] = None,
    paired: Paired = None,
    fdr: Annotated[float, Field(gt=0, le=1, description="With time_course, keep genes with p_adj up to this.")] = 0.05,
    max_p: Annotated[
        float, Field(gt=0, le=1, description="With t_test, keep genes with a pair's p below this.")
    ] = 0.01,
) -> Comparison:
    """Find the genes that respond differently over time in different conditions, by how much, and how much later.

    The null hypothesis is that the conditions share one course, of any shape, and differ at most by a constant. The
    statistic is the moderated F of `select_genes`, on the differences between conditions. `effect` is the largest
    change in a condition's log2 difference from the reference since their first shared time. `lag` is positive if
    the condition runs later. The method t_test is the filter of Chasman et al. 2016, with Welch's test.
    """
    names = condition_names(expression.samples)
    reference = reference or _likely_control(names)
    settle(reference=reference)
    names = [reference, *(name for name in names if name != reference)]
    measured = Measurements.of(expression)
    logs = measured.expression
    if method == "t_test":
        table, contrasts = _t_tests(logs, names, max_p)
        rule = f"at p < {max_p:g} in some pair, uncorrected"
    else:
        model = measured.choose_pairing(paired, partial(_models, logs.samples))
        table = ranking(logs, measured.test(model)).with_columns(selected=pl.col("p_adj") <= fdr)
        contrasts = _contrasts(logs, names, table.filter("selected")["row"].to_numpy())
        rule = f"in their course over time at a false discovery rate of {fdr:g}"
        strongest = _best_contrasts(contrasts, contrasts["effect"].abs(), len(logs.genes))
        table = table.hstack(strongest[table["row"]])
    rows = table.filter("selected")["row"].to_numpy()
    found = f"Of {count(len(table), 'gene')} tested, {len(rows):,} differ {rule}"
    if len(rows):
        note("genes_selected", f"{found}.", caution=True)
    else:
        fix = f"Raise {'max_p' if method == 't_test' else 'fdr'} to keep the best."
        note("no_genes_selected", f"{found}, so no matrix is returned. {fix}", caution=True)
    places = (table["row"].to_numpy()[:, None] + np.arange(0, len(contrasts), len(logs.genes))).ravel()
    contrasts = contrasts[places].insert_column(0, logs.genes[places % len(logs.genes)])
    kept = logs.take_genes(rows) if len(rows) else None
    chart = volcano("effect", "Difference from the reference (log scale)")
    return Comparison(Table(table.drop("row"), [chart]), Table(contrasts), kept)


def _likely_control(names: list[str]) -> str:
    return next((name for control in _CONTROL_NAMES for name in names if name.lower() == control), names[0])


def _shared_times(samples: pl.DataFrame, first: str, second: str) -> np.ndarray:
    times, conditions = samples["time"].to_numpy(), samples["condition"].to_numpy()
    return np.intersect1d(times[conditions == first], times[conditions == second])


def _models(samples: pl.DataFrame, pairing: str | None) -> list[Model]:
    """Set aside every time and every condition. A subject may have its own level, and its own course besides."""

    def own(column: str, across: str) -> list[np.ndarray]:
        units = [unit for unit in (pairing, "series") if unit is not None and unit in samples.columns]
        return [group_numbers(samples, column, unit) for unit in units if mostly_spans(samples, (column, unit), across)]

    times, conditions = group_numbers(samples, "time"), group_numbers(samples, "condition")
    levels = [*own("condition", "time"), conditions][0]
    shapes, orders = _differences(samples)
    everyone, plain = np.arange(len(samples)), Design(times, levels, shapes)
    models = [[Part(everyone, plain, orders, (times, levels))]]
    if len(samples) - point_numbers(samples).max() < _SCARCE_DF and times.max() <= MOST_SHAPES:
        # The shared course is fitted shape by shape, so that those no gene follows can measure the noise.
        shared = response_shapes(samples["time"].to_numpy())
        design = Design(0 * times, levels, np.hstack([shared, shapes]))
        models = [[Part(everyone, design, np.r_[np.zeros(shared.shape[1], int), orders], (times, levels))]]
    for courses in own("time", "condition")[:1] if pairing else []:
        models.append([Part(everyone, Design(courses, levels, shapes), orders, (courses, levels))])
    return models


def _differences(samples: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Samples x shapes: each way in which one condition's course can leave the others'. Also the shapes' orders."""
    compared = samples.select(pl.col("condition").n_unique().over("time") > 1).to_series().to_numpy()
    if not compared.all():
        times = examples(samples.filter(~compared)["time"].unique().sort())
        note("times_not_compared", f"Times that only one condition has say nothing of the difference: {times}.")
    curves = response_shapes(samples["time"].to_numpy()[compared])
    # Sorted, so that neither the reference nor the samples' order changes the test.
    conditions = membership(np.unique(samples["condition"].to_numpy(), return_inverse=True)[1])[compared, 1:]
    shapes = np.zeros((len(samples), curves.shape[1] * conditions.shape[1]))
    shapes[compared] = (curves[:, :, None] * conditions[:, None, :]).reshape(len(curves), -1)
    return shapes, np.arange(curves.shape[1]).repeat(conditions.shape[1]) + 1


def _contrasts(logs: Expression, names: list[str], selected: np.ndarray) -> pl.DataFrame:
    """Each other condition against the reference. A lag needs a selected gene, and one shape in both conditions."""
    pooled = Expression(logs.genes, logs.values, logs.samples.drop("series", strict=False), logs.scale)
    points = time_points(pooled.samples, 1)
    means, frames = point_means(pooled, points), []
    for name in names[1:]:
        times = _shared_times(logs.samples, names[0], name)
        shared = points["time"].is_in(times)
        first, second = (means[:, ((points["series"] == one) & shared).to_numpy()] for one in (names[0], name))
        differences = interpolate(second - first, times)
        changes = differences - differences[:, :1]
        peaks = np.abs(changes).argmax(axis=1)
        lags, fits = np.full((2, len(means)), np.nan)
        if len(times) >= 4:
            first, second = interpolate(first[selected], times), interpolate(second[selected], times)
            lags[selected], fits[selected] = best_lag(first, second, times)
        columns = {
            "effect": changes[np.arange(len(peaks)), peaks],
            "time": np.where(np.isnan(changes[:, 0]), np.nan, times[peaks]),
            "mean_difference": differences.mean(axis=1),
            "lag": np.where(fits >= _SAME_SHAPE, lags, np.nan),
            "lag_correlation": np.where(fits >= _SAME_SHAPE, fits, np.nan),
        }
        frames.append(_pair_frame(name, names[0], columns))
    return pl.concat(frames)


def _pair_frame(condition: str, reference: str, columns: dict[str, np.ndarray]) -> pl.DataFrame:
    pair = pl.DataFrame({"condition": [condition], "reference": [reference]})
    return pair[np.zeros(len(columns["effect"]), np.uint32)].hstack(pl.DataFrame(columns, nan_to_null=True))


def _best_contrasts(contrasts: pl.DataFrame, merits: pl.Series, n_genes: int) -> pl.DataFrame:
    """One row a gene, from a table that lists all genes for one pair after another."""
    best = merits.fill_null(-np.inf).to_numpy().reshape(-1, n_genes).argmax(axis=0)
    return contrasts[best * n_genes + np.arange(n_genes)]


def _t_tests(logs: Expression, names: list[str], max_p: float) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each gene's clearest pair, with p corrected for the number of pairs; and all pairs."""
    groups = {name: logs.values[:, (logs.samples["condition"] == name).to_numpy()] for name in names}
    pairs = pl.concat(_pair_frame(b, a, _welch(groups[a], groups[b])) for a, b in combinations(names, 2))
    best = _best_contrasts(pairs, -pairs["p_pair"], len(logs.genes))
    p = np.minimum(best["p_pair"].to_numpy() * (len(pairs) // len(best)), 1)
    table = ranking(logs, Tested(np.abs(best["t"].to_numpy()), p))
    table = table.hstack(best.drop("t")[table["row"]])
    return table.with_columns(selected=pl.col("p_pair") < max_p), pairs


def _welch(first: np.ndarray, second: np.ndarray) -> dict[str, np.ndarray]:
    from scipy.special import stdtr

    with np.errstate(invalid="ignore", divide="ignore"):
        sizes = np.array([np.isfinite(group).sum(axis=1) for group in (first, second)])
        means = np.array([np.nansum(group, axis=1) for group in (first, second)]) / sizes
        squares = [np.nansum((group.T - mean) ** 2, axis=0) for group, mean in zip((first, second), means, strict=True)]
        errors = np.array(squares) / (sizes * (sizes - 1))
        t = (means[1] - means[0]) / np.sqrt(errors.sum(axis=0))
        df = errors.sum(axis=0) ** 2 / (errors**2 / (sizes - 1)).sum(axis=0)
    return {"effect": means[1] - means[0], "t": np.where(np.isinf(t), np.nan, t), "p_pair": 2 * stdtr(df, -np.abs(t))}
