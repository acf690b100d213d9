"""Rank genes by how clearly they change over time, and keep the best."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Literal, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.algorithm import Request, algorithm
from genetempo.core.errors import bad_parameter, count
from genetempo.core.ids import match_or_refuse
from genetempo.core.journal import note, settle
from genetempo.core.kinds import Expression, GeneSets, Table
from genetempo.core.preparation.effects import Design
from genetempo.core.preparation.groups import group_numbers, mostly_spans, point_numbers
from genetempo.core.preparation.measurements import Measurements, Model, Paired, Part, check_pairing, response_shapes
from genetempo.core.preparation.moderated import Tested, weighted_f
from genetempo.core.preparation.profiles import interpolate, point_means, point_samples, series_slices, time_points
from genetempo.core.preparation.ranking import by_variance, ranking, volcano
from genetempo.core.preparation.spline import Spline

DEFAULT_FDR = 0.05


class SelectedGenes(NamedTuple):
    expression: Expression | None
    ranking: Table


class Curves(NamedTuple):
    """One series: its spline, the penalty chosen for it, and every gene's mean at its times, gaps filled."""

    spline: Spline
    penalty: float
    means: np.ndarray


def _points(samples: pl.DataFrame) -> pl.DataFrame:
    """Two times can be compared if there are replicates. Without any, it takes four to see a smooth curve."""
    return time_points(samples, 2 if point_numbers(samples).max() + 1 < len(samples) else 4)


def _check(request: Request) -> None:
    samples = request.expression.sample_frame()
    if request.untimed == "variance" and (request.n_genes is None or request.fdr or request.curves != "raw"):
        raise bad_parameter("untimed", "Ranking by variance needs n_genes and curves=raw, and has no fdr.")
    if not _goes_by_variance(samples, request.untimed):
        _points(samples)
        check_pairing(request.paired, samples)


def _goes_by_variance(samples: pl.DataFrame, untimed: str) -> bool:
    return untimed == "variance" and samples["time"].has_nulls()


@algorithm(version=1, cite=["carey2016", "smyth2004", "benjamini1995"], check=_check)
def select_genes(
    expression: Annotated[Expression, "A time course. Give counts raw, so that they can be weighted."],
    keep: Annotated[GeneSets | None, "Genes to keep as well, whatever their rank, such as regulators."] = None,
    *,
    n_genes: Annotated[int | None, Field(ge=1, description="Keep at most this many genes, the best first.")] = None,
    fdr: Annotated[
        float | None, Field(gt=0, le=1, description="Keep genes with p_adj up to this: 0.05, unless n_genes is given.")
    ] = None,
    curves: Annotated[
        Literal["smoothed", "raw"], Field(description="Return each gene's spline at each time, or its samples' values.")
    ] = "smoothed",
    method: Annotated[
        Literal["moderated", "carey"],
        Field(description="Let genes borrow strength from each other, or use the F of Carey et al. as published."),
    ] = "moderated",
    paired: Paired = None,
    untimed: Annotated[
        Literal["refuse", "variance"],
        Field(description="If a sample has no time: refuse, or rank the genes by variance, without a test."),
    ] = "refuse",
) -> SelectedGenes:
    """Rank genes by the evidence that they change over time, in any series, and keep the best.

    The statistic is a smoothing spline's F: the variation along smooth curves, over the variation between replicates
    or, without any, along the roughest curves. Unlike Carey et al. 2016, we moderate each gene's variance, learn from
    the responding genes how much each curve counts, and take p from the statistic's own null distribution, since the
    F distribution finds too much. Noise is assumed to be independent from one time to the next.

    Selected and smoothed noise looks like modules, so `expression` also carries the unsmoothed values of all the genes
    tested, in which the clustering algorithms test their modules. Its .gt file keeps them; a .tsv does not.
    """
    if n_genes is None and fdr is None:
        fdr = DEFAULT_FDR
        settle(fdr=fdr)
    measured = Measurements.of(expression)
    logs = measured.expression
    if _goes_by_variance(logs.samples, untimed):
        table, kept = _select(logs, by_variance(logs), n_genes, fdr, keep)
        return SelectedGenes(kept, Table(table.drop("row")))
    points = _points(expression.samples)
    model = measured.choose_pairing(paired, partial(_models, logs.samples, points))
    means = point_means(logs, points)
    series = _curves(logs, points, means)
    table = ranking(logs, measured.test(model) if method == "moderated" else _carey(measured, model, series))

    smoothed = np.hstack([one.spline.smooth(one.means, one.penalty) for one in series])
    amplitude = np.fmax.reduce([np.ptp(smoothed.T[part].copy(), axis=0) for part in series_slices(points)])
    table = table.with_columns(amplitude=pl.Series(amplitude[table["row"]]).fill_nan(None))
    table, kept = _select(logs, table, n_genes, fdr, keep)
    if kept is not None and curves == "smoothed":
        df = ", ".join(f"{one.spline.kept(one.penalty).sum():.1f}" for one in series)
        note("smoothed", f"Values are smoothing splines ({df} degrees of freedom), through replicates and over gaps.")
        samples = point_samples(logs, points["columns"].to_list())
        unsmoothed = point_means(logs.source, points) if logs.source else means
        rows = table.filter("selected")["row"].to_numpy()
        kept = replace(kept, values=smoothed[rows], samples=samples, source_values=unsmoothed)
    return SelectedGenes(
        kept, Table(table.drop("row"), [volcano("amplitude", "Range of the fitted curve (log scale)")])
    )


