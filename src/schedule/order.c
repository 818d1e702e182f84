/* Loops follow the order of memory, except where a vector that is costly to load can serve many points. These
 * rules leave reductions alone, since their order is their blocks'. */
#include "schedule/rules.h"

/* Whether neighbouring lanes load or store elements that lie apart. */
static bool is_strided(const kn_nest *nest, const kn_access *access) {
    return llabs(access->strides[kn_vector_axis(nest)]) > kn_size(access->dtype);
}

/* If rows are shuffled into lanes, a loop that they do not move with goes inside, to use them many times. */
bool kn_reuse_shuffles(kn_nest *nest) {
    int last = nest->first_body - 1, outer = last - 1;
    if (kn_copy_count(nest) == 1 || kn_is_packed(nest) || kn_block_axis(nest) != KN_NONE ||
        outer < nest->first_stepping || nest->loops[last].axis != kn_vector_axis(nest))
        return false;
    KN_EACH(access, nest->stage->accesses) {
        if (access->buffer && is_strided(nest, access) && access->strides[nest->loops[outer].axis])
            return false;
    }
    kn_move_loop(nest, outer, last);
    return true;
}

/* A strided vector that belongs to a sparse matrix's row is loaded once, and then serves all of its entries.
 */
bool kn_reuse_row_values(kn_nest *nest) {
    enum { ENTRIES_AXIS = 1 };
    const kn_stage *stage = nest->stage;
    int axis = kn_vector_axis(nest);
    if (!kn_is_ragged(stage) || stage->axes[axis].role || kn_block_axis(nest) != KN_NONE) return false;
    KN_EACH(load, stage->accesses) {
        if (load->stores || load->index_count || load->strides[ENTRIES_AXIS] || !is_strided(nest, load))
            continue;
        kn_move_loop(nest, kn_outer_loop(nest, axis), kn_outer_loop(nest, ENTRIES_AXIS));
        return true;
    }
    return false;
}
