from collections import Counter

import numpy as np

from genetempo.core.enrichment.annotation import Annotation
from genetempo.core.enrichment.nesting import nest


def test_each_go_term_stands_on_the_largest_term_that_it_contains(yeast, yeast_go):
    sets = Annotation.cut(yeast_go, yeast.genes).sets
    given = [frozenset(genes.tolist()) for genes in np.split(sets.members, sets.offsets[1:-1])]
    nested = nest(sets)
    pieces = [frozenset(genes.tolist()) - {len(sets.genes)} for genes in np.split(nested.genes, nested.bounds[1:-1])]
    whole = [added | inherited for added, inherited in zip(pieces[::2], pieces[1::2], strict=True)]
    assert dict(zip(whole, nested.copies, strict=True)) == Counter(given)

    in_slot = dict(zip(nested.slots, whole, strict=True)) | {0: frozenset()}
    assert pieces[1::2] == [in_slot[slot] for slot in nested.base_slots]
    for genes, inherited in zip(whole[::20], pieces[1::40], strict=True):
        largest = max((len(other) for other in whole if other < genes), default=0)
        assert len(inherited) == (largest if largest >= 24 else 0)
