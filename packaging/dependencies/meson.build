# Finds all that Kerna needs from outside, and decides which of its parts are built. Whatever is missing is
# reported in one message.

# A project that embeds Kerna gets the library alone, unless it asks for more.
wanted = {
  'jit': get_option('jit'),
  'command': get_option('command').disable_auto_if(meson.is_subproject()),
  'python': get_option('python').disable_auto_if(meson.is_subproject()),
  'tests': get_option('tests').disable_auto_if(get_option('wheel') or meson.is_subproject()),
}
is_allowed = {'library': true}
is_required = {'library': true}
foreach part, option : wanted
  is_for_wheel = part == 'python' and get_option('wheel')
  is_allowed += {part: option.allowed() or is_for_wheel}
  is_required += {part: option.enabled() or is_for_wheel}
endforeach

# Each row: whether it was found, the part that needs it, its name, Debian's package, and conda-forge's.
needs = []

# The library

m_dep = cc.find_library('m')
# Meson 1.0's dependency('openmp') does not know the version that Clang 19 offers.
openmp_dep = declare_dependency(compile_args: '-fopenmp', link_args: '-fopenmp')
has_openmp = cc.has_function('omp_get_num_procs', prefix: '#include <omp.h>', dependencies: openmp_dep)
openmp_packages = {
  'clang': ['libomp-@0@-dev'.format(cc.version().split('.')[0]), 'llvm-openmp'],
}.get(cc.get_id(), ['libgomp1', 'libgomp'])
sleef_dep = dependency('sleef', required: false)
xxhash_dep = dependency('libxxhash', required: false).partial_dependency(compile_args: true)
unistring_dep = cc.find_library('unistring', has_headers: 'unistr.h', required: false)
jansson_dep = dependency('jansson', version: '>=2.11', required: false)
has_pkg_config = sleef_dep.found() or find_program('pkg-config', native: true, required: false).found()
needs += [
  [has_pkg_config, 'library', 'pkg-config', 'pkgconf', 'pkg-config'],
  [has_openmp, 'library', 'OpenMP'] + openmp_packages,
  [sleef_dep.found(), 'library', 'SLEEF', 'libsleef-dev', 'sleef'],
  [xxhash_dep.found(), 'library', 'xxHash', 'libxxhash-dev', 'xxhash'],
  [unistring_dep.found(), 'library', 'libunistring', 'libunistring-dev', 'libunistring'],
  [jansson_dep.found(), 'library', 'Jansson 2.11 or later', 'libjansson-dev', 'jansson'],
]

# The code generator. Plain llvm-config comes first, since an active conda environment has its own by that name.

if is_allowed['jit']
  names = ['llvm-config', 'llvm-config-19', 'llvm-config-23', 'llvm-config-22', 'llvm-config-21', 'llvm-config-20']
  foreach name : get_option('llvm_config') == '' ? names : [get_option('llvm_config')]
    llvm_config = find_program(name, version: '>=19', required: false)
    has_llvm = llvm_config.found()
    if has_llvm
      # Both Debian and conda-forge have a package with this program and no headers.
      llvm_headers = run_command(llvm_config, '--includedir', check: true).stdout().strip()
      has_llvm = import('fs').is_file(llvm_headers / 'llvm-c/Core.h')
    endif
    if has_llvm
      break
    endif
  endforeach
  origin = get_option('llvm_config') == '' ? '' : ', from ' + get_option('llvm_config')
  needs += [[has_llvm, 'jit', 'LLVM 19 or later' + origin, 'llvm-19-dev', 'llvmdev']]
  if get_option('static_llvm')
    needs += [[add_languages('cpp', native: false, required: false), 'jit', 'a C++ compiler', 'g++', 'cxx-compiler']]
    llvm_needs = has_llvm ? run_command(llvm_config, '--link-static', '--system-libs', check: true).stdout().split() : []
    foreach name, packages : {
      'xml2': ['libxml2-dev', 'libxml2-devel'],
      'z': ['zlib1g-dev', 'zlib'],
      'zstd': ['libzstd-dev', 'zstd'],
    }
      if '-l' + name in llvm_needs
        needs += [[cc.find_library(name, required: false).found(), 'jit', 'lib@0@, for a static LLVM'.format(name)] + packages]
      endif
    endforeach
  endif
endif

if is_allowed['command']
  zip_dep = dependency('libzip', required: false)
  zlib_dep = dependency('zlib', required: false)
  needs += [
    [zip_dep.found(), 'command', 'libzip', 'libzip-dev', 'libzip'],
    [zlib_dep.found(), 'command', 'zlib', 'zlib1g-dev', 'zlib'],
  ]
endif

if is_allowed['python']
  # The Python on PATH, unless a native file names another, as meson-python's does.
  python = import('python').find_installation('python3', pure: false, required: false)
  has_python = python.found() and python.language_version().version_compare('>=3.11')
  needs += [
    [has_python, 'python', 'Python 3.11 or later', 'python3-dev', 'python'],
    [cc.has_header('dlpack/dlpack.h'), 'python', 'DLPack\'s header', 'libdlpack-dev', 'dlpack'],
  ]
  if has_python
    python_dep = python.dependency(required: false, include_type: 'system')
    numpy_probe = run_command(
      python,
      '-c', 'import numpy; assert int(numpy.__version__.split(".")[0]) >= 2; print(numpy.get_include())',
      check: false,
    )
    needs += [
      [python_dep.found(), 'python', 'the headers of ' + python.full_path(), 'python3-dev', 'python'],
      [numpy_probe.returncode() == 0, 'python', 'NumPy 2 for ' + python.full_path(), 'numpy from PyPI', 'numpy'],
    ]
  endif
endif

if is_allowed['tests']
  check_dep = dependency('check', required: false)
  needs += [[check_dep.found(), 'tests', 'Check', 'check', 'check']]
endif

# The verdict

has_part = is_allowed
missing = []
foreach need : needs
  if need[0]
    continue
  endif
  part = need[1]
  has_part += {part: false}
  advice = '@0@: install @1@ (Debian) or @2@ (conda-forge)'.format(need[2], need[3], need[4])
  if is_required[part]
    missing += advice + (part == 'library' or get_option('wheel') ? '' : ', or set -D@0@=disabled'.format(part))
  else
    message('Leaving out the part "@0@", which needs @1@'.format(part, advice))
  endif
endforeach
if missing.length() > 0
  error('\n  '.join(['Kerna needs these, and cannot find them:'] + missing))
endif
