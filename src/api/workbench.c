#include "api/workbench.h"

#include "runtime/interrupt.h"

#include <stdatomic.h>
#include <stdlib.h>

kn_workbench *kn_take_workbench(kn_workbench *_Atomic *spare) {
    kn_workbench *bench = atomic_exchange(spare, NULL);
    if (!bench) bench = calloc(1, sizeof *bench);
    /* Planning takes memory all along, so its arenas are where it looks for an interrupt. */
    if (bench) bench->arena.poll = bench->fleeting.poll = kn_check_interrupt;
    return bench;
}

void kn_return_workbench(kn_workbench *_Atomic *spare, kn_workbench *bench) {
    enum { MOST_KEPT = 256 << 10 };
    bool is_kept = bench && bench->arena.bytes + bench->fleeting.bytes <= MOST_KEPT;
    kn_free_workbench(is_kept ? atomic_exchange(spare, bench) : bench);
}

void kn_free_workbench(kn_workbench *bench) {
    if (!bench) return;
    kn_arena_free(&bench->arena);
    kn_arena_free(&bench->fleeting);
    free(bench);
}
