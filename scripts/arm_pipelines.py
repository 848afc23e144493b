"""Estimates the speed of the Arm kernels with llvm-mca's pipeline models, as Markdown tables.

    scripts/arm_pipelines.py build/arm64/bench/veery_one_call

It runs each kernel under qemu and gives llvm-mca the instructions that were executed, so the loops
are the compiler's own, with their branches as taken. It names each missed target of docs/arm.md.
"""

import argparse
import collections
import functools
import itertools
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

PRODUCT_TARGET = 0.85
DEPTHWISE_TARGET = 0.80
MULTIPLY = re.compile(r"(fmla|smull2?|sml[as]l2?|u?sdot|usmmla)\s")

VECTOR_SPILL = re.compile(r"(ld|st)\w+\s+[{]?[vqds]\d.*\[sp")


@dataclass(frozen=True)
class Core:
    name: str
    tier: str
    pipes: str | None  # Matches the model's vector pipes, on a core that executes out of order.


CORES = [
    Core("Cortex-A53", "neon", None),
    Core("Cortex-A72", "neon", "A57Unit[WX]"),
    Core("Neoverse-N1", "neon_dot", r"N1UnitV\d"),
    Core("Neoverse-V1", "neon_i8mm", r"V1UnitV\d"),
]


def output_of(command: Sequence[str], text: str | None = None) -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


@functools.cache
def kernel_code(program: str, tier: str) -> dict[int, str]:
    """The instructions of the tier's products and depthwise convolutions, by address."""
    listing = output_of(["aarch64-linux-gnu-objdump", "-dC", "--no-show-raw-insn", program])
    code = {}
    for function in listing.split("\n\n"):
        title, _, body = function.partition("\n")
        if re.search(rf"cpu::{tier}::.*\b(multiply_panel|compute|sweep|convolve)<", title):
            for address, text in re.findall(r"^ *(\w+):\t(.*?)(?:\s*//.*)?$", body, re.MULTILINE):
                # The model follows no branch, and takes only plain ones at their cost.
                text = re.sub(r"\w+ <.*>$", ".", text)
                code[int(address, 16)] = re.sub(r"^(blr?|ret)\b.*", "b .", text)
    return code


@dataclass(frozen=True)
class Call:
    code: dict[int, str]
    addresses: list[int]
    outputs: int

    @property
    def whole(self) -> list[str]:
        return [self.code[address] for address in self.addresses]

    @property
    def loop(self) -> list[str]:
        """The usual round of the loop that holds the most executed multiply."""
        counts = collections.Counter(a for a in self.addresses if MULTIPLY.match(self.code[a]))
        hottest = counts.most_common(1)[0][0]
        visits = [i for i, address in enumerate(self.addresses) if address == hottest]
        rounds = (tuple(self.addresses[i:j]) for i, j in itertools.pairwise(visits))
        return [self.code[address] for address in collections.Counter(rounds).most_common(1)[0][0]]


@functools.cache
def trace(program: str, tier: str, *arguments: str) -> Call:
    code = kernel_code(program, tier)
    with tempfile.NamedTemporaryFile("r") as log:
        logging = ["-d", "exec,nochain", "-dfilter", f"{min(code):#x}..{max(code):#x}"]
        # These are the names of one option before and since qemu 8.1.
        single = ["QEMU_SINGLESTEP=1", "QEMU_ONE_INSN_PER_TB=1"]
        qemu = ["env", *single, "qemu-aarch64", "-cpu", "max", *logging, "-D", log.name]
        outputs = int(output_of([*qemu, program, tier, *arguments]))
        executed = [int(address, 16) for address in re.findall(r"\[\w+/(\w+)/", log.read())]
    return Call(code, [address for address in executed if address in code], outputs)


