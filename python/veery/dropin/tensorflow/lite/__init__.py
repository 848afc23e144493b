from veery.interpreter import Interpreter

from . import experimental

__all__ = ["Interpreter", "experimental"]
