"""The `keel` command, which becomes the program that this package holds."""

import os
import signal
import sys

from keel_broker import PROGRAM


def main() -> None:
    # Python ignores these two, and the program would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(PROGRAM, ["keel", *sys.argv[1:]])


if __name__ == "__main__":
    main()
