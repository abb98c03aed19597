"""Starts the `plait` program, which lies in the package."""

import os
import signal
import sys


def main() -> None:
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):  # by Python, and so they would be by the program
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "plait"), ["plait", *sys.argv[1:]])


if __name__ == "__main__":
    main()
