zip_dep = dependency('libzip', required: get_option('command'))
json_dep = dependency('jansson', required: get_option('command'))
if not zip_dep.found() or not json_dep.found()
  subdir_done()
endif

command_deps = [kerna_dep, m_dep, zip_dep, json_dep]
command_linking = {'install': true, 'install_rpath': get_option('prefix') / get_option('libdir')}
subdir('kerna')

# The command and all that it loads.
alias_target('command', [kerna_command, get_variable('codegen_module', [])])
