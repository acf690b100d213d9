"""Compare the modules of subjects, conditions, methods or species."""

from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement
from typing import Annotated, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.algorithm import Cost, Request, algorithm
from genetempo.core.clustering import agreement, shapes
from genetempo.core.clustering.evaluate import modules_in
from genetempo.core.clustering.judging import sorted_course
from genetempo.core.clustering.orthologs import in_common_ids
from genetempo.core.enrichment.annotation import Annotation, restrict
from genetempo.core.enrichment.enrich import Background, cut_to_background, fdr_table
from genetempo.core.errors import InputError, bad_parameter, count, examples
from genetempo.core.fdr import ALPHA, benjamini_hochberg
from genetempo.core.ids import MIN_MATCHED_SHARE, match_ids, match_or_refuse
from genetempo.core.journal import note
from genetempo.core.kinds import Chart, Expression, GeneSets, Modules, Table
from genetempo.core.preparation.correlation import unit_rows

MOST_RESULTS, DISTINCT = 100, 0.3


class Comparison(NamedTuple):
    agreement: Table
    matches: Table
    overlaps: Table
    shared_genes: Table
    alike: Table | None


@dataclass(frozen=True)
class _Side:
    """One result. Its `sets` may have had their ids translated; `profiled` are its modules that have a profile."""

    name: str
    sets: GeneSets
    profiled: Modules | None

    @property
    def knows_background(self) -> bool:
        """Modules that were read from a table bring no list of measured genes, but a partition is such a list."""
        if isinstance(self.sets, Modules) and self.sets.measured:
            return True
        return len(self.sets) > 1 and len(self.sets.members) == len(self.sets.genes)


def _check(request: Request) -> None:
    results = len(request.modules)
    if not (1 if request.gene_sets else 2) <= results <= MOST_RESULTS:
        message = f"Give 2 to {MOST_RESULTS} sets of modules, not {results}. With gene_sets, one is enough."
        raise InputError("wrong_number_of_inputs", message, pointer="/inputs/modules")
    if request.names is not None and not len(request.names) == len(set(request.names)) == results:
        raise bad_parameter("names", f"Give {results} different names, one for each set of modules.")
    if request.expression and len(request.expression) not in (1, results):
        message = f"Give one expression matrix, or one for each of the {results} sets of modules."
        raise InputError("wrong_number_of_inputs", message, pointer="/inputs/expression")
    if request.id_map and len(request.id_map.columns) < 2:
        raise InputError("invalid_data", "The id map needs a column for each kind of id.", pointer="/inputs/id_map")


def _cost(request: Request) -> Cost:
    results, members = len(request.modules), sum(result.memberships for result in request.modules)
    # Where sets overlap heavily, most pairs of genes have to be counted one by one.
    crowded = sum(r.shape[1] ** 2 for r in request.modules if r.memberships > 3 * r.shape[1] and r.shape[0] > 100)
    others = sum(given.cells for given in [*(request.expression or ()), request.gene_sets] if given)
    seconds = results * (0.003 * results + 6e-7 * members + 1e-7 * crowded + 1e-7 * others)
    return Cost(seconds, 100 * members * results + 60 * others + (4e8 if crowded else 0))


