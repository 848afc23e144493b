"""Measures speed and agreement against LiteRT and OpenVINO: `python -m bench --help`."""
