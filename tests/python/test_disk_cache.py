"""The disk cache, seen from whole processes."""

import os
import re
import resource
import shutil
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from command import COMMAND, launch, needs_command, succeed
from contexts import TARGETS

pytestmark = needs_command

PROGRAM = "e = exp(x - max(x)); e / sum(e)"
RUN = ["run", PROGRAM, "x=float32[3000,100]", "-o", "-"]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("KERNA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("KERNA_LOG", "1")
    return tmp_path / "cache"


@pytest.fixture(scope="module")
def right_bytes():
    return launch(*RUN, env={**os.environ, "KERNA_CACHE_DIR": ""}).stdout


@pytest.fixture
def run(right_bytes):
    """Checks the result, and returns how many kernels were compiled and how many came from disk."""

    def counts(**options):
        result = launch(*RUN, **options)
        assert (result.returncode, result.stdout) == (0, right_bytes), result.stderr
        log = result.stderr.decode()
        return log.count("kerna: compile:"), len(re.findall(r"kerna: disk: kernel \w+ for", log))

    return counts


def kernels(cache):
    return sorted(cache.glob("*.kernel"))


def test_a_warm_process_compiles_nothing_and_the_cache_is_private(run, cache, monkeypatch):
    count, hits = run(umask=0)
    assert (count > 1, hits, len(kernels(cache))) == (True, 0, count)
    assert {stat.S_IMODE(path.stat().st_mode) for path in cache.iterdir()} == {0o600}
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700
    monkeypatch.setenv("KERNA_JIT", "off")
    assert run() == (0, count)


def test_targets_are_kept_apart(cache):
    for target in TARGETS:
        assert b"kerna: compile:" in launch("run", "--target", target, "a + 1", "a=int8[99]").stderr
    assert len(kernels(cache)) == len(TARGETS)


def test_the_default_folders(run, tmp_path, monkeypatch):
    monkeypatch.delenv("KERNA_CACHE_DIR")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", "relative paths do not count")
    run()
    assert kernels(tmp_path / ".cache/kerna")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "caches"))
    run()
    assert kernels(tmp_path / "caches/kerna")


@pytest.mark.parametrize("home", [None, "", "absent"])
def test_no_home(run, tmp_path, monkeypatch, home):
    for name in ["KERNA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"]:
        monkeypatch.delenv(name, raising=False)
    if home is not None:
        monkeypatch.setenv("HOME", home and str(tmp_path / home))
    assert run() == run()
    assert not list(tmp_path.iterdir())
    assert "no disk cache" in succeed("cache", "list")


def test_eight_processes_on_one_empty_cache(run, cache, right_bytes):
    workers = [
        subprocess.Popen([COMMAND, *RUN], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) for _ in range(8)
    ]
    assert [(worker.communicate()[0], worker.returncode) for worker in workers] == [(right_bytes, 0)] * 8
    assert run() == (0, len(kernels(cache)))
    assert not list(cache.glob("*-draft"))
    succeed("cache", "verify")


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
@pytest.mark.parametrize("call", ["write", "renameat"])
def test_a_writer_killed_midway(run, cache, call):
    kill = ["strace", "-o", os.devnull, "-e", f"inject={call}:error=EIO:signal=KILL"]
    quiet = {**os.environ, "KERNA_LOG": "0"}
    assert subprocess.run([*kill, COMMAND, *RUN], env=quiet).returncode == -signal.SIGKILL
    assert (len(list(cache.glob("*-draft"))), kernels(cache)) == (1, [])
    count, hits = run()
    assert (hits, run()) == (0, (0, count))
    succeed("cache", "clear")
    assert not list(cache.iterdir())


def rewrite(change):
    return lambda path, other: path.write_bytes(change(bytearray(path.read_bytes())))


def flip(at):
    def change(content):
        content[at] ^= 1
        return content

    return rewrite(change)


def replace_with(make):
    def damage(path, other):
        path.unlink()
        make(path)

    return damage