@algorithm(version=1, cite=["hubert1985", "carey2016", "meng2009", "benjamini1995"], check=_check, cost=_cost)
def compare_modules(
    modules: Annotated[list[GeneSets | Modules], "Two or more results, or plain gene sets. Their modules may overlap."],
    gene_sets: Annotated[GeneSets | None, "An annotation, to find modules alike in shape but not in function."] = None,
    expression: Annotated[
        list[Expression] | None, "Gives profiles to modules that have none: one matrix, or one for each result."
    ] = None,
    id_map: Annotated[Table | None, "Equivalent ids, such as orthologs. All become those of the first column."] = None,
    background: Background = None,
    *,
    names: Annotated[
        list[Annotated[str, Field(min_length=1, max_length=200)]] | None,
        Field(description="A label for each result. Default: 1, 2 and so on."),
    ] = None,
    min_correlation: Annotated[
        float, Field(gt=0, le=1, description="Modules whose profiles correlate this well are alike in shape.")
    ] = 0.8,
) -> Comparison:
    """Find how far several sets of modules agree, which modules match, and how much later one runs than its match.

    Each two results are compared over the genes that both measured. `agreement` has the adjusted Rand index, or its
    extension to overlapping modules, the omega index. `overlaps` tests every two modules by the one-sided Fisher test.
    `matches` has each module's best partner, with the lag of b behind a. `shared_genes` compares the size classes.
    """
    labels = names or [str(number + 1) for number in range(len(modules))]
    profiled = _with_profiles(modules, labels, expression)
    translated = modules if id_map is None else in_common_ids(modules, labels, id_map.frame)
    sides = [_Side(*side) for side in zip(labels, translated, profiled, strict=True)]
    _require_shared_ids(sides)
    # A single result has no pair, but its tables still have their columns.
    pairs = [_compare(a, b, background) for a, b in list(combinations(sides, 2)) or [(sides[0], sides[0])]]
    totals, overlaps, shared = (pl.concat(frames) for frames in zip(*pairs, strict=True))
    if len(sides) == 1:
        totals, overlaps, shared = totals.clear(), overlaps.clear(), shared.clear()

    tests = int((totals["modules_a"] * totals["modules_b"]).sum())
    p_adj = pl.Series(benjamini_hochberg(overlaps["p"].to_numpy(), tests))
    overlaps = overlaps.with_columns(p_adj=p_adj, significant=p_adj <= ALPHA).select(
        pl.exclude("evidence"), minus_log10_p="evidence"
    )
    note("overlaps_listed", f"Of {tests:,} pairs of modules, those that share a gene are listed. p_adj counts all.")
    _note_agreement(totals["adjusted_rand"].drop_nulls().to_numpy(), overlaps["significant"].to_numpy().sum())
    return Comparison(
        Table(totals, [_agreement_chart()] if len(sides) > 2 else []),
        _matches(overlaps, sides),
        Table(overlaps),
        Table(shared),
        None if gene_sets is None else _alike(sides, gene_sets, background, min_correlation),
    )


def _note_agreement(indices: np.ndarray, significant: int) -> None:
    if not len(indices):
        return
    span = " to ".join(dict.fromkeys(f"{index:.2f}" for index in (indices.min(), indices.max())))
    message = (
        f"The results agree at an adjusted Rand index of {span}, where 0 is chance and 1 is equality. More genes are "
        f"shared than chance gives (p_adj <= {ALPHA}) by {count(int(significant), 'pair')} of modules."
    )
    note("agreement", message, caution=True)


def _with_profiles(
    results: list[GeneSets], names: list[str], expression: list[Expression] | None
) -> list[Modules | None]:
    courses = [sorted_course(matrix) for matrix in expression or ()]
    profiled: list[Modules | None] = []
    for number, (sets, name) in enumerate(zip(results, names, strict=True)):
        if isinstance(sets, Modules) and len(sets.points):
            profiled.append(sets)
        else:
            usable = courses and len(sets.members)
            profiled.append(modules_in(courses[number % len(courses)], sets, f"result {name}") if usable else None)
    if bare := [name for name, found in zip(names, profiled, strict=True) if found is None]:
        note("no_profiles", f"Results without profiles get no shapes or lags: {examples(bare)}. Give expression.")
    return profiled


def _require_shared_ids(sides: list[_Side]) -> None:
    filled = [side for side in sides if len(side.sets.members)]
    if empty := [side.name for side in sides if not len(side.sets.members)]:
        note("empty_results", f"These results have no modules: {examples(empty)}.", caution=True)
    if filled[1:] and not any((match_ids(a.sets.genes, b.sets.genes) >= 0).any() for a, b in combinations(filled, 2)):
        a, b = filled[:2]
        if a.knows_background and b.knows_background:  # two plain lists may well have nothing in common
            match_or_refuse(a.sets.genes, b.sets.genes, f"result {a.name}", f"result {b.name} (see id_map)")


