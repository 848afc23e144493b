"""Runs LiteRT in a child process, since it aborts or corrupts its memory on some models."""

import faulthandler
import multiprocessing
import os
import resource

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

MODES = {
    "xnnpack": OpResolverType.AUTO,
    "builtin": OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    "reference": OpResolverType.BUILTIN_REF,
}
_PATIENCE_SECONDS = 60


class RefusedError(Exception):
    pass


def _read(interpreter, detail):
    if 0 in detail["shape"]:  # LiteRT may have no memory for it, and then refuses.
        return np.empty(detail["shape"], detail["dtype"])
    return interpreter.get_tensor(detail["index"])


def run(interpreter, calls):
    """The outputs of each call, from LiteRT's interpreter or Veery's."""
    inputs = interpreter.get_input_details()
    shapes, results = [tuple(detail["shape"]) for detail in inputs], []
    for values in calls:
        for detail, shape, value in zip(inputs, shapes, values, strict=True):
            if value.shape != shape:
                interpreter.resize_tensor_input(detail["index"], value.shape)
        if not results or shapes != [value.shape for value in values]:
            interpreter.allocate_tensors()
        shapes = [value.shape for value in values]
        for detail, value in zip(inputs, values, strict=True):
            if value.dtype == object and not value.shape:
                value = value.astype(bytes)  # LiteRT would read the object's address.
            if value.size:
                interpreter.set_tensor(detail["index"], value)
        interpreter.invoke()
        results.append([_read(interpreter, each) for each in interpreter.get_output_details()])
    return results


def outputs(content, calls, mode):
    return run(Interpreter(model_content=content, experimental_op_resolver_type=MODES[mode]), calls)


def shapes(content, calls):
    """Those of all tensors after a call, by subgraph and index."""
    interpreter = Interpreter(model_content=content, experimental_op_resolver_type=MODES["builtin"])
    run(interpreter, calls[:1])
    return {
        (subgraph, detail["index"]): detail["shape"].tolist()
        for subgraph in range(interpreter.num_subgraphs())
        for detail in interpreter.get_tensor_details(subgraph)
    }


def _serve(connection, parents_end):
    parents_end.close()
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    while True:
        function, arguments = connection.recv()
        try:
            connection.send(function(*arguments))
        except (ValueError, RuntimeError, MemoryError) as error:
            connection.send(RefusedError(str(error)))


class Child:
    """Calls this module's functions in another process. A death counts as a refusal."""

    _process = None

    def __call__(self, function, *arguments):
        if self._process is None:
            context = multiprocessing.get_context("fork")
            self._connection, theirs = context.Pipe()
            self._process = context.Process(target=_serve, args=(theirs, self._connection))
            self._process.start()
            theirs.close()
        try:
            self._connection.send((function, arguments))
            if not self._connection.poll(_PATIENCE_SECONDS):
                raise TimeoutError
            result = self._connection.recv()
        except (EOFError, OSError):
            self.close()
            raise RefusedError("LiteRT aborted or hung") from None
        if isinstance(result, RefusedError):
            raise result
        return result

    def close(self):
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._connection.close()
            self._process = None
