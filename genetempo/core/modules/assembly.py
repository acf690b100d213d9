"""From chosen candidates to the `modules` kind."""

import numpy as np
import polars as pl

from genetempo.core.journal import note
from genetempo.core.kinds import Modules
from genetempo.core.modules import windows
from genetempo.core.modules.search import Candidates, Search
from genetempo.core.modules.summary import module_ids


def capped(chosen: np.ndarray, max_modules: int) -> np.ndarray:
    if len(chosen) > max_modules:
        note("modules_capped", f"More modules qualify than max_modules = {max_modules}, so the choice stopped there.")
    return chosen[:max_modules]


def as_modules(
    search: Search, candidates: Candidates, chosen: np.ndarray, *, tuned: bool, refit: bool = False
) -> Modules:
    """The `chosen` candidates as modules, each with its best members first. `refit` refits their windows."""
    course, members, scores = search.course, [np.empty(0, int)], [np.empty(0)]
    shape = (len(chosen), len(course.points))
    means, active_points = np.empty(shape), np.empty(shape, bool)
    for row, (candidate, words) in enumerate(zip(chosen, search.members(candidates, chosen), strict=True)):
        genes = np.flatnonzero(np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little"))
        active, centre = candidates.active[candidate], candidates.centres[candidate]
        values = search.for_genes[genes]
        signs = np.where(search.settings.allow_inverted & (values @ centre < 0), -1.0, 1.0)
        if refit:
            aligned, rules = values * signs[:, None], search.kernel_course
            window = windows.refit(aligned, active, rules.bounds, rules.min_times)
            middle = windows.scale_to_window(aligned, window).mean(axis=0)
            if (aligned[:, window] @ middle[window] > 0).all():  # no window in which a member opposes its module
                active, centre = window, middle
        direction = windows.scale_to_window(centre[None].astype(float), active)[0]
        cosines = (windows.scale_to_window(values, active)[:, active] @ direction[active]).clip(-1, 1)
        best_first = np.argsort(-cosines * signs, kind="stable")
        members.append(genes[best_first])
        scores.append(cosines[best_first])
        means[row] = (signs[:, None] * course.values[genes]).mean(axis=0)
        active_points[row] = _on_time_points(search, active)
    return Modules(
        ids=module_ids(len(chosen)),
        names=pl.Series([None] * len(chosen), dtype=pl.String),
        genes=course.genes,
        offsets=np.cumsum([len(genes) for genes in members]),
        members=np.concatenate(members),
        scores=np.concatenate(scores),
        measured=True,
        tuned=tuned,
        points=course.points,
        time_unit=course.time_unit,
        profiles=means,
        active=active_points,
    )


def _on_time_points(search: Search, active: np.ndarray) -> np.ndarray:
    """An active step makes the points at both of its ends active."""
    if not search.settings.differences:
        return active
    series = np.split(active, search.kernel_course.bounds[1:-1])
    return np.concatenate([np.append(steps, False) | np.append(False, steps) for steps in series])
