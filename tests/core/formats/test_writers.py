import io
import re
import zipfile
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from polars.testing import assert_frame_equal
from python_calamine import CalamineWorkbook

import genetempo
from genetempo.core.errors import InputError
from genetempo.core.formats.writers import FORMATS, formats_for
from genetempo.core.kinds import Expression, GeneSets, Modules, Network, Ontology, SampleSheet, Table

FLAT = ["tsv", "csv", "json", "parquet", "xlsx", "gt"]
AWKWARD = ["NA", "007", "1e5", "SEPT2", "=1+1", "'=A1", "@x", "-x", "a,b", "a;b", 'a"b', "a b", "<é&>", "a\tb"]
texts = st.sampled_from(AWKWARD) | st.text("abAB01,;\"' =é", min_size=1, max_size=4).map(lambda text: f"G{text}x")
numbers = st.floats(-1e9, 1e9) | st.integers(0, 2000).map(float)
quick = settings(max_examples=12, phases=[Phase.generate])


def ids(size):
    return st.lists(texts, min_size=size, max_size=size, unique=True)


def again(data, format, **companions):
    with TemporaryDirectory() as folder:
        genetempo.write(data, path := f"{folder}/data{FORMATS[format].suffix}")
        return genetempo.read(path, data.kind, **companions)


def assert_same(one, other):
    assert_frame_equal(one, other, check_exact=True)


@pytest.mark.parametrize("format", FLAT)
@quick
@given(
    genes=ids(4), values=arrays(float, (4, 3), elements=numbers), times=arrays(float, 3, elements=st.floats(-99, 99))
)
def test_expression_and_its_sheet_read_back(format, genes, values, times):
    values[1, 2] = np.nan
    samples = pl.DataFrame({"sample": ["-24h", "=a", "b c"], "time": times, "condition": ["wt", "ko", "wt"]})
    data = Expression(pl.Series(genes), values, samples, "log", "h")
    back = again(data, format, samples=again(SampleSheet.of(data), format))
    assert_same(back.to_frame(), data.to_frame())
    assert_same(back.samples, data.samples)
    assert back.time_unit == "h"


@pytest.mark.parametrize("format", formats_for(GeneSets))
@quick
@given(sets=ids(3), genes=ids(3), score=numbers)
def test_sets_and_modules_read_back(format, sets, genes, score):
    pairs = pl.DataFrame({"set": [sets[0], *sets], "name": [None, None, "a name", None], "gene": [*genes, genes[0]]})
    data = GeneSets.from_pairs(pairs)
    assert_same(again(data, format).to_frame(), data.to_frame())
    pairs = pairs.with_columns(set="M" + pl.col("set"))  # the module NA is no module
    modules = Modules.from_pairs(
        pairs.with_columns(score=None if format == "gmt" else score).cast({"score": pl.Float64})
    )
    assert_same(again(modules, format).to_frame(), modules.to_frame())


@pytest.mark.parametrize("format", formats_for(Network))
@quick
@given(nodes=ids(4), weight=numbers, directed=st.lists(st.booleans(), min_size=2, max_size=2))
def test_networks_read_back(format, nodes, weight, directed):
    edges = {"source": nodes[:2], "target": nodes[1:3], "weight": [weight, 0], "directed": directed, "fdr": [0.5, None]}
    data = Network(pl.DataFrame({"node": nodes}), pl.DataFrame(edges, strict=False))
    back = again(data, format)
    kept = ["source", "target", "directed"] if format == "sif" else data.edges.columns
    assert_same(back.edges[kept], data.edges[kept])
    assert set(back.nodes["node"]) == set(nodes[:3] if format in FLAT[:-1] else nodes)


@pytest.mark.parametrize("format", FLAT)
def test_tables_and_ontologies_read_back(format):
    frame = pl.DataFrame(
        {
            "gene": ["1", "NA"],
            "n": [3, None],
            "p": [1e-300, 0.5 if format == "json" else np.inf],
            "ok": [True, False],
            "x": ["=", "y"],
        }
    )
    links = pl.DataFrame(
        {
            "term": list("abc"),
            "name": ["x", None, "z"],
            "parent": [None, "a", "a"],
            "relation": [None, "is_a", "alt_id"],
        }
    )
    for data in (Table(frame), Ontology(links)):
        assert_same(again(data, format).to_frame(), data.to_frame())


def empty_data():
    pairs = pl.DataFrame(schema=dict.fromkeys(("set", "name", "gene"), pl.String))
    edges = pl.DataFrame(
        schema={"source": pl.String, "target": pl.String, "weight": pl.Float64, "directed": pl.Boolean}
    )
    return Modules.from_pairs(pairs), Table(pairs), Network(pl.DataFrame(schema={"node": pl.String}), edges)


@pytest.mark.parametrize(
    ("data", "format"), [(data, format) for data in empty_data() for format in formats_for(type(data))], ids=str
)
def test_empty_results_read_back(data, format):
    back = again(data, format).to_frame()
    assert (len(back), back.columns[:3]) == (0, data.to_frame().columns[:3])


def test_no_spreadsheet_runs_or_retypes_an_id():
    table = Table(
        pl.DataFrame({"=id": ["=1+1", "+x", "@x", "2-Sep", "007", "1e5", "TRUE", "http://a.org"], "n": [-1] * 8})
    )
    files = {format: io.BytesIO() for format in ("csv", "tsv", "xlsx")}
    for format, file in files.items():
        genetempo.write(table, file, format)
        file.seek(0)
    assert files["csv"].read().startswith(b"'=id,n\n'=1+1,-1\n'+x,-1\n'@x,-1\n2-Sep,-1\n007,-1\n")
    assert files["tsv"].read().startswith(b"=id\tn\n=1+1\t-1\n")
    rows = CalamineWorkbook.from_filelike(files["xlsx"]).get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert [row[0] for row in rows] == ["=id", *table.frame["=id"]]
    assert not re.search(b"<f[ >]|<hyperlink", zipfile.ZipFile(files["xlsx"]).read("xl/worksheets/sheet1.xml"))


def test_a_format_that_does_not_fit_lists_those_that_do(tmp_path):
    with pytest.raises(InputError, match=r"tsv, csv, json, parquet, xlsx, gt\.$") as raised:
        genetempo.write(Table(pl.DataFrame({"a": [1]})), tmp_path / "table.gmt")
    assert raised.value.code == "wrong_format"
    assert not list(tmp_path.iterdir())
