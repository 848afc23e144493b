"""What users get from `cmake --install`, the wheel and pip, used outside the checkout."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import venv

import pytest

from bench import data
from tiny_models import DEMO

EXAMPLES = data.ROOT / "examples"
# What every Linux system has, and manylinux therefore allows.
SYSTEM = re.compile(r"(libc|libm|libstdc\+\+|libgcc_s|libz|ld-linux.*|linux-vdso|libmvec)\.so")


def run(*line, cwd=None, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.check_output(line, cwd=cwd, env=environment | variables, text=True)


def assert_finds_the_circle(*line, **settings):
    assert re.fullmatch(r"class 0, score (0\.9\d|1\.00)\n", run(*line, DEMO, **settings))


def other_libraries(binary):
    """Where the loader finds what the file needs beyond the system's own."""
    found = re.findall(r"^\t(\S+) => (\S+)", run("ldd", binary), re.MULTILINE)
    return [path for name, path in found if not SYSTEM.match(name)]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", data.ROOT / "build/release", "--strip", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.mark.parametrize("language", ["c", "cpp"])
def test_example_builds_with_find_package(prefix, tmp_path, language):
    source, build = shutil.copytree(EXAMPLES / language, tmp_path / "source"), tmp_path / "build"
    run("cmake", "-GNinja", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", build)
    assert_finds_the_circle(build / "classify")
    failure = subprocess.run([build / "classify", "absent"], capture_output=True, text=True)
    assert failure.returncode == 1
    assert "absent" in failure.stderr


@pytest.mark.parametrize(
    ("compiler", "example", "package"),
    [
        ("cc", "c/classify.c", "veery-tensorflowlite_c"),
        ("c++ -std=c++20", "cpp/classify.cc", "veery"),
    ],
)
def test_example_builds_with_pkg_config(prefix, tmp_path, compiler, example, package):
    (folder,) = prefix.rglob("pkgconfig")
    flags = run("pkg-config", "--cflags", "--libs", package, PKG_CONFIG_PATH=folder)
    source = shutil.copy(EXAMPLES / example, tmp_path)
    run(*compiler.split(), "-Wall", "-Wextra", "-Werror", source, *shlex.split(flags), cwd=tmp_path)
    assert_finds_the_circle(tmp_path / "a.out")


def test_python_example(tmp_path):
    script = shutil.copy(EXAMPLES / "python/classify.py", tmp_path)
    package = data.ROOT / "build/release/python"
    assert_finds_the_circle(sys.executable, script, cwd=tmp_path, PYTHONPATH=package)


def test_headers_have_their_older_path_too(prefix, tmp_path):
    lines = "#include <tensorflow/lite/c/c_api_experimental.h>\n#include <tflite/c/c_api.h>\n"
    (tmp_path / "old.c").write_text(lines)
    run("cc", "-fsyntax-only", f"-I{prefix}/include/veery/compat", tmp_path / "old.c")


def test_installed_command_runs(prefix):
    assert "star" in run(
        prefix / "bin/veery",
        "run",
        DEMO,
        EXAMPLES / "star.png",
        "--top",
        "1",
        "--labels",
        EXAMPLES / "shapes.txt",
    )


@pytest.mark.parametrize("name", ["libveery.so", "libtensorflowlite_c.so"])
def test_stripped_library_is_small(prefix, name):
    (library,) = prefix.rglob(name)
    assert library.stat().st_size <= 6_000_000


def test_c_library_needs_no_other_and_shadows_none(prefix):
    (library,) = prefix.rglob("libtensorflowlite_c.so")
    assert library.parent.name == "veery"
    assert other_libraries(library) == []


def test_cpp_library_exports_only_what_its_headers_name(prefix):
    (library,) = prefix.rglob("libveery.so")
    code = re.sub(r"//.*", "", "".join(p.read_text() for p in prefix.glob("include/veery/*.h")))
    public = set(re.findall(r"\w+", code))
    symbols = run("nm", "--dynamic", "--defined-only", "--demangle", "-j", library).splitlines()
    assert "veery::Session::run()" in symbols
    for symbol in symbols:
        name = re.match(r"(?:[a-z ]+ for )?(veery::[\w:~]+)", symbol)
        assert name, symbol
        assert set(re.findall(r"\w+", name[1])) <= public, symbol


def install_and_run_main_job(requirement, folder):
    model, labels = data.model("mobilenet_v2_224_u8"), data.sample("imagenet_labels.txt")
    venv.create(folder / "env", with_pip=True)
    programs = folder / "env/bin"
    run(programs / "pip", "install", "--quiet", requirement, cwd=folder)
    job = ["run", model, data.sample("parrot.jpg"), "--labels", labels, "--top", "3"]
    assert run(programs / "veery", *job, cwd=folder).split()[1] == "macaw"
    script = shutil.copy(EXAMPLES / "python/classify.py", folder)
    assert_finds_the_circle(programs / "python", script, cwd=folder)

    (package,) = folder.glob("env/lib/*/site-packages/veery")
    assert (package / "_native.pyi").is_file()
    flags = [f"-I{package}/include", f"-L{package}/lib", "-ltensorflowlite_c"]
    run("cc", EXAMPLES / "c/classify.c", *flags, cwd=folder)
    assert_finds_the_circle(folder / "a.out", LD_LIBRARY_PATH=package / "lib")
    return package


@pytest.mark.install
def test_wheel_is_self_contained(tmp_path):
    wheel = run(data.ROOT / "scripts/wheel.sh", tmp_path).strip()
    assert "manylinux" in wheel
    packages = install_and_run_main_job(wheel, tmp_path).parent
    binaries = [*packages.glob("veery/**/*.so"), *packages.glob("veery.scripts/*")]
    assert {"veery", "libtensorflowlite_c.so"} < {binary.name for binary in binaries}
    for binary in binaries:
        assert [path for path in other_libraries(binary) if "/veery.libs/" not in path] == []
    assert list(packages.glob("veery-*.dist-info/licenses/libzip*.txt"))


@pytest.mark.slow
def test_pip_installs_from_git(tmp_path):
    """This builds the last commit, not the working tree."""
    install_and_run_main_job(f"git+{data.ROOT.as_uri()}", tmp_path)
