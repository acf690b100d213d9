"""Whether the edge test is calibrated and has power, and whether the modules are WGCNA's and not noise."""

import sys

import numpy as np
from sklearn.metrics import adjusted_rand_score

import genetempo
from benchmarks.peers import networks as peers
from tests.core.networks.courses import UNRELATED, found_pairs, labels_of, planted_modules, planted_pairs


def calibration():
    print("Runs with any edge at FDR 0.05, and the share of pairs with p <= 0.05 and p <= 0.001")
    for genes, points, runs, measures in (
        (200, 8, 10, ("dtw_mic", "pearson", "spearman")),
        (200, 16, 10, ("dtw_mic", "pearson", "spearman")),
        (2000, 16, 2, ("dtw_mic",)),
        (150, 40, 10, ("dtw_mic", "pearson")),
        (100, 100, 4, ("dtw_mic",)),
    ):
        for measure in measures:
            found = {
                name: [_outcome(build, genes, points, measure, 100 * number + run) for run in range(runs)]
                for number, (name, build) in enumerate(UNRELATED.items(), 1)
            }
            means = {name: np.mean(outcomes, axis=0) for name, outcomes in found.items()}
            erring, loose, strict = np.mean(list(means.values()), axis=0)
            most, loosest = (max(means, key=lambda name, at=at: means[name][at]) for at in (0, 1))
            print(
                f"{genes} x {points}, {measure}: {erring:.1%} of {runs * len(found)} runs "
                f"(most: {most}, {means[most][0]:.0%}); {loose:.3f} (most: {loosest}, {means[loosest][1]:.3f}); "
                f"{strict:.4f}",
                flush=True,
            )


def _outcome(build, genes, points, measure, seed):
    course = build(np.random.default_rng(seed), genes, points)
    edges = genetempo.coexpression(course, measure=measure, seed=seed, max_edges=genes**2).network.edges
    return edges["significant"].any(), (edges["p"] <= 0.05).mean(), (edges["p"] <= 0.001).mean()


def power():
    for rho, noise in ((0.5, 0.3), (0.7, 0.3), (0.8, 0.2), (0.9, 0.2)):
        courses = (planted_pairs(np.random.default_rng(seed), rho=rho, noise=noise) for seed in range(10, 15))
        lagged, curved, false = np.sum([found_pairs(genetempo.coexpression(one).network) for one in courses], axis=0)
        print(
            f"AR {rho}, noise {noise}: {lagged} of 50 lagged and {curved} of 50 curved pairs pass, and {false} others"
        )


def modules():
    for seed, shape in enumerate(({}, {"genes": 1500, "modules": 12, "samples": 16}, {"genes": 2500, "samples": 50})):
        expression, truth = planted_modules(seed, **shape)
        network, genes = genetempo.coexpression(expression, measure="pearson", power=6).network, expression.genes
        bare = {"min_kme": 0, "merge_height": 0}
        for name, code, params in (
            ("blockwiseModules", peers.BLOCKWISE % 6, {}),
            ("cutreeDynamic", peers.TREE_CUT % (2, "TRUE"), bare),
            (
                "cutreeDynamic, deep and free",
                peers.TREE_CUT % (4, "FALSE"),
                bare | {"deep_split": 4, "reassign": "any"},
            ),
        ):
            ours, theirs = (
                labels_of(genetempo.network_modules(network, **params), genes),
                peers.wgcna(expression.values, code)[0],
            )
            scores = (adjusted_rand_score(*pair) for pair in ((ours, theirs), (ours, truth), (theirs, truth)))
            print(f"{expression!r}, {name}:", "ARI {:.3f}; with the truth, ours {:.3f}, WGCNA {:.3f}".format(*scores))


def module_noise():
    for measure, points, curves in (
        ("dtw_mic", 12, None),
        ("pearson", 32, None),
        ("pearson", 12, "raw"),
        ("pearson", 16, "smoothed"),
    ):
        found, flagged = 0, []
        for seed, (name, build) in enumerate(UNRELATED.items()):
            noise = build(np.random.default_rng(seed), 3000 if curves else 600, points)
            noise = genetempo.select_genes(noise, n_genes=600, curves=curves).expression if curves else noise
            summary = genetempo.network_modules(genetempo.coexpression(noise, measure=measure).network).module_summary
            found += len(summary.frame)
            flagged += [name] * (len(summary.frame) and summary.frame["significant"].any())
        print(f"{measure}, {points} points, selected curves: {curves}. Of {found} modules, some pass in {flagged}")


if __name__ == "__main__":
    for part in (calibration, power, modules, module_noise):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
