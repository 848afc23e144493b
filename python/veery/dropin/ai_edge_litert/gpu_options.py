from veery.compiled_model import *  # noqa: F403
