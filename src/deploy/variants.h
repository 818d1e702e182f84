/* The plans whose kernels a bundle holds for one call: for each target, the call's own, those of its
 * preludes, and those of its sections if it is cut. */
#pragma once

#include "api/hints.h"

typedef struct kn_variants {
    kerna_program *program;
    kn_operands operands;
    const char *hints;
    unsigned targets; /* a bit for each */
    /* Gets each plan, the call's own first. If the call is cut, that one has no kernels. It may raise. */
    void (*take)(void *work, const kerna_call *call);
    void *work;
    /* A sparse call stands for many matrices, so the plans for other lengths of rows are wanted too. */
    bool guesses_rows;
    /* A dense call stands for its class of shapes, so its flexible plan is wanted too.
     */
    bool generalizes;
} kn_variants;

/* Fails as kerna_prepare would on these operands. */
kerna_status kn_plan_variants(const kn_variants *variants);
