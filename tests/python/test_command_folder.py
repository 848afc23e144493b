"""`veery run MODEL FOLDER`: every file once, whatever happens on the way."""

import fcntl
import json
import os
import pty
import signal
import subprocess
import time

import numpy as np
import pytest

import tiny_models
from bench import data
from command_files import npy
from tiny_models import identity


class Job:
    def __init__(self, command, root):
        self.command, self.folder, self.results = command, root / "in é", root / "results.jsonl"
        self.model = root / "m.tflite"
        self.model.write_bytes(identity([2]))
        (self.folder / "deep").mkdir(parents=True)
        self.expected = {}
        for number in range(40):
            self.put(f"{'deep/' * (number % 2)}{number}.npy", [number, -number])
        self.arguments = ["run", self.model, self.folder, "--output", self.results]

    def put(self, name, values):
        (self.folder / name).write_bytes(npy(np.float32(values)))
        self.expected[name] = values

    def start(self, *options, **streams):
        line = [*self.command.start, *map(str, [*self.arguments, *options])]
        return subprocess.Popen(line, cwd=data.ROOT, **streams)

    def rows(self):
        return [json.loads(line) for line in self.results.read_text().splitlines()]

    def check(self):
        found = sorted((row["file"], row["outputs"][0]["values"]) for row in self.rows())
        assert found == sorted(self.expected.items())


@pytest.fixture
def job(command, tmp_path):
    return Job(command, tmp_path)


def test_a_bad_file_is_reported_and_tried_again(job):
    (job.folder / "bad.npy").write_bytes(npy(np.float32([1, 2]))[:-3])
    (job.folder / ".hidden").write_bytes(b"junk")
    os.mkfifo(job.folder / "pipe")
    process = job.start("--threads", "4", stderr=subprocess.PIPE, text=True)
    notes = process.communicate()[1]
    assert process.returncode == 3
    assert "bad.npy: the .npy file is truncated" in notes and "40 of 41 files" in notes
    assert "\r" not in notes and "\x1b" not in notes
    job.check()
    job.put("bad.npy", [1, 2])
    assert "40 of 41 files are done already" in job.command(*job.arguments).stderr
    job.check()


@pytest.mark.parametrize("kept", [3, 30, 70, -1])
def test_a_line_that_a_kill_cut_short_is_done_again(job, kept):
    job.command(*job.arguments)
    lines = job.results.read_bytes().splitlines(keepends=True)
    job.results.write_bytes(b"".join(lines[:10]) + lines[10][:kept])
    assert "10 of 40" in job.command(*job.arguments).stderr
    job.check()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_rerun_continues_after_a_signal(job, number):
    # Once their reports have filled the pipe that nobody reads, the run cannot finish by itself.
    for count in range(600):
        (job.folder / f"9{count:0200}").write_bytes(b"junk")
    process = job.start(stderr=subprocess.PIPE)
    while process.poll() is None and not (job.results.exists() and job.results.stat().st_size):
        time.sleep(0.02)
    process.send_signal(number)
    process.communicate()
    assert process.returncode == (-number if number == signal.SIGKILL else 130)
    if number != signal.SIGKILL:
        assert 0 < len(job.rows()) < 40
    for junk in job.folder.glob("9" + "0" * 100 + "*"):
        junk.unlink()
    job.command(*job.arguments)
    job.check()


def test_a_changed_file_is_done_again(job):
    job.command(*job.arguments)
    job.put("4.npy", [8, 9])
    os.utime(job.folder / "4.npy", (1, 1))
    assert "39 of 40" in job.command(*job.arguments).stderr
    job.check()


def test_results_of_another_run_are_never_mixed_in(job, save, tmp_path):
    job.command(*job.arguments)
    before = job.results.read_bytes()
    job.put("new.npy", [0, 0])
    labels = save("l.txt", b"a\nb")
    for options in (["--top", 1], ["--labels", labels], ["--range", "0,1"], ["--as", "values"]):
        assert "another model, folder or settings" in job.command.error(*job.arguments, *options)
    assert "another" in job.command.error("run", job.model, job.folder / "deep", *job.arguments[3:])
    job.model.write_bytes(identity([2], name="y"))
    assert "another" in job.command.error(*job.arguments)
    assert job.results.read_bytes() == before


@pytest.mark.parametrize("content", [b'{"id":"7"}\n', b"notes", b"{", b'{"id":"7"}', b"\n"])
def test_an_unrelated_file_is_left_as_it_is(job, content):
    job.results.write_bytes(content)
    assert "left as it is" in job.command.error(*job.arguments)
    assert job.results.read_bytes() == content


def test_results_that_an_editor_saved(job):
    job.command(*job.arguments)
    whole = job.results.read_bytes()
    job.results.write_bytes(whole.replace(b"\n", b"\r"))
    assert "left as it is" in job.command.error(*job.arguments)
    assert len(job.results.read_bytes()) == len(whole)
    job.results.write_bytes(whole.replace(b"\n", b"\r\n") + b"\r\n")
    assert "40 of 40 files are done already" in job.command(*job.arguments).stderr


def test_two_runs_do_not_share_a_file(job):
    with job.results.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert "another run is writing" in job.command.error(*job.arguments)


def test_wrong_labels_stop_the_run_at_once(job, save):
    assert "3 labels" in job.command.error(*job.arguments, "--labels", save("l.txt", b"a\nb\nc"))


def test_progress_shows_on_a_terminal(job):
    ours, theirs = pty.openpty()
    assert job.start(stderr=theirs).wait() == 0
    assert b"\r1 of 40 files" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)


def test_other_inputs_go_with_each_file(command, save, tmp_path):
    (tmp_path / "in").mkdir()
    save("in/one.npy", npy(np.float32([2, 3, 4])))
    result = command("run", save("m.tflite", tiny_models.arithmetic()), tmp_path / "in", "b=1")
    assert json.loads(result.stdout)["outputs"][0]["values"] == [1, 4, 9]


def test_state_does_not_pass_from_file_to_file(command, save, tmp_path):
    (tmp_path / "in").mkdir()
    for name in "abc":
        save(f"in/{name}", npy(np.random.default_rng(0).random((1, 28, 28), np.float32)))
    result = command("run", data.model("lstm_mnist_f32"), tmp_path / "in", "--threads", 1)
    first, *others = (json.loads(line)["outputs"] for line in result.stdout.splitlines())
    assert others == [first, first]
