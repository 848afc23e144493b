"""Real models through the command. These also run under the sanitizers and the emulator."""

import json

import numpy as np
import pytest

from bench import agreement, data
from tiny_models import DEMO, DEMO_LABELS, STAR

SMALL = ["face_detection_short_f16", "mlperf_kws_i8", "mlperf_vww_i8"]


def test_demo_names_the_star(command):
    lines = command("run", DEMO, STAR, "--labels", DEMO_LABELS, "--top", 3).stdout.splitlines()
    assert len(lines) == 3
    assert lines[0].split()[1] == "star"
    assert DEMO.stat().st_size < 200_000


def test_parrot_is_a_macaw(command):
    model, labels = data.model("mobilenet_v2_224_u8"), data.sample("imagenet_labels.txt")
    result = command("run", model, data.sample("parrot.jpg"), "--labels", labels, "--top", 3)
    assert result.stdout.split()[1] == "macaw"


@pytest.mark.parametrize(
    "name", [n if n in SMALL else pytest.param(n, marks=pytest.mark.slow) for n in data.suite()]
)
def test_agrees_with_litert(command, tmp_path, name):
    oracle = agreement.Oracle.of(data.model(name))
    np.save(tmp_path / "in.npy", *oracle.inputs)
    result = command("run", data.model(name), tmp_path / "in.npy", "--json", "--threads", 2)
    outputs = json.loads(result.stdout)["outputs"]
    assert oracle.excess([np.reshape(o["values"], o["shape"]) for o in outputs]) <= 1
