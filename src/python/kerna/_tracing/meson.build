sources = files(
  '__init__.py',
  'failures.py',
  'functions.py',
  'literals.py',
  'memory.py',
  'operators.py',
  'recording.py',
  'signatures.py',
  'stand_ins.py',
  'statements.py',
  'trace.py',
  'tracer.py',
  'updates.py',
)
foreach source : sources
  import('fs').copyfile(source)
endforeach
