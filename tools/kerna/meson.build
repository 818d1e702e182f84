kerna_command = executable(
  'kerna',
  'arguments.c',
  'array.c',
  'bench.c',
  'fail.c',
  'main.c',
  'npy.c',
  'npy_header.c',
  'operand.c',
  'output_files.c',
  'run.c',
  'scan.c',
  'session.c',
  'spec.c',
  'summary.c',
  dependencies: [kerna_dep, m_dep],
  install: true,
  install_rpath: get_option('prefix') / get_option('libdir'),
)

# The command and all that it loads.
alias_target('command', [kerna_command, get_variable('codegen_module', [])])
