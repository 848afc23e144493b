"""The report's sections that set Veery beside its peers."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Iterator

import veery
from bench import data, machine, measure, table
from bench.measure import Row
from bench.runtimes import LITERT, OPENVINO, VEERY
from bench.study import Study

PEERS = [LITERT, OPENVINO]
GOAL = 2.0
STANDINGS = "bench/standings.json"  # In the build folder: what `steps` needs from `suite`.


def _best(row: Row) -> float | None:
    return table.ratio(row, table.RATIOS["vs best agreeing"])


def suite(study: Study) -> Iterator[str]:
    from bench import chart  # Only this section needs matplotlib.

    peak, rows = study.peak, []
    for _, subject in study.each(data.suite()):
        # The headline gets twice the time of the other sections.
        rows += [subject.measure([VEERY, *PEERS], n, 2 * study.seconds, n == 1) for n in (1, 2)]
    standings = {r.name: (_best(r), table.roofline_share(r, peak)) for r in rows if r.threads == 1}
    (study.build / STANDINGS).write_text(json.dumps(standings))
    yield machine.describe(PEERS, peak)
    panels = {
        title: {row.name: ratio for row in rows if row.threads == threads and (ratio := _best(row))}
        for threads, title in ((1, "1 thread"), (2, "2 threads"))
    }
    if all(panels.values()):
        chart.draw(panels, study.docs / "speed.svg")
        yield "![Each model's speed against its fastest agreeing peer](speed.svg)\n"
    yield from table.report(rows, peak, "###")


def _one_thread(study: Study, names: Iterable[str], peers: list[str]) -> Iterator[str]:
    rows = [s.measure([VEERY, *peers], 1, study.seconds, False) for _, s in study.each(names)]
    if rows:
        yield from table.speed(rows, study.peak)
        yield from table.means(rows)
        yield from table.refusals(rows)


def others(study: Study) -> Iterator[str]:
    return _one_thread(study, sorted(set(data.published()) - set(data.suite())), [LITERT])


def variants(study: Study) -> Iterator[str]:
    return _one_thread(study, data.VARIANTS, PEERS)


def top_kinds(profile: list[veery.StepProfile], count: int = 3) -> str:
    """A step's kind is the set of routines in its chain, without their epilogues."""
    nanoseconds: Counter[str] = Counter()
    multiply_adds: Counter[str] = Counter()
    for step in profile:
        kind = "/".join(sorted({stage.partition("+")[0] for stage in step.kernel.split(" > ")}))
        kind = f"reference {kind}" if step.backend == "reference" else kind
        nanoseconds[kind] += round(step.seconds * 1e9)
        multiply_adds[kind] += step.multiply_adds
    return ", ".join(
        f"{table.text(kind)} {time / nanoseconds.total():.0%}"
        + (f" ({multiply_adds[kind] / time:.0f} G/s)" if multiply_adds[kind] else "")
        for kind, time in nanoseconds.most_common(count)
    )


def steps(study: Study) -> Iterator[str]:
    if not (study.build / STANDINGS).is_file():
        raise data.MissingDataError("the section `steps` needs an earlier run of `suite`")
    standings = json.loads((study.build / STANDINGS).read_text())
    short = {name: ratio for name, (ratio, _) in standings.items() if ratio and ratio < GOAL}
    for name, subject in study.each(sorted(short, key=short.__getitem__)):
        trial = subject.trial()
        trial.burst()
        kinds = top_kinds([step for _ in range(measure.PROFILES) for step in trial.profile()])
        yield f"- **{name}**, {short[name]:.2f}x, {standings[name][1]:.0%} of roofline: {kinds}"
    yield "" if short else f"No model is under {GOAL:g}x.\n"
