check_suites += [['plans', files('test_plans.c')], ['tasks', files('test_tasks.c')]]
