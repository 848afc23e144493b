"""`veery.ray` on an instance of its own, which stays on this machine. This file is also its job."""

import importlib.util
import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import tiny_models
import veery

ROWS, FATAL_ROW = 400, 250

# Runs in each of Ray's Python processes, and stops it before it reaches for another machine.
GUARD = """
import os, socket, sys

def guard(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host not in (None, "", "localhost", "127.0.0.1", "::1", socket.gethostname()):
        with open(os.path.expanduser("~/outside"), "a") as record:
            print(host, file=record)
        raise OSError(f"this test stays off {host}")

sys.addaudithook(guard)
"""

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs veery[ray]")


def model():
    """y = |Mine(x)|, and z = Mine(x)."""
    tensors = [tiny_models.tensor(name, [1, -1]) for name in "xzy"]
    return tiny_models.build(tensors, [("Mine", [0], [1]), ("ABS", [1], [2])], [0], [2, 1])


def negate_or_die(inputs, options, state):
    assert not state, "a row saw the state of another"
    state["used"] = True
    if inputs[0][0, 0] == FATAL_ROW and not (killed := Path.home() / "killed").exists():
        killed.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return -inputs[0]


def job():
    import ray

    from veery.ray import predict

    ray.init("local", num_cpus=3, include_dashboard=False, object_store_memory=2**27)
    rows = [{"id": i, "values": np.full(1 + i % 3, i, np.float32)} for i in range(ROWS)]
    results = predict(
        ray.data.from_items(rows, override_num_blocks=10),
        model(),
        inputs="values",
        outputs={"y": "size"},
        workers=2,
        batch_size=16,
        custom_operators={"Mine": negate_or_die},
    ).take_all()
    summary = [[int(row["id"]), sorted(row), np.asarray(row["size"]).tolist()] for row in results]
    (Path.home() / "rows.json").write_text(json.dumps(summary))

    pictures = np.random.default_rng(0).integers(0, 256, (5, 48, 48, 3), np.uint8)
    scored = predict(ray.data.from_numpy(pictures), tiny_models.DEMO, inputs="data").take_batch()
    network = veery.load(tiny_models.DEMO)
    expected = np.concatenate([network(picture[None]) for picture in pictures])
    np.testing.assert_array_equal(scored[network.outputs[0].name], expected, strict=True)


def test_no_row_is_lost_or_doubled_when_a_worker_is_killed(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(GUARD)
    # Without this file Ray asks the clouds' metadata services where it is, even with reports off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    path = (tmp_path, Path(veery.__file__).parents[1], Path(__file__).parent, tiny_models.data.ROOT)
    with tempfile.TemporaryDirectory() as short:  # Ray's sockets need a short path.
        environment = {
            "HOME": str(tmp_path),
            "PYTHONPATH": os.pathsep.join(map(str, path)),
            "RAY_TMPDIR": short,
            "RAY_USAGE_STATS_ENABLED": "0",
            # On Linux too, this keeps Ray on loopback, and from looking for its outward address.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        result = subprocess.run(
            [sys.executable, __file__], env=environment, capture_output=True, text=True, timeout=600
        )
    assert result.returncode == 0, result.stderr
    assert not (tmp_path / "outside").exists()
    assert (tmp_path / "killed").exists()
    assert sorted(json.loads((tmp_path / "rows.json").read_text())) == [
        [i, ["id", "size", "values"], [i] * (1 + i % 3)] for i in range(ROWS)
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"inputs": ["a", "b"]}, "one column for each input"),
        ({"inputs": {}}, "a column for each"),
        ({"outputs": {"w": "a"}}, "no output is named 'w'"),
        ({"outputs": ["a", "a"]}, "same column"),
        ({"signature": "absent"}, "absent"),
    ],
)
def test_mistakes_are_found_before_ray_starts(arguments, message):
    from veery.ray import predict

    with pytest.raises(veery.InvalidArgumentError, match=message):
        predict(None, model(), **arguments)


if __name__ == "__main__":
    job()
