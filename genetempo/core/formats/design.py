"""The design of an experiment, from columns that describe its samples or else from their names."""

from collections.abc import Sequence

import polars as pl

from genetempo.core.errors import InputError, count, examples
from genetempo.core.formats import sample_names
from genetempo.core.formats.options import ReadOptions
from genetempo.core.formats.table import is_called, words
from genetempo.core.formats.times import UNIT, read_times, unit_of_column
from genetempo.core.journal import note
from genetempo.core.kinds import SampleSheet

_PLAIN_TIME = rf"(time( point)?s?|tp|t|zeit)( in)?( ({UNIT}))?"
TIME = rf"{_PLAIN_TIME}|(?![smw]$)({UNIT})( (post|after|since|of|pi)\b.*)?|.*\btime( point)?s?\b.*"
REPLICATE = r"(bio(logical)? )?(rep|repl|replicate)s?( (id|no|number))?"
SUBJECT = r"(subject|donor|patient|individual|participant|animal|mouse|volunteer)( (id|no|number))?"
CONDITION = (
    r"(.* )?(condition|cond|treatment|genotype|strain|group|infection|virus|stimulus|stimulation|drug|compound|agent"
    r"|dose|cell line|cell type|tissue|diet|perturbation|mutant|knock (down|out)|sirna|medium|temperature|disease"
    r"|phenotype|exposure|ecotype|cultivar)s?( (name|type|status|state|variation|ch1))?"
)
_FACTORS = {"replicate": REPLICATE, "subject": SUBJECT, "series": "series"}


def describe_samples(
    names: Sequence[str], columns: pl.DataFrame, labels: Sequence[str], lines: Sequence[int], options: ReadOptions
) -> SampleSheet:
    """`columns` describe the samples in any words. What they do not say is looked for in `labels`."""
    rest = {column.name: column for column in columns}
    found = {"sample": pl.Series(names, dtype=pl.String)}
    split = sample_names.split_times(labels, options)
    unit = None
    if (name := _time_column(rest, options)) is not None:
        times, unit = read_times(rest.pop(name).to_list(), options, unit=unit_of_column(name), lines=lines)
    elif split:
        times, unit = read_times(split.times, options)
        note("times_from_names", f"Times were read from the sample names, such as {split.times[-1]!r}.")
    else:
        times = [None] * len(names)
    found["time"] = pl.Series(times, dtype=pl.Float64)
    if len(untimed := found["sample"].filter(found["time"].is_null())):
        message = f"No time is known for {count(len(untimed), 'sample')}: {examples(untimed, 3)}."
        note("times_missing", f"{message} A sample sheet with the columns sample and time gives them.")

    for factor, pattern in _FACTORS.items():
        called = sorted((name for name in rest if is_called(name, pattern)), key=lambda name: rest[name].null_count())
        if called and rest[called[0]].count():
            found[factor] = _one_spelling(rest.pop(called[0]))
    if (condition := _condition(rest, found["time"], options)) is not None:
        found["condition"] = condition
    if found["time"].count() and labels:
        _fill_from_names(found, split.rests if split else labels, options)
    _note_lookalikes(found, rest)
    reserved = {*found, "condition", "replicate", "subject"}
    kept = {f"{name}_as_given" if name in reserved else name: column for name, column in rest.items() if column.count()}
    return SampleSheet(pl.DataFrame(kept | found), unit)


def _choose(columns: dict[str, pl.Series], wanted: str) -> str:
    for name in columns:
        if words(name) == words(wanted):
            return name
    message = f"No column called {wanted!r} describes the samples. Choose among: {examples(list(columns), 12)}."
    raise InputError("missing_column", message)


def _time_column(columns: dict[str, pl.Series], options: ReadOptions) -> str | None:
    if options.time_column:
        return _choose(columns, options.time_column)
    called = [name for name, column in columns.items() if is_called(name, TIME) and column.count()]
    if len(called) > 1:
        called.sort(
            key=lambda name: (columns[name].n_unique() == 1, not unit_of_column(name), not is_called(name, _PLAIN_TIME))
        )
        if any(
            pl.DataFrame([columns[called[0]], columns[name]]).n_unique() > columns[called[0]].n_unique()
            for name in called[1:]
        ):
            message = f"The columns {examples(called)} hold different times. Name one in the option time_column."
            raise InputError("ambiguous_time", message)
        note("time_column_chosen", f"Times are from {called[0]!r}, not {examples(called[1:])}. See time_column.")
    return called[0] if called else None


def spelling_key(labels: pl.Expr) -> pl.Expr:
    """What two spellings of one label have in common."""
    return labels.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")


