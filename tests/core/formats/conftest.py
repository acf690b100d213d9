import pytest

import genetempo
from genetempo.core.errors import InputError


@pytest.fixture
def save(tmp_path):
    def save(content, name="data.txt"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    """Read text as a file. `sheet` is the text of its sample sheet."""

    def read(content, kind="expression", name="data.txt", sheet=None, **options):
        companions = {"samples": save(sheet, "sheet.csv")} if sheet else {}
        return genetempo.read(save(content, name), kind, **companions, **options)

    return read


@pytest.fixture
def refusal(read):
    def refusal(*args, **options):
        with pytest.raises(InputError) as raised:
            read(*args, **options)
        return raised.value

    return refusal
