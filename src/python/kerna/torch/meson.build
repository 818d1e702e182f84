sources = files(
  '__init__.py',
  '_backend.py',
  '_decompositions.py',
  '_elementwise.py',
  '_graphs.py',
  '_indexing.py',
  '_layouts.py',
  '_lowering.py',
  '_lowerings.py',
  '_measuring.py',
  '_memory.py',
  '_norms.py',
  '_pooling.py',
  '_products.py',
  '_profile.py',
  '_programs.py',
  '_reductions.py',
  '_shapes.py',
  '_sizes.py',
  '_table.py',
  '_terms.py',
)
foreach source : sources
  import('fs').copyfile(source)
endforeach
