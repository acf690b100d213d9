"""Whether a co-expression network's modules are more than noise, whose network has modules too."""

from dataclasses import replace

import numpy as np

from genetempo.core.clustering.judging import FEWEST_TIMES, MOST_POINTS
from genetempo.core.clustering.significance import noise_p
from genetempo.core.errors import count
from genetempo.core.fdr import ALPHA
from genetempo.core.journal import note
from genetempo.core.kinds import Modules
from genetempo.core.preparation.profiles import Profiles
from genetempo.core.preparation.series import over_replicates


def noise_columns(samples: Profiles, modules: Modules, seed: int) -> dict[str, np.ndarray]:
    """`noise_p` and `significant` for the summary, by the test of the clusterings. Nothing if there is no course."""
    if (course := _time_course(samples)) is None:
        message = (
            "These modules were not tested, and unrelated genes form modules too. The test needs expression at "
            f"{FEWEST_TIMES} to {MOST_POINTS} time points."
        )
        note("modules_untested", message, caution=True)
        return {}
    p = noise_p(course, modules, np.random.default_rng(seed))
    passing = p <= ALPHA
    message = (
        f"{passing.sum():,} of {count(len(p), 'module')} {'passes' if passing.sum() == 1 else 'pass'} the test against "
        f"unrelated genes of the same smoothness (noise_p <= {ALPHA})."
    )
    if not passing.all():
        message += " A module that does not may be grouped by chance"
        unseen = ", or by differences between conditions or replicates: the test sees only changes over time."
        message += "." if len(course.series) == 1 and len(course.points) == len(samples.points) else unseen
    note("modules_tested" if passing.any() else "no_significant_modules", message, caution=True)
    return {"noise_p": p, "significant": passing}


def _time_course(samples: Profiles) -> Profiles | None:
    """The means over replicates of the genes that change, centred within each series that is long enough."""
    if not len(samples.points):
        return None
    means = over_replicates(samples)
    series = [part for part in means.series if part.stop - part.start >= FEWEST_TIMES]
    if not series or len(places := np.r_[*series]) > MOST_POINTS:
        return None
    values = np.hstack([means.values[:, part] - means.values[:, part].mean(axis=1, keepdims=True) for part in series])
    course = replace(means, values=values, points=means.points[places])
    tested = course.points.rename({"series": "group"})
    if left_out := len(samples.points.join(tested, ["group", "time"], "anti", nulls_equal=True)):
        reason = f"for having no time, or a condition with under {FEWEST_TIMES} times"
        note("samples_not_tested", f"The test against noise left out {count(left_out, 'sample')} {reason}.")
    return course.take_genes(np.flatnonzero(np.ptp(values, axis=1) > 1e-10))
