"""Runs clang-tidy once on each of the project's source files that a build compiles.

python scripts/tidy.py BUILD_FOLDER [PATH_PREFIX ...]
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = ("bench", "cli", "examples", "include", "python", "src", "tests")
# Clang cannot read GCC's precompiled headers.
PRECOMPILED = re.compile(r" -Winvalid-pch| -include \S+/cmake_pch\.hxx")


def main(build: Path, prefixes: list[str]) -> int:
    wanted = tuple(str(ROOT / prefix) for prefix in prefixes or FOLDERS)
    entries: dict[str, dict[str, str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if entry["file"].startswith(wanted):
            # A kernel file is listed once per instruction set; one of them is enough.
            entries.setdefault(
                entry["file"], entry | {"command": PRECOMPILED.sub("", entry["command"])}
            )
    for listing in build.glob("src/hexagon/compile_commands.json"):  # The DSP has its own compiler.
        entries |= {
            e["file"]: e for e in json.loads(listing.read_text()) if e["file"].startswith(wanted)
        }
    if not entries:
        sys.exit(f"tidy: {build} compiles no such files")
    database = build / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(list(entries.values())))
    headers = f"^{re.escape(str(ROOT))}/({'|'.join(FOLDERS)})/"
    options = [f"-header-filter={headers}", "-extra-arg=-Wno-unknown-warning-option"]
    # GCC 12's own stable_sort calls a deprecated function.
    options.append("-extra-arg=-Wno-deprecated-declarations")
    result = subprocess.run(
        ["run-clang-tidy-22", "-quiet", "-p", str(database), *options],
        capture_output=True,
        text=True,
    )
    if result.returncode != 0:
        print(result.stdout, result.stderr, sep="\n")
    print(f"clang-tidy: {len(entries)} files, {'FAILED' if result.returncode else 'clean'}")
    return result.returncode


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
