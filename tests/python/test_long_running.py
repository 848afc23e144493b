"""What a program that lives for long meets: signals, forks, changed files and many runs."""

import contextlib
import ctypes
import math
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import tiny_models
import veery
from bench import data
from generator import Graph, options
from veery import analysis
from veery.compiled_model import CompiledModel

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
ONE = np.float32([1])


def count_down():
    """Subtracts 1 from x while it is positive, which for infinity is for ever."""
    g = Graph(np.random.RandomState(0))
    condition, body = g.subgraph(), g.subgraph()
    zero, one = condition.constant([0], "float32"), body.constant([1], "float32")
    condition.output(condition.op("GREATER", [condition.input([1]), zero], "bool"))
    body.output(body.op("SUB", [body.input([1]), one]))
    settings = options("While", cond_subgraph_index=1, body_subgraph_index=2)
    g.output(y := g.op("WHILE", [x := g.input([1])], g.tensor("float32", [1]), settings))
    names = [schema.TensorMapT("x", x.index)], [schema.TensorMapT("y", y.index)]
    g.model.signatureDefs = [schema.SignatureDefT(*names, "count")]
    return g.content()


def layer(rows=256):
    """Large enough for threads, and for its weights to stay in the file until they are packed."""
    g = Graph(np.random.RandomState(0))
    x = g.input([rows, 256])
    g.output(y := g.op("FULLY_CONNECTED", [x, g.weights([256, 256])], g.tensor("float32", x.shape)))
    names = [schema.TensorMapT("x", x.index)], [schema.TensorMapT("y", y.index)]
    g.model.signatureDefs = [schema.SignatureDefT(*names, "layer")]
    return g.content()


IMAGE = np.random.default_rng(0).random([256, 256], np.float32)


# Each of these loads a model with one signature, and gives a function from x to y.
def with_interpreter(path):
    interpreter = veery.Interpreter(path)

    def call(x):
        interpreter.allocate_tensors()
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
        interpreter.invoke()
        return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])

    return call


def with_signature_runner(path):
    runner = veery.Interpreter(path).get_signature_runner()
    return lambda x: runner(x=x)["y"]


def with_compiled_model(path):
    model = CompiledModel.from_file(str(path))

    def call(x):
        inputs, outputs = model.create_input_buffers(0), model.create_output_buffers(0)
        inputs[0].write(x)
        model.run_by_index(0, inputs, outputs)
        return outputs[0].read(x.size, np.float32).reshape(x.shape)

    return call


def with_bound_arrays(path):
    network = veery.load(path)

    def call(x):
        network.bind(x, y := np.empty_like(x)).run()
        return y

    return call


each_interface = pytest.mark.parametrize(
    "load",
    [veery.load, with_interpreter, with_signature_runner, with_compiled_model, with_bound_arrays],
)


