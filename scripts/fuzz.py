"""Runs the fuzz targets of the sanitized build; docs/fuzzing.md describes them."""

from __future__ import annotations

import argparse
import importlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build/sanitize/fuzz"
MAX_BYTES = 24 << 10
# An input that passes one of the last three is a finding.
FLAGS = (
    *(f"-max_len={MAX_BYTES}", "-close_fd_mask=3", "-print_final_stats=1", "-reload=0"),
    *("-timeout=20", "-malloc_limit_mb=128", "-rss_limit_mb=2048"),
)
FAVOUR_QUICK = "-entropic_scale_per_exec_time=1"
ENVIRONMENT = {
    "VEERY_OPENCL_DEVICE": "none",
    # Recording the stack of each allocation would double the time.
    "ASAN_OPTIONS": "malloc_context_size=0:quarantine_size_mb=32",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}
COVERAGE = re.compile(r"COVERED_FUNC: hits: \d+ edges: (\d+)/(\d+) .* (\S+):\d+$", re.MULTILINE)


def seed_makers() -> dict[str, Callable[[], Iterable[bytes]]]:
    # In place of this file's folder, where `fuzz` would be this file.
    sys.path[:1] = [str(ROOT / folder) for folder in ("", "tests", "tests/python")]
    folders = sorted(path.parent.name for path in ROOT.glob("tests/fuzz/*/seeds.py"))
    modules = (importlib.import_module(f"fuzz.{folder}.seeds") for folder in folders)
    return {name: make for module in modules for name, make in module.SEEDS.items()}


def write_seeds(folder: Path, seeds: Iterable[bytes]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for number, seed in enumerate(seed for seed in seeds if len(seed) <= MAX_BYTES):
        (folder / f"{number:05}").write_bytes(seed)


def run(target: str, *arguments: str | Path) -> str:
    """libFuzzer's log. Ends the program after a finding."""
    with tempfile.TemporaryDirectory() as scratch:
        result = subprocess.run(
            [BUILD / target, *FLAGS, f"-artifact_prefix={BUILD}/{target}-", *arguments],
            env=ENVIRONMENT | dict(os.environ) | {"TMPDIR": scratch},
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        )
    if result.returncode != 0:
        sys.exit("\n".join([*result.stderr.splitlines()[-100:], f"fuzz: {target} FAILED"]))
    return result.stderr


def print_coverage(log: str, by_file: bool) -> None:
    parts = defaultdict[str, list[tuple[int, int]]](list)
    for reached, total, name in COVERAGE.findall(log):
        path = Path(os.path.relpath(name, ROOT))
        if path.parts[0] in ("src", "cli"):
            part = path if by_file else Path(*path.parent.parts[:3])
            parts[str(part)].append((int(reached), int(total)))
    for name, functions in sorted(parts.items()):
        covered, edges = map(sum, zip(*functions, strict=True))
        entered = sum(reached > 0 for reached, _ in functions)
        if entered:
            print(f"  {name:48} {entered}/{len(functions)} functions, {covered}/{edges} edges")


def main() -> None:
    makers = seed_makers()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=makers, help=", ".join(makers))
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--seconds", type=int, help="for each target; its corpus is kept")
    mode.add_argument("--runs", type=int, help="after the seeds alone, from a fixed random seed")
    mode.add_argument("--coverage", choices=["folders", "files"], help="of the kept corpus")
    parser.add_argument("--require-data", action="store_true", help="fail without the test data")
    arguments = parser.parse_args()
    for target in arguments.targets:
        seeds, corpus = BUILD / "seeds" / target, BUILD / "corpus" / target
        try:
            write_seeds(seeds, makers[target]())
        except FileNotFoundError as error:
            if arguments.require_data:
                raise
            print(f"fuzz: {target} skipped: {error}")
            continue
        corpus.mkdir(parents=True, exist_ok=True)
        if arguments.seconds:
            log = run(target, f"-max_total_time={arguments.seconds}", FAVOUR_QUICK, corpus, seeds)
        elif arguments.coverage:
            log = run(target, "-runs=0", "-print_coverage=1", corpus, seeds)
        else:
            runs = arguments.runs + len(list(seeds.iterdir()))
            with tempfile.TemporaryDirectory() as fresh:
                log = run(target, "-seed=1", f"-runs={runs}", fresh, seeds)
        executions, edges = re.findall(r"#(\d+)\s+DONE\s+cov: (\d+)", log)[-1]
        print(f"fuzz: {target}: nothing found in {executions} executions, over {edges} edges")
        print_coverage(log, arguments.coverage == "files")


if __name__ == "__main__":
    main()
