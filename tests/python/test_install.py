import os
import subprocess
import venv

import pytest

from bench import data


@pytest.mark.install
def test_pip_install_gives_the_command_and_the_package(tmp_path):
    model, labels = data.model("mobilenet_v2_224_u8"), data.sample("imagenet_labels.txt")
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(program, *arguments):
        line = [tmp_path / "env/bin" / program, *arguments]
        return subprocess.check_output(line, cwd=tmp_path, env=environment, text=True)

    venv.create(tmp_path / "env", with_pip=True)
    run("pip", "install", "--quiet", data.ROOT)
    answer = run("veery", "run", model, data.sample("parrot.jpg"), "--labels", labels, "--top", "3")
    assert answer.split()[1] == "macaw"
    call = f"veery.load({str(model)!r})(numpy.zeros((1, 224, 224, 3), 'uint8')).shape"
    assert run("python", "-c", f"import numpy, veery; print({call})") == "(1, 1001)\n"
    assert list(tmp_path.glob("env/lib/*/site-packages/veery/_native.pyi"))
