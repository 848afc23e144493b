"""Measures the figures of docs/performance.md, and writes each section's as soon as it has them.

make report
make report ARGS="suite steps"
"""

from __future__ import annotations

import argparse
import shlex
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path

from bench import comparison, data, levers, machine, scaling
from bench.study import Study

SECONDS = 0.4
SECTIONS: dict[str, Callable[[Study], Iterator[str]]] = {
    section.__name__: section
    for section in (
        *(comparison.suite, comparison.steps, comparison.others, comparison.variants),
        *(levers.levers, scaling.threads, scaling.sizes, scaling.sessions, scaling.call),
        *(levers.bfloat16, levers.avx2),
    )
}


def replaced(page: str, section: str, figures: str) -> str:
    """The page with other text between the section's markers."""
    begin, end = f"<!-- begin {section} -->", f"<!-- end {section} -->"
    before, _, rest = page.partition(begin)
    _, found, after = rest.partition(end)
    if not found:
        raise ValueError(f"the page lacks {begin} followed by {end}")
    return f"{before}{begin}\n{figures}\n{end}{after}"


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m bench.report", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("sections", nargs="*", help=f"default: {' '.join(SECTIONS)}")
    add("--seconds", type=float, default=SECONDS, help="per time measured; twice that in the suite")
    add("--models", nargs="+", default=["*"], help="patterns; only these of a section's models")
    add("--page", type=Path, default=data.ROOT / "docs/performance.md")
    add("--build", type=Path, default=data.ROOT / "build/release")
    args = parser.parse_args(arguments)
    args.sections = args.sections or list(SECTIONS)
    for section in args.sections:
        if section not in SECTIONS:
            parser.error(f"no section {section!r}; there are: {', '.join(SECTIONS)}")
        try:
            replaced(args.page.read_text(), section, "")
        except (OSError, ValueError) as error:
            parser.error(str(error))
    return args


def _source(section: str, args: argparse.Namespace) -> str:
    """Sections can be measured apart, so each says how it was."""
    words = [section]
    if args.seconds != SECONDS:
        words += ["--seconds", f"{args.seconds:g}"]
    if args.models != ["*"]:
        words += ["--models", *args.models]
    command = shlex.join(["python", "-m", "bench.report", *words])
    return f"<sub>{machine.processor()}; `{command}`</sub>"


def main(arguments: list[str] | None = None) -> int:
    args, failed = parse(arguments), []
    with tempfile.TemporaryDirectory() as scratch:
        study = Study(args.build, args.page.parent, Path(scratch), args.seconds, args.models)
        for section in args.sections:
            print(section, file=sys.stderr)
            start = time.perf_counter()
            try:
                figures = "\n".join([*SECTIONS[section](study), _source(section, args)])
            except Exception:  # The other sections are still worth their minutes.
                traceback.print_exc()
                failed.append(section)
                continue
            partial = args.page.with_suffix(".partial")  # An interrupt must not lose the prose.
            partial.write_text(replaced(args.page.read_text(), section, figures))
            partial.replace(args.page)
            print(f"{section} took {time.perf_counter() - start:.0f} s", file=sys.stderr)
    if failed:
        print(f"report: these keep their old figures: {' '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
