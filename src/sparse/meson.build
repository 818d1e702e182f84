library_sources += files('constants.c', 'cuts.c', 'lookups.c', 'outputs.c', 'places.c', 'prod.c', 'recipes.c', 'reduce.c', 'rewrite.c', 'sparsity.c', 'support.c', 'tables.c')
