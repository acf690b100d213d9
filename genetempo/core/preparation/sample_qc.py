"""Look for samples that failed, or that carry each other's labels."""

from typing import Annotated, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.algorithm import Cost, Request, algorithm
from genetempo.core.errors import InputError, count, examples
from genetempo.core.journal import note
from genetempo.core.kinds import Chart, Expression, Table
from genetempo.core.preparation.groups import (
    followed_subjects,
    group_means,
    group_numbers,
    offsets,
    point_numbers,
    series_column,
)
from genetempo.core.preparation.quantiles import row_quantiles
from genetempo.core.preparation.standard import LOG_SCALES, standard_preparation

_COMPONENTS = 5
_NOISE_PAIRS = 500
_SHALLOW = 0.1  # of the median library
_OUTLYING = 2.0  # times the usual distance
_SWAP_GAIN = 0.7  # of the present squared distance


class SampleQuality(NamedTuple):
    samples: Table
    components: Table
    replicate_correlations: Table


def _check(request: Request) -> None:
    if request.expression.shape[1] < 3:
        raise InputError("too_few_samples", "It takes three samples to tell which one is odd. Give the whole matrix.")


def _cost(request: Request) -> Cost:
    genes, samples = request.expression.shape
    return Cost(1e-7 * genes * samples + 1e-9 * samples**3, 48 * genes * samples + 80 * samples**2)


@algorithm(version=1, check=_check, cost=_cost)
def sample_qc(
    expression: Annotated[Expression, "All samples of an experiment. Give counts raw."],
    *,
    n_genes: Annotated[int, Field(ge=2, description="Compare samples on this many genes, the most variable.")] = 2000,
) -> SampleQuality:
    """Report library sizes, principal components and replicate correlations, and flag likely outliers and swaps.

    A sample's peers are its replicates or, if it has none, its neighbours in time. It is an outlier if it lies over
    twice the usual distance from its nearest peer, or has under a tenth of the median library. Two samples are a
    likely swap if exchanging their labels brings each much closer to its peers. Flags are for you to judge: no sample
    is removed, and without replicates a sharp response looks like an outlier.
    """
    table = _libraries(expression)
    empty = table["detected"] == 0
    if len(empty) - empty.sum() < 3:
        raise InputError("too_few_samples", "Fewer than three samples have any values. Check the matrix.")
    usable = expression.take_samples(np.flatnonzero(~empty.to_numpy())) if empty.any() else expression
    logs, factors, _ = standard_preparation(usable)
    values = _completed(logs.values)
    spread = np.var(values, axis=1)
    varied = values[np.argsort(-spread, kind="stable")[:n_genes]]
    varied -= varied.mean(axis=1, keepdims=True)
    scores, components = _principal_components(varied)
    pairs = _replicate_correlations(values, logs.samples)
    both_ways = pl.concat([pairs.select(sample=end, r="correlation") for end in "ab"])
    found = [
        *([] if factors is None else [factors.select("sample", "size_factor")]),
        scores.insert_column(0, logs.samples["sample"]),
        both_ways.group_by("sample").agg(replicate_correlation=pl.median("r")),
        _misfits(varied, logs.samples),
    ]
    for frame in found:
        table = table.join(frame, on="sample", how="left", maintain_order="left")
    samples = Table(_flagged(table, expression.scale), _charts(components, expression.time_unit))
    return SampleQuality(samples, Table(components), Table(pairs))


def _charts(components: pl.DataFrame, time_unit: str | None) -> list[Chart]:
    time = f"Time ({time_unit})" if time_unit else "Time"
    first, second = (f"{name.upper()} ({share:.0%} of variance)" for name, share in components.head(2).rows())
    by_time = {
        "Replicate agreement": ("replicate_correlation", "Median correlation with replicates"),
        "Library sizes": ("library_size", "Library size"),
    }
    places = Chart(mark="point", title="Principal components", x="pc1", x_title=first, y="pc2", y_title=second)
    places |= {"color": "time", "color_title": time, "shape": "condition"}
    others = [
        Chart(mark="point", title=title, x="time", x_title=time, y=y, y_title=y_title, color="condition")
        for title, (y, y_title) in by_time.items()
    ]
    caption = "Each point is a sample. A ring marks a likely outlier."
    return [chart | {"label": "sample", "marked": "outlier", "caption": caption} for chart in (places, *others)]


