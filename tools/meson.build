zip_dep = dependency('libzip', required: get_option('command'))
if zip_dep.found()
  subdir('kerna')
endif
