/* The memory that planning works in. A context keeps one spare, since to take memory from the system anew
 * would be a good part of a small plan's time. */
#pragma once

#include "support/arena.h"

/* Both arenas may hold what an earlier plan left, so their user first resets them. */
typedef struct kn_workbench {
    kn_arena arena;    /* lasts until the call is made */
    kn_arena fleeting; /* is emptied between passes */
} kn_workbench;

/* The spare one, or a new one. NULL if memory runs out. */
kn_workbench *kn_take_workbench(kn_workbench *_Atomic *spare);
/* These take NULL. */
void kn_return_workbench(kn_workbench *_Atomic *spare, kn_workbench *bench);
void kn_free_workbench(kn_workbench *bench);
