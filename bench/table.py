"""Turns measurements into Markdown. A time counts towards a ratio only if its output agreed."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from statistics import geometric_mean

from bench import agreement
from bench.machine import Peak
from bench.measure import Result, Row
from bench.runtimes import LITERT, VEERY

# By the suffix of a model's name.
EIGHT_BIT_PRODUCTS = ("_i8", "_u8", "_dyn")
GROUPS = {
    "float": ("_f32", "_f16"),
    "8-bit, all three kinds": EIGHT_BIT_PRODUCTS,
    "int8": ("_i8",),
    "uint8": ("_u8",),
    "dynamic range": ("_dyn",),
    "16x8": ("_i16",),
}
LEGEND = f"""\
A ratio is the peer's time over Veery's. `*`: the output disagreed with LiteRT's. `~`: the allowance
is over {agreement.LOOSE}, so agreement counts only with the node-by-node check of `make test`.
Error: Veery's distance from LiteRT over the allowance; 1 or less agrees. Roofline: the least time
that the peak rates allow, over Veery's; weights that stay in a cache can take it over 100%.
Reference: the share of Veery's time on that backend."""


def ratio(row: Row, counts: Callable[[str, Result], bool]) -> float | None:
    """The time of the fastest peer that counts, over ours."""
    ours = row.results[VEERY]
    peers = [r.seconds for n, r in row.results.items() if n != VEERY and r.seconds and counts(n, r)]
    return min(peers) / ours.seconds if peers and ours.seconds and ours.agrees else None


RATIOS: dict[str, Callable[[str, Result], bool]] = {
    "vs best agreeing": lambda name, result: result.agrees,
    "vs LiteRT": lambda name, result: name == LITERT and result.agrees,
    "vs best of all": lambda name, result: True,
}


def _ratios_for(rows: list[Row]) -> dict[str, Callable[[str, Result], bool]]:
    alone = set(rows[0].results) == {VEERY, LITERT}
    return {"vs LiteRT": RATIOS["vs LiteRT"]} if alone else RATIOS


def roofline_share(row: Row, peak: Peak | None) -> float | None:
    seconds = row.results[VEERY].seconds
    if not peak or not seconds:
        return None
    rate = peak["int8" if row.name.endswith(EIGHT_BIT_PRODUCTS) else "float32"]
    least = max(row.multiply_adds / rate, row.weight_bytes / peak["bandwidth"]) / row.threads
    return least / seconds


def text(raw: str) -> str:
    return re.sub(r"[\\`*|<\[]", r"\\\g<0>", raw.encode("unicode_escape").decode())


def number(value: float | None, spec: str, unit: str = "") -> str:
    return "-" if value is None else format(value, spec) + unit


def milliseconds(result: Result) -> str:
    if result.seconds is None:
        return "refuses"
    value = result.seconds * 1e3
    return format(value, ".0f" if value >= 100 else "#.3g") + ("" if result.agrees else "*")


def mean(ratios: Iterable[float | None]) -> str:
    given = list(ratios)
    known = [value for value in given if value]
    partial = f" ({len(known)} of {len(given)})" if len(known) < len(given) else ""
    return f"{geometric_mean(known):.2f}x{partial}" if known else "-"


def markdown(header: list[str], body: list[list[str]]) -> Iterator[str]:
    widths = [max(3, *map(len, column)) for column in zip(header, *body, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    for first, *rest in (header, rule, *body):
        yield f"| {' | '.join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])} |"
    yield ""


def speed(rows: list[Row], peak: Peak | None) -> Iterator[str]:
    times = [f"{name} ms" for name in rows[0].results]
    ratios = _ratios_for(rows)
    header = ["Model", "M mult-adds", *times, *ratios, "Error", "Roofline", "Reference"]
    body = [
        [
            text(row.name) + (" ~" if row.allowance > agreement.LOOSE else ""),
            f"{row.multiply_adds / 1e6:,.1f}",
            *map(milliseconds, row.results.values()),
            *(number(ratio(row, counts), ".2f", "x") for counts in ratios.values()),
            f"{row.results[VEERY].excess:.2f}",
            number(roofline_share(row, peak), ".0%"),
            number(row.reference_share, ".1%"),
        ]
        for row in rows
    ]
    yield from markdown(header, body)


def means(rows: list[Row]) -> Iterator[str]:
    ratios = _ratios_for(rows)
    groups = {name: [r for r in rows if r.name.endswith(ends)] for name, ends in GROUPS.items()}
    body = [
        [name, str(len(members)), *(mean(ratio(r, c) for r in members) for c in ratios.values())]
        for name, members in {"all": rows, **groups}.items()
        if members
    ]
    lowest = (min(filter(None, (ratio(r, c) for r in rows)), default=None) for c in ratios.values())
    body.append(["(lowest single ratio)", "1", *(number(value, ".2f", "x") for value in lowest)])
    yield from markdown(["Geometric mean", "Models", *ratios], body)


def start_up(rows: list[Row]) -> Iterator[str]:
    names = list(rows[0].results)
    header, columns = ["Model"], []
    for field, (unit, scale) in enumerate((("ms", 1e3), ("MB", 1e-6))):
        starts = {name: [row.results[name].start for row in rows] for name in names}
        values = {name: [s[field] * scale if s else None for s in starts[name]] for name in names}
        for name in names:
            pairs = zip(values[name], values[VEERY], strict=True)
            overall = mean(theirs / ours if theirs and ours else None for theirs, ours in pairs)
            header.append(f"{name} {unit}")
            columns.append([*(number(value, ".1f") for value in values[name]), overall])
    models = [*(text(row.name) for row in rows), "Over Veery's, geometric mean"]
    yield from markdown(header, [list(line) for line in zip(models, *columns, strict=True)])


def report(rows: list[Row], peak: Peak | None, heading: str = "##") -> Iterator[str]:
    for threads in dict.fromkeys(row.threads for row in rows):
        section = [row for row in rows if row.threads == threads]
        yield f"{heading} {threads} thread{'s' * (threads > 1)}\n"
        yield from speed(section, peak)
        yield from means(section)
    if cold := [row for row in rows if any(result.start for result in row.results.values())]:
        yield f"{heading} Start-up\n"
        yield "From opening the file to the first result, and added peak memory.\n"
        yield from start_up(cold)
    yield LEGEND + "\n"
    yield from refusals(rows)


def refusals(rows: list[Row]) -> Iterator[str]:
    reasons = {
        (row.name, n): r.refusal for row in rows for n, r in row.results.items() if r.refusal
    }
    for (model, runtime), refusal in reasons.items():
        yield f"{runtime} refuses {text(model)}: {text(refusal[-200:])}\n"
