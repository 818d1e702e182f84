library_sources += files('bundler.c', 'listing.c', 'sampler.c', 'variants.c')
