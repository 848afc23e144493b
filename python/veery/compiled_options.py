"""The options and environment of LiteRT 2's `CompiledModel`, and what they mean to Veery."""

from __future__ import annotations

import dataclasses
import enum
import warnings
from typing import Any


class HardwareAccelerator(enum.IntFlag):
    CPU = 1
    GPU = 2
    NPU = 4


class CpuKernelMode(enum.IntEnum):
    """REFERENCE picks Veery's reference backend; the others leave the default."""

    DELEGATE = 0
    XNNPACK = 0
    REFERENCE = 1
    BUILTIN = 2


class LogSeverity(enum.IntEnum):
    DEBUG = -1
    VERBOSE = 0
    INFO = 1
    WARNING = 2
    ERROR = 3
    SILENT = 4


@dataclasses.dataclass
class CpuOptions:
    num_threads: int = 0
    kernel_mode: CpuKernelMode | None = None
    # These tune LiteRT's kernels, and mean nothing here.
    enable_ynnpack: bool = False
    xnnpack_flags: int | None = None
    xnnpack_weight_cache_path: str = ""


class GpuOptions:
    """Takes any settings, so that a program can state them before it falls back to the CPU."""

    def __init__(self, **settings: object) -> None:
        vars(self).update(settings)


class Options:
    def __init__(
        self,
        hardware_accelerators: HardwareAccelerator = HardwareAccelerator.CPU,
        cpu_options: CpuOptions | None = None,
        gpu_options: GpuOptions | None = None,
    ) -> None:
        self.hardware_accelerators = hardware_accelerators
        self.cpu_options = cpu_options or CpuOptions()
        self.gpu_options = gpu_options or GpuOptions()

    @classmethod
    def create(cls) -> Options:
        return cls()


@dataclasses.dataclass(frozen=True)
class EnvironmentOptions:
    runtime_path: str | None = None
    compiler_plugin_path: str = ""
    dispatch_library_path: str = ""
    compiler_cache_dir: str = ""
    min_logger_severity: LogSeverity | None = None


class Environment:
    """In LiteRT it finds the accelerators' libraries. Here it only holds its options."""

    def __init__(self, options: EnvironmentOptions) -> None:
        self.options = options

    @classmethod
    def create(cls, options: EnvironmentOptions | str | None = None, **fields: Any) -> Environment:
        if isinstance(options, str):
            return cls(EnvironmentOptions(options, **fields))
        if options is not None and fields:
            raise ValueError("give either options or their fields, not both")
        return cls(options or EnvironmentOptions(**fields))

    def close(self) -> None:
        pass

    def __enter__(self) -> Environment:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def settings_for(options: Options | None, hardware: HardwareAccelerator | None) -> dict[str, Any]:
    """The arguments of `veery.load`."""
    if options is not None and hardware is not None:
        raise ValueError("give either options or hardware_accel, not both")
    options = options or Options(HardwareAccelerator.CPU if hardware is None else hardware)
    if options.hardware_accelerators != HardwareAccelerator.CPU:
        problem = (
            "Veery cannot use LiteRT's GPU and NPU accelerators; "
            "choose one of its backends with VEERY_BACKENDS"
        )
        if not options.hardware_accelerators & HardwareAccelerator.CPU:
            raise RuntimeError(problem)
        warnings.warn(problem, RuntimeWarning, stacklevel=3)
    cpu = options.cpu_options
    return {
        "threads": max(cpu.num_threads, 1),
        "backends": ["reference"] if cpu.kernel_mode == CpuKernelMode.REFERENCE else [],
    }
