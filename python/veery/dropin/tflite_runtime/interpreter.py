from veery.interpreter import *  # noqa: F403
