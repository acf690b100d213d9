"""The graph's checks and the schedule, through the library."""

import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import genetempo
from genetempo import InputError, Table
from genetempo.core.algorithm import algorithm
from genetempo.core.catalogue import CATALOGUE
from genetempo.core.pipelines.definition import PRESETS, Definition
from genetempo.core.pipelines.finished import FinishedSteps
from genetempo.core.pipelines.graph import Graph
from genetempo.core.pipelines.runner import Runner
from genetempo.core.pipelines.schedule import Data, Schedule, Started, progress
from genetempo.core.sharded import Sharded, concatenate
from tests.builders import course, sets_of


@pytest.fixture(autouse=True, scope="module")
def _trial_algorithms():
    with pytest.MonkeyPatch.context() as patch:
        for name in ("mean_of", "gather"):
            patch.setitem(CATALOGUE, name, "tests.service.plugins.trial_algorithms")
        yield


COURSE = course(
    np.array([[1.0, 3, 10, 30, 100, 300]]),
    [0, 1] * 3,
    subject=["a,b", "a,b", "c", "c", "c", "c"],
    condition=list("xxxxyy"),
)


def step(algorithm, for_each=None, params=None, **inputs):
    return {"algorithm": algorithm, "inputs": inputs, "params": params or {}, "for_each": for_each}


def means(for_each="subject", **params):
    return {
        "steps": {
            "means": step("mean_of", for_each, params, expression="course"),
            "all": step("gather", tables="means.mean"),
        }
    }


def gathered(study):
    return {name: mean for mean, name in study["all"].table.frame.rows()}


@pytest.mark.parametrize(
    ("for_each", "expected"),
    [
        ("subject", {"a,b": 2, "c": 110}),
        (["subject", "condition"], {"a,b/x": 2, "c/x": 20, "c/y": 200}),
        (["replicate", "condition"], {"x": 11, "y": 200}),
    ],
)
def test_a_step_is_repeated_for_the_columns_that_vary_and_gathered_under_their_values(for_each, expected):
    assert gathered(genetempo.pipeline(means(), {"course": COURSE}, for_each=for_each)) == expected


@pytest.mark.parametrize("odd", ["=c", " c"])
def test_a_value_that_would_pick_the_samples_of_another_is_refused(odd):
    with pytest.raises(InputError, match="Rename"):
        genetempo.pipeline(means(), {"course": course(COURSE.values, [0, 1] * 3, subject=[odd] * 2 + ["c"] * 4)})


def test_a_list_of_matrices_gives_a_repeat_for_each():
    halves = [COURSE.take_samples(np.arange(first, first + 2)) for first in (0, 4)]
    assert gathered(genetempo.pipeline(means(), {"course": halves})) == {"1": 2, "2": 200}
    assert gathered(genetempo.pipeline(means(), {"course": [COURSE]})) == {"a,b": 2, "c": 110}


def test_repeats_are_found_in_an_earlier_steps_output_and_follow_through():
    steps = {
        "first": step("select_samples", params={"where": ["time=1"]}, expression="course"),
        "each": step("select_samples", "condition", {"where": ["time>0"]}, expression="first.expression"),
        "means": step("mean_of", "condition", expression="each.expression"),
        "all": step("gather", tables="means.mean"),
    }
    study = genetempo.pipeline({"steps": steps}, {"course": COURSE})
    assert gathered(study) == {"x": 16.5, "y": 300}
    assert (
        study["means[condition=y]"].provenance.inputs["expression"]
        == study["each[condition=y]"].provenance.outputs["expression"]
    )


def test_a_study_maps_its_steps_to_their_results():
    study = genetempo.pipeline(means(), {"course": COURSE})
    assert list(study) == ["means[subject=a,b]", "means[subject=c]", "all"]
    assert study.repeats("means") == {"a,b": study["means[subject=a,b]"], "c": study["means[subject=c]"]}
    with pytest.raises(InputError, match="by name"):
        genetempo.pipeline(means(), COURSE)


