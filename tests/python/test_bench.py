import pytest

from bench import data, measure, table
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
