"""Counts multiply-adds per instruction packet in the DSP's inner loops, as a Markdown table.

    scripts/hexagon_packets.py build/release/src/hexagon/dsp.elf

It reads the disassembly, so it knows nothing of stalls. It fails if a loop misses its target.
"""

import argparse
import re
import subprocess
import sys
from dataclasses import dataclass

FUNCTION = re.compile(r"^\w+ <.*::(multiply_panel<(\d), (\d)>|multiply_taps)\(.*>:$", re.MULTILINE)
PACKET = re.compile(r"(\w+):\s*\{(.*?)\}([^\n]*)", re.DOTALL)


@dataclass(frozen=True)
class Multiply:
    name: str
    multiply_adds: int
    per_packet: int
    target: float  # Of that peak, in the loops of whole tiles.


BYTES = Multiply("vrmpy", 128, 2, 0.95)
HALFWORDS = Multiply("vmpy", 64, 1, 0.7)


def inner_loop(body: str, multiply: Multiply) -> list[str]:
    """The packets of the hardware loop that multiplies."""
    packets = PACKET.findall(body)
    addresses = [int(address, 16) for address, _, _ in packets]
    for target in re.findall(r"loop0\((0x\w+)", body):
        loop = []
        for _, text, marks in packets[addresses.index(int(target, 16)) :]:
            loop.append(text)
            if "endloop0" in marks:
                break
        if any(f"{multiply.name}(" in text for text in loop):
            return loop
    sys.exit(f"no hardware loop holds a {multiply.name}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("program", help="the DSP's program")
    options = ["-dC", "--no-show-raw-insn", "--mcpu=hexagonv66", "--mattr=+hvxv66,+hvx-length128b"]
    command = ["llvm-objdump-19", *options, parser.parse_args().program]
    listing = subprocess.check_output(command, text=True)
    rows, missed = [], []
    for function in listing.split("\n\n"):
        if not (match := FUNCTION.search(function)):
            continue
        pixels, vectors = int(match[2] or 4), int(match[3] or 4)
        kernel, multiply = ("Product", BYTES) if match[2] else ("Depthwise", HALFWORDS)
        loop = inner_loop(function, multiply)
        rate = "".join(loop).count(f"{multiply.name}(") * multiply.multiply_adds / len(loop)
        share = rate / (multiply.multiply_adds * multiply.per_packet)
        tile = f"{pixels} x {32 * vectors}"
        figures = [str(len(loop)), f"{rate:.0f}", f"{share:.0%} of `{multiply.name}`'s"]
        rows.append(((kernel != "Product", -pixels, -vectors), [kernel, tile, *figures]))
        if pixels > 1 and share < multiply.target:
            missed.append(f"{kernel}, {tile}")
    if {cells[0] for _, cells in rows} != {"Product", "Depthwise"}:
        sys.exit("the program lacks a kernel that this script looks for")
    print("| Loop | Pixels x channels | Packets | Multiply-adds a packet | Of the peak |")
    print("|---" * 5 + "|")
    for _, cells in sorted(rows):
        print(f"| {' | '.join(cells)} |")
    for name in missed:
        print(f"misses its target: {name}", file=sys.stderr)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
