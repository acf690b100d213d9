"""AnnData's h5ad: samples are the rows of `X`, described in `obs`; genes are described in `var`."""

from typing import Any

import numpy as np
import polars as pl

from genetempo.core.errors import InputError, examples
from genetempo.core.formats.matrix import Matrix
from genetempo.core.formats.options import Limits
from genetempo.core.formats.sheets import Sheet
from genetempo.core.formats.source import File, parsing
from genetempo.core.journal import note


def read_h5ad(file: File) -> Matrix:
    import h5py

    with file.seekable() as stream, parsing("h5ad"), h5py.File(stream) as root:
        _check(root, file.limits)
        layers, wanted = list(root.get("layers", ())), file.options.value_column
        if wanted and wanted not in layers:
            raise InputError("missing_column", f"There is no layer {wanted!r}. The layers are: {examples(layers)}.")
        if layers and not wanted:
            note("value_column_chosen", f"X was read. The option value_column chooses a layer: {examples(layers)}.")
        values = _values(root["layers"][wanted] if wanted else root["X"], file.limits)
        (samples, described), (genes, info) = _frame(root["obs"]), _frame(root["var"])
    if values.shape != (len(samples), len(genes)):
        raise InputError("declared_size_differs", "X does not have the size of obs and var. Write the file again.")
    return Matrix("h5ad", genes, values.T, Sheet(samples.fill_null("").to_list(), described), info=info)


def _check(root: Any, limits: Limits) -> None:
    """HDF5 can point into other files, which an upload must never make the server read."""
    import h5py

    sizes = []

    def visit(name: str, link: Any) -> None:
        item = root[name] if isinstance(link, h5py.HardLink) else None
        if item is None or (isinstance(item, h5py.Dataset) and (item.is_virtual or item.external)):
            raise InputError("wrong_format", f"{name!r} points elsewhere. Write the h5ad file with all its data.")
        if isinstance(item, h5py.Dataset):
            sizes.append(item.nbytes)

    links: list[tuple[str, Any]] = []
    root.visititems_links(lambda name, link: links.append((name, link)))
    for name, link in links:
        visit(name, link)
    limits.check("max_unpacked_bytes", sum(sizes))


def _values(stored: Any, limits: Limits) -> np.ndarray:
    if hasattr(stored, "shape"):
        limits.check("max_cells", stored.size)
        return np.asarray(stored[()], np.float64)
    from scipy import sparse

    rows, columns = map(int, stored.attrs["shape"])
    limits.check("max_cells", rows * columns)
    layout = {"csr_matrix": sparse.csr_array, "csc_matrix": sparse.csc_array}[stored.attrs["encoding-type"]]
    matrix = layout((stored["data"][()], stored["indices"][()], stored["indptr"][()]), shape=(rows, columns))
    matrix.check_format(full_check=True)  # SciPy trusts the indices otherwise
    return matrix.astype(np.float64).toarray()


def _frame(group: Any) -> tuple[pl.Series, pl.DataFrame]:
    index = _column(group[group.attrs["_index"]])
    return index, pl.DataFrame({name: _column(group[name]) for name in group.attrs["column-order"]})


def _column(stored: Any) -> pl.Series:
    if hasattr(stored, "dtype"):
        if stored.dtype.kind in "OS":
            return pl.Series(stored[()].tolist(), dtype=pl.Binary).cast(pl.String).replace("", None)
        if "categories" in stored.attrs:  # anndata before 0.8
            return _categorical(stored, stored.file[stored.attrs["categories"]])
        return pl.Series(stored[()], nan_to_null=True).cast(pl.String)
    if "categories" in stored:
        return _categorical(stored["codes"], stored["categories"])
    return _column(stored["values"]).set(pl.Series(stored["mask"][()]), None)


def _categorical(codes: Any, categories: Any) -> pl.Series:
    return _column(categories).gather(pl.Series(codes[()]).cast(pl.Int64).replace(-1, None))
