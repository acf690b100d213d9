"""Finding modules: groups of genes that move together."""
