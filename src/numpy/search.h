/* Searches in sorted tables, which have one axis. */
#pragma once

#include "numpy/lowerer.h"

/* Where a value goes among equal entries. */
typedef enum kn_search_side { KN_BEFORE_EQUALS, KN_AFTER_EQUALS } kn_search_side;

/* For each value, how many of the table's entries come before it, with NaN last. The two are compared in
 * their promoted dtype. The result is int32 if that holds the table's length, and else int64. */
const kn_tensor *kn_search_sorted(kn_lowerer *lowerer, const kn_tensor *table, const kn_tensor *values,
                                  kn_search_side side);

/* An array or a list with one axis. `role` names it in the error. */
const kn_tensor *kn_as_table(kn_lowerer *lowerer, kn_object object, const char *role);
/* table[start : start + count], and table[place] */
const kn_tensor *kn_table_part(kn_lowerer *lowerer, const kn_tensor *table, int64_t start, int64_t count);
const kn_tensor *kn_table_item(kn_lowerer *lowerer, const kn_tensor *table, int64_t place);
/* For each entry but the last, `op` of it and the next one. */
const kn_tensor *kn_compare_neighbours(kn_lowerer *lowerer, kn_op op, const kn_tensor *table);
