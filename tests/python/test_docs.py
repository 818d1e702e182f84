"""The examples in the README and the docs work, and what the pages link to or name exists."""

import doctest
import importlib.util
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import kerna
from command import COMMAND, needs_command, succeed

pytestmark = needs_command

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
ARCHITECTURE = ROOT / "docs/architecture.md"
FOLDERS = [".ci", "codegen", "docs", "examples", "packaging", "runtime", "src", "tests", "tools"]

# What the fragments of C take for granted
C_PRELUDE = """
#include <kerna/kerna.h>
#include <stdatomic.h>
#include <stdlib.h>
kerna_context *context;
kerna_program *program;
kerna_array *inputs;
void *a, *b, *result, *values, *pointers, *indices;
int64_t rows, columns, count;
char my_pool[1];
void my_pool_submit(void *, void (*)(void *, int), void *, int), my_pool_wait(void *);
void my_log(int, const char *);
"""

# The same for the fragments that extend the library
LIBRARY_PRELUDE = """
#include "numpy/functions.h"
#include "schedule/rules.h"
"""


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [(language, text) for language, text in found if language in languages]


def pages_with(*languages):
    pages = [page for page in PAGES if blocks(page, *languages)]
    assert pages
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def run_session(text, namespace):
    session = doctest.DocTestParser().get_doctest(text, namespace, "example", None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(session, clear_globs=False)
    assert (failed, attempted > 0) == (0, True)
    namespace.update(session.globs)


@pages_with("python", "pycon")
def test_python(page):
    namespace = {}
    for language, text in blocks(page, "python", "pycon"):
        if language == "pycon":
            run_session(text, namespace)
        elif page.name == "language.md":
            assert kerna.compile(text).input_names
        elif "import torch" not in text or importlib.util.find_spec("torch"):
            exec(text, namespace)


def test_docstrings():
    run_session(f"{kerna.__doc__}\n{kerna.jit.__doc__}", {"np": np, "kerna": kerna})


def shell(line):
    path = f"{Path(COMMAND).parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    command = ["bash", "-ec", line.replace("tools/dev run ", "kerna ")]
    # The pages show the default plans, whatever tuning the suite runs with.
    variables = {**os.environ, "PATH": path, "KERNA_TUNING": "strict=on"}
    return subprocess.run(command, env=variables, check=True, stdout=subprocess.PIPE, text=True)


def test_command_lines():
    np.save("a.npy", np.ones((2, 3)))
    np.save("b.npy", np.ones(3))
    np.save("rows.npy", [1, 0])
    np.savez("all.npz", x=np.ones((2, 3)), y=np.ones(2))
    Path("app").write_text("#!/bin/sh\nexec kerna run 'a + b' a=a.npy b=b.npy\n")
    Path("app").chmod(0o755)
    shell("KERNA_RECORD=app.jsonl ./app && kerna precompile app.jsonl -o old.kerna")
    text = "".join(text for page in PAGES for _, text in blocks(page, "sh"))
    lines = re.findall(r"^(?:kerna \w.*|tools/dev run \w.*|KERNA_.* \./app)$", text, re.MULTILINE)
    assert len(lines) > 10
    for line in lines:
        if "qemu" not in line:
            shell(line)


def without_times(text):
    """Leaves the counts of `kerna bench`, and drops what it measures."""
    text = re.sub(r"\d+\.\d\d [mun]?s\b|\d+ runs|\b\d+\.\d\d\b|\d+%", "_", text)
    return re.sub(" +", " ", text)


def without_keys(text):
    """A kernel's key changes with any detail of its form, which a page need not follow."""
    return re.sub(r"\b[0-9a-f]{16}\b", "KEY", text)


def check_command(line, shown):
    printed, shown = without_keys(shell(line).stdout), without_keys(shown)
    if "kerna bench" in line:
        printed, shown = without_times(printed), without_times(shown)
    if shown.endswith("\n...\n"):
        printed = printed[: len(shown) - len("...\n")] + "...\n"
    assert printed == shown


@pages_with("console")
def test_what_commands_print(page, monkeypatch):
    """A command goes on after a backslash. A last line of three dots stands for the rest of its output."""
    if page.name == "slow-calls.md":  # which names its application and its variables
        Path("app.py").write_text(blocks(page, "python")[0][1])
        monkeypatch.setenv("KERNA_TARGET", "x86-64-v3")
        monkeypatch.setenv("KERNA_THREADS", "1")
    for _, text in blocks(page, "console"):
        for command in re.split(r"^\$ ", text.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
            check_command(*command.split("\n", 1))


@pages_with("json")
def test_manifests(page):
    manifest = "".join(text for _, text in blocks(page, "json"))
    succeed("precompile", "-", "-o", "example.kerna", input=manifest.encode())


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
@pages_with("c")
def test_c(page):
    for _, text in blocks(page, "c"):
        if "int main" in text:  # which CI builds and runs
            assert text in (ROOT / "examples/first.c").read_text()
            continue
        compiler = ["cc", "-fsyntax-only", "-Werror", "-I", ROOT / "src/include", "-x", "c", "-"]
        if page.name == "extending.md":
            source = LIBRARY_PRELUDE + text
            compiler += ["-D_GNU_SOURCE", "-I", ROOT, "-I", ROOT / "src"]
        else:
            defines_functions = re.search(r"^static ", text, re.MULTILINE)
            source = C_PRELUDE + (text if defines_functions else f"void example(void) {{\n{text}}}")
        subprocess.run(compiler, input=source, text=True, check=True)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


each_page = pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)


@each_page
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`\n]*\]\([^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
    assert page.parent == ROOT or f"(docs/{page.name})" in PAGES[0].read_text()


def test_the_architecture_lists_the_folders_in_their_order():
    layers = runpy.run_path(str(ROOT / "tools/check_structure.py"))["LAYERS"]
    section = ARCHITECTURE.read_text().partition("\n## Folders\n")[2].partition("\n## ")[0]
    assert re.findall(r"^\| `(\S+)/` \|", section, re.MULTILINE) == layers


def test_the_architecture_lists_every_rule():
    rules = re.findall(r'ROW\(\w+, "(\w+)"\)', (ROOT / "src/tuning/rules.h").read_text())
    cells = re.findall(r"^\| `\w+\.c`[^|]*\|([^|]*)\|.*\|$", ARCHITECTURE.read_text(), re.MULTILINE)
    assert rules
    assert set(re.findall(r"`(\w+)`", "".join(cells))) == set(rules)


@each_page
def test_paths(page):
    """A path starts at the root. A source file that is named without its folder may be in any."""
    text = page.read_text()
    paths = re.findall(rf"(?<![\w./~-])(?:{'|'.join(map(re.escape, FOLDERS))})/[\w./-]*[\w/]", text)
    assert [path for path in paths if not (ROOT / path).exists()] == []
    sources = {path.name for folder in FOLDERS for path in (ROOT / folder).rglob("*")}
    assert set(re.findall(r"`(\w+\.(?:c|h|py|sh))`", text)) - sources == set()
