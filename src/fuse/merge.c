/* Merges stages of one shape, so that they share a pass over memory. That pays if they read the same operand,
 * if they feed the same stage, or if one needs of the other only the value at the same point. In
 *
 *     e = exp(x); s = sum(e, axis=1)
 *
 * the sum then takes `e` from a register, and `e` is stored only if something else reads it.
 *
 * A stage's *level* is the number of stages that must finish, one after another, before it can start. Only
 * stages of one level merge, so a merge never makes a cycle. */
#include "fuse/build.h"
#include "fuse/measure.h"
#include "fuse/product.h"
#include "fuse/sources.h"
#include "fuse/turns.h"
#include "support/map.h"

typedef struct merger {
    kn_fusion *fusion;
    kn_arena *fleeting; /* emptied at each level */
    kn_stages merged;
    /* Within a level: from a size and something to share, to the index + 1 of the latest stage with both. */
    kn_map candidates;
} merger;

/* Two scatters can share a pass if each part has totals of its own, and they have the same parts. */
static bool may_share_pass(const kn_stage *a, const kn_stage *b) {
    if (a->stores_by_tile || b->stores_by_tile || kn_scans(a) || kn_scans(b)) return false;
    if (a->split_axis == KN_NONE && b->split_axis == KN_NONE) return !a->scatters && !b->scatters;
    return a->scatters && b->scatters && a->split_axis == b->split_axis &&
           a->parts->extent == b->parts->extent;
}

static bool have_one_shape(const kn_stage *a, const kn_stage *b) {
    if (a->rank != b->rank || !may_share_pass(a, b)) return false;
    if (kn_is_ragged(a) != kn_is_ragged(b) || (kn_is_ragged(a) && a->segments != b->segments)) return false;
    bool both_reduce = kn_reduces(a) && kn_reduces(b);
    for (int i = 0; i < a->rank; i++) {
        if (a->axes[i].extent != b->axes[i].extent) return false;
        if (both_reduce && a->axes[i].reduced != b->axes[i].reduced) return false;
    }
    return !kn_is_product(a) && !kn_is_product(b);
}

/* The writer's term that a load would read back at the same point, or KN_NONE. */
static int forwarded_term(const kn_stage *reader, const kn_access *load) {
    const kn_stage *writer = kn_source_of(load);
    if (!have_one_shape(reader, writer)) return KN_NONE;
    KN_EACH(result, writer->results) {
        const kn_access *store = &writer->accesses.items[result->access];
        if (store->buffer == load->buffer && !result->reduces && kn_same_places(store, load, reader->rank))
            return result->term;
    }
    return KN_NONE;
}

/* Sets the stage's level, which is at least `least`, and counts it as a reader of what it loads. */
static void find_level(kn_stage *stage, uint32_t least) {
    stage->level = least;
    KN_EACH(access, stage->accesses) {
        if (kn_takes_turns(access))
            stage->level = KN_MAX(stage->level, kn_first_turn(&access->buffer->levels, access));
        if (!access->buffer || access->stores) continue;
        access->buffer->reader_count++;
        kn_stage *source = kn_source_of(access);
        if (!source) continue;
        bool must_wait = forwarded_term(stage, access) == KN_NONE;
        stage->level = KN_MAX(stage->level, source->level + must_wait);
        if (!source->consumer) source->consumer = stage;
    }
    KN_EACH(access, stage->accesses) {
        if (kn_takes_turns(access)) kn_note_turn(&access->buffer->levels, access, stage->level);
    }
}

/* Returns how many levels there are. */
static uint32_t find_levels(kn_fusion *fusion) {
    uint32_t phase = 0, phase_level = 0, highest = 0, checked = 0;
    KN_EACH(item, fusion->stages) {
        kn_stage *stage = *item;
        if (stage->phase > phase) {
            phase = stage->phase;
            phase_level = highest + 1;
        }
        find_level(stage, checked > phase_level && kn_stores_output(stage) ? checked : phase_level);
        if (stage->guards_outputs) checked = KN_MAX(checked, stage->level + 1);
        highest = KN_MAX(highest, stage->level);
    }
    KN_EACH(item, fusion->stages) {
        if ((*item)->runs_last) (*item)->level = highest + 1;
    }
    return highest + 2;
}

