import gzip

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import genetempo
from genetempo.core.errors import InputError
from genetempo.core.formats import Source

CLEAN = "gene\t0h\t2h\t4h\nNA\t1.5\t2\t1200\nMX1\t4\t\t6.25\n007\t-7\t8\t9\n"
VALUES = [[1.5, 2, 1200], [4, np.nan, 6.25], [-7, 8, 9]]
ROWS = [line.split("\t") for line in CLEAN.splitlines()]


def joined(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in rows)


def codes(data):
    return {note.code for note in data.notes}


SAVED = {
    "clean": CLEAN,
    "commas": joined(ROWS),
    "semicolons and decimal commas": joined(ROWS, ";").replace(".", ",").replace("1200", "1.200,0"),
    "aligned with spaces": joined([[cell or "NA" for cell in row] for row in ROWS], "   "),
    "all quoted": joined([[f'"{cell}"' for cell in row] for row in ROWS]),
    "spaces after commas": joined(ROWS, ", "),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN.encode()),
    "title": "Table S1\t\t\t\n\t\t\t\n" + CLEAN,
    "export details": "Exported\t2024-01-01\nUser\tAda\n\n" + CLEAN,
    "comments": "# made by a script\n#" + CLEAN + "# the end\n",
    "declared separator": "sep=,\n" + joined(ROWS),
    "empty rows": CLEAN.replace("\nMX1", "\n\n  \n\t\t\t\nMX1") + "\n\n",
    "empty columns around": joined([["", *row, ""] for row in ROWS]),
    "totals": CLEAN + "Total\t-1.5\t10\t1215.25\n",
    "row of units": CLEAN.replace("\nNA", "\n\tTPM\tTPM\tTPM\nNA"),
    "thousands": CLEAN.replace("1200", "1,200"),
    "minus sign and error cell": CLEAN.replace("-7", "−7").replace("\t\t", "\t#DIV/0!\t"),
    "r without corner": CLEAN.removeprefix("gene\t"),
    "r with row numbers": joined([[str(at or ""), *row] for at, row in enumerate(ROWS)]),
    "ids last": joined([[*row[1:], row[0]] for row in ROWS]),
    "stray quotes": joined(
        [[*row, note] for row, note in zip(ROWS, ["about", '5" end', '"a" b', "c"], strict=True)], "\t"
    ),
    "cell of two lines": joined([[*row, "note" if row is ROWS[0] else '"a\nb"'] for row in ROWS]),
    "samples in rows": joined(zip(*ROWS, strict=True)).removeprefix("gene"),
    "long": "gene,sample,tpm\n"
    + joined([row[0], name, cell] for row in ROWS[1:] for name, cell in zip(ROWS[0][1:], row[1:], strict=True) if cell),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_matrix_reads_the_same_however_it_was_saved(read, form):
    data = read(SAVED[form])
    assert data.genes.to_list() == ["NA", "MX1", "007"]
    assert data.samples.select("sample", "time").rows() == [("0h", 0), ("2h", 2), ("4h", 4)]
    np.testing.assert_array_equal(data.values, VALUES)


@pytest.mark.parametrize(
    ("form", "code"),
    [
        ("title", "title_rows_skipped"),
        ("totals", "summary_rows_dropped"),
        ("row of units", "sample_rows_set_aside"),
        ("thousands", "thousands_marks"),
        ("semicolons and decimal commas", "decimal_comma"),
        ("minus sign and error cell", "spreadsheet_errors"),
        ("samples in rows", "transposed"),
        ("long", "absent_rows_are_missing"),
    ],
)
def test_whatever_was_done_is_noted(read, form, code):
    assert code in codes(read(SAVED[form])) - codes(read(CLEAN))


@pytest.mark.parametrize(
    ("text", "code", "lines"),
    [
        ("", "no_values", []),
        ("gene\t0h\t2h\n", "no_values", []),
        ("IFIT1\t5\t6\t9\nMX1\t1\t2\t3\n", "no_header", [1]),
        ("0h\t2h\n1.5\t2\n3.5\t4\n", "missing_column", [1]),
        (CLEAN + "FOS\t1\t2\n", "wrong_number_of_cells", [5]),
        (CLEAN + "FOS\t1\t2\t3\t4\n", "wrong_number_of_cells", [5]),
        (CLEAN + "\nFOS\t1\tlow\t3\n", "not_a_number", [6]),
        (CLEAN + "FOS\t1\t2,5\t3\n", "not_a_number", [5]),
        (CLEAN + '"FOS\t1\t2\t3\nJUN\t1\t2\t3\n', "unclosed_quote", [5]),
        (CLEAN + "MX1\t1\t2\t3\n", "duplicate_ids", [3, 5]),
        (CLEAN + "2-Sep\t1\t2\t3\n", "gene_ids_are_dates", [5]),
        ("gene\t0h\t2h\nFOS\t718\t1,204\n", "ambiguous_number", [2]),
        ("gene\t0h\t2h\nFOS\t718\t1.204\n", "ambiguous_number", [2]),
        ("gene;0h;2h\nFOS;18;1.204\n", "ambiguous_number", [2]),
        ("gene\tctrl\t2h\t4h\nFOS\t1\t2\t3\n", "time_unreadable", []),
        ("<!DOCTYPE html><title>404</title>", "wrong_format", []),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged_file", []),
        (CLEAN.encode("utf-16"), "not_text", []),
    ],
)
def test_a_refusal_names_the_file_the_cause_and_the_lines(refusal, text, code, lines):
    error = refusal(text)
    assert (error.code, list(error.lines)) == (code, lines)
    assert error.message.startswith("data.txt: ")


