#include "api/log.h"

#include "api/call.h"

#include <stdio.h>

void kn_note_plan(const kerna_call *call) {
    kerna_context *context = call->program->context;
    atomic_fetch_add(&context->plans, 1);
    if (context->store.log) {
        (void)fprintf(stderr,
                      "kerna: plan: no recent call has these operands; kernels %zu, temporaries %zu bytes\n",
                      call->plan.kernel_count, call->plan.temporary_bytes);
    }
}

void kn_note_flaw(const kerna_call *call) {
    kerna_context *context = call->program->context;
    atomic_fetch_add(&context->unproved, 1);
    if (context->store.log)
        (void)fprintf(stderr, "kerna: proof: the plainest plan serves a call, since in the first one %s\n",
                      call->plan.flaw);
}
