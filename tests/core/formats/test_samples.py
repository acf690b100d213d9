import pytest

from genetempo.core.formats.times import parse_time


def matrix(names):
    return "\t".join(["gene", *names]) + "\nFOS" + "\t1" * len(names) + "\n"


def column(data, name):
    return data.samples[name].to_list()


@pytest.mark.parametrize(
    ("label", "time"),
    [
        ("-24h", (-24, "h")),
        ("0,5 h", (0.5, "h")),
        ("1h30", (90, "min")),
        ("Day 3", (3, "d")),
        ("6 hours post infection", (6, "h")),
        ("ZT12", (12, "h")),
        ("T10", (10, None)),
        ("Baseline", None),
        ("1 M", None),
        ("12:30", None),
        ("2-4h", None),
    ],
)
def test_time_labels(label, time):
    assert parse_time(label) == time


@pytest.mark.parametrize(
    ("names", "times", "conditions", "replicates"),
    [
        ("wt_0h_r1 wt_0h_r2 ko_30min_r1", [0, 0, 0.5], ["wt", "wt", "ko"], ["1", "2", "1"]),
        ("wt0h wt2h ko0h", [0, 2, 0], ["wt", "wt", "ko"], None),
        ("mock_24h IAV-24h", [24, 24], ["mock", "IAV"], None),
        ("R1_0h R1_0_5h R2_0_5h", [0, 0.5, 0.5], None, ["1", "1", "2"]),
        ("wt_1_5h wt_2_5h wt_1_8h", [5, 5, 8], None, ["1", "2", "1"]),
        ("X.24h X0h X0.5h", [-24, 0, 0.5], None, None),
        ("0h_A 0h_B 2h_A", [0, 0, 2], None, ["A", "B", "A"]),
        ("WT1_D0 WT2_D0 KO1_D3 KO2_D3", [0, 0, 72, 72], ["WT", "WT", "KO", "KO"], ["1", "2", "1", "2"]),
        ("a_0hpi_S1 a_6hpi_S2 b_0hpi_S3", [0, 6, 0], ["a", "a", "b"], None),
        ("LPS_10_2h_r1 LPS_100_2h_r1 LPS_10_4h_r2", [2, 2, 4], ["LPS_10", "LPS_100", "LPS_10"], ["1", "1", "2"]),
        ("Col-0_0h Col-0_2h cop1_0h cop1_2h", [0, 2, 0, 2], ["Col_0", "Col_0", "cop1", "cop1"], None),
        ("Day0.1 Day0.2 Day1.1 Day1.2", [0, 0, 24, 24], None, ["1", "2", "1", "2"]),
        ("0 0.1 2 2.1", [0, 0, 2, 2], None, ["1", "2", "1", "2"]),
        ("0 0.1 0.2 1 2", [0, 0.1, 0.2, 1, 2], None, None),
        ("0h 05h 1h", [0, 0.5, 1], None, None),
        ("01h 05h 10h", [1, 5, 10], None, None),
        ("wt_0h_n1 wt_0h_n2 ko_2h_n1", [0, 0, 2], ["wt", "wt", "ko"], ["1", "2", "1"]),
        ("0h_RepA 0h_RepB 2h_RepA", [0, 0, 2], None, ["A", "B", "A"]),
        ("0h_I 0h_II 2h_I", [0, 0, 2], None, ["I", "II", "I"]),
        ("WT1_0h WT2_0h WT1_2h", [0, 0, 2], None, ["1", "2", "1"]),
        ("M1_0h M2_0h M1_2h", [0, 0, 2], ["M1", "M2", "M1"], None),
        ("a_E2_0h_A a_E2_0h_B a_2h_A", [0, 0, 2], ["a_E2", "a_E2", "a"], ["A", "B", "A"]),
        ("0h_1_S1_L001_R1_001 0h_2_S2_L001_R1_001 2h_1_S3_L002_R1_001", [0, 0, 2], None, ["1", "2", "1"]),
        ("day0_0h day0_6h day1_0h day1_6h", [0, 6, 24, 30], None, None),
        ("wt_d1_ZT4_r1 wt_d2_ZT4_r1 ko_d2_ZT16_r2", [28, 52, 64], ["wt", "wt", "ko"], ["1", "1", "2"]),
        ("0d12h 1d 1d12h", [12, 24, 36], None, None),
        ("3d_old_0h 3d_old_2h", [0, 2], None, None),
        ("D1 D2 D3", None, None, None),
        ("X1 X2 X3", None, None, None),
        ("2D_a 3D_a 3D_b", None, None, None),
        ("GSM1001 GSM1002", None, None, None),
    ],
)
def test_what_sample_names_say(read, names, times, conditions, replicates):
    data = read(matrix(names.split()))
    for name, expected in (("time", times), ("condition", conditions), ("replicate", replicates)):
        assert column(data, name) == (expected or [None] * len(names.split())), name


