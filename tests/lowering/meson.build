foreach name : ['builtins', 'limits', 'lowering', 'syntax']
  check_suites += [[name, files('evaluate.c', 'run.c', 'test_' + name + '.c')]]
endforeach
