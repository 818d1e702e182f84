#include "sharing.h"

#include "fail.h"
#include "sparse.h"

#include <stdlib.h>

void pretend_to_share(session *session) {
    for (size_t i = 0; i < session->input_count; i++) {
        size_t host = session->places[i].host;
        if (!host) continue;
        /* Planning reads no elements. This address is far from any other. */
        uintptr_t address = UINTPTR_MAX / 2 + UINTPTR_MAX / 2 / (session->output_count + 1) * host;
        session->output_views[host - 1].data = (void *)address;
        session->input_views[i].data = (void *)(address + (uintptr_t)session->places[i].shift);
    }
}

static span span_of_elements(const array *operand, const char *name) {
    array elements = array_is_sparse(operand) ? sparse_values(operand) : *operand;
    return array_span(&elements, name);
}

static span widened(span a, span b) {
    return (span){a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
}

static span shifted(span own, int64_t shift) {
    if (__builtin_add_overflow(own.low, shift, &own.low) ||
        __builtin_add_overflow(own.high, shift, &own.high))
        fail("the span of an output and its inputs overflows 64 bits");
    return own;
}

/* `room` has, for each output, the span of the inputs that lie there. */
static void allocate_hosts(session *session, const span *room) {
    for (size_t i = 0; i < session->output_count; i++) {
        if (room[i].low == room[i].high) continue;
        array *output = &session->outputs[i];
        const char *name = kerna_program_output_name(session->program, i);
        array_allocate_span(output, widened(room[i], span_of_elements(output, name)), session->context, name);
    }
}

void share_memory(session *session) {
    span *room = allocate(session->output_count, sizeof *room);
    span *own = allocate(session->input_count, sizeof *own);
    for (size_t i = 0; i < session->input_count; i++) {
        size_t host = session->places[i].host;
        if (!host || array_bytes(&session->inputs[i]) == 0) continue;
        own[i] = span_of_elements(&session->inputs[i], kerna_program_input_name(session->program, i));
        room[host - 1] = widened(room[host - 1], shifted(own[i], session->places[i].shift));
    }
    allocate_hosts(session, room);
    session->snapshots = allocate(session->input_count, sizeof *session->snapshots);
    for (size_t i = 0; i < session->input_count; i++) {
        if (!own[i].high) continue;
        array *input = &session->inputs[i];
        char *live = session->outputs[session->places[i].host - 1].data + session->places[i].shift;
        session->snapshots[session->snapshot_count++] =
            (snapshot){input->data + own[i].low, live + own[i].low, (size_t)(own[i].high - own[i].low)};
        session->input_views[i].data = input->data = live;
    }
    free(own);
    free(room);
    session_restore(session);
}
