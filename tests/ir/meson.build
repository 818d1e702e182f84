foreach name : ['index_map', 'tensors', 'verify']
  check_suites += [['ir_' + name, files('test_' + name + '.c')]]
endforeach
