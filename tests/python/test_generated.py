"""Every case of the generator, on Veery's reference and CPU backends and on LiteRT."""

import pytest

from generator import compare, registry


@pytest.mark.parametrize("case", registry.all_cases(), ids=lambda case: case.name)
def test_agrees_with_litert(case, child, pytestconfig):
    rounds = pytestconfig.getoption("rounds") or (25 if pytestconfig.getoption("slow") else 2)
    compare.check(case, rounds, child)