@contextlib.contextmanager
def interrupted():
    """What the block runs must not end by itself."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT])
    try:
        with pytest.raises(KeyboardInterrupt) as raised:
            timer.start()
            yield
        assert raised.value.__context__ is None  # Not on the heels of a limit's error.
    finally:
        timer.join()
        signal.signal(signal.SIGINT, previous)


def in_child(action):
    """Its result, as text."""
    source, sink = os.pipe()
    if (child := os.fork()) == 0:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(60)
        try:
            os.write(sink, str(action()).encode())
        except BaseException as error:
            os.write(sink, repr(error).encode())
        finally:
            os._exit(0)
    os.close(sink)
    with os.fdopen(source) as pipe:
        text = pipe.read()
    assert os.waitpid(child, 0)[1] == 0
    return text


class TestSignals:
    """In a child, whose alarm ends a run that no signal does."""

    @pytest.fixture(autouse=True)
    def without_limits(self, monkeypatch):
        monkeypatch.setenv("VEERY_MAX_LOOP_ROUNDS", "inf")
        monkeypatch.setenv("VEERY_MAX_OPERATIONS", "inf")

    @each_interface
    def test_ctrl_c_ends_a_loop_and_leaves_it_usable(self, load, save):
        def check():
            call = load(save("model.tflite", count_down()))
            with interrupted():
                call(ONE * math.inf)
            return call(ONE * 2.5)

        assert in_child(check) == "[-0.5]"

    @pytest.mark.parametrize("backend", ["cpu", "reference"])
    def test_ctrl_c_ends_one_long_operator(self, backend):
        def check():
            g = veery.GraphBuilder()
            pooled = g.max_pool(g.input("x", [1, 1, 1, 1]), (500, 500), padding="same")
            network = veery.load(g.build(pooled), backends=[backend], threads=2)
            image = np.ones([1, 8000, 1000, 1], np.float32)
            with interrupted():
                network(image)
            return network(image[:, :1, :1]).item()

        assert in_child(check) == "1.0"

    def test_a_handler_that_returns_lets_the_run_go_on(self):
        def check():
            network, calls = veery.load(count_down()), []

            def handle(*_):
                calls.append(None)
                if len(calls) == 3:
                    raise TimeoutError

            signal.signal(signal.SIGVTALRM, handle)
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.01, 0.01)
            with pytest.raises(TimeoutError):
                network(ONE * math.inf)
            return len(calls) >= 3

        assert in_child(check) == "True"

    def test_ctrl_c_ends_the_wait_for_another_thread(self):
        def check():
            with held_by_another_thread() as network, interrupted():
                network(ONE)
            return network(ONE)

        assert in_child(check) == "[1.]"


@contextlib.contextmanager
def held_by_another_thread():
    started, finish = threading.Event(), threading.Event()

    def wait(inputs, options, state):
        if not started.is_set():
            started.set()
            finish.wait()
        return inputs[0]

    g = veery.GraphBuilder()
    network = veery.load(g.build(g.custom("wait", [g.input("x", [1])], [([1], np.float32)], wait)))
    thread = threading.Thread(target=network, args=[ONE])
    thread.start()
    started.wait()
    try:
        yield network
    finally:
        finish.set()
        thread.join()


def thread_ids():
    return set(Path("/proc/self/task").iterdir())


def run_and_list_workers(network):
    before = thread_ids()
    return network(IMAGE), thread_ids() - before


class TestThreads:
    @pytest.fixture(autouse=True)
    def without_cap(self, monkeypatch):
        monkeypatch.setenv("VEERY_DISABLE", "thread_cap")

    def test_a_child_of_fork_starts_workers_of_its_own(self):
        networks = [veery.load(layer(), threads=3) for _ in range(2)]
        expected, workers = run_and_list_workers(networks[0])
        networks[1](IMAGE)
        assert len(workers) == 2

        def check():
            networks.pop()  # Must not wait for the parent's workers.
            result, own = run_and_list_workers(networks[0])
            return np.array_equal(result, expected), len(own)

        assert in_child(check) == "(True, 2)"
        np.testing.assert_array_equal(networks[0](IMAGE), expected)

    def test_a_fork_while_other_threads_plan(self):
        network, stop = veery.load(layer()), threading.Event()

        def resize_for_ever(own):
            while not stop.is_set():
                for rows in range(4):
                    own(IMAGE[:rows])

        threads = [threading.Thread(target=resize_for_ever, args=[network.clone()]) for _ in "ab"]
        for thread in threads:
            thread.start()
        try:
            shapes = {in_child(lambda: network(IMAGE[:5]).shape) for _ in range(20)}
        finally:
            stop.set()
        assert shapes == {"(5, 256)"}

    def test_a_child_is_told_of_a_network_that_was_in_use(self):
        with held_by_another_thread() as network:
            assert "when the process forked; use a clone()" in in_child(lambda: network(ONE))
            assert in_child(lambda: network.clone()(ONE)) == "[1.]"

    def test_idle_workers_sleep(self):
        network = veery.load(layer(), threads=3)
        _, workers = run_and_list_workers(network)
        assert workers

        def activity():
            files = [worker / "status" for worker in sorted(workers)]
            lines = [line for file in files for line in file.read_text().splitlines()]
            return [line for line in lines if line.startswith("State") or "ctxt_switches" in line]

        for _ in range(600):
            before = activity()
            time.sleep(0.1)
            if before == activity() and before.count("State:\tS (sleeping)") == len(workers):
                return
        pytest.fail("the workers stay awake")

    def test_there_are_no_more_threads_than_cores(self, monkeypatch):
        monkeypatch.delenv("VEERY_DISABLE")

        def workers_on(count):
            os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:count])
            network = veery.load(layer(), threads=64)
            return len(run_and_list_workers(network)[1]) + 1 - analysis.devices()["cores"]

        assert [in_child(lambda count=count: workers_on(count)) for count in (1, 2)] == ["0", "0"]


OPENCL_AFTER_FORK = """
import os, signal, sys, numpy as np, veery
network = veery.load(sys.argv[1], backends=["opencl"])
if network.placements()[0].backend != "opencl":
    sys.exit(print("absent:", network.placements()[0].reason))
