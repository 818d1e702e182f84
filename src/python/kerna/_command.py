"""The `kerna` that pip puts on PATH. It hands over to the package's bin/kerna.

This is installed outside the package, as _kerna_command. Importing kerna would be slow, and would load
OpenMP, which under OMP_PROC_BIND pins the process, and so the command, to one CPU.
"""

import os
import signal
import sys
from importlib.util import find_spec


def main() -> None:
    package = find_spec("kerna")
    if package is None or package.origin is None:
        sys.exit("kerna: the Python package kerna is not installed")
    command = os.path.join(os.path.dirname(package.origin), "bin", "kerna")
    # Python ignores these signals, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(command, ["kerna", *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"kerna: cannot run {command}: {error.strerror}")
