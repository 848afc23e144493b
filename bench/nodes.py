"""Checks a model operator by operator, so that rounding noise cannot add up and hide a fault.

Each operator runs alone, on the tensors that LiteRT gave it in a run of the whole model. Its result
must be within one quantization step of one of LiteRT's kernels, within the rule's floor if it is
float, and equal otherwise.

    python -m bench.nodes MODEL...    # names from the suite or the data folder, or paths
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from bench import agreement, data, flatbuffer
from bench.agreement import Arrays

# The operators that reach into other subgraphs or the session's state cannot run alone.
UNCUTTABLE = {
    *("CALL_ONCE", "IF", "WHILE", "STABLEHLO_COMPOSITE"),
    *("VAR_HANDLE", "ASSIGN_VARIABLE", "READ_VARIABLE"),
    *("HASHTABLE", "HASHTABLE_FIND", "HASHTABLE_IMPORT", "HASHTABLE_SIZE"),
}
MODES = (OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES, OpResolverType.AUTO)


@dataclass
class NodeResult:
    index: int
    name: str
    excess: float  # The worst output's error over what it is allowed; 1 or less agrees.


def all_tensors(interpreter: Any, inputs: Arrays, indices: set[int]) -> dict[int, np.ndarray]:
    """Runs an interpreter that preserves all tensors, and reads those named."""
    agreement.invoke(agreement.prepare(interpreter), inputs)
    return {index: np.asarray(interpreter.get_tensor(index)) for index in indices}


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


def node_excess(content: bytes, inputs: Arrays, interpreter_class: Callable[..., Any]) -> float:
    ours = interpreter_class(model_content=content)
    actual = stored_outputs(ours, inputs)
    quantized = [detail["quantization"][0] != 0 for detail in ours.get_output_details()]
    nearest = np.inf
    for mode in MODES:
        try:
            theirs = Interpreter(model_content=content, experimental_op_resolver_type=mode)
            expected = stored_outputs(theirs, inputs)
        except RuntimeError:
            continue
        nearest = min(nearest, max(map(output_excess, actual, expected, quantized)))
        if nearest <= 1:
            break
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
