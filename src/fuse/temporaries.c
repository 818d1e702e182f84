/* Places whole temporaries in the call's memory. Each takes a slot from the wave that writes it to the last
 * that reads it. A slot is as large as the largest temporary that it ever holds, so offsets come last. */
#include "fuse/stage.h"

enum {
    SIZE_CLASSES = 64,
    /* A temporary may take a slot this many classes above its own. If a small one that lasts long took a huge
     * slot, the next huge one would need another. */
    ROOMIER_CLASSES = 2
};

typedef struct slot {
    int64_t bytes;
    KN_LIST(kn_buffer *) tenants;
    struct slot *next; /* in the list of free or of ending slots that it is on */
} slot;

typedef struct allocator {
    kn_arena *arena;
    KN_LIST(slot *) slots;
    slot *free[SIZE_CLASSES]; /* by the size's highest bit */
    slot **ending;            /* by the last wave that uses them */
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

static void place(allocator *a, kn_buffer *buffer) {
    slot *home = find_slot(a, buffer->bytes);
    home->bytes = KN_MAX(home->bytes, buffer->bytes);
    KN_PUSH(a->arena, home->tenants, buffer);
    push(&a->ending[buffer->last_wave], home);
    buffer->is_placed = true;
}

static void end_wave(allocator *a, size_t wave) {
    while (a->ending[wave]) {
        slot *done = pop(&a->ending[wave]);
        push(&a->free[size_class(done->bytes)], done);
    }
}

void kn_place_temporaries(kn_planner *p) {
    size_t wave_count = p->kernels.count ? p->kernels.items[p->kernels.count - 1]->wave + 1 : 0, wave = 0;
    allocator a = {p->arena, .ending = KN_NEW(p->arena, slot *, wave_count)};
    KN_EACH(kernel, p->kernels) {
        for (; wave < (*kernel)->wave; wave++) end_wave(&a, wave);
        KN_EACH(stage, (*kernel)->stages) {
            KN_EACH(access, (*stage)->accesses) {
                if (access->stores && access->buffer->home == KN_HOME_TEMPORARY && !access->buffer->is_placed)
                    place(&a, access->buffer);
            }
        }
    }
    KN_EACH(item, a.slots) {
        KN_EACH(tenant, (*item)->tenants) (*tenant)->offset = p->temporary_bytes;
        p->temporary_bytes = kn_add_bytes(p->temporary_bytes, (*item)->bytes);
    }
}