DAMAGE = {
    "empty": rewrite(lambda content: b""),
    "cut short": rewrite(lambda content: content[:-9]),
    "longer": rewrite(lambda content: content + b"\0"),
    "zeroed": rewrite(lambda content: bytes(len(content))),
    **{f"bit at {at}": flip(at) for at in [0, 8, 16, 22, 60, 120, -30, -1]},
    "another kernel's": lambda path, other: shutil.copyfile(other, path),
    "open to all": lambda path, other: path.chmod(0o666),
    "a pipe": replace_with(os.mkfifo),
    "a broken link": replace_with(lambda path: path.symlink_to("nowhere")),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_damage_is_a_miss_and_is_mended(run, cache, kind):
    count, _ = run()
    DAMAGE[kind](*kernels(cache)[:2])
    if kind not in ("another kernel's", "a broken link"):
        report = launch("cache", "verify")
        assert (report.returncode, report.stdout.count(b".kernel ")) == (1, 1)
    assert run() == (1, count - 1)
    assert run() == (0, count)


def test_a_folder_in_a_kernels_place(run, cache):
    count, _ = run()
    replace_with(Path.mkdir)(kernels(cache)[0], None)
    assert run() == run() == (1, count - 1)
    assert not list(cache.glob("*-draft"))


def test_a_file_in_the_caches_place(run, cache):
    cache.write_text("mine")
    assert run() == run()
    assert cache.read_text() == "mine"


def test_a_full_disk(run, cache):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert run(preexec_fn=limit_files) == run(preexec_fn=limit_files)
    assert not list(cache.iterdir())


def test_a_moved_read_only_cache_with_its_times_reset_still_hits(run, cache, tmp_path, monkeypatch):
    count, _ = run()
    moved = cache.rename(tmp_path / "moved")
    for path in [*moved.iterdir(), moved]:
        os.utime(path, (0, 0))
        path.chmod(0o555 if path.is_dir() else 0o444)
    monkeypatch.setenv("KERNA_CACHE_DIR", "moved")
    assert run() == (0, count)
    assert launch("run", "a + 1", "a=int8[9]").returncode == 0
    moved.chmod(0o700)


@pytest.mark.parametrize("mode", [0o720, 0o702, 0o1777])
def test_a_cache_that_others_can_write_is_ignored(run, cache, mode):
    count, _ = run()
    kernels(cache)[0].unlink()
    cache.chmod(mode)
    assert run() == (count, 0)
    assert len(kernels(cache)) == count - 1
    assert b"another user can write it" in launch("cache", "list").stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_cache_that_another_user_owns_is_ignored(run, cache):
    count, _ = run()
    os.chown(kernels(cache)[0], 12345, -1)
    assert run() == (1, count - 1)
    os.chown(cache, 12345, -1)
    assert run() == (count, 0)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
@pytest.mark.parametrize(
    ("home", "caches", "is_used"),
    [
        ("user", None, False),
        ("user", "user/.cache", False),
        ("root", "user", False),
        ("root", "user/not/yet/made", False),
        ("root", "link", False),
        ("user", "shared", False),
        ("user", "shared/not-yet-made", False),
        ("root", None, True),
        ("root", "shared", True),
        ("user", "root/caches", True),
    ],
)
def test_root_leaves_nothing_in_a_users_way(run, tmp_path, home, caches, is_used):
    for name in ["root", "user", "shared"]:
        (tmp_path / name).mkdir(mode=0o755)
    os.chown(tmp_path / "user", 12345, 12345)
    (tmp_path / "shared").chmod(0o1777)
    (tmp_path / "link").symlink_to("user")
    before = set(tmp_path.rglob("*"))
    env = {
        **os.environ,
        "HOME": str(tmp_path / home),
        "XDG_CACHE_HOME": str(tmp_path / caches) if caches else "",
    }
    del env["KERNA_CACHE_DIR"]
    run(env=env)
    assert (set(tmp_path.rglob("*")) != before) == is_used


def test_the_size_is_capped_and_the_oldest_go_first(cache, monkeypatch):
    most = 16
    monkeypatch.setenv("KERNA_CACHE_BYTES", str(most * 4096))
    written = []
    for step in range(2 * most):
        assert launch("run", "a" + " + a * b" * (step + 1), "a=int32[9]", "b=int32[9]").returncode == 0
        (new,) = set(kernels(cache)) - set(written)
        os.utime(new, (step, step))
        written.append(new)
        assert len(kernels(cache)) <= most
    assert set(kernels(cache)) == set(written[-len(kernels(cache)) :])
    assert len(kernels(cache)) >= most * 7 // 8


def test_a_cap_of_zero_only_reads(run, cache, monkeypatch):
    count, _ = run()
    kernels(cache)[0].unlink()
    monkeypatch.setenv("KERNA_CACHE_BYTES", "0")
    assert run() == run() == (1, count - 1)


def test_list_verify_and_clear(run, cache):
    assert succeed("cache", "list") == f"{cache}: 0 kernels, 0 bytes\n"
    count, _ = run()
    _, row, total = succeed("cache", "list").splitlines()
    target, listed, size, program = row.split(maxsplit=3)
    assert (target, int(listed), program) == (TARGETS[-1], count, PROGRAM)
    assert total == f"{cache}: {count} kernels, {size} bytes"
    assert f"{count} intact kernels" in succeed("cache", "verify")

    others = {cache / name for name in ["notes.txt", "a.kernel", "0" * 32 + ".kernel.bak", "app.kerna"]}
    for path in others:
        path.touch()
    assert succeed("cache", "clear") == f"{cache}: removed {count} kernels\n"
    assert set(cache.iterdir()) == others
