"""Runs the draws of a case on Veery's backends and LiteRT's modes, and compares the results."""

import contextlib

import numpy as np

import veery
from generator import litert

BACKENDS = {"reference": veery.OpResolverType.BUILTIN_REF, "cpu": veery.OpResolverType.AUTO}
_TIGHT = {"float16": 2e-3, "bfloat16": 1.6e-2, "float64": 1e-12, "complex128": 1e-12}
_SPARE_DRAWS = 12


def difference(graph, dtype, got, expected):
    """How an output differs from the expected one, or None."""
    got, expected = np.asarray(got), np.asarray(expected)
    if got.shape != expected.shape or (got.dtype != expected.dtype and dtype.name != "string"):
        return f"is {got.dtype} {got.shape}, not {expected.dtype} {expected.shape}"
    if graph.verify:
        return None
    if dtype.scale is not None:
        wrong = np.abs(got.astype(np.int64) - expected) > graph.steps
    elif "float" in dtype.name or "complex" in dtype.name:
        wide = np.complex128 if "complex" in dtype.name else np.float64
        got, expected = got.astype(wide), expected.astype(wide)
        tolerance = _TIGHT.get(dtype.name, 1e-5) if graph.tolerance is None else graph.tolerance
        largest = np.abs(expected[np.isfinite(expected)]).max(initial=graph.magnitude)
        wrong = ~np.isclose(got, expected, rtol=0, atol=tolerance * largest, equal_nan=True)
    else:
        wrong = got != expected
    if not np.any(wrong):
        return None
    return f"has {np.sum(wrong)} of {got.size} wrong: {got[wrong][:5]}, not {expected[wrong][:5]}"


def first_difference(graph, got, expected):
    for call, pair in enumerate(zip(got, expected, strict=True)):
        for position, (tensor, *values) in enumerate(zip(graph.outputs, *pair, strict=True)):
            if problem := difference(graph, tensor.type, *values):
                return f"output {position} of call {call} {problem}"
    return None


def store_shapes(graph, calls, child):
    missing = [(g, t) for g in graph.graphs for t in g.tensors if t.shape is None]
    if missing:
        with contextlib.suppress(litert.RefusedError):
            shapes = child(litert.shapes, graph.content(), calls)
            for subgraph, tensor in missing:
                tensor.table.shape = shapes.get((subgraph.index, tensor.index))


def run_veery(content, calls, backend, **settings):
    interpreter = veery.Interpreter(
        model_content=content, experimental_op_resolver_type=BACKENDS[backend], **settings
    )
    return litert.run(interpreter, calls)


def consult(oracle, graph, calls):
    results = []
    for values in calls:
        for tensor, value in zip(graph.inputs, values, strict=True):
            tensor.stored = value
        real = oracle()
        real = real if isinstance(real, tuple) else (real,)
        results.append([t.type.stored(r) for t, r in zip(graph.outputs, real, strict=True)])
    return results


def describe(graph):
    def tensor(t):
        scaled = t.type.scale is not None
        scale = f" scale {np.ravel(t.type.scale)[:3]} zero {t.type.zero_point}" if scaled else ""
        small = t.stored is not None and t.stored.size <= 8
        role = " input" if t.draw else " constant" if t.stored is not None else ""
        data = f" = {t.stored.tolist()}" if small else ""
        return f"  {t.index}:{role} {t.type.name} {t.shape}{scale}{data}"

    def operator(o):
        table = o.builtinOptions or o.builtinOptions2
        return f"  {o.inputs} -> {o.outputs} {vars(table) if table else ''}"

    return "\n".join([*map(tensor, graph.tensors[:24]), *map(operator, graph.table.operators)])


def check_draw(case, number, child):
    """Asserts that Veery agrees. Returns LiteRT's refusal if the draw does not count."""
    graph, oracle = case.draw(number)
    assert graph.outputs, "the model has no output"
    calls = graph.draw_calls()
    store_shapes(graph, calls, child)
    content = graph.content()
    expected, refusal = {}, None
    for mode in litert.MODES:
        if mode in case.ignore or (case.oracle and expected):
            continue
        try:
            expected[f"LiteRT's {mode} mode"] = child(litert.outputs, content, calls, mode)
        except litert.RefusedError as error:
            refusal = error
    if expected and case.oracle:
        expected = {"numpy": consult(oracle, graph, calls)}

    problems = []
    for backend in BACKENDS:
        try:
            got = run_veery(content, calls, backend)
        except (ValueError, RuntimeError) as error:
            if expected:
                problems.append(f"{backend} refuses what LiteRT runs: {error}")
            continue
        for source, results in expected.items():
            if problem := first_difference(graph, got, results):
                problems.append(f"{backend} against {source}: {problem}")
        if expected and graph.verify:
            for outputs in got:
                graph.verify(*outputs)
    if problems:
        heading = f"draw {number}, compared with {', '.join(expected)}"
        raise AssertionError("\n".join([heading, *problems, describe(graph)]))
    return None if expected else refusal


def check(case, rounds, child):
    """Checks `rounds` draws that count, or as many as a few spare draws give, but at least one."""
    counted, refusal = 0, None
    for number in range(rounds + _SPARE_DRAWS):
        refused = check_draw(case, number, child)
        counted, refusal = counted + (refused is None), refused or refusal
        if counted == rounds:
            break
    if refusal or case.oracle or case.ignore:
        child.close()  # Where LiteRT goes wrong, it may have damaged its memory.
    assert counted, f"LiteRT refuses every draw: {refusal}"
