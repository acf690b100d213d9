import gzip
import io
import zipfile

import h5py
import numpy as np
import pytest
import xlsxwriter

import genetempo
from genetempo.core.errors import InputError
from genetempo.core.formats import Limits

MATRIX = "gene\t0h\t2h\n" + "".join(f"G{at}\t{at}\t1\n" for at in range(200))


def written(data, format):
    buffer = io.BytesIO()
    genetempo.write(data, buffer, format)
    return buffer.getvalue()


def workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for corner, cells in rows.items():
                sheet.write_row(corner, cells)
    return buffer.getvalue()


def h5ad(fill):
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as root:
        for name, ids in (("obs", ["0h", "2h"]), ("var", ["FOS", "JUN", "MYC"])):
            root[f"{name}/ids"] = ids
            root[name].attrs.update({"_index": "ids", "column-order": []})
        fill(root)
    return buffer.getvalue()


@pytest.mark.parametrize("limit", list(Limits.model_fields))
def test_text_past_a_limit_is_refused(refusal, limit):
    error = refusal(gzip.compress(MATRIX.encode()), limits=Limits(**{limit: 8}))
    assert error.code == "too_large"
    assert limit in error.message


def test_a_long_line_deep_in_a_file_is_refused(refusal):
    assert refusal(MATRIX + "x" * 100 + "\t1\t2\n" + "y\t1\t2\n", limits=Limits(max_line_bytes=50)).code == "too_large"


@pytest.mark.parametrize("format", ["tsv", "json", "parquet", "xlsx", "gt"])
def test_every_container_counts_its_cells(read, refusal, format):
    assert refusal(written(read(MATRIX), format), limits=Limits(max_cells=399)).code == "too_large"


def test_a_tiny_workbook_that_spans_billions_is_refused(refusal):
    assert refusal(workbook(data={"A1": ["gene"], "XFD1048576": [1]})).code == "too_large"


def test_the_worksheet_with_the_table_is_found(read):
    table = {"B3": ["gene", "0h", "2h"], "B4": ["FOS", 1.125, 200], "B5": [2353, 1, 2]}
    content = workbook(notes={"A1": ["Read me"]}, counts=table, other=table | {"B4": ["JUN", 1, 2]})
    assert read(content).to_frame().rows() == [("FOS", 1.125, 200), ("2353", 1, 2)]
    assert read(content, worksheet="other").genes[0] == "JUN"


def test_a_dense_h5ad_has_samples_in_rows(read):
    data = read(h5ad(lambda root: root.create_dataset("X", data=np.arange(6).reshape(2, 3))))
    assert data.to_frame().rows() == [("FOS", 0, 3), ("JUN", 1, 4), ("MYC", 2, 5)]


def test_an_h5ad_cannot_reach_into_other_files(refusal, save):
    other = str(save(bytes(48), "other.bin"))
    for fill in (
        lambda root: root.create_dataset("X", (2, 3), float, external=[(other, 0, 48)]),
        lambda root: root.update(X=h5py.ExternalLink(other, "X")),
    ):
        assert refusal(h5ad(fill)).code == "wrong_format"


def test_graphml_entities_are_refused(refusal):
    text = '<!DOCTYPE g [<!ENTITY a "x">]><graphml><graph><node id="&a;"/></graph></graphml>'
    assert refusal(text, "network").code == "damaged_file"


@pytest.mark.parametrize(
    ("entry", "content"), [("manifest.json", b"{}"), ("values.npy", b"x"), ("samples.parquet", b"PAR1")]
)
def test_a_gt_file_with_a_bad_entry_is_refused(read, refusal, entry, content):
    changed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(written(read(MATRIX), "gt"))) as source, zipfile.ZipFile(changed, "w") as target:
        for name in source.namelist():
            target.writestr(name, content if name == entry else source.read(name))
    assert refusal(changed.getvalue()).code == "damaged_file"


def test_a_gt_file_must_hold_the_kind_asked_for(read, refusal):
    modules = written(read("module,gene\nM1,FOS\n", "modules"), "gt")
    assert read(modules, "gene_sets").kind == "modules"
    assert refusal(modules, "expression").code == "wrong_kind"


@pytest.mark.parametrize("format", ["parquet", "xlsx", "gt", "json"])
def test_a_file_cut_short_is_refused(read, refusal, format):
    content = written(read(MATRIX), format)
    assert {refusal(content[: len(content) * part // 4]).code for part in (1, 2, 3)} == {"damaged_file"}


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"absent\.tsv: No such file"):
        genetempo.read(tmp_path / "absent.tsv")
