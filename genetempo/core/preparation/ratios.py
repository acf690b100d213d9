"""Express samples as log-ratios: to a control at the same time, or to one time of their own series."""

from dataclasses import replace

import numpy as np
import polars as pl

from genetempo.core.errors import InputError, bad_parameter, count, examples
from genetempo.core.journal import note
from genetempo.core.kinds import Expression
from genetempo.core.preparation.groups import (
    condition_names,
    group_means,
    group_numbers,
    pairing_column,
    series_column,
)
from genetempo.core.preparation.profiles import require_times


def check_control(samples: pl.DataFrame, control: str) -> None:
    require_times(samples)
    if len(condition_names(samples, control, "control")) < 2:
        message = f"Every sample is of the control {control!r}, so nothing is left to compare with it."
        raise bad_parameter("control", message)
    unmatched = samples.filter((pl.col("condition") != control).all().over("time"))["sample"]
    if len(unmatched):
        message = f"{control!r} was not sampled at the time of {examples(unmatched)}. Add those to exclude_samples."
        raise InputError("control_missing", message, pointer="/params/control")


def check_baseline(samples: pl.DataFrame, time: float) -> None:
    require_times(samples)
    unmatched = samples.filter((pl.col("time") != time).all().over(series_column(samples)))
    if len(unmatched):
        raise InputError(
            "baseline_missing",
            f"The series of {examples(unmatched['sample'], 3)} has no sample at time {time:g}. "
            f"Its times are {examples(unmatched['time'].unique().sort(), 12)}: choose one, or exclude the series.",
            pointer="/params/baseline_time",
        )


def ratios_to_control(logs: Expression, control: str) -> Expression:
    is_control = (logs.samples["condition"] == control).to_numpy()
    ratios, own = _ratios(logs, is_control, "time")
    note("ratios_to_control", f"Values are log2 ratios to {own} {control!r} at the same time, which is left out.")
    return ratios.take_samples(np.flatnonzero(~is_control))


def ratios_to_baseline(logs: Expression, time: float) -> Expression:
    ratios, own = _ratios(logs, (logs.samples["time"] == time).to_numpy(), series_column(logs.samples))
    note("ratios_to_baseline", f"Values are log2 ratios to {own} time {time:g}, series by series.")
    return ratios


def _ratios(logs: Expression, is_reference: np.ndarray, within: str) -> tuple[Expression, str]:
    """Subtract the references that share `within`: each subject's or replicate's own, if every one has them.

    That keeps replicates independent. A mean of references puts the same noise in all of them.
    """
    groups, own = group_numbers(logs.samples, within), "the mean of"
    if pairing := pairing_column(logs.samples):
        pairs = group_numbers(logs.samples, within, pairing)
        if np.isin(pairs, pairs[is_reference]).all():
            groups, own = pairs, f"each {pairing}'s own"
    references = group_means(logs.values[:, is_reference], groups[is_reference])[:, groups]
    if lost := int(np.count_nonzero(np.isnan(references) & ~np.isnan(logs.values))):
        note("references_missing", f"{count(lost, 'value')} became missing, for lack of the value to divide by.")
    if within == "time" and own == "the mean of" and logs.samples.select("condition", "time").is_duplicated().any():
        message = "Replicates share their control's noise, so select_genes would find too much in these ratios."
        note("control_shared", f"{message} Test the unprepared data with compare_conditions.")
    return replace(logs.without_source(), values=logs.values - references, scale="log_ratio"), own
