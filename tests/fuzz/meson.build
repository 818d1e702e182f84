if not get_option('fuzz')
  subdir_done()
endif
assert(
  cc.get_id() == 'clang' and is_variable('command_sources') and is_variable('llvm_dep'),
  'the fuzzers need Clang, the command and the code generator: use tests/fuzz/run',
)

# attempt.c stands between the command and these.
wrapped = [
  'calloc', 'exit', 'fclose', 'fopen64', 'fopencookie', 'free', 'realloc', 'vasprintf', 'warnx',
  'kerna_buffer_free', 'kerna_buffer_new',
  'zip_discard', 'zip_fclose', 'zip_fopen_index', 'zip_open',
]
fuzz_link_args = ['-fsanitize=fuzzer', '-Wl,--wrap=' + ',--wrap='.join(wrapped)]
fuzz_support = static_library(
  'fuzz-support',
  files('../../tools/kerna/fail.c', 'attempt.c', 'harness.c', 'operand_file.c'),
  command_sources,
  dependencies: command_outside_deps,
  include_directories: internal_headers,
)

# It is shared so that attempt.c does not see its own calls.
red_zone_args = ['-Wl,--wrap=kn_arena_new,--wrap=kn_arena_copy,--wrap=kn_arena_reset']
fuzzed_library = shared_library(
  'kerna-fuzzed',
  'red_zones.c',
  dependencies: library_deps,
  include_directories: internal_headers,
  link_args: red_zone_args,
  link_whole: internal_library,
)

foreach name : ['bundle', 'manifest', 'matrix_market', 'npy', 'npz']
  executable(
    'fuzz_' + name,
    'fuzz_' + name + '.c',
    name == 'bundle' ? [] : 'number_mutator.c',
    dependencies: [command_outside_deps, xxhash_dep],
    include_directories: internal_headers,
    link_args: fuzz_link_args,
    link_with: [fuzz_support, fuzzed_library],
  )
endforeach

executable(
  'fuzz_program',
  files('../../codegen/check.c', 'fuzz_program.c', 'program_mutator.c', 'red_zones.c'),
  dependencies: [internal_dep, command_outside_deps, llvm_dep.partial_dependency(compile_args: true)],
  link_args: fuzz_link_args + red_zone_args,
  link_with: fuzz_support,
)