def _compare(a: _Side, b: _Side, background: GeneSets | Expression | None) -> tuple[pl.DataFrame, ...]:
    """The pair's rows of `agreement`, `overlaps` and `shared_genes`."""
    in_a = match_ids(b.sets.genes, a.sets.genes)
    either = pl.concat([a.sets.genes, b.sets.genes.filter(in_a < 0)])
    if background is not None:
        genes = background.genes
        match_or_refuse(either, genes, "the modules", "the background")
    elif a.knows_background and b.knows_background:
        genes = a.sets.genes[np.unique(in_a[in_a >= 0])]
    elif a.knows_background or b.knows_background:
        genes = (a if a.knows_background else b).sets.genes
    else:
        genes = either
        message = "Some results do not say which genes were measured, so their members stand in. Give a background."
        note("no_background", message, caution=True)
    if (in_a >= 0).sum() < MIN_MATCHED_SHARE * min(len(a.sets.genes), len(b.sets.genes)):
        message = "Some results have almost no genes in common. If they use different ids, give an id_map."
        note("few_shared_genes", message, caution=True)
    first, second = (restrict(side.sets, match_ids(side.sets.genes, genes), genes, 1) for side in (a, b))
    if len(first.members) + len(second.members) < len(a.sets.members) + len(b.sets.members):
        note("cut_to_shared_genes", "Two results are compared over the genes that both measured: sizes count those.")
    index = agreement.adjusted_rand(first, second) if len(first) and len(second) else None
    overlaps = agreement.overlaps(first, second)
    totals = pl.DataFrame({"genes": [len(genes)], "modules_a": [len(first)], "modules_b": [len(second)]}).with_columns(
        adjusted_rand=pl.lit(index, pl.Float64),
        best_jaccard_a=pl.lit(agreement.best_jaccard(overlaps, "a", first), pl.Float64),
        best_jaccard_b=pl.lit(agreement.best_jaccard(overlaps, "b", second), pl.Float64),
    )
    classes = agreement.shared_by_class(*(restrict(s.sets, match_ids(s.sets.genes, either), either) for s in (a, b)))
    return tuple(_labelled(frame, a, b) for frame in (totals, overlaps, classes))


def _labelled(frame: pl.DataFrame, a: _Side, b: _Side) -> pl.DataFrame:
    return frame.with_columns(a=pl.lit(a.name), b=pl.lit(b.name)).select("a", "b", *frame.columns)


def _agreement_chart() -> Chart:
    return Chart(
        mark="heatmap",
        title="Agreement between results",
        x="a",
        y="b",
        color="adjusted_rand",
        x_title="Result",
        y_title="Result",
        color_title="Adjusted Rand index",
    )


def _series(a: _Side, b: _Side) -> list[shapes.Aligned]:
    if a.profiled is None or b.profiled is None:
        return []
    series = shapes.aligned_series(a.profiled, b.profiled)
    if not series:
        note("no_common_times", "Some results share no series, time unit or three times, so get no shapes or lags.")
    return series


