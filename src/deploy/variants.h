/* The plans that a bundle holds for one call: the specialized one, and each form that the general one takes
 * for the same signature. */
#pragma once

#include "api/hints.h"

typedef struct kn_variants {
    kerna_program *program;
    kn_operands operands;
    const char *hints;
    unsigned targets; /* a bit for each */
    /* `is_own` marks the plan for the operands as given. It may raise. */
    void (*take)(void *work, const kerna_call *call, bool is_own);
    void *work;
} kn_variants;

/* Fails as kerna_prepare would on these operands. */
kerna_status kn_plan_variants(const kn_variants *variants);
