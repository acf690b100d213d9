"""Put a report together."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from genetempo.core.journal import Note
from genetempo.core.kinds import Kind, items_of
from genetempo.core.result import Provenance
from genetempo.reports.blocks import Context
from genetempo.reports.inline import inline
from genetempo.reports.methods import methods_paragraphs, purpose, references
from genetempo.reports.payload import Payload
from genetempo.reports.section import Section
from genetempo.reports.views import view_of

# For data; the scripts add 1.4 MB. Once a study has had its share, each further step gets the least.
_JOB_BYTES, _STEP_BYTES, _STUDY_BYTES, _LEAST_BYTES = 2_800_000, 180_000, 7_000_000, 20_000

_TEMPLATES = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)


class _Output(NamedTuple):
    title: str
    finding: str | None
    leaders: list[dict[str, str | None]]
    blocks: list[dict[str, Any]]


class _Step(NamedTuple):
    """What is kept of a section once it is drawn."""

    name: str
    provenance: Provenance
    purpose: str
    outputs: list[_Output]
    notes: list[tuple[str, Note]]
    """Each with the input whose reading it is about, if any."""


def report_html(sections: Iterable[Section], *, title: str | None = None, problems: Sequence[str] = ()) -> str:
    """The report of one job, or of a study's steps. `problems` are the steps that failed or were skipped."""
    payload = Payload()
    steps = list(map(lambda section: _step(section, payload), sections))  # noqa: C417 - lets go of each section
    runs, study = [step.provenance for step in steps], len(steps) != 1
    title = title or ("Study" if study else steps[0].purpose.rstrip(".") or steps[0].name)
    methods = {"methods": methods_paragraphs(runs), "references": references(runs)}
    return _render("report.html", payload, title=title, problems=problems, steps=steps, study=study, **methods)


def kind_html(data: Kind) -> str:
    """The figures and table of one data set."""
    payload = Payload()
    (output,) = _outputs({data.kind: data}, {}, _JOB_BYTES // 4, payload)
    return _render("kind.html", payload, title=output.title, output=output)


def _step(section: Section, payload: Payload) -> _Step:
    run, inputs = section.provenance, {name: value for name, value in section.inputs.items() if value is not None}
    step_bytes = _STEP_BYTES if payload.size < _STUDY_BYTES else _LEAST_BYTES
    outputs = _outputs(section.outputs, inputs, step_bytes if section.name or payload.size else _JOB_BYTES, payload)
    read = [(name, note) for name, value in inputs.items() for data in items_of(value) for note in data.notes]
    notes = [*(("", note) for note in run.notes), *dict.fromkeys(read)]
    return _Step(section.name or run.algorithm, run, purpose(run), outputs, notes)


def _outputs(
    outputs: Mapping[str, Kind], inputs: Mapping[str, Kind | list[Kind]], budget: int, payload: Payload
) -> list[_Output]:
    drawn, limit = [], payload.size + budget
    for place, (name, data) in enumerate(outputs.items()):
        share = max((limit - payload.size) // (len(outputs) - place), budget // 20)
        context = Context(name, share, outputs, inputs)
        view = view_of(data, context)
        leaders = [] if view.leaders is None else view.leaders.to_dicts()
        drawn.append(_Output(context.title, view.finding, leaders, [payload.add(block) for block in view.blocks]))
    return drawn


def _render(template: str, payload: Payload, **values: Any) -> str:
    graphs = any(block["sort"] == "graph" for block in payload.blocks)
    return _TEMPLATES.get_template(template).render(inline=inline(graphs=graphs), payload=payload.text(), **values)