def simulate(core: Core, instructions: list[str], rounds: int = 1) -> tuple[float, float]:
    """The cycles of a round, and the share of them in which the vector pipes are busy."""
    options = [f"-mcpu={core.name.lower()}", f"-iterations={rounds}", "-instruction-info=0"]
    command = ["llvm-mca-19", "-mtriple=aarch64", "-mattr=+dotprod,+fullfp16,+i8mm", *options]
    report = json.loads(output_of([*command, "-json"], "\n".join(instructions) + "\n"))
    region = report["CodeRegions"][0]
    cycles = region["SummaryView"]["TotalCycles"] / rounds
    units = report["TargetInfo"]["Resources"]
    pipes = [i for i, unit in enumerate(units) if core.pipes and re.fullmatch(core.pipes, unit)]
    busy = sum(
        use["ResourceUsage"]
        for use in region["ResourcePressureView"]["ResourcePressureInfo"]
        if use["InstructionIndex"] == len(instructions) and use["ResourceIndex"] in pipes
    )
    return cycles, busy / cycles / max(len(pipes), 1)


def cycles_at_peak(core: Core, instructions: list[str]) -> float:
    """What their multiplies would take in a loop of nothing else, none waiting for another."""
    multiplies = [text for text in instructions if MULTIPLY.match(text)]
    pattern = re.sub(r"v\d+", "v0", multiplies[-1])
    alone = [pattern.replace("v0", f"v{register}", 1) for register in range(8, 32)]
    return simulate(core, alone, 500)[0] / len(alone) * len(multiplies)


def spills(instructions: list[str]) -> int:
    return sum(1 for text in instructions if VECTOR_SPILL.match(text))


Row = tuple[list[str], bool]  # The cells, and whether they meet the targets.


def products(program: str) -> Iterator[Row]:
    header = ["Loop, of peak", "Whole call, of peak", "Multiply-adds a cycle", "Spills"]
    yield ["Core", "Tier", "Product", *header], True
    for core, dot in itertools.product(CORES, ["float32", "float16", "int8"]):
        if dot == "float16" and core.tier == "neon":
            continue
        call = trace(program, core.tier, dot)
        loop = call.loop
        share = cycles_at_peak(core, loop) / simulate(core, loop, 100)[0]
        cycles = simulate(core, call.whole)[0]
        whole_share = cycles_at_peak(core, call.whole) / cycles
        figures = [f"{share:.0%}", f"{whole_share:.0%}", f"{256 * call.outputs / cycles:.1f}"]
        met = spills(loop) == 0 and (core.pipes is None or share >= PRODUCT_TARGET)
        yield [core.name, core.tier, dot, *figures, str(spills(loop))], met


def depthwise(program: str) -> Iterator[Row]:
    header = ["Pipes busy", "Cycles an output", "Spills"]
    yield ["Core", "Depthwise", "Window", *header], True
    windows = [(3, 1), (3, 2), (5, 1)]
    for core, dot, (taps, stride) in itertools.product(CORES, ["float32", "int8"], windows):
        call = trace(program, core.tier, dot, str(taps), str(stride))
        loop = call.loop
        cycles, busy = simulate(core, call.whole)
        figures = [f"{busy:.0%}" if core.pipes else "", f"{cycles / call.outputs:.2f}"]
        window = f"{taps}x{taps}" + (f", stride {stride}" if stride > 1 else "")
        met = spills(loop) == 0 and (core.pipes is None or busy >= DEPTHWISE_TARGET)
        yield [core.name, dot, window, *figures, str(spills(loop))], met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("program", help="an Arm64 build of bench/one_call.cc")
    program = parser.parse_args().program
    missed = []
    for table in (products, depthwise):
        for number, (cells, met) in enumerate(table(program)):
            print(f"| {' | '.join(cells)} |", flush=True)
            if number == 0:
                print("|---" * len(cells) + "|")
            if not met:
                missed.append(", ".join(cells[:3]))
        print()
    for row in missed:
        print(f"misses its target: {row}", file=sys.stderr)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
