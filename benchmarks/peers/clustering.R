# Usage: Rscript clustering.R cmeans FOLDER M RESAMPLES SHARE, or resnik FOLDER.
# Prints the peer's CPU seconds; its results go to FOLDER/found.
arguments <- commandArgs(TRUE)
at <- function(name) file.path(arguments[2], name)
cpu <- function(work) cat(sum(system.time(work)[1:2]))

if (arguments[1] == "cmeans") {  # what Mfuzz calls
  x <- as.matrix(read.table(at("values")))
  loadNamespace("e1071")
  set.seed(1)
  numbers <- as.numeric(arguments[3:5])
  cluster <- function(rows) e1071::cmeans(x[rows, ], 10, m = numbers[1])
  cpu({
    fit <- cluster(seq_len(nrow(x)))
    for (again in seq_len(numbers[2])) cluster(sample(nrow(x), numbers[3] * nrow(x)))
  })
  write.table(t(fit$membership), at("found"), row.names = FALSE, col.names = FALSE)
} else {
  suppressMessages({ library(GOSemSim); library(GO.db) })
  # GOSemSim follows every relation of GO.db, so that is the ontology that both sides get.
  links <- toTable(GOBPPARENTS)
  write.table(data.frame(term = links[[1]], parent = links[[2]], relation = "is_a"), at("ontology.tsv"),
              sep = "\t", quote = FALSE, row.names = FALSE)
  direct <- read.delim(at("direct.tsv"))
  terms <- split(direct$set, direct$gene)
  above <- as.list(GOBPANCESTOR)
  rows <- match(direct$set, names(above))
  inherited <- tapply(rows, direct$gene, function(i) unique(c(names(above)[i], unlist(above[i], use.names = FALSE))))
  genes <- table(unlist(inherited, use.names = FALSE))
  data <- new("GOSemSimDATA", ont = "BP", IC = setNames(-log(as.vector(genes) / length(terms)), names(genes)))
  chosen <- readLines(at("genes"))
  cpu({  # all terms in one call, which is GOSemSim's fastest way
    used <- unique(unlist(terms[chosen]))
    similar <- termSim(used, used, data, "Resnik")
    found <- combn(chosen, 2, function(g) combineScores(similar[terms[[g[1]]], terms[[g[2]]], drop = FALSE], "BMA"))
  })
  writeLines(as.character(found), at("found"))
}