def _one_spelling(column: pl.Series) -> pl.Series:
    """`Mock` among `mock` is a slip of the hand, and would split a series in two."""
    column = column.str.replace(r"^(\d+)\.0$", "$1")
    key = spelling_key(pl.col("value"))
    frame = column.to_frame("value").with_columns(key=key, uses=pl.len().over("value"))
    # Short labels that differ in case, such as the genotypes Aa and aa, may be meant to.
    usual = pl.col("value").get(pl.col("uses").arg_max()).over("key")
    slip = (pl.col("key").str.len_chars() > 2) | (pl.col("uses") == 1)
    merged = frame.select(pl.when(slip).then(usual).otherwise("value")).to_series()
    if len(changed := column.filter(column != merged).unique(maintain_order=True)):
        note("spellings_merged", f"In {column.name!r}, these took the spelling of the others: {examples(changed)}.")
    return merged.alias(column.name)


def _condition(columns: dict[str, pl.Series], times: pl.Series, options: ReadOptions) -> pl.Series | None:
    """Join the columns that tell samples apart, so that unlike samples are never averaged as replicates."""
    if options.condition_columns is not None:
        parts = [_one_spelling(columns[_choose(columns, name)]) for name in options.condition_columns]
    else:
        called = [name for name, column in columns.items() if is_called(name, CONDITION) and column.count()]
        called.sort(key=lambda name: (words(name) != "condition", is_called(name, "(.* )?group")))
        candidates = [
            _without_times(_one_spelling(columns[name]), options) for name in called if name != "replicate_group"
        ]
        parts = []
        for column in candidates:
            groups = pl.DataFrame(parts).n_unique() if parts else 1
            # A column with one time to each of its values only renames the times.
            names_times = (
                times.n_unique() > 1 and pl.DataFrame([column, times.alias("")]).n_unique() == column.n_unique()
            )
            if pl.DataFrame([*parts, column]).n_unique() > groups and not (
                names_times and words(column.name) != "condition"
            ):
                parts.append(column)
        parts = parts or [column for column in candidates if column.n_unique() == 1 and column.count()][:1]
    if not parts:
        return None
    names = [part.name for part in parts]
    if len(parts) == 1 and words(names[0]) == "condition":
        del columns[names[0]]
    else:
        message = f"The condition is made of {examples(names)}. The option condition_columns chooses others."
        note("condition_from_columns", message)
    joined = pl.select(pl.concat_str([pl.lit(part) for part in parts], separator="_", ignore_nulls=True))
    return joined.to_series().replace("", None)


def _without_times(column: pl.Series, options: ReadOptions) -> pl.Series:
    """A group such as `wt_2h` is the condition `wt`."""
    values = column.to_list()
    if not all(value and sample_names.is_timed(value) for value in values):
        return column
    if not (split := sample_names.split_times(values, options)) or len(set(split.times)) == 1:
        return column
    note("times_taken_from_condition", f"The times in the column {column.name!r} are no part of the condition.")
    return pl.Series(column.name, [rest.strip("_-. ") or None for rest in split.rests], pl.String)


def _fill_from_names(found: dict[str, pl.Series], rests: Sequence[str], options: ReadOptions) -> None:
    named = {factor: pl.Series(values, dtype=pl.String) for factor, values in sample_names.design(rests).items()}
    known = [found[factor] for factor in _FACTORS if factor in found]
    if "condition" in named:
        condition = named["condition"]
        repeats_known = any(
            pl.DataFrame({"a": condition, "b": column}).n_unique() == condition.n_unique() == column.n_unique()
            for column in known
        )
        spans_times = pl.DataFrame({"a": condition, "b": found["time"]}).n_unique() > condition.n_unique()
        if "series" in found or options.condition_columns is not None or repeats_known or not spans_times:
            del named["condition"]
    new = {
        factor: column
        for factor, column in named.items()
        if factor not in found and not (known and factor != "condition")
    }
    if new:
        said = "; ".join(
            f"{factor}s {examples(column.drop_nulls().unique(maintain_order=True))}" for factor, column in new.items()
        )
        note("design_from_names", f"The sample names gave the {said}. A sample sheet overrides them.")
    found.update(new)


def _note_lookalikes(found: dict[str, pl.Series], rest: dict[str, pl.Series]) -> None:
    """Warn where a column that was not understood is all that tells samples apart."""
    design = pl.DataFrame({name: column for name, column in found.items() if name != "sample"})
    if found["time"].has_nulls() or design.n_unique() == len(design):
        return
    telling = [
        name
        for name, column in rest.items()
        if column.n_unique() < len(column) and design.with_columns(other=column).n_unique() > design.n_unique()
    ]
    if telling:
        note(
            "samples_taken_for_replicates",
            f"Samples that differ only in {examples(telling)} count as replicates. If they are not, name the columns "
            "that make a condition in the option condition_columns.",
        )
