"""A `.gt` file from outside: nothing it declares is believed before it is checked."""

import math
import zipfile
from typing import IO

import numpy as np

from genetempo.core.formats.containers import check_parquet
from genetempo.core.formats.options import Limits
from genetempo.core.formats.source import ZIP, File, parsing, suffix, zip_entries
from genetempo.core.kinds import Kind
from genetempo.core.kinds.archive import unpack


def read_stored(file: File) -> Kind | None:
    """None if the file is no `.gt` file."""
    if not file.start.startswith(ZIP) and suffix(file.name) != ".gt":
        return None
    with file.seekable() as stream:
        if "manifest.json" not in [entry.filename for entry in zip_entries(stream, file.limits)]:
            return None
        with parsing("a .gt file"):
            _check_sizes(stream, file.limits)
            data = unpack(stream)
            # Fields that do not fit together show here, and not in some later job.
            data.description.model_dump_json()
            if data.kind != "expression":
                data.to_frame()
            return data


def _check_sizes(stream: IO[bytes], limits: Limits) -> None:
    with zipfile.ZipFile(stream) as archive:
        for entry in archive.infolist():
            if entry.filename.endswith(".parquet"):
                check_parquet(archive.read(entry), limits)
            elif entry.filename.endswith(".npy"):
                with archive.open(entry) as array:
                    np.lib.format.read_magic(array)
                    shape, _, dtype = np.lib.format.read_array_header_1_0(array)
                limits.check("max_cells", math.prod(shape))
                if math.prod(shape) * dtype.itemsize > entry.file_size:
                    raise ValueError(f"{entry.filename} is shorter than it declares")
