library_sources += files('canonical.c', 'check.c', 'columns.c', 'derive.c', 'rows.c', 'select.c', 'tasks.c', 'workshop.c')

loop_flags = {'plain': []}
if host_machine.cpu_family() == 'x86_64'
  loop_flags += {'v3': ['-march=x86-64-v3']}
endif
foreach level, flags : loop_flags
  foreach bits : ['32', '64']
    library_objects += static_library(
      'kerna-index-loops-@0@-@1@'.format(level, bits),
      'loops.c',
      c_args: flags + ['-fopenmp-simd', '-DKN_INDEX_BITS=' + bits, '-DKN_INDEX_LOOPS=kn_@0@_loops_@1@'.format(level, bits)],
      include_directories: internal_headers,
      gnu_symbol_visibility: 'hidden',
      pic: true,
    ).extract_all_objects(recursive: false)
  endforeach
endforeach
