"""With this folder on PYTHONPATH, every process of the service has the test algorithms in its catalogue."""

from genetempo.core.catalogue import CATALOGUE

CATALOGUE.update(
    dict.fromkeys(
        ("misbehave", "squares", "count_genes", "forecast", "mean_of", "gather", "many_members"), "trial_algorithms"
    )
)
