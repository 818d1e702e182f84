project(
  'kerna',
  'c',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized', 'pkgconfig.relocatable=true'],
)

cc = meson.get_compiler('c')
# Host arithmetic on weak scalars must round as kernels do.
add_project_arguments('-D_GNU_SOURCE', '-ffp-contract=off', '-Wno-missing-field-initializers', language: 'c')
if cc.get_id() == 'clang'
  # Under a sanitizer, Clang cannot follow an `omp simd` hint, and looks for a signature before each function
  # that is called by pointer, where a kernel has no memory.
  add_project_arguments('-Wno-pass-failed', '-fno-sanitize=function', language: 'c')
  # GCC defines these itself.
  foreach sanitizer : ['address', 'thread']
    if get_option('b_sanitize').contains(sanitizer)
      add_project_arguments('-D__SANITIZE_@0@__'.format(sanitizer.to_upper()), language: 'c')
    endif
  endforeach
endif

public_headers = include_directories('src/include')
internal_headers = include_directories('.', 'src', 'src/include')

# A command that takes a folder and a path, and prints the way from the one to the other.
path_from = ['realpath', '--canonicalize-missing', '--no-symlinks', '--relative-to']

subdir('packaging/dependencies')

# Each folder adds to these.
library_sources = []
compact_sources = []  # these run once for a program, a plan or a kernel, so they are optimized for size
library_objects = []
library_deps = [m_dep, xxhash_dep]
library_args = []

subdir('src/support')
subdir('runtime')
subdir('src/tuning')
subdir('src/ir')
subdir('codegen')
subdir('src/syntax')
subdir('src/rewrite')
subdir('src/numpy')
subdir('src/pattern')
subdir('src/fuse')
subdir('src/schedule')
subdir('src/kernel')
subdir('src/proof')
subdir('src/plan')
subdir('src/execute')
subdir('src/api')
subdir('src/deploy')
subdir('src')
subdir('packaging/cmake')

if has_part['command']
  subdir('tools')
endif
if has_part['python']
  subdir('src/python')
endif
if has_part['tests']
  subdir('tests')
endif
