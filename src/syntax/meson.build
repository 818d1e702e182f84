compact_sources += files(
  'builtin.c',
  'graph.c',
  'lexer.c',
  'parse_operand.c',
  'parse_operator.c',
  'parse_statement.c',
  'parse_update.c',
  'parser.c',
  'print.c',
  'quotes.c',
  'spec_read.c',
  'spec_write.c',
)
library_deps += unistring_dep
