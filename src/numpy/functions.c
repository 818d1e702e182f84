#include "numpy/functions.h"

/* They are searched in this order, so the most used come first. */
const kn_builtin *const kn_builtin_families[] = {
    kn_elementwise_builtins, kn_sequence_builtins,
    kn_conversion_builtins,  kn_reduction_builtins,
    kn_statistics_builtins,  kn_view_builtins,
    kn_product_builtins,     kn_index_builtins,
    kn_join_builtins,        kn_range_builtins,
    kn_einsum_builtins,      kn_outer_product_builtins,
    kn_cross_builtins,       kn_diagonal_builtins,
    kn_edge_builtins,        kn_difference_builtins,
    kn_window_builtins,      kn_scan_builtins,
    kn_creation_builtins,    kn_repeat_builtins,
    kn_split_builtins,       kn_average_builtins,
    kn_choice_builtins,      kn_format_builtins,
    kn_softmax_builtins,     kn_assignment_builtins, kn_histogram_builtins, kn_search_builtins, NULL,
};
