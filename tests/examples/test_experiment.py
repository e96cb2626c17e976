import sys

import pytest

from tests.support.tools import ROOT, output_of


@pytest.mark.slow
def test_the_better_arm_wins_and_is_kept():
    output = output_of(sys.executable, ROOT / "examples" / "experiment.py")
    assert "personal is clearly best" in output
    assert "The scenario is now {'n': 4, 'model': None}" in output