@pytest.mark.parametrize(("rows", "shape"), [(95, [95, 6000]), (86, [6000, 86])])
def test_under_the_corner_sample_only_a_few_rows_are_samples_however_wide(read, rows, shape):
    header = "\t".join(["sample", *(f"P{at}x" for at in range(6000))])
    assert read(header + "".join(f"\nG{at}x" + "\t1" * 6000 for at in range(rows))).report["shape"] == shape


def test_options_settle_what_is_ambiguous(read):
    text = "gene\t0h\t2h\nFOS\t718\t1.204\n"
    assert read(text, thousands=".").values.tolist() == [[718, 1204]]
    assert read(text, decimal=".", scale="linear").report["scale"] == "linear"
    assert read(text.replace("FOS", "Gé").encode("cp1252"), encoding="cp1252", decimal=".").genes[0] == "Gé"
    assert read("id,a,b\nx,1,2\n", orientation="samples_in_rows").genes.to_list() == ["a", "b"]
    assert read("id,a,b,rin\nx,1,2,9\n", annotation_columns="rin").report["shape"] == [1, 2]
    assert read("gene,ctrl,2h,4h\nx,1,2,3\n", time_map='{"ctrl": "-30 min"}').samples["time"].to_list() == [-0.5, 2, 4]


@pytest.mark.parametrize("options", [{"colour": "red"}, {"time_map": "{"}, {"encoding": "hex"}, {"min_weight": "nan"}])
def test_a_bad_option_is_refused(refusal, options):
    error = refusal(CLEAN, **options)
    assert error.code == "invalid_option"
    assert next(iter(options)) in error.message


@pytest.mark.parametrize(("how", "merged"), [("sum", 9), ("mean", 3), ("median", 2), ("max", 6), ("first", 1)])
def test_rows_of_one_gene_merge_over_the_values_present(read, how, merged):
    data = read("gene,a,b\nX,1,\nY,5,5\nX,2,\nX,,\nX,6,\n", duplicates=how)
    np.testing.assert_array_equal(data.values, [[merged, np.nan], [5, 5]])


def test_annotation_columns_stay_with_their_genes(read):
    data = read("id,Symbol,length,a,b\nE1,FOS,900,1,-inf\n,JUN,800,3,4\nE3,MYC,700,5,6\n")
    assert data.gene_info.to_dict(as_series=False) == {"gene_name": ["FOS", "MYC"], "length": ["900", "700"]}
    np.testing.assert_array_equal(data.values, [[1, np.nan], [5, 6]])
    assert {"rows_without_id_dropped", "infinite_values"} <= codes(data)


def test_a_row_of_groups_tells_repeated_names_apart(read):
    data = read(",mock,,IAV,\ngene,0,2,0,2\nA1,1,2,3,4\nB1,1,2,3,5\n")
    assert data.samples.select("condition", "time").rows() == [("mock", 0), ("mock", 2), ("IAV", 0), ("IAV", 2)]


@pytest.mark.parametrize("levels", [["condition", "time", "replicate"], None])
@pytest.mark.parametrize("index", [[None], ["gene"], ["gene", "symbol"]])
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_pandas_header_levels_describe_the_samples(tmp_path, levels, index, suffix):
    columns = pd.MultiIndex.from_product([["wt", "ko"], [0, 6], [1, 2]], names=levels)
    frame = pd.DataFrame(
        np.arange(24).reshape(3, 8), pd.MultiIndex.from_arrays([["FOS", "JUN", "T"]] * len(index)), columns
    )
    frame = frame.rename_axis(index)
    getattr(frame, "to_csv" if suffix == "csv" else "to_excel")(path := tmp_path / f"a.{suffix}")
    data = genetempo.read(path)
    assert data.samples.select("condition", "time", pl.col("replicate").cast(int)).rows() == list(columns)
    assert (data.genes.to_list(), data.values.tolist()) == (["FOS", "JUN", "T"], frame.to_numpy().tolist())


def test_merged_cells_give_their_value_to_each(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "sheet.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:C1", "Study 7")
        sheet.write_row("A2", ["sample", "strain", "hours"])
        sheet.write_column("A3", list("abcd"))
        for cells, value in (("B3:B4", "wt"), ("B5:B6", "ko"), ("C4:C5", 2)):
            sheet.merge_range(cells, value)
        sheet.write("C3", 0)
        sheet.write("C6", 0)
    samples = genetempo.read(path, "sample_sheet").samples
    assert samples.select("condition", "time").rows() == [("wt", 0), ("wt", 2), ("ko", 2), ("ko", 0)]


