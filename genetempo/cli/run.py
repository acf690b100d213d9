"""`genetempo run ALGORITHM`: flags from the algorithm's declaration, files in, a folder out."""

from pathlib import Path
from typing import Any

from genetempo.cli.building import COMMON, build, input_flag, parameter_flag, parameter_value
from genetempo.cli.output import progress_bar, show_notes
from genetempo.cli.sources import file_inputs, paths_of, read_aloud
from genetempo.core.algorithm import Algorithm
from genetempo.core.formats.file_input import FileInput
from genetempo.core.kinds import each_input, items_of
from genetempo.reports.folder import claim_for_job, save, write_job


def command_for(algorithm: Algorithm) -> Any:
    def command(
        out: Path, samples: list[str] | None, option: list[str] | None, server: str | None, crate: bool, **given: Any
    ) -> None:
        paths = {port.name: [FileInput([path], []) for path in given.pop(port.name) or []] for port in algorithm.inputs}
        params = {
            name: parameter_value(algorithm.params.model_fields[name], items_of(value))
            for name, value in given.items()
            if value is not None
        }
        _run(algorithm, file_inputs(algorithm.inputs, paths, samples or [], option or []), params, out, server, crate)

    options = {port.name: input_flag(port) for port in algorithm.inputs} | COMMON
    options |= {name: parameter_flag(field) for name, field in algorithm.params.model_fields.items()}
    outputs = ", ".join(port.name for port in algorithm.outputs)
    return build(command, algorithm.name, f"{algorithm.doc}\n\nOutputs: {outputs}.", options)


def _run(
    algorithm: Algorithm, files: dict[str, Any], params: dict[str, Any], out: Path, server: str | None, crate: bool
) -> None:
    claim_for_job(out, algorithm, paths_of(files))
    if server is None:
        inputs = each_input(files, read_aloud)
        with progress_bar(algorithm.name) as report:
            result = algorithm.run(inputs, params, report=report)
        notes, written = result.notes, save(result, out, crate=crate)
    else:
        from genetempo.cli.client import Client

        with Client.to(server) as client:
            job = client.run_job(algorithm.name, client.upload_all(files), params)
            section = client.section(job["id"], job["outputs"])
            notes, written = section.provenance.notes, write_job(section, out)
            written += client.save_report(f"jobs/{job['id']}", out, crate=crate)
    show_notes(notes)
    print(*written, sep="\n")
