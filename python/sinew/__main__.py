"""Becomes the `sinew` program. pip puts a script on the path that calls `main`."""

import os
import signal
import sys

from ._program import PROGRAM, environment


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(PROGRAM, [str(PROGRAM), *sys.argv[1:]], environment())


if __name__ == "__main__":
    main()
