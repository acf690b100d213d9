"""From an mRNA and a protein matrix to physical subnetworks, each step fed by the one before."""

import pytest

import genetempo
from tests.builders import sets_of
from tests.core.mechanisms.studies import network_of, planted, table_of


def chain(run, data):
    """`run(algorithm, inputs)` gives outputs by name. `data` has every input that no step makes."""

    def given(*names):
        return {name: data[name] for name in names if name in data}

    inferred = run("merlin", given("expression", "regulators"))
    assays = given("expression", "proteins") | {"modules": inferred["modules"]}
    proteins = run("protein_regulators", assays)
    both = {"network": inferred["network"], "protein_regulators": proteins["regulators"]}
    physical = given("interactions", "regulator_types", "preferred", "excluded") | both
    physical |= {"module_regulators": inferred["module_regulators"], "measured_proteins": data["proteins"]}
    return proteins, run("active_networks", assays | both), run("physical_subnetworks", physical)


def test_the_preset_keeps_genes_that_vary_without_a_trend():
    (mrna, proteins, _), truth = planted(0, proteins=40, modules=3, genes=15, drivers=1, order=0)
    inputs = {"expression": mrna, "proteins": proteins, "regulators": sets_of({"regulators": mrna.genes[::15]})}
    study = genetempo.pipeline("host_response", inputs)
    assert set(study["protein_regulators"].regulators.frame["regulator"]) == {protein for _, protein in truth}


@pytest.mark.parametrize("genes", [15, 3], ids=["modules", "no modules"])
def test_saved_tables_feed_the_next_step_as_the_results_do(genes, tmp_path):
    (mrna, proteins, _), truth = planted(0, proteins=40, modules=3, genes=genes, drivers=1, order=0)
    regulators = mrna.genes[::genes]
    data = {
        "expression": mrna,
        "proteins": proteins,
        "regulators": sets_of({"regulators": regulators}),
        "regulator_types": table_of([(name, "tf") for name in regulators], "gene", "type"),
        "interactions": network_of(("hub", name, False) for name in [*regulators, *proteins.genes]),
    }

    def in_memory(name, inputs):
        return getattr(genetempo, name)(**inputs).outputs

    def through_files(name, inputs):
        outputs = in_memory(name, inputs)
        for key, output in outputs.items():
            genetempo.write(output, tmp_path / f"{key}.tsv")
        return {key: genetempo.read(tmp_path / f"{key}.tsv", kind=output.kind) for key, output in outputs.items()}

    direct, saved = chain(in_memory, data), chain(through_files, data)
    for step, (name, *columns) in enumerate(
        [("regulators", "module", "regulator"), ("sizes", "edges"), ("paths", "module", "path", "confidence")]
    ):
        assert direct[step][name].frame[columns].rows() == saved[step][name].frame[columns].rows()
    assert set(saved[2]["paths"].frame["source"]) == ({protein for _, protein in truth} if genes > 3 else set())
