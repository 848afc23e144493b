"""The report's sections on how Veery's cost grows with threads, sizes, sessions and Python."""

from __future__ import annotations

import json
import multiprocessing
import subprocess
import timeit
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from pathlib import Path

import veery
from bench import agreement, data, startup, table, timing
from bench.measure import Result, Subject, Trial
from bench.study import Study

SMALL_SECONDS = 2e-3
SESSIONS = 8
CALLS = 2000
# The others have their sizes in constants, such as those of a RESHAPE.
RESIZABLE = (
    *("efficientnet_b0_f32", "efficientnet_b0_i8", "mobilenet_v2_f32", "mobilenet_v2_i8"),
    *("resnet50_f32", "resnet50_i8", "face_detection_short_f16", "face_landmark_f16"),
    *("hand_landmark_lite_f16", "mlperf_vww_i8"),
)
SHARED = ("minilm_128_dyn", "mobilenet_v2_f32", "mobilenet_v2_i8", "resnet50_f32", "resnet50_i8")

_neighbor: dict[str, Trial] = {}  # In the second process.


def _fresh_process() -> Executor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def _start_neighbor(subject: Subject) -> None:
    _neighbor["trial"] = subject.trial()


def _neighbor_burst() -> list[float]:
    return _neighbor["trial"].burst()


def _side_by_side(ours: Trial, process: Executor) -> list[float]:
    theirs = process.submit(_neighbor_burst)
    return ours.burst() + theirs.result()


def _milliseconds(seconds: float, trial: Trial) -> str:
    return table.milliseconds(Result(excess=0 if trial.agrees else 2, seconds=seconds))


def threads(study: Study) -> Iterator[str]:
    body, shares, gains = [], [], []
    with _fresh_process() as process:
        for name, subject in study.each(data.suite()):
            one, two = subject.trial(), subject.trial(threads=2)
            process.submit(_start_neighbor, subject).result()
            pair = partial(_side_by_side, one, process)
            times = timing.alternate({"1": one.burst, "2": two.burst, "pair": pair}, study.seconds)
            gain = times["1"] / times["2"] if one.agrees and two.agrees else None
            share = times["pair"] / 2 / times["2"] if gain and times["1"] > SMALL_SECONDS else None
            if times["1"] > SMALL_SECONDS:
                shares.append(share)
            else:
                gains.append(gain)
            cells = map(_milliseconds, times.values(), (one, two, one))
            body.append([name, *cells, table.number(gain, ".2f", "x"), table.number(share, ".0%")])
    header = ["1 thread ms", "2 threads ms", "2 processes ms", "Speed-up", "Share of 2 processes"]
    yield from table.markdown(["Model", *header], body)
    for title, ratios in (
        ("Over 2 ms, two threads' throughput over two processes'", shares),
        ("Under 2 ms, two threads' speed over one's", gains),
    ):
        lowest = table.number(min(filter(None, ratios), default=None), ".2f", "x")
        yield f"{title}: geometric mean {table.mean(ratios)}, lowest {lowest}.\n"


def sizes(study: Study) -> Iterator[str]:
    body, columns = [], dict[str, list[float | None]]({"Batch 8": [], "Twice the side": []})
    for name, subject in study.each(RESIZABLE):
        _, height, width, channels = subject.oracle.inputs[0].shape
        shapes = ([8, height, width, channels], [1, 2 * height, 2 * width, channels])
        trials = {"own": subject.trial()}
        for title, shape in zip(columns, shapes, strict=True):
            trials[title] = Subject(subject.path, shape).trial()
        times = timing.alternate({key: t.burst for key, t in trials.items()}, study.seconds)
        cost = {k: times[k] / sum(s.multiply_adds for s in t.profile()) for k, t in trials.items()}
        body.append([name, f"{cost['own'] * 1e12:.1f}"])
        for title, column in columns.items():
            column.append(cost[title] / cost["own"] if trials[title].agrees else None)
            body[-1].append(table.number(column[-1], ".2f", "x") if column[-1] else "disagrees")
    body.append(["Geometric mean", "", *map(table.mean, columns.values())])
    yield from table.markdown(["Model", "Picoseconds a multiply-add", *columns], body)


def _added_bytes(path: Path, inputs: agreement.Arrays) -> tuple[int, int]:
    """With one session, and with all."""
    before = startup.reset_peak()
    networks = [veery.load(path)]
    networks[0](*inputs)
    one = startup.peak_bytes() - before
    while len(networks) < SESSIONS:
        networks.append(networks[0].clone())
        networks[-1](*inputs)
    return one, startup.peak_bytes() - before


def sessions(study: Study) -> Iterator[str]:
    body = []
    for name, subject in study.each(SHARED):
        with _fresh_process() as process:
            one, many = process.submit(_added_bytes, subject.path, subject.oracle.inputs).result()
        amounts = (subject.weight_bytes, one, many, (many - one) / (SESSIONS - 1))
        body.append([name, *(f"{amount / 1e6:.1f}" for amount in amounts)])
    header = ["Weights MB", "1 session MB", f"{SESSIONS} sessions MB", "Each further one MB"]
    yield from table.markdown(["Model", *header], body)


def call(study: Study) -> Iterator[str]:
    subject = study.subject("trivial_f32")
    network, (value,) = subject.trial().network, subject.oracle.inputs
    interpreter = agreement.prepare(veery.Interpreter(str(subject.path)))
    source, result = network.inputs[0].index, network.outputs[0].index

    def in_cpp() -> list[float]:
        command = [str(study.build / "veery"), "bench", str(subject.path), "--json"]
        command += ["--seconds", str(timing.BURST_SECONDS)]
        printed = subprocess.run(command, capture_output=True, check=True).stdout
        return [json.loads(printed)["median_ms"] / 1e3]

    def as_litert() -> None:
        interpreter.set_tensor(source, value)
        interpreter.invoke()
        interpreter.get_tensor(result)

    def in_python(once: Callable[[], object]) -> list[float]:
        return [seconds / CALLS for seconds in timeit.repeat(once, number=CALLS)]

    samplers: dict[str, timing.Sampler] = {
        "C++ (`veery bench`)": in_cpp,
        "`network(x)`": partial(in_python, partial(network, value)),
        "`set_tensor`, `invoke`, `get_tensor`": partial(in_python, as_litert),
    }
    times = timing.alternate(samplers, study.seconds)
    base = next(iter(times.values()))
    body = [[key, f"{t * 1e6:.2f}", f"{(t - base) * 1e6:.2f}"] for key, t in times.items()]
    yield from table.markdown(["Call", "Microseconds", "Over C++"], body)
