compact_sources += files('bundler.c', 'listing.c', 'sweep.c', 'variants.c')

# The reader of manifests
compact_sources += files('entry.c', 'formula.c', 'manifest.c', 'manifest_lines.c', 'ranges.c', 'specs.c')
compact_sources += files('replay.c')
library_deps += jansson_dep
