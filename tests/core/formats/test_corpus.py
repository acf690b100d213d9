import pytest

import genetempo
from tests.core.formats.corpus import cases, check


@pytest.mark.parametrize("case", cases())
def test_every_form_reads_as_expected(case):
    check(case, lambda files, kind, companions, options: genetempo.read(files, kind, **companions, **options))
