"""Checks a model operator by operator, so that rounding noise cannot add up and hide a fault.

Each operator runs alone, on the tensors that LiteRT gave it in a run of the whole model. Its result
must be within one quantization step of one of LiteRT's kernels, within the rule's floor if it is
float, and equal otherwise. Where LiteRT's kernels themselves approximate, it may instead be as near
as they are to the real-valued result.

    python -m bench.nodes MODEL...    # names from the suite or the data folder, or paths
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from bench import agreement, data, flatbuffer
from bench.agreement import Arrays

# These cannot run alone: they reach into other subgraphs or the session's state, or pass each other
# positions in a form that is each runtime's own.
UNCUTTABLE = {
    *("CALL_ONCE", "IF", "WHILE", "STABLEHLO_COMPOSITE"),
    *("VAR_HANDLE", "ASSIGN_VARIABLE", "READ_VARIABLE"),
    *("HASHTABLE", "HASHTABLE_FIND", "HASHTABLE_IMPORT", "HASHTABLE_SIZE"),
    *("MaxPoolingWithArgmax2D", "MaxUnpooling2D"),
}
TABLES = {"EXP", "GELU", "LOGISTIC", "RSQRT", "SOFTMAX", "TANH"}
PRODUCTS = {"BATCH_MATMUL", "CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV"}
RECURRENT = {"UNIDIRECTIONAL_SEQUENCE_LSTM"}
FEW_STEPS = 3  # LiteRT's own error is no excuse past this: some of its kernels overflow.
MODES = (
    OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    OpResolverType.AUTO,
    OpResolverType.BUILTIN_REF,  # The only one whose ADD is right for a tiny output scale.
)


@dataclass
class NodeResult:
    index: int
    name: str
    excess: float  # The worst output's error over what it is allowed; 1 or less agrees.


def all_tensors(interpreter: Any, inputs: Arrays, indices: set[int]) -> dict[int, np.ndarray]:
    """Runs an interpreter that preserves all tensors, and reads those named."""
    agreement.invoke(agreement.prepare(interpreter), inputs)

    def read(detail: dict[str, Any]) -> np.ndarray:
        if 0 in detail["shape"]:  # LiteRT cannot read an empty tensor.
            return np.zeros(detail["shape"], detail["dtype"])
        return np.asarray(interpreter.get_tensor(detail["index"]))

    return {d["index"]: read(d) for d in interpreter.get_tensor_details() if d["index"] in indices}


def litert_tensors(path: Path, inputs: Arrays, indices: set[int]) -> dict[int, np.ndarray]:
    def in_mode(mode: Any) -> dict[int, np.ndarray]:
        options = {"experimental_op_resolver_type": mode, "experimental_preserve_all_tensors": True}
        return all_tensors(Interpreter(str(path), **options), inputs, indices)

    try:
        return in_mode(MODES[0])
    except RuntimeError:
        return in_mode(MODES[1])  # Some custom operators exist in one mode only.


def stored_outputs(interpreter: Any, inputs: Arrays) -> Arrays:
    agreement.invoke(agreement.prepare(interpreter), inputs)
    details = interpreter.get_output_details()
    return [np.asarray(interpreter.get_tensor(detail["index"])) for detail in details]


def output_excess(actual: np.ndarray, expected: np.ndarray, quantized: bool) -> float:
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        return np.inf
    if expected.dtype.kind in "fc":
        wide = np.result_type(expected, np.float64)
        return (
            agreement.distance(actual.astype(wide), expected.astype(wide)) / agreement.FLOAT_FLOOR
        )
    if quantized:
        return float(np.abs(actual.astype(np.int64) - expected).max(initial=0))
    return 0.0 if np.array_equal(actual, expected) else np.inf


def litert_approximates(model: Any) -> bool:
    """Whether LiteRT's kernels for this one-operator model round more than its output needs."""
    graph, types = model.subgraphs[0], schema.TensorType
    (operator,) = graph.operators
    name, result = flatbuffer.operator_name(model, operator), graph.tensors[operator.outputs[0]]
    if name in TABLES:
        return bool(result.type == types.INT16)
    # Dynamic range rounds its inputs to 8 bits, and integer recurrences round their gates.
    has_weights = any(tensor.type == types.INT8 for tensor in graph.tensors)
    return has_weights and (
        name in RECURRENT or (name in PRODUCTS and result.type == types.FLOAT32)
    )


def formula_excess(content: bytes, inputs: Arrays, actual: Arrays, litert: list[Arrays]) -> float:
    """The error against the same operator in float32, over LiteRT's own or the usual allowance."""
    quantized = Interpreter(model_content=content)
    real = map(agreement.real_values, inputs, quantized.get_input_details())
    twin = Interpreter(model_content=flatbuffer.in_float(content))
    results = stored_outputs(twin, [value.astype(np.float32) for value in real])
    worst = 0.0
    for i, detail in enumerate(quantized.get_output_details()):
        exact, in_steps = (
            agreement.stored_values(results[i], detail),
            detail["quantization"][0] != 0,
        )
        ours, *theirs = (output_excess(o[i], exact, in_steps) for o in (actual, *litert))
        allowed = max(1.0, *theirs)
        worst = max(worst, ours / (min(allowed, FEW_STEPS) if in_steps else allowed))
    return worst


def node_excess(content: bytes, inputs: Arrays, interpreter_class: Callable[..., Any]) -> float:
    ours = interpreter_class(model_content=content)
    actual = stored_outputs(ours, inputs)
    quantized = [detail["quantization"][0] != 0 for detail in ours.get_output_details()]
    nearest, litert = np.inf, []
    for mode in MODES:
        try:
            theirs = Interpreter(model_content=content, experimental_op_resolver_type=mode)
            litert.append(stored_outputs(theirs, inputs))
        except RuntimeError:
            continue
        nearest = min(nearest, max(map(output_excess, actual, litert[-1], quantized)))
        if nearest <= 1:
            return nearest
    if litert and litert_approximates(flatbuffer.unpack(content)):
        return formula_excess(content, inputs, actual, litert)
    return nearest


def check(
    path: Path, inputs: Arrays, interpreter_class: Callable[..., Any]
) -> Iterator[NodeResult]:
    """One result for each operator of the main graph that computes something and can run alone."""
    model = flatbuffer.unpack(path.read_bytes())
    fixed = flatbuffer.constants(model)
    operators = {
        index: operator
        for index, operator in enumerate(model.subgraphs[0].operators)
        if flatbuffer.operator_name(model, operator) not in UNCUTTABLE
        and not fixed.issuperset(operator.outputs)
    }
    used = flatbuffer.present(i for op in operators.values() for i in (*op.inputs, *op.outputs))
    values = litert_tensors(path, inputs, {i for i in used if not flatbuffer.is_stored(model, i)})
    for index, operator in operators.items():
        content, fed = flatbuffer.cut(model, operator, values, fixed)
        excess = node_excess(content, [values[i] for i in fed], interpreter_class)
        yield NodeResult(index, flatbuffer.operator_name(model, operator), excess)


def main(names: list[str]) -> int:
    import veery

    failures = 0
    for name in names:
        path = data.locate(name)
        details = agreement.prepare(Interpreter(str(path))).get_input_details()
        results = list(check(path, agreement.sample_inputs(path, details, 0), veery.Interpreter))
        wrong = [result for result in results if not result.excess <= 1]
        print(f"{name}: {len(results) - len(wrong)} of {len(results)} operators agree")
        for result in wrong:
            print(f"  {result.name} (operator {result.index}): {result.excess:.3g}x the allowance")
        failures += len(wrong)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
