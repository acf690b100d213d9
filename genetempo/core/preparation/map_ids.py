"""Rename genes, so that they match an annotation or another data set."""

from typing import Annotated, Literal, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.algorithm import Request, algorithm
from genetempo.core.errors import InputError, bad_parameter, count, examples
from genetempo.core.ids import match_ids, match_or_refuse
from genetempo.core.journal import note, settle
from genetempo.core.kinds import Expression, Table
from genetempo.core.preparation.collapse import Collapse, check_collapse, collapse
from genetempo.core.preparation.standard import keep_genes

NAME_COLUMN = "gene_name"
_NO_NAME = ["", "-", "--", "---", "NA", "N/A", "NaN", "nan", "null", "#N/A"]
_USUAL_COLLAPSE: dict[str, Collapse] = {"counts": "sum", "linear": "sum", "log": "strongest", "log_ratio": "mean"}


class MappedIds(NamedTuple):
    expression: Expression
    mapping: Table


def _check(request: Request) -> None:
    check_collapse(request.combine, request.expression.scale, "combine")
    if request.id_map is None:
        check_name_column(request.expression.gene_columns, request.to_column or NAME_COLUMN)
    check_id_map(request)


def check_id_map(request: Request) -> None:
    if request.id_map is None:
        if request.from_column:
            raise InputError(
                "missing_input", "from_column names a column of id_map. Give one.", pointer="/inputs/id_map"
            )
        return
    columns = list(request.id_map.columns)
    if len(columns) < 2 or (request.from_column and request.from_column == request.to_column):
        message = "The id map needs two columns: the present ids and the new ones."
        raise InputError("invalid_data", message, pointer="/inputs/id_map")
    for parameter in ("from_column", "to_column"):
        if (name := getattr(request, parameter)) is not None and name not in columns:
            message = f"The id map has no column {name!r}. It has: {examples(columns, 10)}."
            raise bad_parameter(parameter, message)


def check_name_column(columns: list[str], wanted: str = NAME_COLUMN) -> None:
    if wanted not in columns:
        other = f", or one of the matrix's columns as to_column: {examples(columns)}" if columns else ""
        message = f"The matrix has no column {wanted!r} to take new ids from. Give map_ids an id_map{other}."
        raise InputError("missing_input", message, pointer="/inputs/expression")


@algorithm(version=1, check=_check)
def map_ids(
    expression: Expression,
    id_map: Annotated[Table | None, "Present and new ids. Without it, the matrix's own gene names are used."] = None,
    *,
    from_column: Annotated[
        str | None, Field(description="The id map's column of present ids: by default, the one that matches most.")
    ] = None,
    to_column: Annotated[
        str | None, Field(description="The column of new ids: by default the id map's first other one, or gene_name.")
    ] = None,
    unmapped: Annotated[
        Literal["keep", "drop"], Field(description="Keep genes with no new id, or several, as they are, or drop them.")
    ] = "keep",
    combine: Annotated[
        Collapse | None,
        Field(description="For rows that get one id. By default: sum if unlogged, strongest of logs, mean of ratios."),
    ] = None,
) -> MappedIds:
    """Give genes other ids, from a table or from the matrix's own column of names, and report how many matched.

    Ids match as written, but for Ensembl versions. An id with several new ones is ambiguous and is not renamed, since
    copying its row would count one measurement several times. `mapping` says what became of every row.
    """
    if id_map is None:
        settle(to_column=to_column or NAME_COLUMN)
        mapping = own_names(expression, to_column or NAME_COLUMN)
    else:
        mapping = looked_up(expression.genes, "the matrix", id_map, from_column, to_column)
    combine = combine or _USUAL_COLLAPSE[expression.scale]
    settle(combine=combine)
    return MappedIds(renamed(expression, mapping, combine, drop=unmapped == "drop"), Table(mapping))


def own_names(expression: Expression, column: str = NAME_COLUMN) -> pl.DataFrame:
    names = _cleaned(expression.gene_info[column])
    return _mapping(expression.genes, names, names.is_not_null().to_numpy().astype(int))


def renamed(expression: Expression, mapping: pl.DataFrame, combine: Collapse, *, drop: bool = False) -> Expression:
    mapped = mapping["new_id"].is_not_null()
    if not mapped.any():
        raise InputError("ids_do_not_match", "No gene has a single new id. Check the column that they are taken from.")
    ambiguous = int((mapping["status"] == "ambiguous").sum())
    message = f"{mapped.sum():,} of {count(len(mapped), 'id')} ({mapped.to_numpy().mean():.1%}) were mapped."
    message += f" {count(ambiguous, 'id')} had several new ids." if ambiguous else ""
    note("ids_mapped", message + ("" if drop or mapped.all() else " The rest keep their ids."), caution=True)
    ids = mapping["new_id"].fill_null(mapping["gene"])
    if drop:
        expression = keep_genes(expression, mapped.to_numpy(), "unmapped_genes_left_out", "for having no new id", "")
        ids = ids.filter(mapped)
    return collapse(expression, ids, combine)


def _cleaned(ids: pl.Series) -> pl.Series:
    return ids.str.strip_chars().replace(_NO_NAME, None)


def _mapping(genes: pl.Series, new_ids: pl.Series, choices: np.ndarray) -> pl.DataFrame:
    status = pl.Series(["unmapped", "mapped", "ambiguous"])[np.minimum(choices, 2)]
    table = pl.DataFrame({"gene": genes, "new_id": new_ids, "status": status})
    return table.with_columns(pl.when(status="mapped").then("new_id"))


def looked_up(genes: pl.Series, origin: str, id_map: Table, source: str | None, target: str | None) -> pl.DataFrame:
    """`gene`, its `new_id` if it has exactly one, and its `status`."""
    table = id_map.frame.cast(pl.String)
    source = source or max(
        (name for name in table.columns if name != target),
        key=lambda name: int((match_ids(genes, _cleaned(table[name])) >= 0).sum()),
    )
    target = target or next(name for name in table.columns if name != source)
    settle(from_column=source, to_column=target)
    note("id_columns", f"Ids were looked up in the column {source!r} and replaced from {target!r}.")
    pairs = pl.DataFrame({"old": _cleaned(table[source]), "new": _cleaned(table[target])}).drop_nulls()
    known = pairs.group_by("old", maintain_order=True).agg(pl.first("new"), choices=pl.n_unique("new"))
    found = match_or_refuse(genes, known["old"], origin, "the id map")
    return _mapping(genes, known["new"][found], np.where(found < 0, 0, known["choices"].to_numpy()[found]))
