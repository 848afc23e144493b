"""What figures were measured on: the processor, its peak rates, and the runtimes' versions."""

from __future__ import annotations

import json
import platform
import subprocess
from importlib import metadata
from pathlib import Path

import veery
from bench import runtimes

Peak = dict[str, float]


def peak(program: Path) -> Peak:
    return dict(json.loads(subprocess.check_output([program])))


def processor() -> str:
    named = Path("/proc/cpuinfo").read_text().partition("model name")[2]
    name = named.partition("\n")[0].strip(" \t:") or platform.machine()
    return f"{name} ({veery.cpu_tier()})"


def describe(peers: list[str], peak: Peak | None) -> str:
    versions = [f"{peer} {metadata.version(runtimes.DISTRIBUTIONS[peer])}" for peer in peers]
    text = f"{processor()}; {', '.join([f'Veery {veery.__version__}', *versions])}."
    if peak:
        text += (
            f"\nOne core peaks at {peak['float32'] / 1e9:.0f} billion float32 and "
            f"{peak['int8'] / 1e9:.0f} billion int8 multiply-adds a second, "
            f"and reads {peak['bandwidth'] / 1e9:.1f} GB/s."
        )
    return text + "\n"
