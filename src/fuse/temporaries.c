/* Places whole temporaries in the call's memory, so that those that are never live together share it.
 *
 * Each takes a *slot* from the wave that writes it to the last wave that reads it. A slot is as large as the
 * largest temporary that it ever holds, so the offsets are known only at the end. */
#include "fuse/fusion.h"
#include "fuse/measure.h"

enum {
    SIZE_CLASSES = 64, /* by a size's highest bit */
    /* A temporary may take a slot this many classes above its own. If a small one that lasts long took a huge
     * slot, the next huge one would need another. */
    ROOMIER_CLASSES = 2
};

typedef struct slot {
    int64_t bytes, offset;
    struct slot *next; /* in the list of free or of ending slots that it is on */
} slot;

typedef struct allocator {
    kn_arena *arena;
    KN_LIST(slot *) slots;
    slot *free[SIZE_CLASSES];
    slot **ending; /* by the last wave that uses them */
    slot **homes;  /* by a temporary's index; NULL until it has one */
} allocator;

static int size_class(int64_t bytes) {
    return 63 - __builtin_clzll((uint64_t)bytes);
}

static void push(slot **list, slot *item) {
    item->next = *list;
    *list = item;
}

static slot *pop(slot **list) {
    slot *item = *list;
    *list = item->next;
    return item;
}

/* A free slot of about the size, or else the largest smaller one, or else a new one. */
static slot *find_slot(allocator *a, int64_t bytes) {
    int own = size_class(bytes);
    for (int size = own; size <= own + ROOMIER_CLASSES && size < SIZE_CLASSES; size++) {
        if (a->free[size]) return pop(&a->free[size]);
    }
    for (int size = own - 1; size >= 0; size--) {
        if (a->free[size]) return pop(&a->free[size]);
    }
    slot *fresh = KN_NEW(a->arena, slot, 1);
    KN_PUSH(a->arena, a->slots, fresh);
    return fresh;
}

static void place_stores(allocator *a, const kn_stage *stage) {
    KN_EACH(access, stage->accesses) {
        const kn_buffer *buffer = access->buffer;
        if (!access->stores || buffer->home != KN_HOME_TEMPORARY || a->homes[buffer->index]) continue;
        slot *home = a->homes[buffer->index] = find_slot(a, buffer->bytes);
        home->bytes = KN_MAX(home->bytes, buffer->bytes);
        push(&a->ending[buffer->last_wave], home);
    }
}

static void end_wave(allocator *a, uint32_t wave) {
    while (a->ending[wave]) {
        slot *done = pop(&a->ending[wave]);
        push(&a->free[size_class(done->bytes)], done);
    }
}

void kn_place_temporaries(kn_fusion *fusion) {
    if (fusion->temporaries.count == 0) return;
    kn_arena *arena = fusion->request->fleeting;
    uint32_t wave = 0, wave_count = fusion->kernels.items[fusion->kernels.count - 1]->wave + 1;
    allocator a = {arena, .ending = KN_NEW(arena, slot *, wave_count),
                   .homes = KN_NEW(arena, slot *, fusion->temporaries.count)};
    KN_EACH(kernel, fusion->kernels) {
        for (; wave < (*kernel)->wave; wave++) end_wave(&a, wave);
        KN_EACH(stage, (*kernel)->stages) place_stores(&a, *stage);
    }
    KN_EACH(item, a.slots) {
        (*item)->offset = fusion->temporary_bytes;
        fusion->temporary_bytes = kn_add_bytes(fusion->temporary_bytes, (*item)->bytes);
    }
    for (size_t i = 0; i < fusion->temporaries.count; i++) {
        if (a.homes[i]) fusion->temporaries.items[i]->offset = a.homes[i]->offset;
    }
    kn_arena_reset(arena);
}
