"""Uses the kerna package and command that pip installed beside this Python."""

import os
import subprocess
import sys
import tempfile
from importlib.metadata import entry_points, files
from pathlib import Path

import numpy as np

import kerna

PACKAGE = Path(kerna.__file__).parent
COMMAND = Path(sys.executable).with_name("kerna")
SOURCES = Path(__file__).parents[2] / "src/python/kerna"


def run(*arguments, **variables):
    return subprocess.run(arguments, capture_output=True, text=True, env=os.environ | variables, timeout=120)


def check_files():
    assert PACKAGE.is_relative_to(sys.prefix), PACKAGE
    names = [file.name for file in files("kerna")]
    wanted = {path.name for path in SOURCES.rglob("*.py")} - {"_command.py"} | {"_core.pyi", "py.typed"}
    assert wanted <= set(names), wanted - set(names)
    libraries = sorted(name for name in names if name.startswith("libkerna"))
    assert libraries == [f"libkerna-codegen-{kerna.__version__}.so", "libkerna.so", "libkerna.so.0"], (
        libraries
    )
    assert entry_points(group="torch_dynamo_backends")["kerna"].value == "kerna.torch:backend"


def check_module():
    a = np.arange(6.0).reshape(2, 3)
    np.testing.assert_array_equal(kerna.evaluate("sum(a * 2, axis=1)", a=a), [6, 24])
    assert kerna.stats()["compiles"] > 0


def check_command(command):
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/a.npy", np.arange(4))
        result = run(command, "run", "a * 2", f"a={folder}/a.npy", "-o", f"{folder}/b.npy")
        assert result.returncode == 0, result.stderr
        np.testing.assert_array_equal(np.load(f"{folder}/b.npy"), [0, 2, 4, 6])
    refused = run(command, "run", "a +")
    assert refused.returncode == 1 and refused.stderr.startswith("kerna: "), refused


def check_entry_point_keeps_all_cpus():
    def threads(command):
        output = run(command, "bench", "a + 1", "a=float32[8]", OMP_PROC_BIND="true").stdout
        return next(line for line in output.splitlines() if " thread" in line)

    assert threads(COMMAND) == threads(PACKAGE / "bin/kerna")


check_files()
check_module()
check_command(COMMAND)
check_command(PACKAGE / "bin/kerna")
check_entry_point_keeps_all_cpus()
