if cc.has_header('dlpack/dlpack.h')
  check_suites += [
    ['dlpack', api_support + files('test_dlpack.c')],
    ['dlpack_versioned', api_support + files('test_dlpack_versioned.c')],
  ]
endif
