"""Runs each cmocka program of this folder."""
from pathlib import Path

import pytest

from harness import run


@pytest.mark.parametrize("name", sorted(path.stem for path in Path(__file__).parent.glob("*.c")))
def test_unit(build_dir, name):
    assert "PASSED" in run(build_dir / "tests" / "unit" / name).stderr
