/* Entries in any order, on their way to a CSR matrix. */
#pragma once

#include "array.h"

typedef struct triplet {
    int64_t row, column;
    uint64_t bits;
} triplet;

/* Starts zeroed. */
typedef struct triplets {
    triplet *items;
    int64_t count, capacity;
} triplets;

void triplets_add(triplets *list, triplet entry);
/* Fills an array that has its dtype and a shape that holds the entries, and frees the list. Columns rise
 * within each row, and duplicates stay apart. Returns whether there are any. */
bool triplets_to_csr(triplets *list, kerna_context *context, const char *what, array *array);
