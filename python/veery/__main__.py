"""`python -m veery app.py`: starts Python again, with Veery's stand-ins for LiteRT first in reach.

They travel in PYTHONPATH, so the program's own Python subprocesses get them too.
"""

import os
import sys

from veery.substitute import FOLDER

USAGE = """usage: python -m veery (SCRIPT | -m MODULE | -c CODE) [ARGUMENT ...]

Runs a program that is written for ai_edge_litert, tflite_runtime or tf.lite on Veery."""


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] in (["-h"], ["--help"]):
        print(USAGE)
        return
    if not arguments:
        sys.exit(USAGE)
    if sys.flags.ignore_environment or arguments[0] in ("-E", "-I"):
        sys.exit("veery: -E and -I hide Veery from the program; call veery.install() in it instead")
    start = sys.orig_argv[1 : -len(arguments)]
    flags = start[:-2] if start[-2:-1] == ["-m"] else []
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [FOLDER, os.getenv("PYTHONPATH")]))
    os.execv(sys.executable, [sys.executable, *flags, *arguments])


if __name__ == "__main__":
    main()
