"""`read`: choose the kind and the format, read the companions, and attach the report."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from genetempo.core.enrichment.propagate import propagate
from genetempo.core.errors import InputError, count
from genetempo.core.formats import containers, networks, ontologies, per_sample, sets
from genetempo.core.formats.edges import to_network
from genetempo.core.formats.expression import to_expression
from genetempo.core.formats.gene_ids import read_id_map
from genetempo.core.formats.graph_files import read_graph
from genetempo.core.formats.grid import FrameGrid, Grid
from genetempo.core.formats.h5ad import read_h5ad
from genetempo.core.formats.matrix import GENE_ID
from genetempo.core.formats.matrix_formats import find_matrix, read_table_of_expression
from genetempo.core.formats.numbers import is_number
from genetempo.core.formats.options import Limits, ReadOptions, parse_options
from genetempo.core.formats.plain_tables import read_plain_table
from genetempo.core.formats.sheets import Sheet, join, read_sheet
from genetempo.core.formats.source import File, Source, about
from genetempo.core.formats.stored import read_stored
from genetempo.core.journal import journal, note
from genetempo.core.kinds import KINDS, Expression, GeneSets, Kind, Modules, Ontology, Reading, Table

T = TypeVar("T")
DEFAULT_LIMITS = Limits()
_COMPANIONS = {
    "samples": ("expression",),
    "ontology": ("gene_sets",),
    "id_map": ("expression", "gene_sets", "modules", "network"),
}


def read(
    source: Any,
    kind: str | Sequence[str] = "expression",
    *,
    samples: Any = None,
    ontology: Any = None,
    id_map: Any = None,
    limits: Limits = DEFAULT_LIMITS,
    **options: Any,
) -> Kind:
    """Read a file, one file per sample, or a pandas or polars frame. The format is detected.

    Of several kinds, the one that fits the content is read. `samples` is a sample sheet, `ontology` lets gene sets
    rise through it, and `id_map` renames ids. `options` are the fields of `ReadOptions`. The result's `report` says
    how the file was understood; a file that cannot be understood safely raises `InputError`.
    """
    kinds = [kind] if isinstance(kind, str) else list(kind)
    if not kinds or not set(kinds) <= set(KINDS):
        raise InputError("wrong_kind", f"There is no kind {kind!r}. Choose one of {', '.join(KINDS)}.")
    request = _Request(parse_options(options), limits, samples, ontology, id_map)
    inputs = request.open(source)
    name = inputs[0].name + (f" and {count(len(inputs) - 1, 'more file')}" if inputs[1:] else "")
    with journal() as collected, about(name):
        format, data = _read(inputs, kinds, request)
        if 0 in data.description.shape:
            note("no_rows", "Nothing is listed in the file.")
    data._set(reading=Reading(format=format, notes=collected.notes))
    return data


@dataclass
class _Input:
    """A file, a data frame, or data that was read before."""

    content: Any
    name: str
    options: ReadOptions
    limits: Limits

    @property
    def file(self) -> File | None:
        return self.content if isinstance(self.content, File) else None

    @cached_property
    def stored(self) -> Kind | None:
        if isinstance(self.content, Kind):
            return replace(self.content)
        return read_stored(self.file) if self.file else None

    @property
    def is_h5ad(self) -> bool:
        return self.file is not None and self.file.start.startswith(containers.HDF5)

    @cached_property
    def grid(self) -> Grid:
        with about(self.name):
            frame = self.content if self.stored is None else self.stored.to_frame()
            if isinstance(frame, File):
                return containers.open_grid(frame)
            frame = frame if isinstance(frame, pl.DataFrame) else containers.from_pandas(frame)
            return FrameGrid(self.name, self.options, self.limits, "frame", frame)


@dataclass
class _Request:
    options: ReadOptions
    limits: Limits
    samples: Any
    ontology: Any
    id_map: Any

    def open(self, source: Any, options: ReadOptions | None = None) -> list[_Input]:
        options = options or self.options
        inputs = []
        for item in source if isinstance(source, list | tuple) and not isinstance(source, Source) else [source]:
            if isinstance(item, str | os.PathLike):
                path = Path(item)
                # Salmon gives every sample's file one name, so only its folder tells them apart.
                item = Source(path, path.resolve().parent.name + "/" + path.name if _is_unnamed(path) else path.name)
            if isinstance(item, Source):
                inputs.append(
                    _Input(File(Path(item.path), item.name, options, self.limits), item.name, options, self.limits)
                )
            elif isinstance(item, Kind | pl.DataFrame) or (hasattr(item, "iloc") and hasattr(item, "columns")):
                inputs.append(_Input(item, "frame", options, self.limits))
            else:
                raise InputError("wrong_format", f"Give a path or a data frame, not {type(item).__name__}.")
        if not inputs:
            raise InputError("no_values", "No file was given.")
        paths = [item.file.path for item in inputs if item.file]
        with about(inputs[0].name):
            self.limits.check("max_bytes", sum(path.stat().st_size for path in paths if path.is_file()))
        return inputs

    def companion(self, source: Any, reader: Callable[[_Input], T]) -> T | None:
        if source is None:
            return None
        item = _only(self.open(source, self.options.model_copy(update={"worksheet": None})))
        with about(item.name):
            return reader(item)

    def read_sheet(self) -> Sheet | None:
        return self.companion(self.samples, lambda item: read_sheet(item.grid))

    def read_id_map(self) -> pl.DataFrame | None:
        return self.companion(self.id_map, lambda item: read_id_map(item.grid))

    def propagated(self, gene_sets: GeneSets) -> GeneSets:
        ontology = self.companion(self.ontology, lambda item: _ontology(item)[1])
        return gene_sets if ontology is None else propagate(gene_sets, ontology)


def _is_unnamed(path: Path) -> bool:
    return path.name.lower().startswith(("quant.", "abundance.", "readspergene."))


def _only(inputs: list[_Input]) -> _Input:
    if len(inputs) > 1:
        raise InputError("wrong_format", "Only expression can come as several files, one per sample. Give one file.")
    return inputs[0]


def _read(inputs: list[_Input], kinds: list[str], request: _Request) -> tuple[str, Kind]:
    stored = inputs[0].stored
    kind = _choose_kind(inputs, kinds) if stored is None else stored.kind
    for companion, suited in _COMPANIONS.items():
        if getattr(request, companion) is not None and kind not in suited:
            note("companion_unused", f"The {companion} file was not used, since it does not apply to {kind}.")
    if stored is not None:
        return "gt", _stored(_only(inputs), stored, kinds, request)
    if kind == "expression":
        return _expression(inputs, request)
    item = _only(inputs)
    if kind == "ontology":
        return _ontology(item)
    if kind == "network":
        edges = (read_graph(item.file) if item.file else None) or networks.read_edges(item.grid)
        return edges.format, to_network(edges, request.read_id_map(), request.options)
    if kind == "sample_sheet":
        sheet = read_sheet(item.grid)
        return sheet.format, sheet.interpret(request.options)
    if kind == "table":
        return item.grid.container, Table(read_plain_table(item.grid))
    format, data = sets.read_sets(item.grid, Modules if kind == "modules" else GeneSets, request.read_id_map())
    return format, data if kind == "modules" else request.propagated(data)


def _choose_kind(inputs: list[_Input], kinds: list[str]) -> str:
    if len(kinds) == 1:
        return kinds[0]
    if "expression" in kinds and (len(inputs) > 1 or inputs[0].is_h5ad):
        return "expression"
    grid = inputs[0].grid
    if "modules" in kinds and sets.is_module_table(grid):
        return "modules"
    if "expression" in kinds and _holds_values(grid):
        return "expression"
    return min(kinds, key=lambda kind: kind in ("expression", "modules"))


def _holds_values(grid: Grid) -> bool:
    """Whether the table has numbers that are not ids in sets."""
    table = find_matrix(grid)
    is_ragged = len({len(row.cells) for row in [*grid.head[len(table.above) :][:1], *table.sample]}) > 1
    if sets.names_sets(grid) or (is_ragged and table.names[min(table.names)] and table.column(GENE_ID) is None):
        return False
    return any(2 * sum(map(is_number, table.cells(at))) > len(table.sample) for at in list(table.names)[1:])


def _stored(item: _Input, data: Kind, kinds: list[str], request: _Request) -> Kind:
    if not any(isinstance(data, KINDS[kind]) for kind in kinds):
        remedy = f"Read it as the kind {data.kind}, or give another file."
        raise InputError("wrong_kind", f"This holds {data.kind}, not {' or '.join(kinds)}. {remedy}")
    if request.id_map is not None or (request.options.model_fields_set - {"scale"} and request.samples is None):
        note("options_unused", "A .gt file is read as it was written, so the options and any id map were not used.")
    if isinstance(data, Expression):
        if sheet := request.read_sheet():
            described = join(data.samples["sample"].to_list(), sheet).interpret(request.options)
            data = replace(data, samples=described.samples, time_unit=described.time_unit)
        return replace(data, scale=request.options.scale) if request.options.scale else data
    return request.propagated(data) if type(data) is GeneSets else data


def _expression(inputs: list[_Input], request: _Request) -> tuple[str, Kind]:
    sheet, first = request.read_sheet(), inputs[0]
    if first.file and first.is_h5ad and len(inputs) == 1:
        matrix = read_h5ad(first.file)
    elif len(inputs) > 1 or per_sample.recognise(table := find_matrix(first.grid)):
        matrix = per_sample.read_samples(item.grid for item in inputs)
    else:
        matrix = read_table_of_expression(table, sheet)
    return matrix.format, to_expression(matrix, sheet, request.read_id_map(), request.options)


def _ontology(item: _Input) -> tuple[str, Ontology]:
    if isinstance(item.stored, Ontology):
        return "gt", item.stored
    if item.file and ontologies.is_obo(item.file):
        return "obo", ontologies.read_obo(item.file)
    return item.grid.container, ontologies.read_ontology_table(item.grid)
