"""Finding modules: groups of genes that move together."""

TITLE = "Temporal modules"
ALGORITHMS = {
    "ectdisa": "ectdisa",
    "tdisa": "tdisa",
    "ecisa": "ectdisa",
    "isa": "tdisa",
    "simulate_modules": "simulate",
    "score_modules": "recovery",
}
