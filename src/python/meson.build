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