/* A counting sort, which keeps the program's order within a level. */
static void sort_by_level(kn_fusion *fusion, uint32_t level_count) {
    uint32_t *starts = KN_NEW(fusion->arena, uint32_t, level_count + 1);
    KN_EACH(stage, fusion->stages) starts[(*stage)->level + 1]++;
    for (uint32_t level = 1; level <= level_count; level++) starts[level] += starts[level - 1];
    kn_stage **sorted = KN_NEW(fusion->arena, kn_stage *, fusion->stages.count);
    KN_EACH(stage, fusion->stages) sorted[starts[(*stage)->level]++] = *stage;
    fusion->stages = (kn_stages){sorted, fusion->stages.count, fusion->stages.count};
}

/* The merged stage runs in the place of `into`, so all else that `stage` reads must be ready by then. */
static bool can_merge(const merger *m, const kn_stage *into, const kn_stage *stage) {
    size_t size = into->terms.count + into->results.count + stage->terms.count;
    if ((int64_t)size > m->fusion->thresholds->stage_terms || !have_one_shape(into, stage)) return false;
    KN_EACH(load, stage->accesses) {
        const kn_stage *source = kn_source_of(load);
        if (source == into && forwarded_term(stage, load) == KN_NONE) return false;
        if (source && source->index > into->index) return false;
    }
    return true;
}

/* Has the loads of what `into` stores count as copied already: they become the terms that it stores. */
static void forward_loads(const kn_stage *into, const kn_stage *stage, int *copies) {
    KN_EACH(term, stage->terms) {
        const kn_access *load = kn_has_access(term) ? &stage->accesses.items[term->access] : NULL;
        if (!load || kn_source_of(load) != into) continue;
        copies[term - stage->terms.items] = forwarded_term(stage, load) + 1;
        load->buffer->reader_count--;
    }
}

static void merge(merger *m, kn_stage *into, const kn_stage *stage) {
    kn_fusion *fusion = m->fusion;
    int *copies = KN_NEW(m->fleeting, int, stage->terms.count);
    forward_loads(into, stage, copies);
    kn_result result = stage->results.items[0];
    result.term = kn_copy_term(fusion, into, stage, result.term, copies);
    if (result.position != KN_NONE)
        result.position = kn_copy_term(fusion, into, stage, result.position, copies);
    for (int i = 0; i < stage->accesses.items[result.access].index_count; i++)
        result.indices[i] = kn_copy_term(fusion, into, stage, result.indices[i], copies);
    result.access = kn_add_access(fusion, into, stage->accesses.items[result.access]);
    if (result.best_access != KN_NONE)
        result.best_access = kn_add_access(fusion, into, stage->accesses.items[result.best_access]);
    into->in_place |= stage->in_place;
    into->guards_outputs |= stage->guards_outputs;
    KN_PUSH(fusion->arena, into->results, result);
    for (int i = 0; i < stage->rank; i++) into->axes[i].reduced |= stage->axes[i].reduced;
    /* Entries that need no rows are as good as any dense axis. */
    if (into->segments && into->segments != stage->segments) {
        into->segments = NULL;
        into->axes[0].role = KN_ROLE_DENSE;
    }
    kn_merge_sources(fusion, into, stage);
    into->rules |= kn_rule_bit(KN_RULE_MERGE_STAGES);
}

/* Lists what the stage could share with another: the buffers that it goes through whole, and for a reduction
 * the stage that it feeds. Returns how many those are. */
