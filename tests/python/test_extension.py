"""A C extension builds against the package's headers and library."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import kerna

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")

SOURCE = """
#include <Python.h>
#include <kerna/kerna.h>

static PyObject *sum_of_squares(PyObject *module, PyObject *number) {
    double x[] = {PyFloat_AsDouble(number), 4}, sum = 0;
    kerna_array input = {.data = x, .dtype = KERNA_FLOAT64, .rank = 1, .shape = (int64_t[]){2}};
    kerna_array output = {.data = &sum, .dtype = KERNA_FLOAT64};
    kerna_context *context = NULL;
    kerna_program *program = NULL;
    int failed = kerna_context_new(NULL, &context) || kerna_parse(context, "sum(x * x)", &program) ||
                 kerna_run(program, &input, 1, &output, 1);
    kerna_program_free(program);
    kerna_context_free(context);
    return failed ? PyErr_Format(PyExc_RuntimeError, "%s", kerna_last_error()) : PyFloat_FromDouble(sum);
}

static PyMethodDef functions[] = {{"sum_of_squares", sum_of_squares, METH_O}, {NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "squares", .m_methods = functions};

PyMODINIT_FUNC PyInit_squares(void) {
    return PyModuleDef_Init(&definition);
}
"""


@pytest.mark.parametrize("imports", ["squares", "kerna, squares", "squares, kerna"])
def test_an_extension_compiles_and_runs_a_program(tmp_path, imports):
    folder = kerna.get_library_dir()
    flags = [f"-I{sysconfig.get_path('include')}", f"-I{kerna.get_include()}", "-shared", "-fPIC"]
    linking = [f"-L{folder}", "-lkerna", f"-Wl,-rpath,{folder}"]
    command = ["cc", *flags, "-x", "c", "-", "-o", tmp_path / "squares.so", *linking]
    subprocess.run(command, input=SOURCE, text=True, check=True)
    script = f"import {imports}; print(squares.sum_of_squares(3))"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "25.0\n"


def test_the_package_has_every_header():
    public = Path(__file__).parents[2] / "src/include/kerna"
    shipped = Path(kerna.get_include(), "kerna")
    assert {path.name: path.read_text() for path in shipped.glob("*.h")} == {
        path.name: path.read_text() for path in public.iterdir()
    }
