/* What the planner and the code generator may assume of each target. They ask for these facts, and never for
 * the target's name. What is fastest on one CPU is no fact of a target: see tuning/tactics.h.
 * docs/extending.md lists what else a new target needs. */
#pragma once

#include "runtime/abi.h"

typedef struct kn_machine {
    kn_target target;
    int vector_bytes, vector_registers;

    /* Instructions. These can change the bits of a result. */
    bool has_fma;
    bool has_avx512;       /* mask registers, and instructions that take floats apart and scale them */
    bool has_ieee_minimum; /* one instruction gives the lesser or greater of two floats, and keeps a NaN */
    bool converts_float16;
    bool converts_int64_vectors; /* to floats */

    /* One instruction is KN_OP_PAIR_PRODUCT on 32 bits. With VNNI, which some CPUs of the target have, one
     * also adds a pair or quad product to a sum. */
    bool multiplies_pairs, may_have_vnni;
    bool has_gathers;          /* an instruction that loads each lane from an address of its own */
    bool has_streaming_stores; /* stores that bypass the cache, which the CPU does not choose by itself */
} kn_machine;

/* Inline, since the code generator is a module that takes no symbol from the library. */
static inline const kn_machine *kn_machine_of(kn_target target) {
    static const kn_machine machines[KN_TARGET_COUNT] = {
        [KN_X86_64_V2] =
            {
                .target = KN_X86_64_V2,
                .vector_bytes = 16,
                .vector_registers = 16,
                .multiplies_pairs = true,
                .has_streaming_stores = true,
            },
        [KN_X86_64_V3] =
            {
                .target = KN_X86_64_V3,
                .vector_bytes = 32,
                .vector_registers = 16,
                .has_fma = true,
                .converts_float16 = true,
                .multiplies_pairs = true,
                .may_have_vnni = true,
                .has_gathers = true,
                .has_streaming_stores = true,
            },
        [KN_X86_64_V4] =
            {
                .target = KN_X86_64_V4,
                .vector_bytes = 64,
                .vector_registers = 32,
                .has_fma = true,
                .has_avx512 = true,
                .converts_float16 = true,
                .converts_int64_vectors = true,
                .multiplies_pairs = true,
                .may_have_vnni = true,
                .has_gathers = true,
                .has_streaming_stores = true,
            },
        [KN_AARCH64] =
            {
                .target = KN_AARCH64,
                .vector_bytes = 16,
                .vector_registers = 32,
                .has_fma = true,
                .has_ieee_minimum = true,
                .converts_float16 = true,
                .converts_int64_vectors = true,
            },
    };
    return &machines[target];
}
