import os
from types import SimpleNamespace

import pytest

from bench import comparison, data, levers, measure, report, synthetic, table
from bench.measure import Result, Row


def row(name, veery, litert, openvino):
    results = {"Veery": veery, "LiteRT": litert, "OpenVINO": openvino}
    return Row(name, 1, 0.03, weight_bytes=100, multiply_adds=800, results=results)


def ratios(of):
    return [table.ratio(of, counts) for counts in table.RATIOS.values()]


def test_only_agreeing_times_count():
    right, wrong = ({s: Result(excess=e, seconds=s) for s in (1, 2, 4)} for e in (1, 1.1))
    assert ratios(row("a_i8", right[1], right[4], wrong[2])) == [4, 4, 2]
    assert ratios(row("a_i8", right[1], right[4], right[2])) == [2, 4, 2]
    assert ratios(row("a_i8", wrong[1], right[4], right[2])) == [None] * 3
    rows = [row(f"{s}|_i8", right[1], right[s], Result("no such operator")) for s in (1, 4)]
    text = "\n".join(table.report(rows, None))
    assert "2.00x" in next(line for line in text.splitlines() if line.startswith("| int8"))
    assert "2.00x" in next(line for line in text.splitlines() if line.startswith("| 8-bit"))
    assert "1.00x" in next(line for line in text.splitlines() if "lowest" in line)
    assert r"OpenVINO refuses 4\|_i8: no such operator" in text


@pytest.mark.parametrize(("name", "share"), [("a_f32", 0.8), ("a_i8", 0.5)])
def test_roofline_is_the_larger_bound(name, share):
    measured = row(name, Result(excess=0, seconds=10), Result(), Result())
    assert table.roofline_share(measured, {"float32": 100, "int8": 400, "bandwidth": 20}) == share


def test_measures_a_model():
    subject = measure.Subject(data.model("mlperf_kws_i8"))
    measured = subject.measure(["Veery", "LiteRT"], threads=1, seconds=0, cold=True)
    assert all(result.agrees and result.start for result in measured.results.values())
    assert measured.multiply_adds == pytest.approx(2.66e6, rel=0.01)
    assert "## Start-up\n" in table.report([measured], None)


def test_the_page_has_a_place_for_each_section():
    page = (data.ROOT / "docs/performance.md").read_text()
    for section in report.SECTIONS:
        assert "\nnew figures\n" in report.replaced(page, section, "new figures")


def test_a_failed_section_loses_nothing(tmp_path):
    page = tmp_path / "page.md"
    failing = "Prose.\n<!-- begin steps -->\nkept\n<!-- end steps -->\nMore prose.\n"
    page.write_text(failing + "<!-- begin levers -->\nstale\n<!-- end levers -->\nThe end.\n")
    options = ["--page", str(page), "--build", str(tmp_path), "--seconds", "0"]
    assert report.main(["steps", "levers", *options, "--models", "dilated_conv_f32"]) == 1
    text = page.read_text()
    assert text.startswith(failing) and text.endswith("<!-- end levers -->\nThe end.\n")
    assert "stale" not in text and "dilated_conv_f32" in text.partition("`dilation`")[2]
    assert "--seconds 0 --models dilated_conv_f32" in text
    assert "VEERY_DISABLE" not in os.environ

    with pytest.raises(SystemExit):  # Before measuring: the page has no place for it.
        report.main(["suite", *options])
    assert page.read_text() == text


def test_levers_name_known_models():
    known = {*data.suite(), *data.published(), *synthetic.MODELS}
    for lever in (*levers.LEVERS, levers.INTEGER_WINOGRAD, levers.EIGHT_BIT_DOT):
        assert set(lever.models.split()) <= known


@pytest.mark.parametrize(
    "build",
    [
        synthetic.trivial,
        lambda: synthetic.dilated(depthwise=True, side=8, channels=4),
        lambda: synthetic.four_bit_product(32, 64),
    ],
)
def test_synthetic_models_agree(build, tmp_path):
    (path := tmp_path / "model.tflite").write_bytes(build())
    trial = measure.Subject(path).trial()
    assert trial.agrees and trial.outputs[0].any()


def test_steps_are_summed_by_kind():
    profile = [
        SimpleNamespace(backend=backend, kernel=kernel, seconds=seconds, multiply_adds=count)
        for backend, kernel, seconds, count in [
            ("cpu", "gemm+add > depthwise > gemm", 3e-3, 4e8),
            ("cpu", "depthwise > gemm", 3e-3, 2e8),
            ("reference", "Sort", 3e-3, 0),
            ("cpu", "copy", 1e-3, 0),
        ]
    ]
    assert comparison.top_kinds(profile, 2) == "depthwise/gemm 60% (100 G/s), reference Sort 30%"
