"""The papers that results should cite, by the keys that `@algorithm(cite=...)` takes."""

CITATIONS = {
    "benjamini1995": "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate. "
    "Journal of the Royal Statistical Society B 57:289-300.",
    "bergmann2003": "Bergmann S, Ihmels J, Barkai N (2003). Iterative signature algorithm for the analysis of "
    "large-scale gene expression data. Physical Review E 67:031902.",
    "meng2009": "Meng J, Gao SJ, Huang Y (2009). Enrichment constrained time-dependent clustering analysis for "
    "finding meaningful temporal transcription modules. Bioinformatics 25:1521-1527.",
    "anders2010": "Anders S, Huber W (2010). Differential expression analysis for sequence count data. "
    "Genome Biology 11:R106.",
    "carey2016": "Carey M, Wu S, Gan G, Wu H (2016). Correlation-based iterative clustering methods for time course "
    "data: the identification of temporal gene response modules for influenza infection in humans. "
    "Infectious Disease Modelling 1:28-39.",
    "robinson2010": "Robinson MD, Oshlack A (2010). A scaling normalization method for differential expression "
    "analysis of RNA-seq data. Genome Biology 11:R25.",
    "smyth2004": "Smyth GK (2004). Linear models and empirical Bayes methods for assessing differential expression in "
    "microarray experiments. Statistical Applications in Genetics and Molecular Biology 3:3.",
}
