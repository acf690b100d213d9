"""From each module's cross-validations to its consensus proteins, and the tables of `protein_regulators`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from genetempo.core.errors import count
from genetempo.core.fdr import ALPHA, benjamini_hochberg
from genetempo.core.ids import match_ids
from genetempo.core.journal import note
from genetempo.core.kinds import Chart, Table
from genetempo.core.mechanisms.frames import stacked
from genetempo.core.mechanisms.study import Study
from genetempo.core.mechanisms.validation import FRACTIONS, NULL_TOLERANCE, SCORES, judge
from genetempo.core.sharded import Arrays

_LUCK = 1.5
"""The largest of n squared normal values exceeds their mean by about this times log n."""

_CURVE = {
    "module": pl.String,
    "method": pl.String,
    "fraction": pl.Float64,
    **{f.format(s): pl.Float64 for s in SCORES for f in ("{}", "null_{}", "null_{}_sd", "z_{}", "p_{}")},
    "significant": pl.Boolean,
    "chosen": pl.Boolean,
    "proteins": pl.Float64,
}
_CANDIDATES = {
    "module": pl.String,
    "regulator": pl.String,
    **dict.fromkeys(("effect", "explained", "weight", "abs_weight", "fold_share", "null_effect"), pl.Float64),
    "in_module": pl.Boolean,
    "significant": pl.Boolean,
}
_SUMMARY = {
    "module": pl.String,
    "genes": pl.Int64,
    "p": pl.Float64,
    "predictable": pl.Boolean,
    "fraction": pl.Float64,
    "r": pl.Float64,
    "rmse": pl.Float64,
    "regulators": pl.Int64,
}
_PATH = {
    "module": pl.String,
    **dict.fromkeys(("fraction", "lambda_max", "objective"), pl.Float64),
    "n_selected": pl.Int64,
    "selected": pl.String,
}
_COMPARISON = {
    "module": pl.String,
    **dict.fromkeys(
        ("fraction", "proteins", "r", "rmse", "lasso_proteins", "lasso_r", "lasso_rmse", "auroc"), pl.Float64
    ),
}


class ProteinRegulators(NamedTuple):
    regulators: Table
    cross_validation: Table
    predictability: Table
    candidates: Table
    path: Table
    comparison: Table | None


@dataclass
class Findings:
    """Collects the rows of each table, module by module."""

    study: Study
    n_folds: int
    balanced: bool
    min_folds: float
    min_explained: float
    min_weight: float | None
    curves: list[pl.DataFrame] = field(default_factory=list)
    candidates: list[pl.DataFrame] = field(default_factory=list)
    summaries: list[tuple[object, ...]] = field(default_factory=list)
    paths: list[tuple[object, ...]] = field(default_factory=list)
    comparisons: list[pl.DataFrame] = field(default_factory=list)

    def add(self, module: str, fits: dict[str, list[Arrays]]) -> None:
        """`fits` has each method's draws, the real one first. The first method names the regulators."""
        verdicts = [
            judge(np.array([draw["scores"] for draw in draws]), self.balanced, draws[0]["decoy_p"].item())
            for draws in fits.values()
        ]
        for (method, draws), verdict in zip(fits.items(), verdicts, strict=True):
            step, _, selections = draws[0]["weights"].T[:3]
            proteins = np.bincount(step.astype(int), selections, len(verdict.curve)) / self.n_folds
            self.curves.append(
                verdict.curve.with_columns(module=pl.lit(module), method=pl.lit(method), proteins=proteins)
            )
            if (gap := max(draw["gap"][0] for draw in draws)) > NULL_TOLERANCE:
                message = f"A fit of module {module} stopped up to {gap:.2%} short of its optimum."
                note("not_converged", message, caution=True)
        verdict, draws, found = verdicts[0], next(iter(fits.values())), 0
        if verdict.step is not None:
            self.candidates.append(self._consensus(module, draws, verdict.step))
            found = int(self.candidates[-1]["significant"].sum())
        shown = verdict.curve["r"].arg_max() if verdict.step is None else verdict.step
        scores = verdict.curve.select("fraction", "r", "rmse").row(shown)
        self.summaries.append((module, len(self.study.members[module]), verdict.p, verdict.predictable, *scores, found))
        if "group_lasso" in fits:
            self._add_path(module, draws[0])
        if len(fits) == 2:
            lasso = self.curves[-1].select(pl.col("proteins", "r", "rmse").name.prefix("lasso_"))
            auroc = [self._agreement(draws[0], fits["lasso"][0], step) for step in range(len(lasso))]
            self.comparisons.append(
                self.curves[-2].hstack(lasso).with_columns(auroc=pl.Series(auroc, dtype=pl.Float64))
            )

    def _add_path(self, module: str, path: Arrays) -> None:
        for step, fraction in enumerate(FRACTIONS):
            selected = self.study.proteins[path["proteins"][path["steps"] == step]]
            scores = path["lambda_max"][0], path["objectives"][step]
            self.paths.append((module, fraction, *scores, len(selected), ";".join(selected)))

    def _at(self, draw: Arrays, step: int) -> np.ndarray:
        """For every protein: how many folds select it, and the three sums of its weights."""
        rows, dense = draw["weights"][draw["weights"][:, 0] == step], np.zeros((4, len(self.study.proteins)))
        dense[:, rows[:, 1].astype(int)] = rows[:, 2:].T
        return dense

    def _consensus(self, module: str, draws: Sequence[Arrays], step: int) -> pl.DataFrame:
        from scipy.special import ndtr

        study, y = self.study, self.study.y(module)
        chosen = np.flatnonzero(self._at(draws[0], step)[0])
        selections, *sums = np.stack([self._at(draw, step)[:, chosen] for draw in draws], axis=1)
        weight, size, absolute = sums / np.maximum(selections, 1)
        effect = size * study.x[:, chosen].std(axis=0) / y.std()
        share = selections[0] / self.n_folds
        explained, usual = np.full(len(chosen), np.nan), np.flatnonzero(share >= self.min_folds)
        usual = usual[np.argsort(-effect[0, usual], kind="stable")]
        explained[usual] = own_shares(study.x[:, chosen[usual]], y, self.min_explained, len(study.proteins))
        # Null data must give the protein less than the bar: its own effect, or the paper's fixed weight.
        if self.min_weight is None:
            null, bar, strong = np.ma.array(effect[1:]), effect[0], explained >= self.min_explained
        else:
            null, bar = np.ma.array(weight[1:], mask=selections[1:] == 0), self.min_weight
            strong = np.abs(weight[0]) > bar
        z = (np.abs(null.mean(axis=0)) - bar) * np.sqrt(len(null)) / null.std(axis=0, ddof=1)
        chance_p = ndtr(z.filled(-np.inf))
        columns = {
            "module": module,
            "regulator": study.proteins[chosen],
            "effect": effect[0],
            "explained": pl.Series(explained, nan_to_null=True),
            "weight": weight[0],
            "abs_weight": absolute[0],
            "fold_share": share,
            "null_effect": effect[1:].mean(axis=0),
            "in_module": match_ids(study.proteins[chosen], study.genes[study.members[module]]) >= 0,
            "significant": strong & (share >= self.min_folds) & (chance_p * len(chosen) <= ALPHA),
        }
        return pl.DataFrame(columns).sort("significant", "effect", descending=True, maintain_order=True)

    def _agreement(self, group: Arrays, lasso: Arrays, step: int) -> float | None:
        """The AUROC of the group LASSO's usual proteins, when all are ranked by their mean absolute LASSO weight."""
        usual, weights = self._at(group, step)[0] / self.n_folds >= self.min_folds, self._at(lasso, step)[3]
        others = np.sort(weights[~usual])
        below = sum(np.searchsorted(others, weights[usual], side) for side in ("left", "right")) / 2
        return float(np.mean(below) / len(others)) if 0 < len(others) < len(usual) else None

    def tables(self, compared: bool) -> ProteinRegulators:
        curves, candidates = stacked(self.curves, _CURVE), stacked(self.candidates, _CANDIDATES)
        summary = pl.DataFrame(self.summaries, _SUMMARY, orient="row")
        regulators = candidates.filter("significant").drop("significant")
        tested, passed = len(summary), int(summary["predictable"].sum())
        if not tested:
            note("no_modules", "There is no module to predict, so there are no protein regulators.", caution=True)
        else:
            note(
                "predictable_modules",
                f"Proteins predict {passed} of {count(tested, 'module')} better than in null data, where chance "
                f"would give up to {ALPHA * tested:.2g}. Regulators were found for {regulators['module'].n_unique()}.",
                caution=regulators.is_empty() or passed <= 2 * ALPHA * tested,
            )
        summary.insert_column(3, pl.Series("p_adj", benjamini_hochberg(summary["p"].to_numpy())))
        tests = summary.select("module", module_p="p", module_p_adj="p_adj")
        regulators = regulators.join(tests, on="module", maintain_order="left")
        if compared:
            curves = curves.with_columns(fit=pl.concat_str("module", "method", separator=", "))
        charts = [_curve(score, name, "fit" if compared else "module") for score, name in _CHARTED.items()]
        return ProteinRegulators(
            Table(regulators, [_EFFECTS]),
            Table(curves, charts),
            Table(summary, [_PREDICTABLE]),
            Table(candidates),
            Table(pl.DataFrame(self.paths, _PATH, orient="row")),
            Table(stacked(self.comparisons, _COMPARISON), [_COMPARED]) if compared else None,
        )