def test_a_repeat_that_one_of_its_feeders_lacks_is_refused():
    """Leaving that input out instead would change the analysis without a word."""
    steps = {
        "mrna": step("select_samples", "subject", {"where": ["time>=0"]}, expression="course"),
        "protein": step("select_samples", "subject", {"where": ["time>=0"]}, expression="other"),
        "both": step(
            "protein_regulators", "subject", expression="mrna.expression", proteins="protein.expression", modules="sets"
        ),
    }
    other = course(COURSE.values, [0, 1] * 3, subject=list("ccddee"))
    with pytest.raises(InputError, match=r"It needs protein\[subject=a,b\], but"):
        genetempo.pipeline({"steps": steps}, {"course": COURSE, "other": other, "sets": sets_of({"a": ["g"]})})


@algorithm(version=1)
def endless() -> Sharded[Table]:
    """Go on until stopped, or for a minute."""
    return Sharded(range(6000), lambda _: threading.Event().wait(0.01) or {}, concatenate)


def test_progress_moves_within_a_step_and_an_interrupt_stops_it(monkeypatch):
    def interrupt(at):
        if at.fraction > 0:
            raise KeyboardInterrupt

    monkeypatch.setitem(CATALOGUE, "endless", __name__)
    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        Runner(FinishedSteps(None), 1, interrupt).run(Definition(steps={"a": step("endless")}), {})
    for thread in set(threading.enumerate()) - before:
        thread.join(20)
        assert not thread.is_alive()


def test_an_output_that_was_not_made_is_left_out_and_is_no_failure():
    assert gathered(genetempo.pipeline(means(omit_over=50), {"course": COURSE})) == {"a,b": 2}
    study = genetempo.pipeline(means(omit_over=0), {"course": COURSE})
    assert (study.succeeded, study.problems) == (
        True,
        ["all was skipped. It has nothing to work on without means.mean."],
    )


def test_an_optional_step_is_skipped_without_its_input():
    steps = means()["steps"] | {"extra": step("mean_of", expression="other") | {"optional": True}}
    study = genetempo.pipeline({"steps": steps}, {"course": COURSE})
    assert (study.succeeded, "extra" in study.results) == (True, False)
    assert "extra" in genetempo.pipeline({"steps": steps}, {"course": COURSE, "other": COURSE}).results


def test_a_failure_skips_only_what_depends_on_it():
    study = genetempo.pipeline(means(refuse_over=50), {"course": COURSE})
    assert (study.succeeded, "means[subject=a,b]" in study.results) == (False, True)
    assert study.problems == [
        "means[subject=c] failed. The mean is too high.",
        "all was skipped. It needs means[subject=c], which did not finish.",
    ]
    with pytest.raises(KeyError, match="too high"):
        study["all"]


def test_kept_steps_are_not_run_again_unless_their_request_or_files_changed(tmp_path):
    def seconds(**params):
        study = genetempo.pipeline(means(**params), {"course": COURSE}, keep_in=tmp_path)
        return {name: result.timings for name, result in study.results.items()}

    first = seconds()
    assert seconds() == first
    assert {name for name, taken in seconds(omit_over=500).items() if taken != first[name]} == {
        "means[subject=a,b]",
        "means[subject=c]",
    }
    next(tmp_path.glob("*/table.gt")).write_bytes(b"cut short")
    assert {name for name, taken in seconds().items() if taken != first[name]} == {"all"}


def test_a_kept_step_is_not_reused_for_data_that_was_edited_in_place(tmp_path):
    edited, alone = course(COURSE.values, [0, 1] * 3), {"steps": {"mean": step("mean_of", expression="course")}}
    genetempo.pipeline(alone, {"course": edited}, keep_in=tmp_path)
    edited.samples[0, "time"] = 5
    assert not genetempo.pipeline(alone, {"course": edited}, keep_in=tmp_path).reused


