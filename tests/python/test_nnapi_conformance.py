"""The cases of Android's Compatibility Test Suite, through the C interface, at its tolerances."""

import functools
import gzip
import json
import random

import numpy as np
import pytest

from bench import data, nnapi_client
from bench.nnapi_client import CODES, Client, NnapiError, data_of

COUNTS = {"V1_0": 121, "V1_1": 43, "V1_2": 1427, "V1_3": 826, "AIDL": 83}


@functools.cache
def cases(version):
    with gzip.open(data._data_file(f"nnapi/{version}.jsonl.gz")) as lines:
        return [json.loads(line) for line in lines]


def changed(case, change):
    operands = [{**operand, **change(i, operand)} for i, operand in enumerate(case["operands"])]
    inputs = [i for i, operand in enumerate(operands) if operand["lifetime"] == "input"]
    return {**case, "operands": operands, "inputs": inputs}


def with_constant_weights(case):
    """All inputs but the first are constants, so that backends pack them."""
    kept = case["inputs"][0]

    def change(index, operand):
        if operand["lifetime"] != "input" or index == kept:
            return {}
        return {"lifetime": "constant" if operand["data"] else "no_value"}

    return changed(case, change)


def with_nothing_known(case):
    """Each execution gives every parameter and shape."""
    if case.get("referenced"):
        return changed(case, lambda _, o: {"dimensions": []} if o["lifetime"] == "output" else {})

    def change(_, operand):
        if operand["lifetime"] == "no_value":
            return {"lifetime": "input", "data": []}
        lifetime = operand["lifetime"].replace("constant", "input")
        must_declare = "channel_quant" in operand or len(operand["dimensions"]) > 8
        return {"lifetime": lifetime, **({} if must_declare else {"dimensions": []})}

    return changed(case, change)


def execute(case, model, device):
    given = [case["operands"][index] for index in model["inputs"]]
    inputs = [data_of(o).reshape(o["dimensions"]) if o.get("data") else None for o in given]
    with Client() as client:
        compilation = client.compile(model, device)
        return nnapi_client.run(
            compilation, model, inputs, 0.02 if "infinite" in case["name"] else 2
        )


def tolerance(case, dtype):
    if dtype.kind != "f":
        return 1, 0
    narrow = any(operand["type"] == "TENSOR_FLOAT16" for operand in case["operands"])
    return (5 * 2**-10,) * 2 if narrow or case.get("relaxed") else (1e-5, 5 * 2**-23)


def check(case, form, device):
    if case.get("expect_failure"):
        with pytest.raises(NnapiError) as error:
            execute(case, form(case), device)
        codes = (
            ["MISSED_DEADLINE_TRANSIENT"]
            if "infinite" in case["name"]
            else ["BAD_DATA", "OP_FAILED"]
        )
        assert error.value.code in [CODES[name] for name in codes]
        return
    for index, actual in zip(case["outputs"], execute(case, form(case), device), strict=True):
        operand = case["operands"][index]
        if limit := case.get("multinomial_tolerance"):
            weights = np.exp(data_of(case["operands"][case["inputs"][0]]).astype(float))
            shares = np.bincount(actual.ravel(), minlength=weights.size) / actual.size
            assert np.abs(shares - weights / weights.sum()).max() <= limit
        elif not operand.get("ignore"):
            assert list(actual.shape) == operand["dimensions"]
            expected = data_of(operand)[: actual.size].astype(float)
            atol, rtol = (0, 0) if "BOOL" in operand["type"] else tolerance(case, actual.dtype)
            near = np.isclose(actual.ravel().astype(float), expected, rtol, atol, equal_nan=True)
            assert near.all(), f"{actual.ravel()[~near][:4]} instead of {expected[~near][:4]}"


def check_all(chosen, form, device):
    failures = []
    for case in chosen:
        try:
            check(case, form, device)
        except (AssertionError, NnapiError, pytest.fail.Exception) as error:
            failures.append(f"{case['name']}: {str(error).splitlines()[0]}")
    assert not failures, "\n".join([f"{len(failures)} cases fail", *failures])


@pytest.mark.parametrize("device", ["nnapi-reference", "veery-cpu"])
@pytest.mark.parametrize("version", COUNTS)
def test_cases(version, device):
    assert len(cases(version)) == COUNTS[version]
    check_all(cases(version), lambda case: case, device)


@pytest.mark.parametrize("form", [with_constant_weights, with_nothing_known])
@pytest.mark.parametrize("version", COUNTS)
def test_cases_in_other_forms(version, form):
    valid = [case for case in cases(version) if not case.get("expect_failure")]
    check_all(valid, form, "veery-cpu")


def test_the_cases_use_every_operation():
    used = {o["type"] for version in COUNTS for case in cases(version) for o in case["operations"]}
    assert sorted(CODES[name] for name in used) == list(range(106))


