library_sources += files('access.c', 'accumulator.c', 'body.c', 'expand.c', 'form.c', 'indexed.c', 'lanes.c', 'nest.c', 'polls.c', 'streams.c', 'writer.c')
