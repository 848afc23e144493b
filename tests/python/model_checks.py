"""Compares whole models with LiteRT: over a series of calls, node by node, and without fusion."""

from dataclasses import dataclass, field

import numpy as np
from ai_edge_litert.interpreter import Interpreter

import veery
from bench import agreement, flatbuffer, nodes


def assert_nodes_agree(path, inputs):
    results = list(nodes.check(path, inputs, veery.Interpreter))
    assert results
    assert [result for result in results if not result.excess <= 1] == []


def assert_fusion_keeps_the_bits(path, inputs):
    fused = veery.Interpreter(path)
    unfused = veery.Interpreter(path, experimental_preserve_all_tensors=True)
    # The float outputs of an 8-bit model are its 8-bit results, dequantized or decoded.
    for pair in zip(*(nodes.stored_outputs(i, inputs) for i in (fused, unfused)), strict=True):
        if pair[0].dtype.kind == "f":
            assert agreement.distance(*pair) <= agreement.FLOAT_FLOOR
        else:
            np.testing.assert_array_equal(*pair)


def draw(path, seed):
    """Inputs for the main graph."""
    return agreement.sample_inputs(path, Interpreter(str(path)).get_input_details(), seed)


def signature_files(path, folder):
    """For each signature, a file whose main graph it is: the node check sees only that graph."""
    files = {}
    for key in Interpreter(str(path)).get_signature_list():
        files[key] = folder / f"{key}.tflite"
        files[key].write_bytes(flatbuffer.with_main_signature(path.read_bytes(), key))
    return files


def draw_named(path, seed):
    """Inputs for the only signature."""
    details = Interpreter(str(path)).get_signature_runner().get_input_details()
    values = agreement.sample_inputs(path, list(details.values()), seed)
    return dict(zip(details, values, strict=True))


class _MainRunner:
    """The main graph with a signature runner's interface, and positions for names."""

    def __init__(self, interpreter):
        self.interpreter = interpreter

    def get_input_details(self):
        return {str(i): detail for i, detail in enumerate(self.interpreter.get_input_details())}

    def get_output_details(self):
        return {str(i): detail for i, detail in enumerate(self.interpreter.get_output_details())}

    def __call__(self, **feed):
        for name, detail in self.get_input_details().items():
            if feed[name].shape != tuple(detail["shape"]):
                self.interpreter.resize_tensor_input(detail["index"], feed[name].shape, strict=True)
                self.interpreter.allocate_tensors()
        agreement.invoke(self.interpreter, list(feed.values()))
        details = self.get_output_details()
        return {name: self.interpreter.get_tensor(details[name]["index"]) for name in details}


@dataclass
class Series:
    """Calls of one interpreter.

    A call is a signature's key and its inputs by name, or None and the main graph's by position.
    `carried` maps an input to the output whose latest value replaces it, once there is one.
    """

    calls: list
    carried: dict = field(default_factory=dict)

    @classmethod
    def of_main(cls, inputs_of_calls, carried=None):
        feeds = ({str(i): value for i, value in enumerate(inputs)} for inputs in inputs_of_calls)
        return cls([(None, feed) for feed in feeds], carried or {})

    def inputs(self):
        return [value for _, feed in self.calls for value in feed.values()]

    def play(self, interpreter, inputs):
        """The real values of all calls' outputs, with `inputs` in the place of self.inputs()."""
        interpreter.allocate_tensors()
        values, latest, results = iter(inputs), {}, []
        for key, names in self.calls:
            runner = interpreter.get_signature_runner(key) if key else _MainRunner(interpreter)
            feed = {name: next(values) for name in names}
            for name, detail in runner.get_input_details().items():
                if self.carried.get(name) in latest:
                    feed[name] = agreement.stored_values(latest[self.carried[name]], detail)
            outputs = runner(**feed)
            for name, detail in sorted(runner.get_output_details().items()):
                latest[name] = agreement.real_values(outputs[name], detail)
                results.append(latest[name])
        return results


def assert_series_agrees(path, series):
    """Also checks that a reset interpreter repeats its answers. Returns them."""
    oracle = agreement.Oracle.over(path, series.inputs(), series.play)
    interpreter = veery.Interpreter(path)
    outputs = series.play(interpreter, oracle.inputs)
    assert oracle.excess(outputs) <= 1
    assert oracle.excess([np.zeros_like(output) for output in outputs]) > 1
    interpreter.reset_all_variables()
    if any(tensor["dtype"] is np.object_ for tensor in interpreter.get_tensor_details()):
        interpreter = veery.Interpreter(path)  # As in LiteRT, resource variables outlast a reset.
    np.testing.assert_equal(series.play(interpreter, oracle.inputs), outputs)
    return outputs
