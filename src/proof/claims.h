/* What the parts of the proof share. */
#pragma once

#include "proof/proof.h"

/* Both ends are inside it. The numbers are wide, so that no faulty stride can overflow them. */
typedef struct kn_reach {
    __int128 low, high;
} kn_reach;

/* How one axis of a stage is cut into tiles. An axis that is not cut is one tile. */
typedef struct kn_tiling {
    int64_t total;
    int64_t shortest, longest;
    bool is_listed;                     /* a table cuts it, and nothing more is known */
    int64_t count, extent, last_extent; /* if not */
} kn_tiling;

/* What is known of one axis, once its loops are proved */
typedef struct kn_proved_axis {
    kn_tiling tiling;
    int width;                  /* the points along it that the body takes at once */
    int outer_loop, inner_loop; /* among its stepping loops, or KN_NONE */
    int64_t longest_range;      /* that its innermost stepping loop is given */
} kn_proved_axis;

/* The stage that is being proved */
typedef struct kn_claim {
    kn_proof *proof;
    const kn_binding *binding;
    const kn_stage *stage;
    const kn_stage_form *form;
    kn_body_shape shape;
    kn_proved_axis axes[KN_MAX_RANK];
} kn_claim;

static inline int64_t kn_claimed(const kn_claim *claim, kn_quantity quantity) {
    return kn_value_of(quantity, claim->binding->parameters.items);
}

/* The bytes by which an access moves from one tile of an axis to the next, or 0 if the axis is not cut. */
static inline int64_t kn_claimed_tile_stride(const kn_claim *claim, const kn_access_form *access, int axis) {
    int tile = claim->form->axes[axis].tile;
    return tile == KN_NONE ? 0 : kn_claimed(claim, access->tile_strides[tile]);
}

/* Each returns what it could not prove, or NULL. */

/* Sets the claim's axes, which the others need. */
const char *kn_prove_loops(kn_claim *claim);
const char *kn_prove_access(const kn_claim *claim, int access);
const char *kn_prove_stagings(const kn_claim *claim);
const char *kn_prove_output_store(const kn_claim *claim, int access);
/* That the tiles, totals and streams of a kernel lie within its scratch, and apart. */
const char *kn_prove_scratch(const kn_proof *proof, const kn_kernel *kernel, const kn_binding *binding);
/* That no other task stores to the same elements, if the store scatters or has a halo. */
const char *kn_prove_own_store(const kn_claim *claim, int access);
const char *kn_prove_overwrites(const kn_kernel *kernel, const kn_binding *binding);
const char *kn_prove_versions(kn_proof *proof, const kn_kernel *kernel);
const char *kn_list_debts(kn_proof *proof);
