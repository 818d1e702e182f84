if not is_variable('codegen_module')
  subdir_done()
endif

host_support = api_support + files('host.c', 'work.c')
foreach name : ['fork', 'perf', 'services', 'sharing', 'state']
  check_suites += [['host_' + name, host_support + files('test_' + name + '.c')]]
endforeach

library_path = custom_target(
  output: 'library_path.h',
  command: ['echo', '#define KERNA_LIBRARY_PATH "@0@"'.format(kerna_library.get_shared_lib().full_path())],
  capture: true,
  depends: kerna_library.get_shared_lib(),
)
check_suites += [['host_late_load', [files('test_late_load.c'), library_path]]]
