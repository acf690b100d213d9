"""The MCL rows of Table 1 in Carey et al. 2016, and the matrices that they come from."""

import genetempo

_COLUMNS = "clusters", "wcc_mean", "wcc_sd", "wcc_min", "bcc_max", "davies_bouldin"
_ROWS = {
    1: (48, 0.637, 0.106, 0.432, 0.821, 1.063),
    5: (51, 0.662, 0.095, 0.404, 0.764, 1.004),
    6: (23, 0.657, 0.075, 0.485, 0.789, 0.760),
    7: (24, 0.654, 0.068, 0.492, 0.757, 0.747),
    8: (30, 0.622, 0.097, 0.453, 0.833, 1.198),
    10: (46, 0.629, 0.098, 0.400, 0.875, 1.199),
    12: (39, 0.662, 0.092, 0.418, 0.821, 0.996),
    13: (47, 0.629, 0.099, 0.400, 0.802, 1.223),
    15: (87, 0.657, 0.087, 0.413, 0.879, 1.296),
}
MCL = {subject: dict(zip(_COLUMNS, row, strict=True)) for subject, row in _ROWS.items()}
SUBJECTS = list(MCL)


def subject_course(locate, subject):
    return genetempo.read(locate(f"data/influenza/top3000_subject{subject:02}.tsv.gz"), kind="expression")
