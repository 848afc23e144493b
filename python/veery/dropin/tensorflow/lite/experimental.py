from veery.interpreter import OpResolverType, load_delegate

__all__ = ["OpResolverType", "load_delegate"]
