foreach name : ['forms', 'plans', 'tasks', 'trials', 'tuning']
  check_suites += [[name, files('test_' + name + '.c')]]
endforeach

if is_variable('codegen_module')
  foreach name : ['proof', 'unrolling']
    check_suites += [[name, files('../api/fixture.c', 'trial.c', 'test_' + name + '.c')]]
  endforeach
endif
