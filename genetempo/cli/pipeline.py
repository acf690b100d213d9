"""`genetempo pipeline`: a study's files in, a folder for each step out."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from genetempo.cli.output import Outcome, clear, progress_bar, save_tables, show_notes
from genetempo.cli.run import parameter_value
from genetempo.cli.sources import FileInput, file_inputs, read_inputs
from genetempo.core import catalogue
from genetempo.core.errors import InputError, clip, count
from genetempo.core.journal import Note
from genetempo.core.kinds import each_input, items_of
from genetempo.core.pipelines.definition import Definition, FileSpec, path_of
from genetempo.core.pipelines.finished import FinishedSteps
from genetempo.core.pipelines.graph import Graph
from genetempo.core.pipelines.schedule import Data, as_failure
from genetempo.core.pipelines.study import problem, run_study
from genetempo.core.sharded import available_threads
from genetempo.reports.crate import safe_name, write_crate
from genetempo.reports.dossier import dossier_of

_INDEX, _REPORT, _CRATE = "study.json", "report.html", "crate.zip"


class Listed(BaseModel):
    name: str
    state: str
    error: dict[str, Any] | None
    folder: str | None = None


class Index(BaseModel):
    title: str
    runs: list[Listed]


def prepare(
    source: str, inputs: list[str], samples: list[str], options: list[str], settings: list[str], for_each: list[str]
) -> tuple[Definition, dict[str, Any]]:
    """The pipeline as the flags change it, and its files. The flags come before what the file names."""
    definition = Definition.load(source)
    definition = definition.adjusted(_params(definition, settings), for_each or None)
    ports, folder = Graph(definition.steps).inputs, path_of(source).parent
    paths: dict[str, list[Path]] = {}
    for text in inputs:
        name, _, path = text.partition("=")
        paths.setdefault(name, []).append(Path(path))
        if not path:
            raise InputError(
                "invalid_option", f"--input takes NAME=FILE, not {clip(text)!r}. The names are: {', '.join(ports)}."
            )
    if unknown := [name for name in (*paths, *definition.inputs) if name not in ports]:
        raise InputError(
            "invalid_pipeline", f"No step reads the input {unknown[0]!r}. The inputs are: {', '.join(ports)}."
        )
    written = {
        name: [_file_input(spec, folder) for spec in items_of(specs)]
        for name, specs in definition.inputs.items()
        if name not in paths
    }
    if missing := [name for name, port in ports.items() if not (port.optional or name in paths or name in written)]:
        about = definition.about.get(missing[0], "")
        raise InputError("missing_input", f"The pipeline needs --input {missing[0]}=FILE. {about}".strip())
    given = written | {name: [FileInput([path], []) for path in listed] for name, listed in paths.items()}
    files = file_inputs(list(ports.values()), given, samples, options)
    return definition, {
        name: value[0] if isinstance(value, list) and len(value) == 1 else value for name, value in files.items()
    }


def _file_input(spec: str | FileSpec, folder: Path) -> FileInput:
    spec = FileSpec(file=spec) if isinstance(spec, str) else spec
    companions = spec.model_dump(exclude={"file", "options"}, exclude_none=True)
    return FileInput(
        [folder / path for path in items_of(spec.file)], [], each_input(companions, folder.joinpath), spec.options
    )


def _params(definition: Definition, settings: list[str]) -> dict[str, dict[str, Any]]:
    texts: dict[tuple[str, str], list[str]] = {}
    for text in settings:
        key, equals, value = text.partition("=")
        step, dot, name = key.partition(".")
        if not (equals and dot):
            raise InputError("invalid_option", f"--set takes STEP.PARAMETER=VALUE, not {clip(text)!r}.")
        texts.setdefault((step, name.replace("-", "_")), []).append(value)
    params: dict[str, dict[str, Any]] = {}
    for (step, name), values in texts.items():
        fields = (
            catalogue.find(definition.steps[step].algorithm).params.model_fields if step in definition.steps else {}
        )
        params.setdefault(step, {})[name] = parameter_value(fields[name], values) if name in fields else values[-1]
    return params


def run_pipeline(definition: Definition, files: dict[str, Any], out: Path, server: str | None, crate: bool) -> None:
    earlier = _earlier_study(out, files)
    if server:
        runs, outcomes = _run_there(definition, files, out, server, crate)
    else:
        runs, outcomes = _run_here(definition, files, out, crate)
    for run in earlier.runs if earlier else ():
        if run.folder:
            clear(out / safe_name(run.folder))
    taken: set[str] = set()
    for number, run in enumerate(runs):
        if run.name in outcomes:
            name = safe_name(run.name)
            run.folder = f"{name}-{number}" if name.lower() in taken else name
            taken.add(name.lower())
            (out / run.folder).mkdir(exist_ok=True)
            save_tables(outcomes[run.name], out / run.folder)
            show_notes((note for note in outcomes[run.name].provenance.notes if note.caution), run.name)
            print(out / run.folder)
        elif run.state != "succeeded":
            show_notes(
                [Note(code=run.state, message=problem(run.name, run.state, run.error["message"] if run.error else ""))]
            )
    (out / _INDEX).write_text(
        Index(title=definition.title, runs=runs).model_dump_json(indent=2) + "\n", encoding="utf-8"
    )
    print(*(path for name in (_INDEX, _REPORT, _CRATE) if (path := out / name).exists()), sep="\n")
    if wrong := [run.name for run in runs if run.state in ("failed", "cancelled")]:
        message = (
            f"{count(len(wrong), 'step')} did not finish: {', '.join(wrong)}. Finished steps will not be run again."
        )
        raise InputError("step_failed", message)


def _earlier_study(out: Path, files: Mapping[str, Any]) -> Index | None:
    """Make the folder, before the work. Refuse one where saving could destroy something."""
    out.mkdir(parents=True, exist_ok=True)
    paths = [path for value in files.values() for source in items_of(value) for _, path in source.parts]
    if inside := [path for path in paths if path.resolve().parent.parent == out.resolve()]:
        raise InputError("folder_in_use", f"A step's folder could replace the input {inside[0]}. Choose another --out.")
    if (out / "provenance.json").exists():
        raise InputError("folder_in_use", f"{out} holds the results of a single job. Choose another --out.")
    try:
        return Index.model_validate_json((out / _INDEX).read_bytes()) if (out / _INDEX).exists() else None
    except ValidationError:
        raise InputError("folder_in_use", f"{out / _INDEX} is not genetempo's. Choose another --out.") from None


def _drop_summaries(out: Path) -> None:
    for name in (_REPORT, _CRATE):
        (out / name).unlink(missing_ok=True)


def _run_here(
    definition: Definition, files: dict[str, Any], out: Path, crate: bool
) -> tuple[list[Listed], dict[str, Outcome]]:
    inputs = {
        name: [
            Data(data, data.description, source.paths[0].name)
            for data, source in zip(items_of(read), items_of(files[name]), strict=True)
        ]
        for name, read in read_inputs(files).items()
    }
    given = {name: data if isinstance(files[name], list) else data[0] for name, data in inputs.items()}
    finished = FinishedSteps(out / ".finished")
    with progress_bar(definition.title) as report:
        study = run_study(definition, given, finished, available_threads(), report)
    if study.succeeded:
        finished.drop_unused()
    _say_reused(finished.reused)
    _drop_summaries(out)
    if done := {run.name: (study[run.name], run.params) for run in study.runs if run.name in study.results}:
        dossier, open_file = dossier_of(done, title=study.title, problems=study.problems)
        (out / _REPORT).write_text(dossier.report(open_file), encoding="utf-8")
        if crate:
            write_crate(dossier, open_file, out / _CRATE)
    runs = [Listed(name=run.name, state=run.state, error=as_failure(run.error)) for run in study.runs]
    steps = {run.name for run in study.runs if run.step}
    return runs, {
        name: Outcome(result.outputs, result.provenance) for name, result in study.results.items() if name in steps
    }


def _run_there(
    definition: Definition, files: dict[str, Any], out: Path, server: str, crate: bool
) -> tuple[list[Listed], dict[str, Outcome]]:
    from genetempo.cli.client import Client

    with Client.to(server) as client:
        body = definition.model_dump(mode="json", include={"title", "steps"}) | {"inputs": client.upload_all(files)}
        pipeline = client.see_through("pipelines", body, definition.title)
        _say_reused(sum(bool(run["reused_from"]) for run in pipeline["runs"]))
        _drop_summaries(out)
        if done := [run for run in pipeline["runs"] if run["state"] == "succeeded"]:
            client.save(f"pipelines/{pipeline['id']}/report", out / _REPORT)
            if crate:
                client.save(f"pipelines/{pipeline['id']}/crate", out / _CRATE)
        outcomes = {run["name"]: client.outcome(run["job_id"], run["outputs"]) for run in done if run["step"]}
    return [Listed(**run) for run in pipeline["runs"]], outcomes


def _say_reused(steps: int) -> None:
    if steps:
        show_notes([Note(code="reused", message=f"{count(steps, 'step')} had finished before, and did not run again.")])
