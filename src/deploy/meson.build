library_sources += files('bundler.c', 'hints.c', 'line.c', 'listing.c', 'recorder.c', 'sampler.c', 'shelf.c', 'variants.c')