@pytest.mark.parametrize(
    "sheet",
    [
        "sample,time\nb,90 min\na,0\n",
        "Sample ID;Time (h)\nB;1,5\nA;0\n",
        "Study 7,\n\nminutes,sample_name\n0,a\n90,b\n",
        "sample,time\n,min\na,0\nb,90\n",
        "sample,time,unit\na,0,h\nb,90,min\n",
        "sample,stage\na,0h\nb,1.5h\n",
        "run,library,time\nSRR1,a,0h\nSRR2,b,1.5h\n",
        "sample,fastq_1,time\na,a1.fq,0h\na,a2.fq,0h\nb,b1.fq,1.5h\nc,c1.fq,9h\n",
        "sample,time,timepoint\na,09:00,0h\nb,10:30,1.5h\n",
        "Source Name\tFactor Value[time]\tUnit[time unit]\na\t0\tminute\nb\t90\tminute\n",
        "sample,time\na,0:00\nb,1:30\n",
        "sample,hours\nb,01:30:00\na,00:00:00\n",
        "sample,b,a\ntime,90 min,0\n",
        "Study 7\n;a;b\nStrain;wt;wt\nTime (h);0;1,5\n",
        "time batch\na 0h 1\nb 1.5h 1\n",
    ],
)
def test_a_sheet_is_joined_by_name_however_it_was_typed(read, sheet):
    data = read(matrix("ab"), sheet=sheet)
    assert (column(data, "time"), data.time_unit) == ([0, 1.5], "h")


@pytest.mark.parametrize(
    ("header", "rows", "conditions"),
    [
        ("genotype,treatment", "wt,no wt,LPS ko,no wt,LPS", ["wt_no", "wt_LPS", "ko_no", "wt_LPS"]),
        ("Strain,treatment,dose", "wt,a,0 ko,a,0 wt,a,0 ko,a,0", ["wt", "ko", "wt", "ko"]),
        ("condition,batch", "mock,1 Mock,2 mock,1 IAV,2", ["mock", "mock", "mock", "IAV"]),
        ("group", "wt_0h ko_0h wt_2h ko_2h", ["wt", "ko", "wt", "ko"]),
        ("group", "early early late late", [None] * 4),
        ("Linie,replicate", "x,1 y,1 x,1 y,1", ["x", "y", "x", "y"]),
        ("lane,replicate", "x,1 y,1 x,1 y,1", [None] * 4),
    ],
)
def test_unlike_samples_get_unlike_conditions(read, header, rows, conditions):
    lines = [f"s{at},{at // 2 * 2}h,{row}\n" for at, row in enumerate(rows.split())]
    assert column(read(f"sample,time,{header}\n" + "".join(lines), "sample_sheet"), "condition") == conditions


def test_a_sheet_without_conditions_takes_them_from_the_names(read):
    data = read("sample,time\nwt_a,0\nwt_b,1\nko_a,0\nko_b,1\n", "sample_sheet", time_unit="d")
    assert data.samples.select("time", "condition").rows() == [(0, "wt"), (24, "wt"), (0, "ko"), (24, "ko")]


def test_a_blank_condition_is_reported(read):
    data = read(matrix("ab"), sheet="sample,condition,time\na,wt,0h\nb,,2h\n")
    assert "conditions_missing" in [note.code for note in data.notes]


def test_other_columns_are_kept_and_may_be_chosen(read):
    text = "sample,age,series,sex\ns1,3,one,f\ns2,3,one,m\ns3,5,one,f\n"
    data = read(text, "sample_sheet", time_column="age")
    assert data.samples.select("time", "series", "sex").rows() == [(3, "one", "f"), (3, "one", "m"), (5, "one", "f")]
    assert "samples_taken_for_replicates" in [note.code for note in data.notes]
    assert column(read(text, "sample_sheet", condition_columns=["sex"]), "condition") == ["f", "m", "f"]


@pytest.mark.parametrize(
    ("sheet", "code", "file"),
    [
        ("sample,time\na,0\nc,1\n", "samples_do_not_match", "data.txt"),
        ("sample,time\na,0\nb,1\nb,2\n", "duplicate_samples", "sheet.csv"),
        ("sample,time\na,2h\nb,7\n", "time_unreadable", "sheet.csv"),
        ("sample,time\na,22:00\nb,02:00\n", "ambiguous_time", "sheet.csv"),
        ("sample,minutes\na,0:00\nb,1:30\n", "ambiguous_time", "sheet.csv"),
        ("a,0h\nb,2h\n", "no_header", "sheet.csv"),
    ],
)
def test_a_faulty_sheet_is_refused_by_name(refusal, sheet, code, file):
    error = refusal(matrix("ab"), sheet=sheet)
    assert (error.code, error.message.partition(":")[0]) == (code, file)


def test_two_columns_of_times_need_a_choice(refusal):
    assert refusal("sample,day,hour\na,1,0\nb,1,6\nc,2,0\n", "sample_sheet").code == "ambiguous_time"


def test_days_that_may_be_ages_need_a_sheet(read, refusal):
    names = ["day7_0h", "day7_2h", "day14_0h", "day14_2h"]
    assert refusal(matrix(names)).code == "ambiguous_time"
    data = read(matrix(names), sheet="sample,time\n" + "".join(f"{name},{name[-2:]}\n" for name in names))
    assert data.samples.select("condition", "time").rows() == [("day7", 0), ("day7", 2), ("day14", 0), ("day14", 2)]
