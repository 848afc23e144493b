"""Veery under LiteRT's name."""

import pkgutil

__version__ = "2.5.1"
# What does not run models, such as the schema, still comes from LiteRT where that is installed.
__path__ = pkgutil.extend_path(__path__, __name__)
