"""Prints Veery's speed beside LiteRT's and OpenVINO's, as Markdown. Only one run's ratios compare.

make bench
make bench ARGS="'mobilenet*' --threads 1 --peers litert --seconds 0.3 --no-startup"
"""

from __future__ import annotations

import argparse
import fnmatch
import sys
from pathlib import Path

from bench import data, machine, measure, runtimes, table

PEERS = {name.lower(): name for name in runtimes.DISTRIBUTIONS}


def thread_counts(text: str) -> list[int]:
    counts = [int(part) for part in text.split(",")]
    if min(counts) < 1:
        raise ValueError(text)
    return counts


def peer_names(text: str) -> list[str]:
    names = [] if text == "none" else text.lower().split(",")
    if not set(names) <= set(PEERS):
        raise ValueError(text)
    return [PEERS[name] for name in names]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m bench", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("models", nargs="*", help="names, patterns or .tflite paths (default: the suite)")
    add("--threads", type=thread_counts, default=[1, 2], help="default: 1,2")
    add("--peers", type=peer_names, default=list(PEERS.values()), help="litert,openvino or none")
    add("--seconds", type=float, default=1.5, help="per model, runtime and thread count")
    add("--no-startup", action="store_true", help="leave out start-up time and memory")
    add("--no-roofline", action="store_true", help="do not measure the core's peak rates")
    add("--peak", type=Path, default=data.ROOT / "build/release/bench/veery_peak", help="program")
    return parser.parse_args()


def select(patterns: list[str]) -> list[Path]:
    known = sorted({*data.suite(), *data.published(), *data.VARIANTS})
    names = [name for pattern in patterns for name in fnmatch.filter(known, pattern) or [pattern]]
    return [data.locate(name).resolve(strict=True) for name in dict.fromkeys(names or data.suite())]


def main() -> int:
    args = parse()
    try:
        paths = select(args.models)
        peak = None if args.no_roofline else machine.peak(args.peak)
    except FileNotFoundError as error:
        sys.exit(f"bench: {error}")
    rows = []
    for count, path in enumerate(paths, 1):
        print(f"[{count}/{len(paths)}] {path.stem}", file=sys.stderr)
        subject = measure.Subject(path)
        for threads in args.threads:
            cold = not args.no_startup and threads == args.threads[0]
            rows.append(subject.measure([runtimes.VEERY, *args.peers], threads, args.seconds, cold))
    print(machine.describe(args.peers, peak), *table.report(rows, peak), sep="\n")
    return 0 if all(row.results[runtimes.VEERY].agrees for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
