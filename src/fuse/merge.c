/* Stages of one shape share a pass if they read the same operand, feed the same stage, or one needs of the
 * other only the value at the same point. */
#include "fuse/stage.h"

typedef struct merger {
    kn_planner *p;
    kn_stages merged;
    kn_map open; /* from a level, a shape and something shared, to the latest stage that has them */
} merger;

static bool have_one_shape(const kn_stage *a, const kn_stage *b) {
    if (a->background || b->background || a->is_background || b->is_background) return false;
    if ((kn_is_ragged(a) || kn_is_ragged(b)) &&
        (a->segments != b->segments || kn_is_ragged(a) != kn_is_ragged(b)))
        return false;
    bool both_reduce = kn_reduces(a) && kn_reduces(b);
    for (int i = 0; a->rank == b->rank && i < a->rank; i++) {
        if (a->axes[i].extent != b->axes[i].extent ||
            (both_reduce && a->axes[i].reduced != b->axes[i].reduced))
            return false;
    }
    return a->rank == b->rank;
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

static void find_levels(kn_planner *p) {
    size_t phase = 0, phase_level = 0, highest = 0;
    KN_EACH(item, p->stages) {
        kn_stage *stage = *item;
        if (stage->phase > phase) {
            phase = stage->phase;
            phase_level = highest + 1;
        }
        stage->level = phase_level;
        stage->index = (size_t)(item - p->stages.items);
        KN_EACH(access, stage->accesses) {
            kn_stage *source = kn_source_of(access);
            if (access->buffer && !access->stores) access->buffer->reader_count++;
            if (access->buffer && !access->stores)
                stage->level = KN_MAX(stage->level, access->buffer->ready_level);
            if (!source) continue;
            stage->level = KN_MAX(stage->level, source->level + (forwarded_term(stage, access) == KN_NONE));
            source->consumer = source->consumer ? source->consumer : stage;
        }
        if (stage->background) stage->level = KN_MAX(stage->level, stage->background->level + 1);
        kn_buffer *target = stage->accesses.items[stage->results.items[0].access].buffer;
        if (target->has_parts) target->ready_level = KN_MAX(target->ready_level, stage->level + 1);
        highest = KN_MAX(highest, stage->level);
        if (stage->runs_last) stage->level = p->stages.count;
    }
}

static int by_level(const void *left, const void *right) {
    const kn_stage *a = *(kn_stage *const *)left, *b = *(kn_stage *const *)right;
    if (a->level != b->level) return a->level < b->level ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

static bool can_merge(const kn_stage *into, const kn_stage *stage) {
    size_t size = into->terms.count + into->results.count + stage->terms.count;
    if (size > KN_STAGE_TERMS || into->level != stage->level || !have_one_shape(into, stage)) return false;
    KN_EACH(access, stage->accesses) {
        const kn_stage *source = kn_source_of(access);
        if (source == into ? forwarded_term(stage, access) == KN_NONE : source && source->index > into->index)
            return false;
    }
    return true;
}

/* Copies a term, and first those that it needs. `copies` holds each copy's index + 1. */
static int copy_term(kn_planner *p, kn_stage *into, const kn_stage *from, int index, int *copies) {
    if (copies[index]) return copies[index] - 1;
    kn_term term = from->terms.items[index];
    const kn_access *access = kn_has_access(&term) ? &from->accesses.items[term.access] : NULL;
    int copy = KN_NONE;
    if (access && kn_source_of(access) == into) {
        copy = forwarded_term(from, access);
        access->buffer->reader_count--;
    } else {
        for (int i = 0; i < kn_argument_count(from, &term); i++)
            term.args[i] = copy_term(p, into, from, term.args[i], copies);
        if (access) term.access = kn_add_access(p, into, *access);
        copy = kn_add_term(p, into, term);
    }
    copies[index] = copy + 1;
    return copy;
}

static void merge(kn_planner *p, kn_stage *into, const kn_stage *stage) {
    int *copies = KN_NEW(p->arena, int, stage->terms.count);
    kn_result result = stage->results.items[0];
    result.term = copy_term(p, into, stage, result.term, copies);
    if (result.position != KN_NONE) result.position = copy_term(p, into, stage, result.position, copies);
    result.access = kn_add_access(p, into, stage->accesses.items[result.access]);
    KN_PUSH(p->arena, into->results, result);
    for (int i = 0; i < stage->rank; i++) into->axes[i].reduced |= stage->axes[i].reduced;
    /* Entries that need no rows are as good as any dense axis. */
    if (into->segments && into->segments != stage->segments) {
        into->segments = NULL;
        into->axes[0].role = KN_ROLE_DENSE;
    }
}

static size_t *open_stage(merger *m, const kn_stage *stage, const void *shared) {
    int64_t key[] = {(int64_t)stage->level, kn_point_count(stage), stage->rank, (intptr_t)shared};
    return kn_map_at(m->p->arena, &m->open, key, sizeof key);
}

/* Lists what the stage could share with another. */
static size_t list_shared(const kn_stage *stage, const void **shared) {
    size_t count = 0;
    KN_EACH(access, stage->accesses) {
        const kn_buffer *buffer = access->buffer;
        if (!buffer || buffer->home == KN_HOME_SCALARS) continue;
        bool is_whole = kn_footprint(stage, access) == kn_point_count(stage) * kn_size(access->dtype);
        if (is_whole && (buffer->reader_count <= KN_MANY_READERS || kn_point_count(stage) > KN_SMALL_POINTS))
            shared[count++] = buffer;
    }
    if (stage->consumer && kn_reduces(stage)) shared[count++] = stage->consumer;
    return count;
}

static void place(merger *m, kn_stage *stage) {
    const void **shared = KN_NEW(m->p->arena, const void *, stage->accesses.count + 1);
    size_t count = list_shared(stage, shared);
    kn_stage *home = NULL;
    for (size_t i = 0; i < count && !home; i++) {
        size_t found = *open_stage(m, stage, shared[i]);
        if (found && can_merge(m->merged.items[found - 1], stage)) home = m->merged.items[found - 1];
    }
    if (home) {
        merge(m->p, home, stage);
    } else {
        home = stage;
        stage->index = m->merged.count;
        KN_PUSH(m->p->arena, m->merged, stage);
    }
    for (size_t i = 0; i < count; i++) *open_stage(m, home, shared[i]) = home->index + 1;
}

static void drop_unread_stores(kn_planner *p, kn_stage *stage) {
    int *renumbered = KN_NEW(p->arena, int, stage->accesses.count);
    size_t kept = 0;
    KN_EACH(access, stage->accesses) {
        bool is_unread =
            access->stores && access->buffer->home == KN_HOME_TEMPORARY && !access->buffer->reader_count;
        renumbered[access - stage->accesses.items] = is_unread ? KN_NONE : (int)kept;
        if (is_unread)
            access->buffer->writer = NULL;
        else
            stage->accesses.items[kept++] = *access;
    }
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

void kn_merge_stages(kn_planner *p) {
    if (p->stages.count < 2) return;
    find_levels(p);
    qsort((void *)p->stages.items, p->stages.count, sizeof(kn_stage *), by_level);
    merger m = {p};
    KN_EACH(stage, p->stages) place(&m, *stage);
    p->stages = m.merged;
    KN_EACH(stage, p->stages) drop_unread_stores(p, *stage);
}