def _libraries(expression: Expression) -> pl.DataFrame:
    values, logged = expression.values, expression.scale in LOG_SCALES
    missing = np.isnan(values).sum(axis=0)
    return expression.samples.select("sample", "condition", "time", "replicate", "subject").with_columns(
        library_size=pl.lit(None, pl.Float64) if logged else np.sum(values, axis=0, where=values > 0),
        detected=len(values) - missing if logged else (values > 0).sum(axis=0),
        missing=missing,
    )


def _completed(values: np.ndarray) -> np.ndarray:
    missing = np.isnan(values)
    if not missing.any():
        return values
    note("missing_values_filled", "To compare samples, each missing value was taken as its gene's mean.")
    return np.where(missing, group_means(values, np.zeros(values.shape[1], int)), values)[~missing.all(axis=1)]


def _principal_components(centred: np.ndarray) -> tuple[pl.DataFrame, pl.DataFrame]:
    powers, directions = np.linalg.eigh(centred.T @ centred)
    powers = np.maximum(powers[::-1], 0)
    if not powers[0]:
        raise InputError("no_usable_genes", "All samples are identical. Check the matrix.")
    names = [f"pc{number}" for number in range(1, min(_COMPONENTS, len(powers) - 1) + 1)]
    scores = (directions[:, ::-1] * np.sqrt(powers))[:, : len(names)]
    scores *= np.sign(scores[np.abs(scores).argmax(axis=0), np.arange(len(names))])  # LAPACK's signs are arbitrary
    explained = pl.DataFrame({"component": names, "variance_explained": powers[: len(names)] / powers.sum()})
    return pl.from_numpy(scores, names, orient="row"), explained


def _are_replicates(samples: pl.DataFrame) -> np.ndarray:
    points = point_numbers(samples)
    labelled = (samples["time"].is_not_null() | samples[series_column(samples)].is_not_null()).to_numpy()
    return (points == points[:, None]) & labelled & ~np.eye(len(points), dtype=bool)


def _replicate_correlations(values: np.ndarray, samples: pl.DataFrame) -> pl.DataFrame:
    first, second = np.nonzero(np.triu(_are_replicates(samples)))
    with np.errstate(invalid="ignore", divide="ignore"):
        means = values.mean(axis=0)
        covariances = values.T @ values / len(values) - np.outer(means, means)
        correlations = covariances[first, second] / np.sqrt(covariances[first, first] * covariances[second, second])
    names = samples["sample"]
    return pl.DataFrame({"a": names[first], "b": names[second], "correlation": correlations}, nan_to_null=True)


def _peers(samples: pl.DataFrame) -> np.ndarray:
    """Samples x samples: a row marks its replicates, or else its neighbours in time, or else all the others."""
    series = group_numbers(samples, series_column(samples))
    steps = samples.select(pl.col("time").rank("dense").over(series_column(samples)).cast(float)).to_series().to_numpy()
    peers = _are_replicates(samples)
    for fallback in (
        (series == series[:, None]) & (np.abs(steps - steps[:, None]) == 1),
        ~np.eye(len(peers), dtype=bool),
    ):
        alone = ~peers.any(axis=1)
        peers[alone] = fallback[alone]
    return peers


def _levelled(values: np.ndarray, samples: pl.DataFrame) -> np.ndarray:
    """Take out the subjects' or replicates' own levels, if those are much of what sets replicates apart."""
    if not (subjects := followed_subjects(samples)):
        return values
    points = point_numbers(samples)
    shifts = offsets(values, group_numbers(samples, *subjects), points)
    scatter = values - group_means(values, points)[:, points]
    return values - shifts if np.sum(shifts**2) > np.sum(scatter**2) / 3 else values