def _matches(overlaps: pl.DataFrame, sides: list[_Side]) -> Table:
    """Each module's most significant partner in each other result."""
    best = [pl.struct("a", "b", module).is_first_distinct() for module in ("module_a", "module_b")]
    matches = overlaps.with_columns(mutual=best[0] & best[1]).filter(best[0] | best[1]).with_row_index("row")
    timings, by_name = [pl.DataFrame(schema={"row": pl.UInt32, **shapes.TIMING})], {side.name: side for side in sides}
    for (first, second), rows in matches.group_by("a", "b", maintain_order=True):
        a, b = by_name[first], by_name[second]
        if a.profiled and b.profiled and (series := _series(a, b)):
            places = np.array(
                [match_ids(rows["module_a"], a.profiled.ids), match_ids(rows["module_b"], b.profiled.ids)]
            )
            known = places.min(axis=0) >= 0
            timings.append(rows.select("row").filter(known).hstack(shapes.timing(series, *places[:, known])))
    unit = next((side.profiled.time_unit for side in sides if side.profiled and side.profiled.time_unit), None)
    matches = matches.join(pl.concat(timings), on="row", how="left", maintain_order="left").drop("row")
    chart = Chart(
        mark="point",
        title="Shared genes and lag of matched modules",
        x="lag",
        y="jaccard",
        size="overlap",
        size_title="Shared genes",
        label="module_a",
        marked="significant",
        x_title="Lag of b behind a" + (f" ({unit})" if unit else ""),
        y_title="Jaccard index",
        x_rule=0,
    )
    return Table(matches, [chart] if matches["lag"].count() else [])


class _Function(NamedTuple):
    """A result's modules that have an enriched term: their places among the profiles, best terms and -log10 p."""

    places: np.ndarray
    best: pl.DataFrame
    evidence: np.ndarray


def _function(side: _Side, gene_sets: GeneSets, background: GeneSets | Expression | None) -> _Function:
    genes = background.genes if background else side.sets.genes if side.knows_background else gene_sets.genes
    if not background and not side.knows_background:
        message = f"Result {side.name} is tested among all annotated genes, which overstates its enrichment."
        note("no_background", f"{message} Give the measured genes as background.", caution=True)
    modules = cut_to_background(side.sets, genes, f"result {side.name}")
    hits = fdr_table(Annotation.cut(gene_sets, genes), modules).frame
    best = hits.filter(pl.col("p_adj") <= ALPHA).unique("module", keep="first", maintain_order=True)
    places = match_ids(best["module"], side.profiled.ids) if side.profiled else np.full(len(best), -1)
    best, places = best.filter(places >= 0), places[places >= 0]
    hits = hits.join(best.select("module").with_row_index("row"), on="module")
    evidence = np.zeros((len(best), len(gene_sets)), np.float32)
    evidence[hits["row"], match_ids(hits["term"], gene_sets.ids)] = hits["minus_log10_p"]
    return _Function(places, best.select("module", best_term="term", best_name="name"), unit_rows(evidence))


def _alike(
    sides: list[_Side], gene_sets: GeneSets, background: GeneSets | Expression | None, min_correlation: float
) -> Table:
    """Pairs of enriched modules with one shape, within a result or across two, and how alike their enrichment is."""
    functions, frames = [_function(side, gene_sets, background) for side in sides], []
    for (a, one), (b, other) in combinations_with_replacement(zip(sides, functions, strict=True), 2):
        correlations = np.zeros((len(one.places), len(other.places)))
        if series := _series(a, b):
            units = shapes.unit_shapes(series)
            correlations = units[0][one.places] @ units[1][other.places].T
        first, second = np.nonzero((np.triu(correlations, 1) if a is b else correlations) >= min_correlation - 1e-12)
        measures = {
            "shape_correlation": correlations[first, second].clip(max=1),
            "enrichment_correlation": (one.evidence @ other.evidence.T)[first, second].astype(float).clip(-1, 1),
        }
        ends = one.best[first].select(pl.all().name.suffix("_a")), other.best[second].select(pl.all().name.suffix("_b"))
        frames.append(_labelled(pl.concat([*ends, pl.DataFrame(measures)], how="horizontal"), a, b))
    alike = pl.concat(frames).with_columns(distinct=pl.col("enrichment_correlation") < DISTINCT)
    chart = Chart(
        mark="point",
        title="Modules alike in shape: are they alike in function?",
        x="shape_correlation",
        y="enrichment_correlation",
        label="module_a",
        marked="distinct",
        x_title="Correlation of profiles",
        y_title="Correlation of enrichment (-log10 p)",
        y_rule=DISTINCT,
    )
    return Table(alike.sort("enrichment_correlation", maintain_order=True), [chart])
