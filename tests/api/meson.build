api_support = files('fixture.c')
naive_checking = files('case.c', 'check_case.c', 'naive.c', 'operand.c')

check_suites += [
  ['api_builder', api_support + files('test_builder.c')],
  ['api_calls', api_support + files('test_calls.c')],
  ['api_context', api_support + files('test_context.c')],
  ['api_errors', api_support + files('test_errors.c')],
  ['api_gather', api_support + naive_checking + files('test_gather.c')],
  ['api_profile', api_support + files('test_profile.c')],
  ['api_semantics', api_support + files('test_semantics.c')],
  ['api_sparse', api_support + naive_checking + files('test_sparse.c')],
  ['api_random', api_support + naive_checking + files('recipes.c', 'test_random.c')],
]
