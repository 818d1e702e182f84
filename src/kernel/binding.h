/* Splits a scheduled kernel into a form, which many calls can share, and this call's arguments for it. */
#pragma once

#include "kernel/form.h"

/* An address that is known only at launch: an offset from the start of one of the call's buffers. */
typedef struct kn_pointer {
    kn_home home;
    uint32_t index; /* of an input, output or table; else 0 */
    int64_t offset;
} kn_pointer;

typedef struct kn_binding {
    kn_form form;
    KN_LIST(int64_t) parameters;
    KN_LIST(kn_pointer) pointers;
    int64_t task_count;
    int64_t tasks_per_poll; /* the most to run before looking for an interrupt */
    int64_t scratch_bytes;
    kn_tactic_set tactics; /* that the kernel has */
} kn_binding;

/* It lives in the schedule's arena, and borrows the stages' terms and results. */
kn_binding kn_bind_schedule(const kn_schedule *schedule);
