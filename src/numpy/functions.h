/* The functions of the language, in families. A family is one file, which ends in its table.
 *
 * To add a function, write how it is lowered and give it a row; syntax/builtin.h has the columns. The parser,
 * the C builder and the Python tracer all find it there. Its lowering reads objects with arguments.h, and
 * computes with arithmetic.h, reductions.h and the views of ir/view.h. */
#pragma once

#include "numpy/arguments.h"

/* Each ends with an empty row. */
extern const kn_builtin kn_elementwise_builtins[], kn_conversion_builtins[], kn_reduction_builtins[],
    kn_statistics_builtins[], kn_product_builtins[], kn_view_builtins[], kn_range_builtins[],
    kn_sequence_builtins[], kn_index_builtins[], kn_join_builtins[], kn_einsum_builtins[],
    kn_outer_product_builtins[], kn_cross_builtins[], kn_diagonal_builtins[], kn_edge_builtins[],
    kn_difference_builtins[], kn_window_builtins[], kn_scan_builtins[], kn_creation_builtins[],
    kn_repeat_builtins[], kn_split_builtins[], kn_average_builtins[], kn_choice_builtins[],
    kn_format_builtins[], kn_softmax_builtins[], kn_assignment_builtins[], kn_histogram_builtins[],
    kn_search_builtins[];
