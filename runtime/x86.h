/* The levels of the x86-64 psABI, told from feature bits alone, whoever made the CPU. */
#pragma once

#include "runtime/abi.h"

#include <stdbool.h>

typedef struct kn_x86_features {
    uint32_t basic;           /* ECX of CPUID leaf 1 */
    uint32_t structured;      /* EBX of leaf 7 */
    uint32_t extended;        /* ECX of leaf 0x80000001 */
    uint32_t saved_state;     /* XCR0: the registers that the operating system saves */
    uint32_t structured_more; /* ECX of leaf 7 */
    uint32_t structured_next; /* EAX of its second subleaf */
} kn_x86_features;

/* These exist only on x86-64. */
kn_x86_features kn_x86_own_features(void);
bool kn_x86_runs(kn_x86_features features, kn_target target);
bool kn_x86_has_vnni(kn_x86_features features, kn_target target);
