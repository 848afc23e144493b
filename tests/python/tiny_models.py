"""Small .tflite files, written here so that most tests need no data."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from bench import data, flatbuffer

DEMO, STAR, DEMO_LABELS = (
    data.ROOT / "examples" / name for name in ("shapes.tflite", "star.png", "shapes.txt")
)
NUMERIC_TYPES = [
    *("bool", "complex64", "complex128", "float16", "float32", "float64"),
    *("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
]


def tensor(name, shape, dtype="float32", **fields):
    """A dimension of -1 is free."""
    return schema.TensorT(
        name=name,
        shape=[abs(dim) for dim in shape],
        shapeSignature=list(shape) if -1 in shape else None,
        type=getattr(schema.TensorType, dtype.upper()),
        **fields,
    )


def build(tensors, operators, inputs, outputs, buffers=(), signatures=None):
    """An operator is (name, inputs, outputs).

    A name that is not built in is a custom one, and the bytes of its options may follow.
    """
    codes, nodes = [], []
    for name, reads, writes, *options in operators:
        code = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        custom = name if code == schema.BuiltinOperator.CUSTOM else None
        nodes.append(schema.OperatorT(opcodeIndex=len(codes), inputs=reads, outputs=writes))
        nodes[-1].customOptions = list(b"".join(options))
        codes.append(
            schema.OperatorCodeT(
                deprecatedBuiltinCode=min(code, 127), builtinCode=code, customCode=custom
            )
        )
    stored = [schema.BufferT(data=np.frombuffer(b.tobytes(), np.uint8)) for b in buffers]
    model = schema.ModelT(
        version=3,
        operatorCodes=codes,
        subgraphs=[
            schema.SubGraphT(tensors=tensors, inputs=inputs, outputs=outputs, operators=nodes)
        ],
        buffers=[schema.BufferT(), *stored],
        signatureDefs=signatures,
    )
    return flatbuffer.pack(model)


def identity(shape, dtype="float32", name="x", **fields):
    return build([tensor(name, shape, dtype, **fields)], [], [0], [0])


def arithmetic():
    """Tensor 3 is a - b; tensor 4, the output, is that times tensor 2, which is [1, 2, 3]."""
    tensors = [tensor(name, [-1, 3]) for name in ("a:0", "b:0", "difference", "product")]
    tensors.insert(2, tensor("factors", [3], buffer=1))
    signature = schema.SignatureDefT(
        signatureKey="scale",
        inputs=[schema.TensorMapT("b", 1), schema.TensorMapT("a", 0)],
        outputs=[schema.TensorMapT("result", 4)],
    )
    operators = [("SUB", [0, 1], [3]), ("MUL", [3, 2], [4])]
    return build(tensors, operators, [0, 1], [4], [np.float32([1, 2, 3])], [signature])


def two_signatures():
    """`arithmetic`, and "spread": z, y, x = |c|, |b|, |a|, in another order than its subgraph's."""
    model = schema.ModelT.InitFromPackedBuf(arithmetic())
    model.operatorCodes.append(schema.OperatorCodeT(101, builtinCode=schema.BuiltinOperator.ABS))
    model.subgraphs.append(
        schema.SubGraphT(
            tensors=[tensor(f"t{index}", [index % 3 + 1]) for index in range(6)],
            inputs=[1, 0, 2],
            outputs=[3, 5, 4],
            operators=[schema.OperatorT(2, [index], [index + 3]) for index in range(3)],
        )
    )
    inputs, outputs = (
        [schema.TensorMapT(name, index) for name, index in indices.items()]
        for indices in ({"c": 0, "a": 2, "b": 1}, {"y": 4, "z": 3, "x": 5})
    )
    model.signatureDefs.append(schema.SignatureDefT(inputs, outputs, "spread", subgraphIndex=1))
    return flatbuffer.pack(model)


def unsupported():
    operators = [("FirstUnknown", [0], [1]), ("SecondUnknown", [1], [2])]
    return build([tensor(name, [2]) for name in "xyz"], operators, [0], [2])


def broken_files():
    whole = DEMO.read_bytes()
    return {"empty": b"", "truncated": whole[: len(whole) // 2], "foreign": STAR.read_bytes()}


def listen(wake_word):
    """The scores that the streaming wake-word model gives to some seconds of noise."""
    frames = np.random.default_rng(0).integers(-128, 128, (200, 1, 3, 40), np.int8)
    return [wake_word(frame).item() for frame in frames]
