"""The report's sections that run Veery against itself, with one setting changed."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from unittest.mock import patch

import veery
from bench import agreement, data, machine, table, timing
from bench.measure import Subject
from bench.runtimes import VEERY
from bench.study import Study


@dataclass(frozen=True)
class Lever:
    name: str
    models: str  # Separated by spaces. They have what the lever works on.
    threads: int = 1
    start_up: bool = False
    tier: str | None = None  # Turns it off, in place of VEERY_DISABLE.
    on_tier: str | None = None  # The tier that it is for, if the best one does not need it.

    @property
    def on(self) -> dict[str, str]:
        return {"VEERY_CPU_TIER": self.on_tier} if self.on_tier else {}

    @property
    def off(self) -> dict[str, str]:
        return (
            {"VEERY_CPU_TIER": self.tier} if self.tier else self.on | {"VEERY_DISABLE": self.name}
        )

    @property
    def title(self) -> str:
        notes = ["start-up"] * self.start_up + ["2 threads"] * (self.threads == 2)
        notes += [f"tier `{self.on_tier}`"] * bool(self.on_tier)
        return ", ".join([self.name if self.tier else f"`{self.name}`", *notes])


YOLO = "yolov8n_320_f32 yolov8n_320_i8"
LEVERS = (
    Lever("depthwise_dot", "mobilenet_v2_i8 efficientnet_b0_i8 mlperf_vww_i8 mlperf_kws_i8"),
    Lever("window_runs", "mobilenet_v2_i8 mlperf_vww_i8 mlperf_kws_i8 resnet50_i8 yolov8n_320_i8"),
    Lever(
        "joined_pixels", "mlperf_vww_i8 mobilenet_v1_025_224_f32 basic_pitch_f32 esrgan_small_dyn"
    ),
    Lever("epilogues", f"efficientnet_b0_f32 efficientnet_b0_i8 face_landmark_f16 {YOLO}"),
    Lever("prologues", "efficientnet_b0_f32 efficientnet_b0_i8 mobilenet_v3_large_f32"),
    Lever("tables", "efficientnet_b0_i8 mobilenet_v3_large_i8 ssd_mobilenet_v3_i8 yolov8n_320_i8"),
    Lever("padding", f"resnet50_i8 face_detection_short_f16 face_landmark_f16 {YOLO}"),
    Lever("views", f"unet_192_f32 deeplabv3_257_f32 {YOLO}"),
    Lever("transposes", "minilm_128_f32 minilm_128_dyn conformer_torch_f32 silentface_torch_f32"),
    Lever("chains", "mobilenet_v2_f32 mobilenet_v2_i8 efficientnet_b0_f32 deeplabv3_257_f32"),
    Lever("attention", "minilm_128_f32 minilm_128_dyn conformer_torch_f32"),
    Lever("normalization", "minilm_128_dyn conformer_torch_f32 face_blendshapes_f16"),
    Lever("winograd", "resnet50_f32 unet_192_f32 yolov8n_320_f32 mlperf_resnet8_f32"),
    Lever("strides", "resnet50_f32 resnet50_i8"),
    Lever("dilation", "dilated_conv_f32 dilated_depthwise_f32"),
    Lever("four_bit", "matrix_vector_i4"),
    Lever("spinning", f"mobilenet_v2_i8 face_landmark_f16 {YOLO}", threads=2),
    Lever("parallel_packing", "resnet50_f32 resnet50_i8 minilm_128_f32", threads=2, start_up=True),
)
INTEGER_WINOGRAD = Lever(
    "integer_winograd", "resnet50_i8 yolov8n_320_i8 mlperf_resnet8_i8", on_tier="avx2"
)
EIGHT_BIT_DOT = Lever(
    "uint8 by 8-bit dot (off: tier `avx512`)",
    "mobilenet_v2_224_u8 ssd_mobilenet_v1_coco_u8 deeplabv3_mnv2_dm05_u8",
    tier="avx512",
)


def _start_up(subject: Subject, environment: dict[str, str], threads: int) -> list[float]:
    timing.wait_until_idle()
    with patch.dict(os.environ, environment):
        start = time.perf_counter()
        network = veery.load(subject.path, threads=threads)
        network(*subject.oracle.inputs)
        return [time.perf_counter() - start]


def _gains(subject: Subject, group: list[Lever], seconds: float) -> list[float | None]:
    """Off over on, for levers that are timed alike, and so can share the times with all on."""
    threads = group[0].threads
    settings: dict[str, dict[str, str]] = {
        "on": group[0].on,
        **{lever.name: lever.off for lever in group},
    }
    trials = {key: subject.trial(setting, threads=threads) for key, setting in settings.items()}
    samplers: dict[str, timing.Sampler] = {
        key: partial(_start_up, subject, setting, threads)
        if group[0].start_up
        else trials[key].burst
        for key, setting in settings.items()
    }
    times, counts = timing.alternate(samplers, seconds), trials["on"].agrees
    return [
        times[v.name] / times["on"] if counts and trials[v.name].agrees else None for v in group
    ]


def levers(study: Study) -> Iterator[str]:
    chosen = [*LEVERS]
    chosen += [INTEGER_WINOGRAD] * veery.cpu_tier().startswith("avx")
    chosen += [EIGHT_BIT_DOT] * (veery.cpu_tier() == "avx512_vnni")
    groups: dict[str, dict[tuple[int, bool, str | None], list[Lever]]] = {}
    for lever in chosen:
        for name in lever.models.split():
            alike = groups.setdefault(name, {})
            alike.setdefault((lever.threads, lever.start_up, lever.on_tier), []).append(lever)
    gains: dict[Lever, dict[str, float | None]] = {lever: {} for lever in chosen}
    for name, subject in study.each(groups):
        for group in groups[name].values():
            for lever, gain in zip(group, _gains(subject, group, study.seconds), strict=True):
                gains[lever][name] = gain
    body = []
    for lever, by_model in gains.items():
        counted = sorted((gain, name) for name, gain in by_model.items() if gain)
        ends = [f"{name} {gain:.2f}x" for gain, name in counted[-1:] + counted[:1]] or ["-", "-"]
        body.append([lever.title, str(len(by_model)), table.mean(by_model.values()), *ends])
    yield from table.markdown(["Lever", "Models", "Off over on", "Gains most", "Gains least"], body)


def bfloat16(study: Study) -> Iterator[str]:
    body, gains = [], []
    for name, subject in study.each(n for n in data.suite() if n.endswith(table.GROUPS["float"])):
        exact = subject.trial()
        try:
            rounded = subject.trial(precision="bfloat16")
        except veery.UnsupportedError as error:
            yield f"Not measured: {table.text(str(error))}\n"
            return
        times = timing.alternate({"float32": exact.burst, "bfloat16": rounded.burst}, study.seconds)
        gains.append(times["float32"] / times["bfloat16"])
        worst = max(map(agreement.distance, rounded.outputs, exact.outputs))
        cells = (f"{seconds * 1e3:#.3g}" for seconds in times.values())
        body.append([name, *cells, f"{gains[-1]:.2f}x", f"{worst:.1e}"])
    body.append(["Geometric mean", "", "", table.mean(gains), ""])
    header = ["Model", "float32 ms", "bfloat16 ms", "Speed-up", "Relative error"]
    yield from table.markdown(header, body)


def avx2(study: Study) -> Iterator[str]:
    if not veery.cpu_tier().startswith("avx"):
        yield "Not measured: this processor lacks AVX2.\n"
        return
    with patch.dict(os.environ, VEERY_CPU_TIER="avx2"):
        peak = study.measure_peak()
        yield machine.describe([], peak)
        rows = [s.measure([VEERY], 1, study.seconds, False) for _, s in study.each(data.suite())]
    body = [
        [
            row.name,
            table.milliseconds(row.results[VEERY]),
            table.number(table.roofline_share(row, peak), ".0%"),
        ]
        for row in rows
    ]
    yield from table.markdown(["Model", "Veery ms", "Roofline"], body)
