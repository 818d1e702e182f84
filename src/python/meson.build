# The Python on PATH, unless a native file names another, as meson-python's does.
python_wanted = get_option('wheel') ? true : get_option('python')
python = import('python').find_installation('python3', pure: false, required: python_wanted)
if not python.found()
  subdir_done()
endif

python_dep = python.dependency(required: python_wanted, include_type: 'system')
numpy_probe = run_command(
  python,
  '-c', 'import numpy; assert int(numpy.__version__.split(".")[0]) >= 2; print(numpy.get_include())',
  check: false,
)
has_headers = python_dep.found() and cc.has_header('dlpack/dlpack.h')
if not has_headers or numpy_probe.returncode() != 0 or python.language_version().version_compare('<3.11')
  problem = 'The Python module needs Python 3.11 or later, its headers, NumPy 2 and dlpack/dlpack.h: tried '
  problem += python.full_path()
  assert(not (get_option('wheel') or get_option('python').enabled()), problem)
  message(problem)
  subdir_done()
endif

# A flag, since include_directories() refuses a virtual environment inside the source tree.
numpy_dep = declare_dependency(compile_args: ['-isystem' + numpy_probe.stdout().strip()])
extension_sources = files(
  'arguments.c',
  'arrays.c',
  'call.c',
  'call_class.c',
  'context.c',
  'elementwise.c',
  'gate.c',
  'gil.c',
  'layouts.c',
  'lazy.c',
  'lines.c',
  'log.c',
  'module.c',
  'precompile.c',
  'program.c',
  'scope.c',
  'sparse.c',
  'tape.c',
  'tensors.c',
)
package_files = [
  '__init__.py',
  '_arguments.py',
  '_context.py',
  '_core.pyi',
  '_dynamo.py',
  '_jit.py',
  '_kinds.py',
  '_lines.py',
  '_operands.py',
  '_precompile.py',
  '_results.py',
  '_scope.py',
  '_sparse.py',
  '_tensors.py',
  '_trees.py',
  'py.typed',
]
extension_deps = [python_dep, numpy_dep]
subdir('kerna')
if not get_option('wheel')
  subdir('kerna_build.dist-info')
endif
