"""Data sets and the guard, through HTTP, in both modes."""

import gzip
import json

import pytest

import genetempo
from genetempo.data import YEAST_COURSE
from tests.service.test_jobs import TINY, refusal

MATRIX = ("counts.csv.gz", gzip.compress(b"gene,a,b,c\n=1+1,1.5,,3\n007,4,5.25,6\nNA,7,8,9.5\n"))
SHEET = ("sheet.tsv", b"sample\ttime\tcondition\nc\t2\tmock\na\t0\tmock\nb\t30\tmock\n")


def test_an_upload_answers_with_the_librarys_reading_report(stack, yeast):
    response = stack.post_files("expression", YEAST_COURSE)
    dataset = response.json()
    assert dataset | yeast.report == dataset
    assert stack.http.get(response.headers["location"]).json() == dataset


def test_a_sheet_and_options_apply_and_a_reread_replaces_the_options(stack):
    first = stack.upload("expression", MATRIX, samples=SHEET, options=json.dumps({"time_unit": "min"}))
    again = stack.http.post(f"/v1/datasets/{first['id']}/reread", json={"options": {"time_unit": "d"}}).json()
    assert [sample["time"] for sample in first["samples"]] == pytest.approx([0, 0.5, 2 / 60])
    assert [sample["time"] for sample in again["samples"]] == [0, 720, 48]
    assert (again["files"], again["name"]) == (first["files"], "counts.csv.gz")
    assert again["id"] != first["id"]


def test_rows_are_typed_paged_and_filtered(stack):
    dataset = stack.upload("expression", MATRIX)["id"]
    page = stack.rows(dataset, limit=2)
    assert page["columns"] == {"gene": "string", "a": "number", "b": "number", "c": "number"}
    assert page["items"] == [{"gene": "=1+1", "a": 1.5, "b": None, "c": 3}, {"gene": "007", "a": 4, "b": 5.25, "c": 6}]
    last = stack.rows(dataset, limit=2, cursor=page["next_cursor"])
    assert ([row["gene"] for row in last["items"]], last["next_cursor"], last["total"]) == (["NA"], None, 3)
    assert [row["gene"] for row in stack.rows(dataset, where=["b>5", "gene!=NA,x"])["items"]] == ["007"]
    assert (
        "'gene', 'a'"
        in refusal(stack.http.get(f"/v1/datasets/{dataset}/rows?where=d=1"), 422, "invalid_parameter")["detail"]
    )


@pytest.mark.parametrize("form", ["tsv", "csv", "json", "parquet", "xlsx", "gt"])
def test_a_download_reads_back(stack, tmp_path, form):
    dataset = stack.upload("expression", MATRIX)["id"]
    response = stack.http.get(f"/v1/datasets/{dataset}/content", params={"format": form})
    assert response.headers["content-disposition"] == f'attachment; filename="counts.{form}"'
    (path := tmp_path / f"counts.{form}").write_bytes(response.content)
    assert genetempo.read(path).to_frame().to_dicts() == stack.rows(dataset)["items"]


def test_a_format_must_fit_the_kind(stack):
    dataset = stack.upload("expression", TINY)["id"]
    refusal(stack.http.get(f"/v1/datasets/{dataset}/content?format=graphml"), 422, "wrong_format")


def test_a_bad_file_is_refused_by_name_and_line_and_leaves_nothing(stack):
    before = set(stack.folder.glob("data/blobs/sha256/*/*"))
    bad = ("mine.tsv", b"gene\t0h\t1h\na\t1\t2\nb\t3\t4\nc\t5\toops\nd\t7\t8\n")
    problem = refusal(stack.post_files("expression", bad), 422, "not_a_number")
    assert problem["lines"] == [4]
    assert "mine.tsv" in problem["detail"]
    assert "samples" in refusal(stack.post_files("expression", TINY, sample=SHEET), 422, "invalid_request")["detail"]
    refusal(stack.post_files("matrix", TINY), 422, "invalid_request")
    refusal(stack.post_files("expression", TINY, options="{"), 422, "invalid_option")
    refusal(stack.post_files("expression", TINY, options='{"limits": {}}'), 422, "invalid_option")
    assert set(stack.folder.glob("data/blobs/sha256/*/*")) <= before


def test_odd_ids_and_names_are_stored_as_text(stack):
    genes = ["'); DROP TABLE members; --", "x" * 5000, "é\\N"]
    table = "module\tgene\n" + "".join(f"m\t{gene}\n" for gene in genes)
    dataset = stack.upload("modules", ('../../"é".tsv', table.encode()))
    assert [row["gene"] for row in stack.rows(dataset["id"])["items"]] == genes
    found = stack.http.get("/v1/search", params={"gene": genes[2]}).json()["items"]
    assert [match["dataset_id"] for match in found] == [dataset["id"]]
    assert stack.http.get(f"/v1/datasets/{dataset['id']}/content").headers["content-disposition"].isascii()


@pytest.mark.parametrize(
    ("path", "headers", "status", "code"),
    [
        ("/v1/jobs", {"host": "evil.example"}, 403, "foreign_host"),
        ("/v1/jobs", {"host": "127.0.0.1.evil.example:80"}, 403, "foreign_host"),
        ("/v1/jobs", {"origin": "https://evil.example"}, 403, "cross_site"),
        ("/v1/jobs", {"origin": "null"}, 403, "cross_site"),
        ("/v1/jobs/a%00", {}, 400, "bad_request"),
        ("/v1/search?gene=%00", {}, 400, "bad_request"),
        ("/v1/jobs/job_0?wait=5", {}, 404, "not_found"),
        ("/v1/jobs?limit=0", {}, 422, "invalid_request"),
        ("/v1/jobs?status=failed", {}, 422, "invalid_request"),
        ("/v2", {}, 404, "not_found"),
    ],
)
def test_refusals(stack, path, headers, status, code):
    refusal(stack.http.get(path, headers=headers), status, code)


def test_the_services_own_pages_may_call_it(stack):
    assert stack.http.get("/v1/jobs", headers={"host": "localhost:80", "origin": "http://localhost:80"}).is_success