def test_what_an_accelerator_supports_it_runs():
    accelerators = sorted(nnapi_client.devices().keys() - {"nnapi-reference", "veery-cpu"})
    if not accelerators:
        pytest.skip("no backend but the processor's works here")
    for device in accelerators:
        taken = []
        for case in cases("V1_0")[::6]:
            with Client() as client:
                if all(client.supported(with_constant_weights(case), device)):
                    taken.append(case)
                    continue
                with pytest.raises(NnapiError, match=f"finish gave {CODES['BAD_DATA']}"):
                    client.compile(with_constant_weights(case), device)
        assert taken
        check_all(taken, with_constant_weights, device)


# What Qualcomm's driver runs on 8-bit tensors, with the numbers of inputs that NNAPI 1.0 allows.
HEXAGON_DRIVER = {
    **dict.fromkeys(["DEQUANTIZE", "LOGISTIC", "RELU", "RELU1", "RELU6"], (1,)),
    **dict.fromkeys(["RESHAPE", "SOFTMAX"], (2,)),
    **dict.fromkeys(["ADD", "MUL"], (3,)),
    **dict.fromkeys(["AVERAGE_POOL_2D", "MAX_POOL_2D", "CONV_2D"], (7, 10)),
    "DEPTHWISE_CONV_2D": (8, 11),
    "FULLY_CONNECTED": (4,),
    "CONCATENATION": range(3, 1000),
}


def driver_accepts(case, operation):
    """Also true of some that it refuses, for their padding, ranks, layout or scales."""
    name, inputs = operation["type"], [case["operands"][index] for index in operation["inputs"]]
    constants = [operand for operand in inputs if not operand["type"].startswith("TENSOR")]
    if name in ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "RESHAPE"):
        constants.append(inputs[1])
    return (
        len(inputs) in HEXAGON_DRIVER.get(name, ())
        and inputs[0]["type"] == "TENSOR_QUANT8_ASYMM"
        and case["operands"][operation["outputs"][0]]["type"] != "TENSOR_FLOAT16"
        and all(operand["lifetime"] == "constant" for operand in constants)
    )


@pytest.mark.slow
@pytest.mark.hexagon
@pytest.mark.parametrize(
    "form", [dict, with_constant_weights], ids=["as given", "constant weights"]
)
def test_cases_on_the_dsp(form, capsys):
    taken, of_driver, operations = [], 0, set()
    for case in (form(case) for version in COUNTS for case in cases(version)):
        if case.get("expect_failure") or not any("QUANT8" in o["type"] for o in case["operands"]):
            continue
        with Client() as client:
            supported = all(client.supported(case, "veery-hexagon"))
        if supported:
            taken.append(case)
        if all(driver_accepts(case, operation) for operation in case["operations"]):
            assert supported, case["name"]
            of_driver += 1
            operations |= {operation["type"] for operation in case["operations"]}
    # As given, the shape of each RESHAPE is an input.
    assert HEXAGON_DRIVER.keys() - operations == ({"RESHAPE"} if form is dict else set())
    check_all(taken, dict, "veery-hexagon")
    with capsys.disabled():
        print(f"\n{len(taken)} cases pass on the DSP; the driver's table accepts {of_driver}")


def mistaken(case, draw):
    """The case with one parameter, shape or operand wrong."""
    operands = [dict(operand) for operand in case["operands"]]
    operation = draw.choice(case["operations"])
    operand = operands[draw.choice(operation["inputs"])]
    kind = draw.random()
    if kind < 0.15 and operand["lifetime"] == "constant":
        operand["lifetime"] = "no_value"
    elif kind < 0.5 and operand["dimensions"] and operand.get("data"):
        rank = draw.choice([len(operand["dimensions"])] * 2 + [1, 2, 3, 4, 5])
        operand["dimensions"] = [draw.choice([1, 2, 3, 4]) for _ in range(rank)]
        operand["data"] = np.resize(operand["data"], np.prod(operand["dimensions"])).tolist()
    elif operand.get("data") and ("INT32" in operand["type"] or "FLOAT32" in operand["type"]):
        odd = [0, -1, 1, 2, 3, 7, -9, 33, -(2**31)]
        odd += [np.nan, np.inf, 1e-30] if "FLOAT" in operand["type"] else []
        operand["data"] = list(operand["data"])
        operand["data"][draw.randrange(len(operand["data"]))] = draw.choice(odd)
    return {**case, "operands": operands}


def test_a_mistake_in_a_model_gives_a_result_or_an_error_code(pytestconfig):
    draw, codes = random.Random(0), set()
    plain = [case for version in COUNTS for case in cases(version) if not case.get("referenced")]
    for case in plain * (10 if pytestconfig.getoption("slow") else 1):
        wrong = mistaken(case, draw)
        try:
            execute(
                wrong, draw.choice([with_constant_weights, with_nothing_known])(wrong), "veery-cpu"
            )
            codes.add(CODES["NO_ERROR"])
        except NnapiError as error:
            codes.add(error.code)
    assert codes == {CODES["NO_ERROR"], CODES["BAD_DATA"], CODES["OP_FAILED"]}
