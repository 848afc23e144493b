"""Veery under the name of LiteRT's older package."""

__version__ = "2.14.0"
