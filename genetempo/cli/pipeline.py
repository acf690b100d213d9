"""`genetempo pipeline`: flags from a pipeline's inputs, files in, a folder for each step out."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from genetempo.cli.building import COMMON, Flag, build, input_flag, parameter_value
from genetempo.cli.output import progress_bar, say, show_notes
from genetempo.cli.sources import file_inputs, paths_of, read_aloud
from genetempo.core.errors import InputError, clip, count
from genetempo.core.formats.file_input import FileInput
from genetempo.core.journal import Note
from genetempo.core.kinds import each_input
from genetempo.core.pipelines.definition import Definition, path_of
from genetempo.core.pipelines.finished import FinishedSteps
from genetempo.core.pipelines.graph import Graph, names_stored_data
from genetempo.core.pipelines.runner import Runner
from genetempo.core.pipelines.schedule import Data
from genetempo.core.pipelines.study import problem
from genetempo.core.sharded import available_threads
from genetempo.reports.folder import Index, claim_for_study, save, write_study

_Texts = list[str] | None
_OWN: dict[str, Flag] = COMMON | {
    "set": (Annotated[_Texts, typer.Option(metavar="STEP.PARAMETER=VALUE", help="A parameter of a step.")], None),
    "for_each": (Annotated[_Texts, typer.Option(metavar="COLUMN", help="Repeat steps for this instead.")], None),
}


class _Outcome(NamedTuple):
    runs: list[dict[str, Any]]
    """As the service lists them."""
    notes: dict[str, list[Note]]
    """Of each step that succeeded."""
    written: list[Path]


def command_for(source: str) -> Any:
    definition, path = Definition.load(source), path_of(source)
    (graph := Graph(definition.steps)).check_names(definition.inputs)
    ports = [
        replace(port, optional=port.optional or name in definition.inputs, description=definition.about.get(name, ""))
        for name, port in graph.inputs.items()
        if not names_stored_data(name)
    ]
    if taken := [port.name for port in ports if port.name in (*_OWN, "show", "help")]:
        raise InputError("invalid_pipeline", f"The command has a flag of its own called {taken[0]}. Rename that input.")

    def show(asked: bool) -> None:
        if asked:
            sys.stdout.buffer.write(path.read_bytes())
            raise typer.Exit

    def command(out: Path, server: str | None, crate: bool, **given: Any) -> None:
        sources = {
            port.name: [FileInput([file], []) for file in given[f"input_{port.name}"] or []]
            or definition.files(port.name, path.parent)
            for port in ports
        }
        files = file_inputs(ports, sources, given["samples"] or [], given["option"] or [])
        _run(definition.adjusted(_params(graph, given["set"] or []), given["for_each"]), files, out, server, crate)

    showing = typer.Option(False, "--show", is_eager=True, callback=show, help="Only print the pipeline file, to copy.")
    options = {f"input_{port.name}": input_flag(port) for port in ports} | _OWN | {"show": (bool, showing)}
    steps = ", ".join(
        name + f" ({step.algorithm})" * (name != step.algorithm) for name, step in definition.steps.items()
    )
    return build(command, source, f"{definition.description or definition.title}\n\nSteps: {steps}.", options)


def _params(graph: Graph, settings: list[str]) -> dict[str, dict[str, Any]]:
    texts: dict[tuple[str, str], list[str]] = {}
    for text in settings:
        key, equals, value = text.partition("=")
        step, dot, name = key.partition(".")
        if not (equals and dot):
            message = f"--set takes STEP.PARAMETER=VALUE, not {clip(text)!r}. The steps are: {', '.join(graph.steps)}."
            raise InputError("invalid_option", message)
        texts.setdefault((step, name.replace("-", "_")), []).append(value)
    params: dict[str, dict[str, Any]] = {}
    for (step, name), values in texts.items():
        fields = graph.algorithms[step].params.model_fields if step in graph.steps else {}
        params.setdefault(step, {})[name] = parameter_value(fields[name], values) if name in fields else values[-1]
    return params


def _run(definition: Definition, files: dict[str, Any], out: Path, server: str | None, crate: bool) -> None:
    Graph(definition.steps)  # a wrong --set is told before any file is read
    claim_for_study(out, definition.title, definition.steps, paths_of(files))
    try:
        outcome = (
            _run_there(definition, files, out, server, crate) if server else _run_here(definition, files, out, crate)
        )
    except KeyboardInterrupt:
        say("Stopping. Finished steps are kept, and the same command goes on from them.")
        raise
    if reused := sum(bool(run["step"] and run["reused_from"]) for run in outcome.runs):
        say(f"{count(reused, 'step')} had finished before, and did not run again.")
    for run in outcome.runs:
        show_notes((note for note in outcome.notes.get(run["name"], []) if note.caution), run["name"])
        if run["state"] != "succeeded":
            say(problem(run["name"], run["state"], run["error"]["message"] if run["error"] else ""))
    print(*outcome.written, sep="\n", flush=True)
    if wrong := [run["name"] for run in outcome.runs if run["state"] in ("failed", "cancelled")]:
        message = f"{count(len(wrong), 'step')} did not finish: {clip(', '.join(wrong), 200)}."
        raise InputError("step_failed", f"{message} Finished steps will not be run again.")


def _run_here(definition: Definition, files: Mapping[str, Any], out: Path, crate: bool) -> _Outcome:
    inputs = each_input(files, lambda source: Data(data := read_aloud(source), data.description, source.name))
    finished = FinishedSteps(out / ".finished")
    with progress_bar(definition.title) as report:
        study = Runner(finished, available_threads(), report).run(definition, inputs)
    if study.succeeded:
        finished.drop_unused()
    runs = [run.record() | {"reused_from": run.name in study.reused} for run in study.runs]
    return _Outcome(runs, {name: result.notes for name, result in study.items()}, save(study, out, crate=crate))


def _run_there(definition: Definition, files: dict[str, Any], out: Path, server: str, crate: bool) -> _Outcome:
    from genetempo.cli.client import Client

    with Client.to(server) as client:
        body = definition.model_dump(mode="json", include={"title", "steps"}) | {"inputs": client.upload_all(files)}
        pipeline = client.see_through("pipelines", body, definition.title)
        done = [run for run in pipeline["runs"] if run["state"] == "succeeded"]
        sections = {run["name"]: client.section(run["job_id"], run["outputs"]) for run in done if run["step"]}
        written = write_study(Index(**pipeline), sections, out)
        if done:
            written += client.save_report(f"pipelines/{pipeline['id']}", out, crate=crate)
    return _Outcome(pipeline["runs"], {name: section.provenance.notes for name, section in sections.items()}, written)
