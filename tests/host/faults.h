/* Stands between Kerna's own code and whatever it allocates with. For one thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { MOST_HELD = 4096 };

typedef struct ledger {
    long requests, first_refused; /* counted from 1; 0 refuses none */
    bool keeps_refusing;
    long refusals;
    void *held[MOST_HELD];
    size_t held_count;
    ptrdiff_t mapped_pages;
} ledger;

/* The code generator has its own copy of this pointer, which is set when it is opened. */
extern __attribute__((visibility("default"))) ledger *faults;
