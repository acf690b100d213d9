"""The papers that results should cite, by the keys that `@algorithm(cite=...)` takes."""

CITATIONS = {
    "benjamini1995": "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate. "
    "Journal of the Royal Statistical Society B 57:289-300.",
    "bergmann2003": "Bergmann S, Ihmels J, Barkai N (2003). Iterative signature algorithm for the analysis of "
    "large-scale gene expression data. Physical Review E 67:031902.",
    "meng2009": "Meng J, Gao SJ, Huang Y (2009). Enrichment constrained time-dependent clustering analysis for "
    "finding meaningful temporal transcription modules. Bioinformatics 25:1521-1527.",
}
