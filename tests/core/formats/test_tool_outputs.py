"""Files as quantifiers, R, AnnData and spreadsheets write them."""

import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy import sparse

import genetempo
from genetempo.core.errors import InputError

VALUES = [[1, 2.5], [3, 4]]
QUANTIFIERS = {
    "kallisto_abundance": (
        "{}/abundance.tsv",
        "target_id\tlength\teff_length\test_counts\ttpm",
        "{}\t900\t750.5\t{}\t{}",
    ),
    "salmon_quant": ("{}/quant.sf", "Name\tLength\tEffectiveLength\tTPM\tNumReads", "{0}\t900\t750.5\t{2}\t{1}"),
    "rsem_results": (
        "{}.genes.results",
        "gene_id\ttranscript_id(s)\tlength\teffective_length\texpected_count\tTPM\tFPKM",
        "{}\tT1,T2\t900.00\t750.50\t{}\t{}\t7.00",
    ),
    "stringtie_abundance": (
        "{}.tab",
        "Gene ID\tGene Name\tReference\tStrand\tStart\tEnd\tCoverage\tFPKM\tTPM",
        "{}\t-\t1\t+\t10\t900\t{}\t7.0\t{}",
    ),
}


def assert_is_the_course(data, values=VALUES):
    assert (data.genes.to_list(), data.samples["time"].to_list()) == (["FOS", "3725"], [0, 2])
    np.testing.assert_array_equal(data.values, values)


@pytest.mark.parametrize("format", QUANTIFIERS)
def test_a_quantifier_gives_counts_or_tpm(save, format):
    name, header, row = QUANTIFIERS[format]
    paths = [
        save(
            "\n".join([header, row.format("FOS", fos, 10 * fos), row.format(3725, jun, 10 * jun)]), name.format(sample)
        )
        for sample, fos, jun in zip(("wt_0h", "wt_2h"), *VALUES, strict=True)
    ]
    default, tpm = genetempo.read(paths), genetempo.read(paths, value_column="TPM")
    assert_is_the_course(tpm, 10 * np.array(VALUES))
    has_counts = format != "stringtie_abundance"
    assert_is_the_course(default, VALUES if has_counts else tpm.values)
    assert (default.reading.format, default.scale, tpm.scale) == (
        format,
        "counts" if has_counts else "linear",
        "linear",
    )


@pytest.mark.parametrize("header", ["gene,name,value", "gene,key,value", "Var1,Var2,value"])
def test_long_tables_keep_the_names_that_r_gives(read, header):
    assert_is_the_course(read(f"{header}\nFOS,0h,1\n3725,0h,3\nFOS,2h,2.5\n3725,2h,4\n"))


def test_counts_are_not_mixed_with_other_measures(read, refusal):
    text = "gene_id,0h_count,2h_count,0h_fpkm,2h_fpkm,gene_chr\nFOS,10,25,1,2.5,1\n3725,30,40,3,4,2\n"
    assert_is_the_course(read(text), 10 * np.array(VALUES))
    assert_is_the_course(read(text, value_column="FPKM"))
    assert refusal(text, value_column="tpm").code == "missing_column"


def test_a_t_statistic_is_no_time(read):
    data = read("gene,a,b,t,P.Value\nFOS,1,2.5,2,0.1\nJUN,3,4,3,0.2\n", annotation_columns=["t"])
    assert data.samples["sample"].to_list() == ["a", "b"]


@pytest.mark.parametrize("line", [1, 2, 3])
@pytest.mark.parametrize(
    ("row", "code"), [("Early genes,,", "title_rows_skipped"), ("Mean,2,3", "summary_rows_dropped")]
)
def test_headings_and_means_are_no_genes(read, line, row, code):
    lines = ["gene,0h,2h", "FOS,1,2.5", "3725,3,4"]
    data = read("\n".join([*lines[:line], row, *lines[line:]]))
    assert_is_the_course(data)
    assert [note.lines for note in data.notes if note.code == code] == [(line + 1,)]


def test_an_xls_workbook():
    assert_is_the_course(genetempo.read(Path(__file__).with_name("course.xls")))


def test_an_ods_workbook(tmp_path):
    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    padding = '<table:table-cell table:number-columns-repeated="1021"/>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell, row))}{padding}</table:table-row>"
        for row in (["gene", "0h", "2h"], ["FOS", *VALUES[0]], [3725, *VALUES[1]])
    )
    urn = "urn:oasis:names:tc:opendocument:xmlns"
    spaces = " ".join(f'xmlns:{name}="{urn}:{name}:1.0"' for name in ("office", "table", "text"))
    with zipfile.ZipFile(path := tmp_path / "course.ods", "w") as package:
        package.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        package.writestr("META-INF/manifest.xml", f'<manifest:manifest xmlns:manifest="{urn}:manifest:1.0"/>')
        package.writestr(
            "content.xml",
            f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="counts">'
            f"{rows}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    assert_is_the_course(genetempo.read(path))


@pytest.mark.parametrize("layout", ["csr_matrix", "csc_matrix"])
def test_an_h5ad_layer_is_offered_and_can_be_chosen(tmp_path, layout):
    with h5py.File(path := tmp_path / "course.h5ad", "w") as root:
        root["X"] = np.log2(VALUES).T
        counts, layer = getattr(sparse, layout)(np.transpose(VALUES)), root.create_group("layers/counts")
        layer.update({part: getattr(counts, part) for part in ("data", "indices", "indptr")})
        layer.attrs.update({"encoding-type": layout, "shape": counts.shape})
        root.update({"obs/_index": ["a", "b"], "obs/time/categories": ["2h", "0h"], "obs/time/codes": [1, 0]})
        root["var/_index"] = ["FOS", "3725"]
        root["obs"].attrs.update({"_index": "_index", "column-order": ["time"]})
        root["var"].attrs.update({"_index": "_index", "column-order": []})
    logs = genetempo.read(path)
    assert_is_the_course(logs, np.log2(VALUES))
    assert any("'counts'" in note.message for note in logs.notes)
    assert_is_the_course(genetempo.read(path, value_column="counts"))
    with pytest.raises(InputError, match="no layer 'raw'"):
        genetempo.read(path, value_column="raw")


@pytest.mark.parametrize(
    ("header", "samples"),
    [
        (["0h", "0h Detection Pval", "2h", "2h Detection Pval", "logFC_2h"], ["0h", "2h"]),
        (["0h mean", "0h SD", "2h mean", "2h SD"], ["0h mean", "2h mean"]),
        (["logFC_1h", "logFC_2h", "logFC_4h"], ["logFC_1h", "logFC_2h", "logFC_4h"]),
    ],
)
def test_statistics_beside_the_values_are_no_samples(tmp_path, header, samples):
    rows = [[f"g{row}", *(f"{row + column}.5" for column in range(len(header)))] for row in range(4)]
    (path := tmp_path / "matrix.tsv").write_text("".join("\t".join(row) + "\n" for row in [["gene", *header], *rows]))
    assert genetempo.read(path).samples["sample"].to_list() == samples