static size_t list_shared(const merger *m, const kn_stage *stage, const void **shared) {
    const kn_thresholds *thresholds = m->fusion->thresholds;
    int64_t points = kn_point_count(stage);
    size_t count = 0;
    KN_EACH(access, stage->accesses) {
        const kn_buffer *buffer = access->buffer;
        if (!buffer || buffer->home == KN_HOME_SCALARS) continue;
        bool is_whole = kn_footprint(stage, access) == points * kn_size(access->dtype) &&
                        !(access->stores && buffer->is_rewritten);
        bool pays = buffer->reader_count <= thresholds->many_readers || points > thresholds->small_points;
        bool has_other_users = buffer->has_parts || buffer->reader_count + (buffer->writer != NULL) > 1;
        if (is_whole && pays && has_other_users) shared[count++] = buffer;
    }
    if (stage->consumer && kn_reduces(stage)) shared[count++] = stage->consumer;
    return count;
}

static size_t *candidate_for(merger *m, const kn_stage *stage, const void *shared) {
    int64_t key[] = {kn_point_count(stage), stage->rank, (intptr_t)shared};
    return kn_map_at(m->fleeting, &m->candidates, key, sizeof key);
}

static void keep(merger *m, kn_stage *stage) {
    stage->index = (uint32_t)m->merged.count;
    m->merged.items[m->merged.count++] = stage;
}

static void merge_or_keep(merger *m, kn_stage *stage) {
    const void *shared[stage->accesses.count + 1];
    size_t count = list_shared(m, stage, shared);
    kn_stage *home = NULL;
    for (size_t i = 0; i < count && !home; i++) {
        size_t found = *candidate_for(m, stage, shared[i]);
        if (found && can_merge(m, m->merged.items[found - 1], stage)) home = m->merged.items[found - 1];
    }
    if (home) {
        merge(m, home, stage);
    } else {
        keep(m, stage);
        home = stage;
    }
    for (size_t i = 0; i < count; i++) *candidate_for(m, home, shared[i]) = home->index + 1;
}

static void merge_level(merger *m, kn_stage *const *stages, size_t count) {
    if (count == 1) {
        keep(m, stages[0]);
        return;
    }
    m->candidates = (kn_map){0};
    for (size_t i = 0; i < count; i++) merge_or_keep(m, stages[i]);
    kn_arena_reset(m->fleeting);
}

/* A temporary whose readers have all merged with its writer is never stored. */
static void drop_unread_stores(kn_stage *stage) {
    int renumbered[stage->accesses.count];
    size_t kept = 0;
    KN_EACH(access, stage->accesses) {
        bool is_unread = access->stores && access->buffer->home == KN_HOME_TEMPORARY &&
                         !access->buffer->reader_count && !access->buffer->has_parts;
        renumbered[access - stage->accesses.items] = is_unread ? KN_NONE : (int)kept;
        if (is_unread)
            access->buffer->writer = NULL;
        else
            stage->accesses.items[kept++] = *access;
    }
    if (kept == stage->accesses.count) return;
    stage->accesses.count = kept;
    KN_EACH(term, stage->terms) {
        if (kn_has_access(term)) term->access = renumbered[term->access];
    }
    kept = 0;
    KN_EACH(result, stage->results) {
        result->access = renumbered[result->access];
        if (result->best_access != KN_NONE) result->best_access = renumbered[result->best_access];
        if (result->access != KN_NONE) stage->results.items[kept++] = *result;
    }
    stage->results.count = kept;
}

void kn_merge_stages(kn_fusion *fusion) {
    if (fusion->stages.count < 2) return;
    /* The stages that are left go back into the list that is given up for the sorted one. */
    merger m = {fusion, fusion->request->fleeting, {fusion->stages.items, 0, fusion->stages.capacity}};
    sort_by_level(fusion, find_levels(fusion));
    kn_stage *const *stages = fusion->stages.items;
    for (size_t first = 0, end = 0; first < fusion->stages.count; first = end) {
        while (end < fusion->stages.count && stages[end]->level == stages[first]->level) end++;
        merge_level(&m, stages + first, end - first);
    }
    fusion->stages = m.merged;
    KN_EACH(stage, fusion->stages) {
        if ((*stage)->results.count > 1) drop_unread_stores(*stage);
    }
}
