"""A pipeline as it is written, in a file or a request."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import ErrorDetails

from genetempo.core.errors import InputError, clip, examples
from genetempo.core.formats.file_input import FileInput
from genetempo.core.kinds import each_input, items_of

MOST_STEPS, MOST_REPEATS, MAX_FILE_BYTES = 50, 100, 1 << 20
PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.toml"))}

NAME, _SOURCE = r"^[a-z][a-z0-9_]{0,39}$", r"^[A-Za-z0-9_.@-]{1,129}$"
NAME_RULE = "A name starts with a letter, and has up to 40 lower-case letters, digits and _."
SOURCE_RULE = "A step reads step.output, or an input by its name. Files are named under [inputs], or by flags."

Name = Annotated[str, Field(pattern=NAME)]
Source = Annotated[str, Field(pattern=_SOURCE)]
Column = Annotated[str, Field(pattern=r"^[^\x00=!<>]{1,100}$")]
ForEach = Column | Annotated[list[Column], Field(min_length=1, max_length=5)]


class Step(BaseModel, extra="forbid"):
    algorithm: Name
    inputs: dict[Name, Source | Annotated[list[Source], Field(max_length=MOST_REPEATS)]] = Field(
        default_factory=dict, description="Each is one of the pipeline's inputs, or `step.output`."
    )
    params: dict[Name, Any] = Field(default_factory=dict)
    for_each: ForEach | None = Field(
        default=None, description="Repeat the step for each value of this column of the sample sheet, or of these."
    )
    optional: bool = Field(default=False, description="Skip the step if an input that it needs is not given.")

    @property
    def columns(self) -> list[str]:
        return items_of(self.for_each or [])


Steps = Annotated[dict[Name, Step], Field(min_length=1, max_length=MOST_STEPS)]


class FileSpec(BaseModel, extra="forbid"):
    """An input that needs more than its path."""

    file: str | list[str]
    samples: str | None = None
    ontology: str | None = None
    id_map: str | None = None
    options: dict[str, Any] = {}

    def within(self, folder: Path) -> FileInput:
        companions = self.model_dump(exclude={"file", "options"}, exclude_none=True)
        paths = [folder / path for path in items_of(self.file)]
        return FileInput(paths, [], each_input(companions, folder.joinpath), dict(self.options))


class Definition(BaseModel, extra="forbid"):
    title: str = "Study"
    description: str = ""
    about: dict[Name, str] = {}
    """What each input should hold."""
    inputs: dict[Name, str | FileSpec | list[str | FileSpec]] = {}
    """Files to read, from the pipeline file's folder."""
    steps: Steps

    @classmethod
    def load(cls, source: str | os.PathLike[str] | Mapping[str, Any]) -> Self:
        """From a preset's name, a TOML file, or what such a file holds."""
        written = source if isinstance(source, Mapping) else _parsed(path_of(source))
        try:
            return cls.model_validate(written)
        except ValidationError as invalid:
            raise InputError("invalid_pipeline", _explained(invalid.errors()[0], written)) from None

    def files(self, name: str, folder: Path) -> list[FileInput]:
        """What `inputs` names for an input, if the pipeline file is in `folder`."""
        specs = items_of(self.inputs.get(name, []))
        return [(FileSpec(file=spec) if isinstance(spec, str) else spec).within(folder) for spec in specs]

    def adjusted(self, params: Mapping[str, Mapping[str, Any]], for_each: str | list[str] | None = None) -> Self:
        """With these parameters, by step, over its own; and with every repeated step repeated `for_each`."""
        if unknown := [name for name in params if name not in self.steps]:
            message = f"There is no step {examples(unknown)}. The steps are: {', '.join(self.steps)}."
            raise InputError("invalid_pipeline", message, pointer=f"/params/{unknown[0]}")
        if for_each and not any(step.for_each for step in self.steps.values()):
            message = "No step of this pipeline is repeated, so for_each would change nothing."
            raise InputError("invalid_pipeline", message, pointer="/for_each")
        steps = {
            name: step.model_copy(
                update={
                    "params": step.params | dict(params.get(name, {})),
                    "for_each": step.for_each and (for_each or step.for_each),
                }
            )
            for name, step in self.steps.items()
        }
        return self.model_copy(update={"steps": steps})


def _explained(fault: ErrorDetails, written: Any) -> str:
    """The fault in the file's own terms. Its location also names the branches of unions, which the file does not."""
    place = []
    for key in fault["loc"]:
        if not isinstance(written, Mapping) or (key not in written and fault["type"] != "missing"):
            break
        place.append(str(key))
        written = written.get(key)
    reason = {NAME: NAME_RULE, _SOURCE: SOURCE_RULE}.get(fault.get("ctx", {}).get("pattern", ""), f"{fault['msg']}.")
    if fault["type"] == "extra_forbidden":
        fields = (Definition if len(place) == 1 else Step).model_fields
        reason = f"There is no such field. Choose from: {', '.join(fields)}."
    elif place[0] == "inputs" and len(place) > 1 and fault["type"] == "string_type":
        reason = f"Give a path, or a table with file and any of: {', '.join(list(FileSpec.model_fields)[1:])}."
    return f"{clip('.'.join(place), 120)}: {reason}"


def path_of(source: str | os.PathLike[str]) -> Path:
    path = PRESETS.get(source, Path(source)) if isinstance(source, str) else Path(source)
    if not path.is_file():
        message = f"{clip(str(source), 200)} is neither a file nor a preset. The presets are: {', '.join(PRESETS)}."
        raise InputError("invalid_pipeline", message)
    return path


def _parsed(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError("too_large", f"{path.name} is over {MAX_FILE_BYTES:,} bytes, so it is no pipeline file.")
    try:
        return {"title": path.stem} | tomllib.loads(path.read_text("utf-8-sig"))
    except (ValueError, RecursionError) as fault:
        raise InputError("invalid_pipeline", f"{path.name} is not TOML in UTF-8: {fault}.") from None
