"""Runs .tflite networks: `veery.load(path)(array)`, or `veery.Interpreter` as with LiteRT."""

from veery import _native
from veery._native import (
    BoundArrays,
    Metadata,
    Model,
    Network,
    OperatorInfo,
    Placement,
    Signature,
    StepProfile,
    Support,
    TensorInfo,
    TensorMetadata,
    cpu_tier,
)
from veery.builder import GraphBuilder, Quantized
from veery.errors import (
    BackendError,
    CancelledError,
    Error,
    InvalidArgumentError,
    InvalidModelError,
    LimitError,
    UnsupportedError,
)
from veery.interpreter import (
    CustomOperator,
    Interpreter,
    InterpreterWithCustomOps,
    OpResolverType,
    SignatureRunner,
    load_delegate,
)
from veery.limits import Limits
from veery.loading import list_backends, load, support
from veery.substitute import install

__version__ = _native.version()
__all__ = [
    "BackendError",
    "BoundArrays",
    "CancelledError",
    "CustomOperator",
    "Error",
    "GraphBuilder",
    "Interpreter",
    "InterpreterWithCustomOps",
    "InvalidArgumentError",
    "InvalidModelError",
    "LimitError",
    "Limits",
    "Metadata",
    "Model",
    "Network",
    "OpResolverType",
    "OperatorInfo",
    "Placement",
    "Quantized",
    "Signature",
    "SignatureRunner",
    "StepProfile",
    "Support",
    "TensorInfo",
    "TensorMetadata",
    "UnsupportedError",
    "cpu_tier",
    "install",
    "list_backends",
    "load",
    "load_delegate",
    "support",
]
