"""Finds the models and samples that tests and benchmarks use; none of them is in the repository.

Other people's files are under VEERY_TEST_DATA, in `models/` and `samples/`; models.tsv and
samples.tsv say where each comes from. The generated ones are in the user's cache.
As a program, this prints the generated models that the cache lacks; with the argument
`variants`, the variants that it lacks.
"""

from __future__ import annotations

import csv
import os
import sys
from collections.abc import Callable
from pathlib import Path

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent
# Generated at other widths and sizes than the suite's, to show whether its gains are general.
VARIANTS = (
    *("encoder_w256_77_dyn", "encoder_w256_77_f32"),
    *("mobilenet_v2_075_191_f32", "mobilenet_v2_075_191_i8"),
    *("unet_w12_136_f32", "unet_w12_136_i8"),
    *("yolov8_w24_224_f32", "yolov8_w24_224_i8"),
)


class MissingDataError(FileNotFoundError):
    """The message says what is missing and how to get it."""


def suite() -> list[str]:
    lines = (BENCH / "suite.txt").read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def published() -> list[str]:
    """The models of the manifest that LiteRT runs."""
    with (BENCH / "models.tsv").open(newline="") as manifest:
        rows = csv.DictReader(manifest, delimiter="\t")
        return [Path(row["file"]).stem for row in rows if row["litert_runs"] == "yes"]


def generated() -> list[str]:
    others = published()
    return [name for name in suite() if name not in others]


def cached(name: str) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "veery" / "models" / f"{name}.tflite"


def keep(name: str, convert: Callable[[], bytes]) -> None:
    """Writes a model to the cache, unless it is there."""
    path = cached(name)
    if path.exists():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")  # An interrupt must not leave half a model.
    partial.write_bytes(convert())
    partial.replace(path)
    print("wrote", path, flush=True)


def model(name: str) -> Path:
    if name not in (*generated(), *VARIANTS):
        return _data_file(f"models/{name}.tflite")
    if not cached(name).is_file():
        command = "make models SET=variants" if name in VARIANTS else "make models"
        raise MissingDataError(f"a generated model is not in the cache; `{command}` writes them")
    return cached(name)


def locate(name_or_path: str) -> Path:
    return Path(name_or_path) if name_or_path.endswith(".tflite") else model(name_or_path)


def sample(name: str) -> Path:
    return _data_file(f"samples/{name}")


def _data_file(relative: str) -> Path:
    folder = os.environ.get("VEERY_TEST_DATA")
    if not folder:
        raise MissingDataError("VEERY_TEST_DATA is not set; see docs/development.md")
    path = Path(folder, relative).resolve()
    if not path.is_file():
        raise MissingDataError(f"VEERY_TEST_DATA has no {relative}")
    return path


if __name__ == "__main__":
    wanted = VARIANTS if sys.argv[1:] == ["variants"] else generated()
    print(*(name for name in wanted if not cached(name).is_file()))
