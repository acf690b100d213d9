# The peers' side of preparation.py: Rscript preparation.R FOLDER RUNS TASK...
# Reads values.bin and samples.tsv; writes TASK.bin (its result) and TASK.seconds (the best of RUNS).
arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[1])
suppressMessages({ library(edgeR); library(splines) })
if ("deseq2" %in% arguments) suppressMessages(library(DESeq2))

samples <- read.delim("samples.tsv", stringsAsFactors = TRUE)
values <- matrix(readBin("values.bin", "double", file.size("values.bin") / 8), ncol = nrow(samples), byrow = TRUE)
are_counts <- samples$scale[1] == "counts"

normalised <- function() {
  counts <- calcNormFactors(DGEList(values))
  counts[filterByExpr(counts, group = paste(samples$condition, samples$time), min.count = 10), ]
}

# P-values for a spline in time or, with several conditions, for its interaction with the condition.
spline_test <- function(df) {
  curve <- ns(samples$time, df = df)
  level <- if (!anyNA(samples$subject)) factor(paste(samples$condition, samples$subject)) else samples$condition
  null <- if (nlevels(level) > 1) model.matrix(~level) else matrix(1, nrow(samples))
  tested <- curve
  if (nlevels(samples$condition) > 1) {
    null <- cbind(null, curve)
    tested <- model.matrix(~ samples$condition * curve)[, -seq_len(nlevels(samples$condition) + df)]
  }
  design <- cbind(null, tested)
  data <- if (are_counts) voom(normalised(), design) else values
  fit <- eBayes(lmFit(data, design)[, -seq_len(ncol(null))], trend = !are_counts)
  p <- rep(NA_real_, nrow(values))
  ranking <- topTable(fit, number = Inf)
  p[as.integer(rownames(ranking))] <- ranking$P.Value
  p
}

tasks <- list(
  edger = function() calcNormFactors(values),
  deseq2 = function() estimateSizeFactorsForMatrix(values),
  logcpm = function() cpm(normalised(), log = TRUE)[1, ],
  mds = function() plotMDS(cpm(normalised(), log = TRUE), top = 2000, gene.selection = "common", plot = FALSE)$x,
  limma3 = function() spline_test(3),
  limma4 = function() spline_test(4),
  limma5 = function() spline_test(5)
)
for (task in arguments[-(1:2)]) {
  seconds <- Inf
  for (run in seq_len(as.integer(arguments[2]))) {
    seconds <- min(seconds, system.time(result <- tasks[[task]]())[["elapsed"]])
  }
  writeBin(as.double(result), paste0(task, ".bin"))
  writeLines(format(seconds), paste0(task, ".seconds"))
}
