# Each folder adds [name, sources] to this.
check_suites = []
subdir('ir')
subdir('lowering')
subdir('runtime')
subdir('plan')
suites_without_compiler = check_suites
foreach folder : ['codegen', 'api', 'deploy', 'host', 'interchange', 'fuzz']
  if import('fs').is_file(folder / 'meson.build')
    subdir(folder)
  endif
endforeach

# Timeouts are there to end a hang, so they leave room for a slow and busy machine.
slowdown = get_option('b_sanitize') == 'none' ? 1 : 3
check_env = environment({
  'KERNA_CACHE_DIR': '',
  # A plan that fails its proof fails its test.
  'KERNA_TUNING': 'strict=on',
  'CK_DEFAULT_TIMEOUT': '120',
  'CK_TIMEOUT_MULTIPLIER': slowdown.to_string(),
  # The leak checker misjudges the thread-local blocks of opened modules, and can crash on them.
  # A small quarantine spares LLVM the page faults of memory that is never reused.
  'ASAN_OPTIONS': 'allocator_may_return_null=1:intercept_tls_get_addr=0:quarantine_size_mb=16',
  'LSAN_OPTIONS': 'print_suppressions=0:suppressions="@0@"'.format(meson.current_source_dir() / 'leaks.supp'),
  'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1',
  # OpenMP and LLVM are not instrumented, and tests start threads in forked children.
  # LLVM's OpenMP sometimes leaves a finished thread of its own unjoined at exit.
  'TSAN_OPTIONS': 'halt_on_error=1:allocator_may_return_null=1:ignore_noninstrumented_modules=1:die_after_fork=0:report_thread_leaks=0',
})

check_main = static_library(
  'check-main',
  'support/main.c',
  dependencies: check_dep,
  include_directories: internal_headers,
)
foreach suite : is_variable('codegen_module') ? check_suites : suites_without_compiler
  name = suite[0]
  threaded = name in ['api_calls', 'api_context', 'cache', 'pool', 'threads'] or name.split('_')[0] in ['deploy', 'host']
  test(
    name,
    executable('test_' + name, suite[1], link_whole: check_main, dependencies: [internal_dep, check_dep]),
    depends: get_variable('codegen_module', []),
    env: check_env,
    suite: threaded ? ['threaded'] : [],
    timeout: 300 * slowdown,
  )
endforeach
