"""Each preset on real data with its defaults, in both modes."""

import pytest

from tests.needs import shared


@pytest.fixture(scope="module")
def fission(stack):
    folder = shared("data/fission-rnaseq")
    return {"expression": stack.upload("expression", folder / "counts.tsv.gz", samples=folder / "samples.csv")["id"]}


def run_preset(stack, preset, inputs):
    """A function from a step's name and an output's to its rows."""
    started = stack.http.post("/v1/pipelines", json={"preset": preset, "inputs": inputs})
    assert started.status_code == 202, started.text
    pipeline = stack.http.get(started.headers["location"], params={"wait": 140}).json()
    assert {run["state"] for run in pipeline["runs"]} == {"succeeded"}, pipeline["error"]
    outputs = {run["name"]: run["outputs"] for run in pipeline["runs"]}
    return lambda step, output: stack.rows(outputs[step][output])["items"]


def test_temporal_modules_finds_the_antiviral_response(stack):
    inputs = {
        "expression": stack.upload("expression", shared("data/influenza/subject01_log2.tsv.gz"))["id"],
        "gene_sets": stack.upload("gene_sets", shared("data/human_go/go_bp.gmt.gz"))["id"],
    }
    rows = run_preset(stack, "temporal_modules", inputs)
    for step in ("ectdisa", "enrich"):
        assert any("virus" in row["name"] and row["p_adj"] <= 0.05 for row in rows(step, "enrichment"))


def test_response_modules_finds_that_two_strains_respond_alike(stack, fission):
    (agreement,) = run_preset(stack, "response_modules", fission)("compare", "agreement")
    assert {agreement["a"], agreement["b"]} == {"wt", "mut"}
    assert agreement["adjusted_rand"] > 0.2


def test_differential_network_ranks_the_genes_by_rewiring(stack, fission):
    rows = run_preset(stack, "differential_network", fission)
    (distance,) = rows("distance", "distances")
    assert 0 < distance["him"] < 0.3
    assert len(rows("distance", "rewiring")) == 1000


def test_host_response_runs_from_upload_to_subnetworks(stack):
    stress, paper = shared("data/er-stress-mrna-protein"), shared("data/influenza-subnetworks")
    inputs = {
        "expression": stack.upload("expression", stress / "mrna.tsv.gz", samples=stress / "samples.tsv"),
        "proteins": stack.upload("expression", stress / "protein.tsv.gz", samples=stress / "samples.tsv"),
        "regulators": stack.upload("gene_sets", stress / "regulators.txt"),
        "interactions": stack.upload("network", shared("data/human-interactome/irefindex13.tsv.gz")),
        "regulator_types": stack.upload("table", paper / "regulator_types.tsv"),
        "preferred": stack.upload("gene_sets", paper / "host_factors.txt"),
        "excluded": stack.upload("gene_sets", paper / "excluded_nodes.txt"),
    }
    rows = run_preset(stack, "host_response", {name: dataset["id"] for name, dataset in inputs.items()})
    # Its early samples are interpolated, so any protein predicts well. The null must see through that.
    modules = rows("protein_regulators", "predictability")
    assert sum(module["regulators"] > 0 for module in modules) < 0.2 * len(modules)
    assert rows("ranking", "ranking")
    assert max(row["edges"] for row in rows("active", "sizes")) > 0
    assert "optimal" in [row["status"] for row in rows("subnetworks", "summary")]
