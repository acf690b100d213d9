"""A protein matrix, made ready and set beside the mRNA of the same samples."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from genetempo.core.errors import InputError, count, examples
from genetempo.core.formats.times import SECONDS
from genetempo.core.journal import note
from genetempo.core.kinds import Expression
from genetempo.core.preparation.groups import group_means
from genetempo.core.preparation.series import sample_series
from genetempo.core.preparation.standard import standard_preparation


class Matching(NamedTuple):
    """The points that both assays measured, and the point of each of their samples (-1 for none)."""

    points: pl.DataFrame
    """`series`, `time` and `group`, as in `sample_series`."""
    of_mrna: np.ndarray
    of_proteins: np.ndarray


def logged_proteins(proteins: Expression) -> Expression:
    """On a log scale, without the samples that hold no value."""
    if proteins.scale == "linear" and (zeros := np.count_nonzero(proteins.values == 0)):
        note("zeros_are_missing", f"{count(int(zeros), 'protein intensity', 'protein intensities')} of 0: missing.")
        proteins = replace(proteins, values=np.where(proteins.values == 0, np.nan, proteins.values))
    empty = np.isnan(proteins.values).all(axis=0)
    if empty.all():
        raise InputError("no_values", "The protein matrix holds no value.", pointer="/inputs/proteins")
    if empty.any():
        names = examples(proteins.samples["sample"].filter(empty))
        note("empty_samples_left_out", f"Protein samples without any value were left out: {names}.")
        proteins = proteins.take_samples(np.flatnonzero(~empty))
    return standard_preparation(proteins).expression


def match_samples(mrna: pl.DataFrame, proteins: pl.DataFrame, units: tuple[str | None, str | None]) -> Matching:
    """Match two sample sheets by condition, time and replicate, or by name if they lack times.

    Replicates that cannot be paired are averaged. Needs no values, so checks use it.
    """
    factor = SECONDS[units[1]] / SECONDS[units[0]] if units[0] in SECONDS and units[1] in SECONDS else 1
    left, right = _labels(mrna, 1), _labels(proteins, factor)
    # One condition needs no name.
    named = any(side["condition"].n_unique() > 1 for side in (left, right)) or not (
        left["condition"].has_nulls() or right["condition"].has_nulls()
    )
    place = ["condition", "moment"] if named else ["moment"]

    def shared(keys: list[str]) -> pl.DataFrame:
        return left.join(right, on=keys, how="semi", nulls_equal=True, maintain_order="left")

    if left["time"].has_nulls() or right["time"].has_nulls() or shared(place).is_empty():
        keys = ["sample"]
    else:
        pairings = ([*place, "replicate"], [*place, "replicate", "group"], [*place, "sample"])
        distinct = (keys for keys in pairings if all(side.n_unique(keys) == len(side) for side in (left, right)))
        most = shared(place).n_unique(place) / 2
        keys = next((keys for keys in distinct if len(shared(keys).unique(place)) > most), place)
    points = shared(keys).unique(keys, keep="first", maintain_order=True)
    if points.is_empty():
        raise InputError(
            "samples_do_not_match",
            f"No protein sample has the name, or the condition and time, of an mRNA sample. mRNA: {_shown(left)}. "
            f"Proteins: {_shown(right)}. Give both a sample sheet with the same conditions and times.",
            pointer="/inputs/proteins",
        )
    if keys is place:
        points = points.with_columns(series=pl.col("group").fill_null("")).sort("series", "time")
        note("replicates_averaged", "The two assays' replicates do not pair up, so their means were matched.")
    numbered = points.select(keys).with_row_index("point")
    of_mrna, of_proteins = (
        side.join(numbered, on=keys, how="left", nulls_equal=True).sort("column")["point"].cast(int).fill_null(-1)
        for side in (left, right)
    )
    by = (
        "name"
        if keys == ["sample"]
        else ", ".join(keys).replace("moment", "time").replace("group", "series").replace("sample", "name")
    )
    note("samples_matched", f"Matching by {by} gave {count(len(points), 'sample')} with both mRNA and protein.")
    for assay, sheet, found in (("mRNA", mrna, of_mrna), ("protein", proteins, of_proteins)):
        if len(alone := sheet["sample"].filter(found < 0)):
            note(
                "samples_unmatched", f"The other assay lacks {count(len(alone), f'{assay} sample')}: {examples(alone)}."
            )
    return Matching(points.select("series", "time", "group"), of_mrna.to_numpy(), of_proteins.to_numpy())


def at_points(values: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Rows x matched points, from the point of each column."""
    return group_means(values[:, points >= 0], points[points >= 0])


def _labels(samples: pl.DataFrame, time_factor: float) -> pl.DataFrame:
    series = sample_series(samples)
    conditions = samples["condition"].gather(series["column"])
    return series.with_columns(
        condition=conditions if conditions.count() else series["group"], moment=(pl.col("time") * time_factor).round(6)
    )


def _shown(labels: pl.DataFrame) -> str:
    rows = labels.select("sample", "condition", "time").head(3).rows()
    return ", ".join(f"{examples(row[:1])} ({examples(row[1:])})" for row in rows)