def test_blocks_of_different_sorts_keep_their_values_and_lines(read, refusal):
    values = np.random.default_rng(0).integers(0, 10**6, (120_000, 4)).astype(float)
    values[50_000:, 1] += 0.5
    values[[80_000, 110_000], 3] = np.nan
    frame = (
        pl.from_numpy(values, list("abcd")).fill_nan(None).insert_column(0, pl.Series("gene", np.arange(len(values))))
    )
    text = (
        frame.write_csv(null_value="n/a", float_precision=1)
        .replace(".0", "")
        .replace("\n100000,", "\n\n# so far\n100000,")
    )
    np.testing.assert_array_equal(read(text).values, values)
    assert refusal(text + "last,1,2,3\n").lines == [120_004]


@pytest.mark.parametrize(("last", "value"), [("1.204", 1204), ("1.204,5", 1204.5), ("0,5", 0.5)])
def test_a_point_far_below_decimal_commas_marks_thousands(read, last, value):
    text = "gene;a;b\n" + "".join(f"G{at}.1;1,5;{at}\n" for at in range(200)) + f"last;2;{last}\n"
    assert read(text).values[-2:].tolist() == [[1.5, 199], [2, value]]


def test_empty_and_constant_rows_are_named(read):
    notes = read("gene,a,b,c\nA,1,2,1\nB,,,\nC,,3,3\nD,4,4,4\nE,,1,2\n").notes
    said = {note.code: note.message for note in notes}
    assert said["empty_rows"].endswith(": 'B'.")
    assert said["constant_rows"].endswith(": 'C', 'D'.")


def test_thousands_of_columns_keep_their_values_and_faults(read, refusal):
    values = np.random.default_rng(0).integers(0, 99, (3, 4100)) / 4
    rows = [[f"{at}h", "wt", *map(str, row[:-1]), "NA"] for at, row in enumerate(values)]
    text = joined([["sample", "strain", *(f"G{at}" for at in range(4100))], *rows])
    values[:, -1] = np.nan
    np.testing.assert_array_equal(read(text).values, values.T)
    assert refusal(text.removesuffix("NA\n") + "low\n").lines == [4]


def test_a_file_per_sample_is_joined_by_gene(save):
    header = "Name\tLength\tEffectiveLength\tTPM\tNumReads\n"
    files = [
        save(header + "T1\t9\t8\t1.5\t10.5\nT2\t9\t8\t2.5\t20\n", "wt_0h/quant.sf"),
        Source(save(header + "T2\t9\t8\t4.5\t40\nT1\t9\t8\t3.5\t30\n", "upload-2"), "wt_2h.sf"),
    ]
    data = genetempo.read(files)
    assert data.to_frame().to_dict(as_series=False) == {"gene": ["T1", "T2"], "wt_0h": [10.5, 20], "wt_2h": [30, 40]}
    assert (data.reading.format, data.scale) == ("salmon_quant", "counts")
    assert genetempo.read(files, value_column="TPM").values.tolist() == [[1.5, 3.5], [2.5, 4.5]]
    with pytest.raises(InputError, match=r"wt_4h\.sf: Its genes differ .* 'T2'"):
        genetempo.read([*files, save(header + "T1\t9\t8\t1\t1\n", "wt_4h.sf")])


def test_files_read_side_by_side_keep_their_order_and_notes(save):
    files = [save(f"title {at}\n\ngene\tn\nFOS\t{at}\nJUN\t1\n", f"{at}h.txt") for at in range(9)]
    data = genetempo.read(files)
    assert data.values[0].tolist() == list(range(9))
    titles = [note.message for note in data.notes if note.code == "title_rows_skipped"]
    assert [message[-3] for message in titles] == list("012345678")


def test_frames_read_like_files():
    wide = pd.DataFrame(VALUES, index=["NA", "MX1", "007"], columns=["0h", "2h", "4h"])
    columns = {"gene": list(wide.index)} | {name: wide[name].to_numpy() for name in wide}
    for frame in (wide, wide.T, wide.reset_index(), pl.DataFrame(columns)):
        data = genetempo.read(frame, samples=pd.DataFrame({"minutes": [30, 0, 90]}, index=["2h", "0h", "4h"]))
        assert (data.genes.to_list(), data.samples["time"].to_list()) == (["NA", "MX1", "007"], [0, 0.5, 1.5])
        np.testing.assert_array_equal(data.values, VALUES)


def test_an_id_map_renames_genes(read, save):
    data = read("gene,a\nE1,1\nE2,2\nE3,4\n", id_map=save("id,symbol\nE1,FOS\nE2,FOS\n", "map.csv"), duplicates="sum")
    assert data.to_frame().rows() == [("FOS", 3), ("E3", 4)]
