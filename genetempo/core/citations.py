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
    "riccadonna2016": "Riccadonna S, Jurman G, Visintainer R, Filosi M, Furlanello C (2016). DTW-MIC coexpression "
    "networks from time-course data. PLoS ONE 11:e0152648.",
    "reshef2011": "Reshef DN, Reshef YA, Finucane HK, et al. (2011). Detecting novel associations in large data sets. "
    "Science 334:1518-1524.",
    "sakoe1978": "Sakoe H, Chiba S (1978). Dynamic programming algorithm optimization for spoken word recognition. "
    "IEEE Transactions on Acoustics, Speech, and Signal Processing 26:43-49.",
    "langfelder2008": "Langfelder P, Horvath S (2008). WGCNA: an R package for weighted correlation network analysis. "
    "BMC Bioinformatics 9:559.",
    "langfelder2008cut": "Langfelder P, Zhang B, Horvath S (2008). Defining clusters from a hierarchical cluster tree:"
    " the Dynamic Tree Cut package for R. Bioinformatics 24:719-720.",
    "jurman2015": "Jurman G, Visintainer R, Filosi M, Riccadonna S, Furlanello C (2015). The HIM glocal metric and "
    "kernel for network comparison and classification. IEEE International Conference on Data Science and Advanced "
    "Analytics.",
    "chasman2016": "Chasman D, Walters KB, Lopes TJS, Eisfeld AJ, Kawaoka Y, Roy S (2016). Integrating transcriptomic "
    "and proteomic data using predictive regulatory network models of host response to pathogens. PLoS Computational "
    "Biology 12:e1005013.",
    "roy2013": "Roy S, Lagree S, Hou Z, Thomson JA, Stewart R, Gasch AP (2013). Integrated module and gene-specific "
    "regulatory inference implicates upstream signaling networks. PLoS Computational Biology 9:e1003252.",
    "huangfu2018": "Huangfu Q, Hall JAJ (2018). Parallelizing the dual revised simplex method. Mathematical "
    "Programming Computation 10:119-142.",
    "clauset2009": "Clauset A, Shalizi CR, Newman MEJ (2009). Power-law distributions in empirical data. SIAM Review "
    "51:661-703.",
    "enright2002": "Enright AJ, Van Dongen S, Ouzounis CA (2002). An efficient algorithm for large-scale detection of "
    "protein families. Nucleic Acids Research 30:1575-1584.",
    "futschik2005": "Futschik ME, Carlisle B (2005). Noise-robust soft clustering of gene expression time-course data."
    " Journal of Bioinformatics and Computational Biology 3:965-988.",
    "hubert1985": "Hubert L, Arabie P (1985). Comparing partitions. Journal of Classification 2:193-218.",
    "resnik1999": "Resnik P (1999). Semantic similarity in a taxonomy: an information-based measure and its "
    "application to problems of ambiguity in natural language. Journal of Artificial Intelligence Research 11:95-130.",
}