@pytest.mark.parametrize(
    ("steps", "mention"),
    [
        ({"a": step("ihcc", expression="course")}, "Step a: There is no algorithm 'ihcc'"),
        ({"a": step("ihc")}, "Step a: ihc needs the input expression"),
        ({"a": step("ihc", matrix="course")}, "has no input 'matrix'"),
        ({"a": step("ihc", params={"alpha": 7}, expression="course")}, "Step a: Parameter alpha"),
        ({"a": step("prepare", expression="b.expression"), "b": step("prepare", expression="a.expression")}, "circle"),
        ({"a": step("prepare", expression="z.expression")}, "no step 'z'"),
        ({"a": step("prepare", expression="course"), "b": step("ihc", expression="a")}, "Choose from: a.expression"),
        (
            {"a": step("prepare", expression="course"), "b": step("ihc", expression="a.size_factors")},
            "but a.size_factors is table",
        ),
        (
            {"a": step("prepare", "subject", expression="course"), "b": step("ihc", expression="a.expression")},
            "same for_each",
        ),
        ({"a": step("ihc", expression="course", gene_sets="course")}, "No kind of data suits"),
        ({"a": step("simulate_modules", "subject")}, "neither an expression"),
        ({"a": step("simulate_modules")}, "No step reads the input 'course'"),
        ({"a": step("prepare", "replicate", expression="course")}, "do not differ in that"),
        (
            {"a": step("prepare", expression="course"), "b": step("ihc", "replicate", expression="a.expression")},
            "Step b: .* do not differ in that",
        ),
        ({"a": step("ihc", expression="course")}, "Step a: This needs a series of at least"),
        ({"A b": step("prepare", expression="course")}, "steps.A b: A name starts with a letter"),
        ({"a": step("prepare", expression="data/counts.tsv")}, "steps.a.inputs.expression: A step reads"),
        ({"a": step("prepare", expression="counts.tsv")}, "Files are named under"),
        ({"a": step("prepare", expression="My-counts")}, "cannot be an input"),
        ({"a": step("ihc", expression="course") | {"alpha": 0.8}}, "steps.a.alpha: .* params"),
        ({"a": {"inputs": {}}}, "steps.a.algorithm: Field required"),
        ({f"s{n}": step("simulate_modules") for n in range(51)}, "at most 50"),
    ],
    ids=range(22),
)
def test_a_wrong_pipeline_is_refused_before_anything_runs(steps, mention):
    with pytest.raises(InputError, match=mention):
        genetempo.pipeline({"steps": steps}, {"course": COURSE})


def test_an_input_of_the_wrong_kind_is_refused():
    with pytest.raises(InputError, match="must be of kind expression, not gene_sets"):
        genetempo.pipeline(means(), {"course": sets_of({"a": ["g"]})})


@pytest.mark.parametrize("name", PRESETS)
def test_each_preset_is_sound_and_describes_its_inputs(name):
    preset = Definition.load(name)
    assert set(preset.about) == set(Graph(preset.steps).inputs)


@settings(max_examples=60)
@given(st.data())
def test_in_any_order_of_endings_exactly_the_steps_below_a_failure_are_skipped(data):
    parents = {f"s{n}": data.draw(st.sampled_from([None, *(f"s{m}" for m in range(n))])) for n in range(6)}
    failing = data.draw(st.sets(st.sampled_from(sorted(parents))))
    steps = {name: step("prepare", expression=f"{up}.expression" if up else "course") for name, up in parents.items()}
    graph, matrix, started, seen = Graph(Definition(steps=steps).steps), Data(None, COURSE.description), {}, []
    while not (schedule := Schedule(graph, {"course": matrix}, started)).ended:
        for run in schedule.ready:
            assert run.name not in started
            started[run.name] = Started("running")
        name = data.draw(st.sampled_from([name for name, run in started.items() if run.state == "running"]))
        started[name] = Started("failed") if name in failing else Started("succeeded", {"expression": matrix})
        seen.append(progress((run.step, run.state not in ("waiting", "running")) for run in schedule.runs))

    def is_below_failure(name):
        return parents[name] is not None and (parents[name] in failing or is_below_failure(parents[name]))

    assert {run.name for run in schedule.runs if run.state == "skipped"} == set(filter(is_below_failure, parents))
    assert seen == sorted(seen)


def test_a_table_of_modules_keeps_its_scores_if_any_step_can_use_them(tmp_path):
    (table := tmp_path / "modules.tsv").write_text("module\tgene\tscore\nM1\ta\t0.9\nM1\tb\t-0.8\nM2\tc\t1\n")
    steps = {
        "plain": step("enrich", modules="found", gene_sets="found"),
        "signed": step("compare_modules", modules=["found", "found"]),
    }
    study = genetempo.pipeline({"inputs": {"found": str(table)}, "steps": steps})
    assert study["signed"].inputs["modules"][0].scores.tolist() == [0.9, -0.8, 1]
