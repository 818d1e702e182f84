/* Decides where a long program with sparse operands is cut into sections, which run one after another.
 *
 * Fusing keeps every pattern of a program in memory at once, and an entry of a sum of n matrices is looked up
 * in each of the n. So past a few patterns it pays to store a matrix, and to go on from that as from an
 * input. `a + b + c + d + e + f` becomes the sections `t = a + b + c + d` and `t + e + f`. */
#pragma once

#include "ir/number.h"
#include "numpy/lower.h"

/* What becomes of one node of the graph */
typedef struct kn_node_fate {
    uint32_t section; /* they are numbered in the order of the nodes */
    bool is_storable; /* if a later section needs it. Otherwise that computes it again. */
    uint8_t type;     /* of its value, if that is an array or a number */
    /* For a matrix such as `1 - s`, whose absent entries all have one value that is not zero: that value. */
    const kn_number *rest;
} kn_node_fate;

typedef struct kn_cuts {
    const kn_node_fate *fates; /* by node id, in the request's arena */
    size_t section_count;      /* 1 if nothing is cut */
    kn_lowered lowered;        /* only the results, and what is assumed about weak inputs */
} kn_cuts;

/* Lowers the nodes, and raises as kn_lower does. Of `request->sparse` it reads only the leaders. */
kn_cuts kn_find_cuts(const kn_lowering *request);
