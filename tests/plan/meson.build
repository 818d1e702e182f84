check_suites += [['plans', files('test_plans.c')]]
