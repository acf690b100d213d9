"""What results are called on disk, in a folder or a crate."""

from pathvalidate import sanitize_filename

from genetempo.core.kinds import Expression, Kind, SampleSheet


def safe_name(text: str) -> str:
    """A name that every file system takes."""
    return str(sanitize_filename(text, replacement_text="_", max_len=150)).lstrip(".") or "_"


def step_folder(name: str) -> str:
    """`cluster[subject=3]` goes in `cluster/subject=3`: shells and table readers take brackets for a pattern."""
    step, _, key = name.partition("[")
    return "/".join(safe_name(part) for part in (step, key.removesuffix("]")) if part)


def readable_files(name: str, data: Kind) -> dict[str, Kind]:
    """The tables by which people read an output."""
    sheet = {f"{name}.samples.tsv": SampleSheet.of(data)} if isinstance(data, Expression) else {}
    return {f"{name}.tsv": data, **sheet}
