"""Turns NNAPI's conformance cases into the calls that build and run them (calls.fbs)."""

import math
import mmap
import random

import test_nnapi_conformance as conformance
from bench.nnapi_client import CODES, data_of

READ_WRITE = mmap.PROT_READ | mmap.PROT_WRITE


class Script(list):
    def __init__(self, case, form, draw):
        self.case, self.main, self.draw = case, form(case), draw
        self.models = self.memories = 0

    def call(self, function, **fields):
        self.append({"function": function, **fields})

    def describe(self, operand, index):
        fields = {name: operand[name] for name in ("scale", "zero_point") if operand.get(name)}
        code = CODES[operand["type"].replace("SUBGRAPH", "MODEL")]
        return {"type": code, "dimensions": operand["dimensions"], "operand": index, **fields}

    def filled(self, operand, index):
        data = list(data_of(operand).tobytes()[:128]) if operand.get("data") else []
        return {**self.describe(operand, index), "data": data}

    def memory(self, fields):
        """A slot with the data, now and then."""
        if not fields["data"] or self.memories == 6 or self.draw.random() > 0.05:
            return None
        self.memories += 1
        self.call("Memory_createFromFd", object=self.memories, index=READ_WRITE, number=0, **fields)
        return self.memories

    def model(self, part):
        own = {"object": self.models}
        self.models += 1
        self.call("Model_create", **own)
        for index, operand in enumerate(part["operands"]):
            self.call("Model_addOperand", **own, **self.describe(operand, index))
            self.value(own | {"index": index}, operand)
        for operation in part["operations"]:
            lists = {name: operation[name] for name in ("inputs", "outputs")}
            self.call("Model_addOperation", **own, index=CODES[operation["type"]], **lists)
        lists = {name: part[name] for name in ("inputs", "outputs")}
        self.call("Model_identifyInputsAndOutputs", **own, **lists)
        if self.main.get("relaxed"):
            self.call("Model_relaxComputationFloat32toFloat16", **own, number=1)
        self.call("Model_finish", **own)
        return own["object"]

    def value(self, place, operand):
        if channels := operand.get("channel_quant"):
            scales = {"number": channels["channel_dim"], "scales": channels["scales"]}
            self.call("Model_setOperandSymmPerChannelQuantParams", **place, **scales)
        if operand["type"] == "SUBGRAPH":
            called = self.model(self.main["referenced"][operand["data"][0]])
            self.call("Model_setOperandValueFromModel", **place, other=called)
        elif operand["lifetime"] in ("constant", "no_value"):
            fields = self.filled(operand, place["index"])
            if slot := self.memory(fields):
                self.call("Model_setOperandValueFromMemory", **place, other=slot, **fields)
            else:
                self.call("Model_setOperandValue", **place, **fields)

    def bind(self, side, position, index):
        fields = self.filled(self.case["operands"][index], index) | {"typed": side == "Input"}
        if side == "Output":
            # Sizes that the mutator changes in the inputs still find room.
            room = 4 * math.prod(fields["dimensions"]) + 4099
            fields |= {"data": [0], "type": CODES["TENSOR_BOOL8"], "dimensions": [room]}
        if self.draw.random() < 0.03:
            self.opaque(side, position, fields)
        elif slot := self.memory(fields):
            self.call(f"Execution_set{side}FromMemory", index=position, other=slot, **fields)
        else:
            self.call(f"Execution_set{side}", index=position, **fields)

    def opaque(self, side, position, fields):
        self.call("MemoryDesc_create")
        self.call(f"MemoryDesc_add{side}Role", index=position, scale=1)
        if side == "Input":
            self.call("MemoryDesc_setDimensions", dimensions=fields["dimensions"])
        self.call("MemoryDesc_finish")
        self.call("Memory_createFromDesc", object=7)
        self.call("Memory_createFromFd", object=0, index=READ_WRITE, **fields)
        self.call("Memory_copy", object=0, other=7)
        given = {
            "typed": fields["typed"],
            "type": fields["type"],
            "dimensions": fields["dimensions"],
        }
        self.call(f"Execution_set{side}FromMemory", index=position, other=7, **given)

    def run(self):
        self.model(self.main)
        device = self.draw.choice([1, 2])
        if self.draw.random() < 0.05:
            self.call("Model_getSupportedOperationsForDevices", number=device)
        self.call("Compilation_createForDevices", number=device)
        self.call("Compilation_finish")
        start = len(self)
        self.call("Execution_create")
        self.call("Execution_settings", index=7, number=0)
        for side, listed in (("Input", "inputs"), ("Output", "outputs")):
            for position, index in enumerate(self.main[listed]):
                self.bind(side, position, index)
        ways = [
            ["Execution_compute"],
            ["Burst_create", "Execution_burstCompute"],
            ["Execution_startCompute", "Event_wait"],
            ["Event_createFromSyncFenceFd", "Execution_startComputeWithDependencies"],
        ]
        for function in self.draw.choices(ways, [30, 2, 1, 1])[0]:
            self.call(function, other=int("Dependencies" in function))
        self.call("Execution_queries", index=0, number=0)
        if self.draw.random() < 0.2:  # Another execution finds the compilation used.
            self.extend(self[start:])
        return self


def kind_of(case):
    """Cases of one kind differ only in their sizes and values."""
    types = tuple((o["type"], o["lifetime"] == "no_value") for o in case["operands"])
    return tuple(operation["type"] for operation in case["operations"]), types


def scripts():
    """The smallest case of each kind, with constant weights and with nothing known."""
    cases = [case for version in conformance.COUNTS for case in conformance.cases(version)]
    cases.sort(key=lambda case: -sum(math.prod(o["dimensions"]) for o in case["operands"]))
    draw = random.Random(0)
    for case in {kind_of(case): case for case in cases}.values():
        for form in (conformance.with_constant_weights, conformance.with_nothing_known):
            yield Script(case, form, draw).run()