def _misfits(varied: np.ndarray, samples: pl.DataFrame) -> pl.DataFrame:
    """`distance` to the nearest peer, as a multiple of the usual one, and the sample it was likely swapped with."""
    varied = _levelled(varied, samples)
    peers, replicates = _peers(samples), _are_replicates(samples).sum(axis=1)
    # The most variable genes include the noisiest, which would drown the rest: measure each in units of its noise.
    first, second = np.nonzero(peers)
    pairs = slice(None, None, -(-len(first) // _NOISE_PAIRS))
    (noise,) = row_quantiles((varied[:, first[pairs]] - varied[:, second[pairs]]) ** 2, 0.5)
    varied = varied / np.sqrt(noise + (np.quantile(noise, 0.25) or 1))[:, None]
    products = varied.T @ varied
    squared = np.maximum(products.diagonal() + products.diagonal()[:, None] - 2 * products, 0)
    swaps = _swaps(squared, peers, replicates > 0)
    squared = squared[np.ix_(swaps, swaps)]  # a swap is not to make outliers of the two, or of their peers
    nearest = np.sqrt(np.where(peers, squared, np.inf).min(axis=1))
    # Replicates all scatter more where expression changes fast; that makes none of them the odd one.
    usual = np.where(replicates > 1, np.where(peers, nearest, np.inf).min(axis=1), 0)
    for alike in (replicates > 0, replicates == 0):
        if alike.any():
            nearest[alike] /= np.maximum(usual[alike], np.median(nearest[alike]) or nearest[alike].mean() or 1)
    names = samples["sample"]
    partner = pl.when(pl.col("swapped_with") != pl.col("sample")).then("swapped_with")
    return pl.DataFrame({"sample": names, "distance": nearest[swaps], "swapped_with": names[swaps]}).with_columns(
        partner
    )


def _swaps(squared: np.ndarray, peers: np.ndarray, replicated: np.ndarray) -> np.ndarray:
    """For each label, the sample that should have it. The clearest exchange is made first, and the rest judged anew."""
    places = np.arange(len(peers))
    weights = peers / peers.sum(axis=1, keepdims=True)
    # In a sequence, a sample at a turning point fits an end as well as its own place: ask more there.
    needed = np.where(replicated & replicated[:, None], _SWAP_GAIN, _SWAP_GAIN**2)
    while True:
        moved = squared @ weights.T + squared * weights.T  # [i, j]: i's mean to the peers of place j, with j at i's
        ratios = moved / (moved.diagonal()[:, None] + 1e-12)
        settled = (places != np.arange(len(places))) | (moved.diagonal() < 1e-9)
        convincing = (np.maximum(ratios, ratios.T) < needed) & ~settled & ~settled[:, None]
        if not convincing.any():
            return places
        gains = (moved.diagonal()[:, None] - moved) * peers.sum(axis=1)[:, None]
        pair = np.array(np.unravel_index(np.where(convincing, gains + gains.T, -np.inf).argmax(), gains.shape))
        order = np.arange(len(places))
        order[pair] = pair[::-1]
        places, squared = places[order], squared[np.ix_(order, order)]


def _flagged(table: pl.DataFrame, scale: str) -> pl.DataFrame:
    shallow = (pl.col("library_size") < _SHALLOW * pl.median("library_size")) & pl.lit(scale == "counts")
    reason = (
        pl.when(pl.col("detected") == 0)
        .then(pl.lit("empty"))
        .when(shallow)
        .then(pl.lit("small library"))
        .when(pl.col("distance") > _OUTLYING)
        .then(pl.lit("far from its peers"))
    )
    table = table.with_columns(outlier=reason.is_not_null(), reason=reason)
    swapped = table.filter(pl.col("sample") < pl.col("swapped_with")).select("sample", "swapped_with").rows()
    if swapped:
        pairs = "; ".join(f"{a!r} and {b!r}" for a, b in swapped)
        message = f"These fit better under each other's labels: {pairs}. With two replicates, it may be their partners."
        note("likely_swaps", message, caution=True)
    if len(outliers := table.filter("outlier")["sample"]):
        message = f"{count(len(outliers), 'likely outlier')}: {examples(outliers)}. prepare can exclude samples."
        note("likely_outliers", message, caution=True)
    elif not swapped:
        note("samples_agree", f"None of the {len(table):,} samples looks like an outlier or a swap.", caution=True)
    return table
