"""Signals stop long work. The endless calls here would take days."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

import kerna
from command import COMMAND, folder_contents, needs_command

pytestmark = needs_command

ENDLESS = np.broadcast_to(np.float32(1), 2**55)


@contextlib.contextmanager
def signals(handler):
    """Has the handler called for each 20 ms of CPU time."""
    earlier = signal.signal(signal.SIGVTALRM, handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.02, 0.02)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)


def raise_at(turn, before=lambda: None):
    turns = iter(range(1, turn + 1))

    def handler(number, frame):
        before()
        if next(turns, None) == turn:
            raise KeyboardInterrupt

    return handler


@pytest.mark.parametrize("threads", [1, 3])
def test_ctrl_c_stops_a_call_and_the_program_still_works(threads):
    program = kerna.Context(threads=threads).compile("sum(a)")
    timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            program(ENDLESS)
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert program(ENDLESS[: 2**20]) == 2**20


def test_sparse_work_stops():
    matrix = scipy.sparse.eye_array(1000, dtype=np.float32, format="csr")
    program = kerna.compile("sum(s @ b)")
    with signals(raise_at(4)), pytest.raises(KeyboardInterrupt):
        kerna.compile("sum(s * sum(a))")(matrix, ENDLESS)
    assert program(matrix, np.ones((1000, 2), np.float32)) == 2000


def test_planning_a_long_program_stops():
    context = kerna.Context()
    program = context.compile("x = a\n" + "x = sin(x) - mean(x)\n" * 100000 + "x")
    a = np.ones(1000)
    with signals(raise_at(1, before=lambda: kerna.compile("-a").dump(a))), pytest.raises(KeyboardInterrupt):
        program(a)
    assert context.stats()["plans"] == 0


def test_a_handler_may_call_kerna():
    program = kerna.Context(threads=3).compile("sum(a)")
    sums = []
    handler = raise_at(3, before=lambda: sums.append(program(ENDLESS[: 2**20])))
    program(ENDLESS[: 2**20])
    with signals(handler), pytest.raises(KeyboardInterrupt):
        program(ENDLESS)
    assert len(sums) >= 3 and set(sums) == {2**20}


def test_a_handler_that_returns_lets_the_call_finish():
    a = np.arange(30000, dtype=np.int64)
    turns = []
    with signals(lambda number, frame: turns.append(number)):
        total = kerna.evaluate("sum(a[:, None] + a)")
    assert turns and total == 2 * len(a) * a.sum()


def test_the_main_threads_interrupt_spares_other_threads():
    program = kerna.Context(threads=2).compile("sum(a)")
    sums = []
    other = threading.Thread(target=lambda: sums.append(program(ENDLESS[: 2**32])))
    other.start()
    with signals(raise_at(2)), pytest.raises(KeyboardInterrupt):
        program(ENDLESS)
    other.join()
    assert sums == [2**32]


def many_kernels(count):
    return [{"program": f"sin(a){'[::-1] + a' * i}", "inputs": {"a": "float32[1000]"}} for i in range(count)]


def wait_for_a_file():
    while not any(Path().iterdir()):
        time.sleep(0.01)


@pytest.mark.parametrize("action", [["run", "-o", "out.npy"], ["bench"]])
def test_ctrl_c_ends_the_command_and_leaves_no_file(empty_folder, action):
    operands = ["sum(a[:, None, None] * a[:, None] * a)", "a=float32[500000]"]
    with subprocess.Popen(
        [COMMAND, action[0], *operands, *action[1:]],
        stderr=subprocess.PIPE,
        env=os.environ | {"KERNA_LOG": "1"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT
    assert folder_contents() == {}


def test_an_interrupted_precompile_leaves_no_file(empty_folder):
    def interrupt_once_it_writes():
        wait_for_a_file()
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

    earlier = signal.signal(signal.SIGUSR1, raise_at(1))
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Thread(target=interrupt_once_it_writes, daemon=True).start()
            kerna.precompile(many_kernels(40), output="out.bundle")
    finally:
        signal.signal(signal.SIGUSR1, earlier)
    assert folder_contents() == {}


def test_precompile_stops_while_it_waits_for_a_pipe(empty_folder):
    os.mkfifo("manifest")
    earlier = signal.signal(signal.SIGALRM, raise_at(1))
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            kerna.precompile("manifest")
    finally:
        signal.signal(signal.SIGALRM, earlier)
