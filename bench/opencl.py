"""Times the OpenCL backend beside the CPU backend, and rewrites the table of docs/opencl.md."""

from __future__ import annotations

import argparse
import os
import re
import shlex
import sys
from pathlib import Path

import veery
from bench import agreement, data, machine, report, table, timing
from bench.runtimes import Runner

BACKENDS = ["opencl", "cpu"]
HEADER = """\
| Model | Multiply-adds on OpenCL | Error | OpenCL, ms | CPU, ms | OpenCL over CPU | In halves |
|---|--:|--:|--:|--:|--:|--:|"""


def share_on_device(network: veery.Network, inputs: agreement.Arrays) -> float:
    steps = network.profile(*inputs)
    there = sum(step.multiply_adds for step in steps if step.backend == "opencl")
    return there / sum(step.multiply_adds for step in steps)


def choose_device(number: int) -> str:
    """Returns its name."""
    os.environ["VEERY_OPENCL_DEVICE"] = "?"  # It fits none, so the reason lists them all.
    listing = veery.load(data.ROOT / "examples/shapes.tflite", backends=["opencl"]).placements()
    found = re.search(rf"device {number} is '(.*?)'(;|$)", listing[0].reason)
    if not found:
        sys.exit(f"device {number} cannot be used: {listing[0].reason}")
    os.environ["VEERY_OPENCL_DEVICE"] = str(number)
    return found[1]


def runner(network: veery.Network) -> Runner:
    def run(inputs: agreement.Arrays) -> agreement.Arrays:
        outputs = network(*inputs)
        return list(outputs) if isinstance(outputs, tuple) else [outputs]

    return run


def distance_in_halves(path: Path, inputs: agreement.Arrays) -> float:
    """The worst output's relative L2 distance from its float32 form."""
    halves = runner(veery.load(path, backends=BACKENDS, precision="float16"))(inputs)
    floats = runner(veery.load(path, backends=BACKENDS))(inputs)
    return max(map(agreement.distance, halves, floats))


def row(name: str, seconds: float) -> str:
    path = data.locate(name)
    oracle = agreement.Oracle.of(path)
    on_device = veery.load(path, backends=BACKENDS)
    runners = {"opencl": runner(on_device), "cpu": runner(veery.load(path, backends=["cpu"]))}
    details = veery.Interpreter(path).get_output_details()
    outputs = list(map(agreement.real_values, runners["opencl"](oracle.inputs), details))
    times = timing.medians(runners, [oracle.inputs], seconds)
    is_float = path.stem.endswith(table.GROUPS["float"])
    cells = [
        path.stem,
        f"{share_on_device(on_device, oracle.inputs):.1%}",
        f"{oracle.excess(outputs):.2f}",
        *(f"{times[backend] * 1e3:.2f}" for backend in BACKENDS),
        f"{times['opencl'] / times['cpu']:.1f}",
        f"{distance_in_halves(path, oracle.inputs):.1e}" if is_float else "",
    ]
    return f"| {' | '.join(cells)} |"


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("python -m bench.opencl", description=__doc__)
    parser.add_argument("models", nargs="*", help="names or files; default: the suite")
    parser.add_argument("--device", type=int, default=0, help="its number; default: 0")
    parser.add_argument("--seconds", type=float, default=report.SECONDS, help="per time measured")
    parser.add_argument("--page", type=Path, default=data.ROOT / "docs/opencl.md")
    args = parser.parse_args(arguments)
    os.environ["POCL_MAX_PTHREAD_COUNT"] = "1"  # As the CPU backend has.
    device = choose_device(args.device)
    lines = [HEADER]
    for name in args.models or data.suite():
        lines.append(row(name, args.seconds))
        print(lines[-1], flush=True)
    command = shlex.join(["python", "-m", "bench.opencl", *arguments])
    lines.append(f"\n<sub>{machine.processor()}; OpenCL device {device}; `{command}`</sub>")
    args.page.write_text(report.replaced(args.page.read_text(), "times", "\n".join(lines)))


if __name__ == "__main__":
    main(sys.argv[1:])
