/* Proves a plan before it runs. Each rule of the planner may be right alone and wrong beside another, so the
 * proof trusts none of them. It reads what will really run, a kernel's form and its arguments, and shows by
 * interval arithmetic that
 *
 *   - the loops visit every point of each tile, tails included, and none outside it (loops.c);
 *   - each access stays within its operand, temporary or tile of scratch (accesses.c);
 *   - totals and runs stay within their own parts of scratch, and runs have no gaps (stagings.c);
 *   - the stores to each output write all of its elements, and no other bytes (outputs.c);
 *   - each load of an updated array sees the right version of it, and faults come before outputs
 * (versions.c);
 *   - no task overwrites what another needs, and a scatter keeps the order of values that meet (races.c).
 *
 * It takes as given that the IR's verifier has shown each index to be within its count, and the parts of a
 * join not to overlap. It also trusts that the host has checked the tables of a sparse pattern, that the sort
 * of a scatter's keys is right, and that kernel/ and codegen/ write the code that a form describes. */
#pragma once

#include "fuse/fusion.h"
#include "kernel/binding.h"

typedef struct kn_proof {
    const kn_fusion *fusion;
    kn_map debts;      /* the sets of bytes that the outputs' stores must write; see outputs.c */
    size_t debts_left; /* that no store has written so far */

    /* For versions.c */
    KN_LIST(struct kn_version_history *) histories;
    kn_map history_numbers;      /* by a buffer's address, from 1 */
    uint32_t checked_wave;       /* the first after the stages that guard the outputs */
    uint32_t first_storing_wave; /* that stores to an output */
} kn_proof;

/* Each of these returns what it could not prove, as a sentence that lasts for good, or else NULL. */

const char *kn_start_proof(kn_proof *proof, const kn_fusion *fusion);
/* Takes the kernels by wave. `kernel` tells which buffer each access must stay in, and how large the tiles in
 * scratch are. */
const char *kn_prove_kernel(kn_proof *proof, const kn_kernel *kernel, const kn_binding *binding);
/* After the last kernel. */
const char *kn_finish_proof(const kn_proof *proof);
