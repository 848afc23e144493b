"""The rules of docs/architecture.md that the compiler does not enforce."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
LEVELS = {"graph": 0, "ops": 1, "passes": 2, "runtime": 3, "frontends": 4, "backends": 4, "api": 5}


def includes(folder):
    for path in sorted((ROOT / folder).rglob("*")):
        if path.suffix in (".cc", ".h"):
            for included in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE):
                yield path.relative_to(ROOT), Path(included)


def test_includes_point_down():
    checked = 0
    for path, included in includes("src"):
        own, other = path.parts[1:], included.parts
        if other[0] not in LEVELS:
            continue
        checked += 1
        if own[0] == "compat":
            assert included == Path("api/nnapi.h"), f"{path} includes {included}"
            continue
        same_part = own[:2] == other[:2] if LEVELS[own[0]] == 4 else own[0] == other[0]
        assert same_part or LEVELS[other[0]] < LEVELS[own[0]], f"{path} includes {included}"
    assert checked > 100


@pytest.mark.parametrize("folder", ["cli", "python", "include"])
def test_interfaces_use_only_the_public_headers(folder):
    assert [(path, name) for path, name in includes(folder) if name.parts[0] in LEVELS] == []


def test_tiers_share_no_code():
    """The linker keeps one copy of an inline function, which might be one that needs AVX-512."""
    objects = list((ROOT / "build/release/src/CMakeFiles").glob("veery_*.dir/**/kernels/*.o"))
    if not objects:
        pytest.skip("build/release has no CPU kernels")
    listing = subprocess.run(["nm", "-C", *objects], capture_output=True, text=True, check=True)
    shared = re.findall(r"^\w+ [WT] (.*)", listing.stdout, re.MULTILINE)
    assert shared
    assert [name for name in shared if not re.search(r"veery::cpu::(ssse3|avx|neon)", name)] == []
