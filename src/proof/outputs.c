/* Proves that each element of each output is written, and no byte between them.
 *
 * The loops visit every point, so a store writes a *lattice* of bytes: an offset, plus a multiple of each of
 * some strides. So does an output consist of one, or each part of a joined output. Those are the *debts*, and
 * each store must settle one. The planner reverses, sorts and joins axes, so lattices are compared in a
 * normal form, in which all of that is done as far as it goes. */
#include "proof/claims.h"

#include <stdlib.h>

typedef struct dimension {
    int64_t stride, extent;
} dimension;

/* Its bytes up to the unused dimensions are a key. The first dimension is the bytes of an element. */
typedef struct lattice {
    int64_t rank, output, offset;
    dimension dimensions[KN_MAX_RANK + 1];
} lattice;

typedef enum debt { DEBT_UNKNOWN, DEBT_OPEN, DEBT_SETTLED } debt;

static void start_lattice(lattice *set, size_t output, int64_t offset, kerna_dtype dtype) {
    set->rank = 1;
    set->output = (int64_t)output;
    set->offset = offset;
    set->dimensions[0] = (dimension){1, kn_size(dtype)};
}

/* Keeps the strides positive, and in rising order. */
static void add_dimension(lattice *set, int64_t stride, int64_t extent) {
    if (stride == 0 || extent == 1) return;
    if (stride < 0) set->offset += stride * (extent - 1);
    int64_t at = set->rank++;
    for (; at > 1 && set->dimensions[at - 1].stride > llabs(stride); at--)
        set->dimensions[at] = set->dimensions[at - 1];
    set->dimensions[at] = (dimension){llabs(stride), extent};
}

/* Joins each dimension to an earlier one that it continues. */
static void normalize(lattice *set) {
    int64_t kept = 1;
    for (int64_t i = 1; i < set->rank; i++) {
        dimension next = set->dimensions[i], *earlier = set->dimensions, *end = set->dimensions + kept;
        while (earlier < end && (__int128)earlier->stride * earlier->extent != next.stride) earlier++;
        if (earlier < end)
            earlier->extent *= next.extent;
        else
            set->dimensions[kept++] = next;
    }
    set->rank = kept;
}

static size_t *debt_for(kn_proof *proof, lattice *set) {
    normalize(set);
    size_t length = offsetof(lattice, dimensions) + (size_t)set->rank * sizeof(dimension);
    return kn_map_at(proof->fusion->arena, &proof->debts, set, length);
}

static int64_t element_count(const int64_t *shape, int rank) {
    int64_t count = 1;
    for (int axis = 0; axis < rank; axis++) count *= shape[axis];
    return count;
}

static void add_debt(kn_proof *proof, kn_output_part part) {
    lattice set;
    start_lattice(&set, part.output, part.offset, proof->fusion->request->outputs[part.output].dtype);
    for (int axis = 0; axis < part.rank; axis++) add_dimension(&set, part.strides[axis], part.shape[axis]);
    *debt_for(proof, &set) = DEBT_OPEN;
    proof->debts_left++;
}

const char *kn_list_debts(kn_proof *proof) {
    const kn_fusion *fusion = proof->fusion;
    const kn_plan_request *request = fusion->request;
    int64_t *joined_elements = KN_NEW(request->fleeting, int64_t, request->output_count);
    KN_EACH(part, fusion->joined_parts) {
        add_debt(proof, *part);
        joined_elements[part->output] += element_count(part->shape, part->rank);
    }
    for (size_t i = 0; i < request->output_count; i++) {
        const kerna_array *output = &request->outputs[i];
        if (fusion->is_updated_in_place && fusion->is_updated_in_place[i]) continue;
        if (joined_elements[i] == element_count(output->shape, output->rank)) continue;
        if (joined_elements[i]) return "the parts of a join do not add up to its output";
        add_debt(proof, (kn_output_part){i, output->rank, 0, output->shape, output->strides});
    }
    return NULL;
}

/* Whether the tiles of an axis follow each other as its points do, so that it counts as one dimension. */
static bool has_seamless_tiles(const kn_tiling *tiling, int64_t tile_stride, int64_t stride) {
    if (tiling->is_listed) return tile_stride == stride;
    return tiling->count == 1 || (stride != 0 && tile_stride == (__int128)stride * tiling->extent);
}

const char *kn_prove_output_store(const kn_claim *claim, int access) {
    const kn_access_form *store = &claim->form->accesses[access];
    const kn_pointer *pointer = &claim->binding->pointers.items[store->start.value];
    lattice set;
    start_lattice(&set, pointer->index, pointer->offset, store->dtype);
    for (int axis = 0; axis < claim->form->rank; axis++) {
        const kn_tiling *tiling = &claim->axes[axis].tiling;
        int64_t stride = kn_claimed(claim, store->strides[axis]);
        if (!has_seamless_tiles(tiling, kn_claimed_tile_stride(claim, store, axis), stride))
            return "the tiles of an output overlap, or have gaps between them";
        add_dimension(&set, stride, tiling->total);
    }
    size_t *state = debt_for(claim->proof, &set);
    if (store->index_count || *state == DEBT_UNKNOWN) return "a store's bytes are not its output's elements";
    if (*state == DEBT_SETTLED) return "two stores write the same elements";
    *state = DEBT_SETTLED;
    claim->proof->debts_left--;
    return NULL;
}
