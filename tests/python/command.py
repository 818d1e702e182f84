"""Runs the kerna command."""

import atexit
import functools
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

COMMAND = shutil.which(os.environ.get("KERNA_COMMAND", "kerna"))

needs_command = [
    pytest.mark.skipif(
        COMMAND is None and "KERNA_COMMAND" not in os.environ, reason="set KERNA_COMMAND to the kerna command"
    ),
    pytest.mark.usefixtures("empty_folder"),
]


@functools.cache
def routine_cache():
    """A disk cache that only `precompile` uses, so that the evaluator's routines are compiled once."""
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    return folder


def launch(*arguments, **options):
    if arguments[:1] == ("precompile",):
        options.setdefault("env", {**os.environ, "KERNA_CACHE_DIR": routine_cache()})
    return subprocess.run([COMMAND, *arguments], capture_output=True, timeout=120, **options)


def succeed(*arguments, **options):
    result = launch(*arguments, **options)
    assert (result.returncode, result.stderr.decode()) == (0, "")
    return result.stdout.decode()


def refuse(*arguments, status=1, **options):
    """Returns the message, having checked that no file was made or changed."""
    before = folder_contents()
    result = launch(*arguments, **options)
    assert result.returncode == status, result.stderr
    assert result.stderr.startswith(b"kerna: ")
    assert folder_contents() == before
    return result.stderr.decode()


def folder_contents():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def compute(*arguments, **options):
    assert succeed("run", *arguments, "-o", "result.npy", **options) == ""
    return np.load("result.npy")


def assert_equal(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def plan_keys(plan):
    return re.findall(r"^  key: ([0-9a-f]{16})$", plan, re.MULTILINE)


def bench_kernels(report):
    """The rows of the table that `kerna bench` prints."""
    columns = (
        r"^(?P<name>kernel\d+) +(?P<key>[0-9a-f]{16}) +(?P<steps>\d+) +(?P<time>[\d.]+) (?P<unit>.?s)"
        r" +(?P<share>\d+)% +(?P<bytes>\d+) +(?P<gb>[\d.]+) +(?P<operations>\d+)"
        r" +(?P<gop>[\d.]+)(?P<note>.*)$"
    )
    return [row.groupdict() for row in re.finditer(columns, report, re.MULTILINE)]
