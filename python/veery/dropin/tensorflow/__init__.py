"""TensorFlow with Veery's interpreter; or, where it is not installed, that interpreter alone."""

from veery.substitute import import_real_tensorflow

if not import_real_tensorflow():
    from . import lite

    __all__ = ["lite"]
    __version__ = "2.22.1"

    def __getattr__(name: str) -> object:
        raise AttributeError(
            f"tensorflow.{name} needs TensorFlow, which is not installed; "
            "Veery stands in only for tf.lite.Interpreter"
        )
