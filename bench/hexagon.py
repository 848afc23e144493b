"""Counts the instruction packets that the DSP executes in one run of a model, from qemu's log.

python -m bench.hexagon mobilenet_v2_224_u8
"""

from __future__ import annotations

import argparse
import collections
import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

import veery
from bench import data

# The first that a function's mangled name holds decides.
PARTS = {
    "multiply_panel": "Products, with requantization",
    "Product": "Gathering and summing their inputs",
    "Group": "Gathering and summing their inputs",
    "multiply_taps": "Depthwise convolutions",
    "Depthwise": "Depthwise convolutions",
    "for_each_line": "Padding, copies and additions",
    "copy_line": "Padding, copies and additions",
    "": "All else",
}


def packets_by_part(log: Iterable[str]) -> collections.Counter[str]:
    """The log lists each block of code before its first execution, and then each execution."""
    lengths: dict[str, int] = {}
    executions: collections.Counter[str] = collections.Counter()
    packets = 0
    for line in log:
        if line.startswith("Trace"):
            executions[line] += 1
            if packets:
                lengths[line], packets = packets, 0
        elif re.match(r"0x\w+:\s+0x\w+\s+\{", line):
            packets += 1
    parts: collections.Counter[str] = collections.Counter()
    for line, count in executions.items():
        parts[next(part for name, part in PARTS.items() if name in line)] += count * lengths[line]
    return parts


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", help="a path, or a name from the suite or the data folder")
    path = data.locate(parser.parse_args(arguments).model)
    if absence := veery.list_backends()["hexagon"]:
        sys.exit(absence)
    with tempfile.TemporaryDirectory() as folder:
        log, wrapper = Path(folder, "log"), Path(folder, "qemu-hexagon")
        command = [str(shutil.which(wrapper.name)), "-d", "in_asm,exec,nochain", "-D", str(log)]
        wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        wrapper.chmod(0o700)
        os.environ["PATH"] = folder + os.pathsep + os.environ["PATH"]
        network = veery.load(path, backends=["hexagon", "cpu"])
        steps = network.profile(*(np.zeros(i.shape, i.dtype) for i in network.inputs))
        if not log.exists():
            sys.exit("the DSP takes none of this model")
        with log.open() as lines:
            parts = packets_by_part(lines)
    total = parts.total()
    print("| Part | Packets | Share |\n|---|--:|--:|")
    for part, packets in parts.most_common():
        print(f"| {part} | {packets:,} | {packets / total:.0%} |")
    work = sum(step.multiply_adds for step in steps if step.backend == "hexagon")
    print(f"\n{work:,} multiply-adds in {total:,} packets: {work / total:.0f} a packet")


if __name__ == "__main__":
    main()
