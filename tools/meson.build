command_wanted = get_option('command').disable_auto_if(meson.is_subproject())
zip_dep = dependency('libzip', required: command_wanted)
zlib_dep = dependency('zlib', version: '>=1.2.9', required: command_wanted)
if not zip_dep.found() or not zlib_dep.found()
  subdir_done()
endif

# The installed command finds the library by a relative path, so the prefix can move.
libdir_from_bindir = run_command(
  'realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to', get_option('prefix') / get_option('bindir'), get_option('prefix') / get_option('libdir'),
  check: true,
).stdout().strip()

command_outside_deps = [m_dep, zip_dep, zlib_dep]
command_deps = [kerna_dep] + command_outside_deps
command_linking = {'install': true, 'install_rpath': '$ORIGIN' / libdir_from_bindir}
subdir('kerna')

# The command and all that it loads.
alias_target('command', [kerna_command, get_variable('codegen_module', [])])