def _select(
    logs: Expression, table: pl.DataFrame, n_genes: int | None, fdr: float | None, keep: GeneSets | None
) -> tuple[pl.DataFrame, Expression | None]:
    """The ranking with the column `selected`, and those genes' values."""
    chosen = pl.int_range(pl.len()) < min(n_genes or len(table), len(table))
    table = table.with_columns(selected=chosen & (pl.col("p_adj") <= fdr) if fdr else chosen)
    _note_selection(table, fdr or DEFAULT_FDR, n_genes)
    if not table["selected"].any():
        return table, None
    if keep is not None:
        places = match_or_refuse(keep.genes[np.unique(keep.members)], table["gene"], "the list", "the matrix")
        added = np.isin(np.arange(len(table)), places) & ~table["selected"].to_numpy()
        table = table.with_columns(selected=table["selected"] | pl.Series(added))
        listed = f"{np.count_nonzero(places >= 0):,} of {count(len(places), 'listed gene')} could be ranked"
        note("listed_genes_kept", f"{listed}, and were kept whatever their rank. That added {added.sum():,}.")
    source = logs.source or logs  # after an earlier selection, these values may be smoothed already
    held = f"The unsmoothed values of all {count(len(source.genes), 'gene')} were kept for testing modules"
    note("source_kept", f"{held} (in the matrix's .gt file, but not in its .tsv).")
    return table, logs.take_genes(table.filter("selected")["row"].to_numpy()).with_source(source)


def _models(samples: pl.DataFrame, points: pl.DataFrame, pairing: str | None) -> list[Model]:
    """Each series is fitted by itself, with a level for the whole of it or for each subject that it follows."""
    model = []
    for series in series_slices(points):
        columns = np.concatenate(points[series]["columns"].to_list())
        own, level = samples[columns], np.zeros(len(columns), int)
        groups = group_numbers(own, pairing) if pairing and mostly_spans(own, (pairing,), "time") else level
        shapes = response_shapes(own["time"].to_numpy())
        model.append(Part(columns, Design(groups, level, shapes), np.arange(shapes.shape[1]) + 1, (groups,)))
    return [model]


def _curves(logs: Expression, points: pl.DataFrame, all_means: np.ndarray) -> list[Curves]:
    series = []
    for part in series_slices(points):
        times, means, columns = points[part]["time"].to_numpy(), all_means[:, part], points[part]["columns"]
        replicates = columns.list.len().to_numpy().astype(int)
        members, spline = np.concatenate(columns.to_list()), Spline.over(times, replicates)
        filled = interpolate(means, times)
        tuning = spline.tuning_genes(filled)
        scatter = np.nansum((logs.values[np.ix_(tuning, members)] - means[tuning].repeat(replicates, axis=1)) ** 2)
        penalty = spline.best_penalty(filled[tuning], scatter)
        series.append(Curves(spline, penalty, filled))
    return series


def _carey(measured: Measurements, model: Model, series: list[Curves]) -> Tested:
    """((RSS0 - RSS1) / (df - 1)) / (RSS1 / (n - df)), with RSS0 about the mean and RSS1 about the spline."""
    exact = [
        replace(part, design=replace(part.design, shapes=one.spline.shapes[:, 1:].repeat(one.spline.replicates, 0)))
        for part, one in zip(model, series, strict=True)
    ]
    effects, kept = measured.fit(exact), np.concatenate([one.spline.kept(one.penalty)[1:] for one in series])
    left = (1 - kept) ** 2
    statistic, p = weighted_f(effects, 1 - left, left)
    # The paper counts degrees of freedom by the smoother's trace, not by the weights of the squares.
    used, df = np.isfinite(effects.squares), effects.residual_df
    with np.errstate(invalid="ignore", divide="ignore"):
        return Tested(
            statistic * (used @ (1 - left)) / (used @ kept) * (used @ (1 - kept) + df) / (used @ left + df), p
        )


def _note_selection(table: pl.DataFrame, fdr: float, n_genes: int | None) -> None:
    passing, kept = int((table["p_adj"] <= fdr).sum()), int(table["selected"].sum())
    message = (
        f"Of {count(len(table), 'gene')} tested, {passing:,} change over time at a false discovery rate of {fdr:g}"
    )
    if table["p_adj"].has_nulls():
        message = f"Not every sample has a time, so nothing was tested. Of {count(len(table), 'gene')}"
        note("ranked_by_variance", f"{message}, the {kept:,} whose log values vary most were kept.", caution=True)
    elif not kept:
        fix = "Raise fdr" if n_genes else "Give n_genes"
        note("no_genes_selected", f"{message}, so no matrix is returned. {fix} to keep the best.", caution=True)
    elif kept > passing:
        warning = f"The other {kept - passing:,} kept may be noise."
        note("unconvincing_genes_selected", f"{message}. {warning}", caution=True)
    else:
        note("genes_selected", f"{message}; {kept:,} were kept.", caution=True)
