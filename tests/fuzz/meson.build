if not get_option('fuzz')
  subdir_done()
endif
assert(cc.get_id() == 'clang' and is_variable('command_sources') and is_variable('llvm_dep'),
       'the fuzzers need Clang, the command and the code generator: use tests/fuzz/run')

# attempt.c stands between the command and these.
wrapped = [
  'calloc', 'exit', 'fclose', 'fopen64', 'fopencookie', 'free', 'kerna_buffer_free', 'kerna_buffer_new',
  'reallocarray', 'vasprintf', 'warnx', 'zip_discard', 'zip_fclose', 'zip_fopen_index', 'zip_open',
]
fuzz_link_args = ['-fsanitize=fuzzer', '-Wl,--wrap=' + ',--wrap='.join(wrapped)]
fuzz_support = static_library(
  'fuzz-support',
  files('../../tools/kerna/fail.c', 'attempt.c', 'harness.c', 'operand_file.c'),
  command_sources,
  dependencies: command_outside_deps,
  include_directories: internal_headers,
)

foreach name : ['matrix_market', 'npy', 'npz']
  executable(
    'fuzz_' + name,
    'fuzz_' + name + '.c',
    dependencies: command_deps,
    include_directories: internal_headers,
    link_args: fuzz_link_args,
    link_with: fuzz_support,
  )
endforeach

executable(
  'fuzz_program',
  files('../../codegen/check.c', 'fuzz_program.c', 'program_mutator.c', 'red_zones.c'),
  dependencies: [internal_dep, command_outside_deps, llvm_dep.partial_dependency(compile_args: true)],
  link_args: fuzz_link_args + '-Wl,--wrap=kn_arena_new,--wrap=kn_arena_copy',
  link_with: fuzz_support,
)
