"""Each rule of tools/check_structure.py can fail. .ci/lint-scripts runs the tool on the real sources."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TOOL = Path(__file__).parents[2] / "tools/check_structure.py"

pytestmark = pytest.mark.skipif(not shutil.which("ctags"), reason="needs Universal Ctags")

SOUND = {
    "src/include/kerna/kerna.h": "#pragma once\n",
    "src/support/low.h": "#pragma once\ntypedef struct kn_box kn_box;\nint kn_low(void);\nenum { KN_ONE };\n",
    "src/support/low.c": '#include "support/low.h"\nstruct kn_box {int a;};\nint kn_low(void) {return 0;}\n',
    "src/api/high.h": '#include "support/low.h"\n#include <kerna/kerna.h>\n#include <stdio.h>\n',
    "codegen/ir.h": "#pragma once\ntypedef void *kn_value;\n",
    "codegen/host.h": "#pragma once\ntypedef double kn_value;\n",
    "tools/kerna/own.h": "#pragma once\n",
    "tools/kerna/main.c": '#include "own.h"\n#include <kerna/kerna.h>\n',
}


def check(root, added):
    for name, text in (SOUND | added).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return subprocess.run([sys.executable, "-B", TOOL, root], capture_output=True, text=True)


def test_a_sound_tree_passes(tmp_path):
    result = check(tmp_path, {})
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.parametrize(
    ("file", "text", "complaint"),
    [
        ("runtime/a.c", '\n#include "api/high.h"', "runtime/a.c:2: runtime may not include src/api/high.h"),
        ("runtime/a.c", '#include "../src/api/high.h"', "runtime may not include src/api/high.h"),
        ("runtime/a.c", "#  include <codegen/ir.h>", "runtime may not include codegen/ir.h"),
        ("src/api/a.c", '#include "tools/kerna/own.h"', "src/api may not include tools/kerna/own.h"),
        ("src/python/a.c", '#include "support/low.h"', "src/python may not include src/support/low.h"),
        ("tools/kerna/a.c", '#include "support/low.h"', "tools may not include src/support/low.h"),
        ("src/novel/a.c", "", "src/novel/a.c: its folder is not among the LAYERS"),
        ("codegen/a.c", "int kn_low(void) { return 1; }", "kn_low is also defined at"),
        ("src/api/a.c", "static int kn_box(void) { return 1; }", "kn_box is also defined at"),
        ("src/api/a.c", "#define KN_ONE 1", "KN_ONE is also defined at"),
        ("src/api/a.c", "typedef int kn_value;", "kn_value is also defined at"),
        ("src/api/a.h", "void kn_low(int);", "conflicting types for"),
        ("src/api/a.h", "#define ROW(name) KN_##name,\nenum { ROW(ONE) };", "cannot be included together"),
    ],
)
def test_a_violation_is_named(tmp_path, file, text, complaint):
    result = check(tmp_path, {file: text + "\n"})
    assert result.returncode == 1
    assert complaint in result.stdout
