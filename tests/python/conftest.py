import contextlib
import shlex
import subprocess

import pytest

import veery
from bench import data
from generator import litert

pytest.register_assert_rewrite("model_checks")


def pytest_addoption(parser):
    add = parser.addoption
    add("--require-data", action="store_true", help="fail, not skip, where test data is missing")
    add("--require-hexagon", action="store_true", help="likewise for the Hexagon backend")
    add("--slow", action="store_true", help="also run the slow tests")
    add("--install", action="store_true", help="also build and test the wheel")
    add("--converted", action="store_true", help="also test the current converters' files")
    add("--rounds", type=int, help="how many models to draw for each generated case")
    add("--command", default="build/release/veery", help="how to start the veery command")


def pytest_collection_modifyitems(config, items):
    for item in items:
        for marker in ("slow", "install"):
            if item.get_closest_marker(marker) and not any(map(config.getoption, (marker, "slow"))):
                item.add_marker(pytest.mark.skip(reason="slow; `make test-full` runs it"))
        if item.get_closest_marker("converted") and not config.getoption("converted"):
            item.add_marker(pytest.mark.skip(reason="slow; `make test-converted` runs it"))


def pytest_runtest_setup(item):
    if item.get_closest_marker("hexagon") and (absence := veery.list_backends()["hexagon"]):
        (pytest.fail if item.config.getoption("require_hexagon") else pytest.skip)(absence)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        return (yield)
    except data.MissingDataError as missing:
        if item.config.getoption("require_data"):
            raise
        pytest.skip(str(missing))


class Command:
    def __init__(self, start):
        self.start = start

    def _run(self, arguments, **options):
        line = [*self.start, *map(str, arguments)]
        return subprocess.run(line, capture_output=True, text=True, cwd=data.ROOT, **options)

    def __call__(self, *arguments, **options):
        result = self._run(arguments, **options)
        assert result.returncode == 0, result.stderr
        return result

    def error(self, *arguments, **options):
        """The message of a run that must fail with one line and no result."""
        result = self._run(arguments, **options)
        assert result.returncode in (1, 2), result.stderr
        assert result.stdout == ""
        assert result.stderr.startswith("veery: error: "), result.stderr
        assert result.stderr.count("\n") == 1, result.stderr
        return result.stderr


@pytest.fixture
def command(pytestconfig):
    return Command(shlex.split(pytestconfig.getoption("command")))


@pytest.fixture(scope="module")
def child():
    with contextlib.closing(litert.Child()) as process:
        yield process


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return write
