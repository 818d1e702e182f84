"""Checks that the wheel which is installed beside this Python needs nothing else."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import kerna

PACKAGE = Path(kerna.__file__).parent
LIBRARIES = PACKAGE.with_name("kerna.libs")
COMMAND = Path(sys.executable).with_name("kerna")
README = Path(__file__).parents[2] / "README.md"

# What every manylinux system has
SYSTEM_LIBRARIES = re.compile(r"ld-linux.*|lib(c|dl|m|pthread|rt|z)\.so\.\d")
TARGETS = ["x86-64-v2", "x86-64-v3", "x86-64-v4", "aarch64"]


def run(*arguments, **variables):
    """With no compiler or other program on PATH."""
    variables = {"PATH": str(COMMAND.parent), "KERNA_CACHE_DIR": "", **variables}
    return subprocess.check_output(arguments, text=True, env=variables, timeout=300)


def readelf(option, path):
    return subprocess.check_output(["readelf", "--wide", option, path], text=True)


def check_libraries():
    binaries = [PACKAGE / "bin/kerna", *PACKAGE.glob("*.so*"), *LIBRARIES.iterdir()]
    binaries.remove(PACKAGE / "libkerna.so")  # a script for the linker
    bundled = {path.name for path in binaries}
    assert "libgomp.so.1" in bundled
    for path in binaries:
        dynamic = readelf("--dynamic", path)
        for name in re.findall(r"NEEDED.*\[(.*)\]", dynamic):
            assert name in bundled or SYSTEM_LIBRARIES.fullmatch(name), (path, name)
        for folders in re.findall(r"PATH\).*\[(.*)\]", dynamic):
            assert all(folder.startswith("$ORIGIN") for folder in folders.split(":")), (path, folders)


def check_llvm_is_hidden():
    [generator] = PACKAGE.glob("libkerna-codegen*")
    symbols = re.findall(r"DEFAULT +\d+ (\S+)", readelf("--dyn-syms", generator))
    assert symbols == ["kn_llvm_generator"], symbols


def check_notices():
    index = (PACKAGE / "notices/README.txt").read_text()
    for library in LIBRARIES.iterdir():
        assert library.name in index, library
    packages = re.findall(r"^(\S+) \S+ \(", index, re.MULTILINE)
    assert {"llvmdev", "libgomp", "sleef"} <= set(packages), packages
    assert all(any((PACKAGE / "notices" / package).iterdir()) for package in packages)


def check_first_example_and_warm_start():
    example = re.search(r"```python\n(.*?)```", README.read_text(), re.DOTALL)[1]
    script = example + 'print("codegen" in open("/proc/self/maps").read())'
    cold, warm = (run(sys.executable, "-c", script, KERNA_CACHE_DIR="cache").split() for _ in range(2))
    assert abs(float(cold[0]) - 0.5) < 0.01 and warm[0] == cold[0], (cold, warm)
    assert (cold[-1], warm[-1]) == ("True", "False")


def check_each_target():
    call = ["sum(exp(a), axis=0)", "a=float32[100,100]"]
    run(COMMAND, "run", *call, KERNA_RECORD="app.jsonl")
    for target in TARGETS:
        assert "define " in run(COMMAND, "dump", "--stage", "ir", "--target", target, *call)
        assert "\tret" in run(COMMAND, "dump", "--stage", "asm", "--target", target, *call)
    run(COMMAND, "precompile", "app.jsonl", "-o", "app.kerna", "--target", ",".join(TARGETS))
    listing = run(COMMAND, "cache", "list", "app.kerna")
    assert all(target in listing for target in TARGETS), listing
    assert run(COMMAND, "run", *call, KERNA_BUNDLES="app.kerna", KERNA_JIT="off") == run(
        COMMAND, "run", *call
    )


def check_exit_during_a_compile():
    """LLVM's destructors are inside the code generator, and must not run under a thread that is using it."""
    script = """
import ctypes, itertools, sys, threading, time, numpy as np, kerna
def compile_for_ever():
    for n in itertools.count():
        kerna.evaluate(f"exp(sin(a) + {n}) ** a", a=np.ones(100))
threading.Thread(target=compile_for_ever, daemon=True).start()
time.sleep(int(sys.argv[1]) / 1000)
ctypes.CDLL(None).exit(0)
"""
    # The delays end before LLVM is loaded, while it loads, in the first compile and in later ones.
    for milliseconds in range(1, 30):
        run(sys.executable, "-c", script, str(milliseconds))


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    check_libraries()
    check_llvm_is_hidden()
    check_notices()
    check_first_example_and_warm_start()
    check_each_target()
    check_exit_during_a_compile()
