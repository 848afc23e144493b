"""Which operators and types the cases reach, and where Veery runs them. LiteRT takes no part."""

import collections
import functools

import veery
from generator import QUANTIZED, registry

_INDICES = ("int32", "int64")
_DRAWS = 4


def _label(tensor):
    scaled = tensor.type.scale is not None and f"q{tensor.type.name}" in QUANTIZED
    return f"q{tensor.type.name}" if scaled else tensor.type.name


def type_of(graph, operator, name):
    """That of the data, and that of the weights if they are narrower."""
    inputs = [graph.tensors[index] for index in operator.inputs if index >= 0]
    outputs = [graph.tensors[index] for index in operator.outputs]
    outputs = outputs[::-1] if name == "WHILE" else outputs  # Its counter comes first.
    kept = [t for t in outputs[:1] if any(t.type.name == each.type.name for each in inputs)]
    data = [t for t in inputs if t.type.name not in (*_INDICES, "resource")]
    leads = data and data[0] is inputs[0] and data[0].type.name != "bool"
    first = inputs[:1] if leads or name.startswith("ARG_") else []
    candidates = (
        first or kept or data or [t for t in inputs if t.type.name != "resource"] or outputs
    )
    if not candidates:
        return "any"
    main = candidates[0]
    weights = [t.type.name for t in data if t.table.quantization and t.type.name != main.type.name]
    return "+".join([_label(main), *weights[:1]])


def _placements(case):
    """Draws a few models, since the CPU backend takes some attributes and not others."""
    for number in range(_DRAWS):
        graph, _ = case.draw(number)
        try:
            placements = veery.load(graph.content(), backends=["cpu"]).placements()
        except veery.Error:
            continue
        for each in placements:
            subgraph = graph.graphs[each.subgraph]
            operator = subgraph.table.operators[each.index]
            yield each.name, type_of(subgraph, operator, each.name), each.backend
        if all(each.backend == "cpu" for each in placements):
            return


@functools.cache
def backends():
    """By operator and type, the backends on which some case runs."""
    found = collections.defaultdict(lambda: collections.defaultdict(set))
    for case in registry.all_cases():
        for name, dtype, backend in _placements(case):
            found[name][dtype].add(backend)
    return found
