# The installed command finds the library by a relative path, so the prefix can move.
libdir_from_bindir = run_command(
  path_from, get_option('prefix') / get_option('bindir'), get_option('prefix') / get_option('libdir'),
  check: true,
).stdout().strip()

command_outside_deps = [m_dep, zip_dep, zlib_dep]
command_deps = [kerna_dep] + command_outside_deps
command_linking = {'install': true, 'install_rpath': '$ORIGIN' / libdir_from_bindir}
subdir('kerna')

# The command and all that it loads.
alias_target('command', [kerna_command, get_variable('codegen_module', [])])