def own_shares(x: np.ndarray, y: np.ndarray, least: float, tried: int) -> np.ndarray:
    """The share of the variance of `y` that each column of `x` alone explains, beyond what noise would give it.

    The LASSO shrinks the true proteins' weights and makes up for it with their look-alikes. Least squares does not,
    so they are refitted, and the one with the least share leaves until all have `least`. Columns come best first.
    They are the best of `tried` proteins, of which some would match the residual's main pattern by luck.
    """
    shares, kept = np.full(x.shape[1], np.nan), list(range(min(x.shape[1], len(x) // 2)))
    x = x / np.linalg.norm(x, axis=0)
    while kept:
        inverse = np.linalg.inv(x[:, kept].T @ x[:, kept] + 1e-9 * np.eye(len(kept)))
        weights = inverse @ x[:, kept].T @ y
        residual = y - x[:, kept] @ weights
        left = np.linalg.eigvalsh(residual @ residual.T)
        noise = (left.sum() + _LUCK * np.log(tried) * left[-1]) / (len(x) - 1 - len(kept))
        shares[kept] = np.maximum(np.sum(weights**2, axis=1) / inverse.diagonal() - noise, 0) / np.sum(y**2)
        if shares[kept].min() >= least:
            break
        kept.remove(min(reversed(kept), key=lambda column: shares[column]))
    return shares


def _curve(score: str, name: str, per: str) -> Chart:
    return Chart(
        mark="line",
        title=f"Prediction of held-out samples: {name}",
        x="fraction",
        x_title="Penalty λ / λmax",
        y=[score, f"null_{score}"],
        y_title=f"Cross-validated {name}",
        marked="chosen",
        per=per,
        caption="The measured proteins, and the mean of the null data sets.",
    )


_CHARTED = {"r": "Pearson r", "rmse": "RMSE (log units)"}
_PREDICTABLE = Chart(
    mark="point",
    title="How well proteins predict each module",
    x="r",
    x_title="Cross-validated Pearson r",
    y="p",
    y_title="−log₁₀ p, against null data",
    y_minus_log=True,
    label="module",
    marked="predictable",
)
_EFFECTS = Chart(
    mark="heatmap",
    title="Protein regulators of each module",
    x="module",
    x_title="Module",
    y="regulator",
    y_title="Protein",
    color="effect",
    color_title="Effect (SD per SD)",
)
_COMPARED = Chart(
    mark="point",
    title="Group LASSO against a LASSO for each gene",
    x="lasso_r",
    x_title="Cross-validated r, per-gene LASSO",
    y="r",
    y_title="Cross-validated r, group LASSO",
    diagonal=True,
    color="module",
    color_title="Module",
)