x = np.ones([256, 256], np.float32)
expected = network(x)
if os.fork() == 0:
    signal.alarm(60)
    try:
        network(x)
    except veery.BackendError as error:
        print(error)
    network = veery.load(sys.argv[1], backends=["opencl", "cpu"])
    assert np.allclose(network(x), expected, atol=1e-3)
    print(network.placements()[0].backend, network.placements()[0].reason, flush=True)
    os._exit(0)
assert os.wait()[1] == 0 and np.array_equal(network(x), expected)
"""


def test_opencl_in_a_child_of_fork_is_an_error_or_a_fallback(save):
    line = [sys.executable, "-c", OPENCL_AFTER_FORK, save("model.tflite", layer())]
    printed = subprocess.check_output(line, text=True)
    if printed.startswith("absent"):
        raise data.MissingDataError(printed)
    assert printed.splitlines() == [
        "backend 'opencl' cannot be used in a child of fork; load the model again there",
        "cpu opencl: absent: the parent process used it before it forked",
    ]


CHANGES = {
    "truncated": lambda path: os.truncate(path, 100),
    "overwritten": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "deleted": Path.unlink,
}


@each_interface
@pytest.mark.parametrize("change", CHANGES)
def test_the_file_may_change_after_loading(load, change, save):
    call = load(path := save("model.tflite", layer()))
    CHANGES[change](path)
    np.testing.assert_array_equal(call(IMAGE), veery.load(layer())(IMAGE))


def test_a_file_rewritten_at_once_gives_an_error_and_not_other_weights(save):
    content = layer()
    for _ in range(20):
        model = veery.Model.load(path := save("model.tflite", content))
        CHANGES["overwritten"](path)
        with pytest.raises(veery.InvalidArgumentError, match="the file changed"):
            veery.load(model)


class Mallinfo(ctypes.Structure):
    _fields_ = (("counts", ctypes.c_size_t * 10),)


def held():
    """Bytes from malloc, mappings, descriptors and threads."""
    libc = ctypes.CDLL(None)
    libc.mallinfo2.restype = Mallinfo
    counts = libc.mallinfo2().counts
    heap = counts[4] + counts[7]  # hblkhd and uordblks.
    mappings = len(Path("/proc/self/maps").read_text().splitlines())
    return np.array([heap, mappings, len([*Path("/proc/self/fd").iterdir()]), len(thread_ids())])


def assert_flat(action, rounds):
    def repeat(count):
        for number in range(count):
            action(number)
        return held()

    before = repeat(rounds // 10)
    growth = repeat(rounds) - before
    # The smallest leak, 32 bytes in each of 10,000 rounds, would be 320 kB.
    assert (growth <= [64_000, 8, 0, 0]).all(), growth


def test_a_million_runs_leave_memory_flat():
    network = veery.load(count_down())
    assert_flat(lambda _: network(ONE), 1_000_000)


def test_ten_thousand_rounds_of_load_resize_and_free_leave_memory_flat(save):
    path = save("model.tflite", layer(rows=1))

    def cycle(number):
        network = veery.load(path, threads=2)
        network(IMAGE[:1])
        network(IMAGE[: 2 + number % 4] if number % 100 else IMAGE)  # All of it starts a worker.

    assert_flat(cycle, 10_000)


def test_ever_new_shapes_leave_memory_flat():
    network, rows = veery.load(tiny_models.arithmetic()), iter(range(30_000, 0, -1))
    x = np.ones([30_000, 3], np.float32)

    def call(_):
        count = next(rows)
        network(x[:count], x[:count])

    for number in range(2000):  # Fills the cache of plans.
        call(number)
    assert_flat(call, 10_000)
