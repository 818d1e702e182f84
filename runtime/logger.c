#include "runtime/logger.h"

#include "support/printable.h"
#include "support/stack.h"

#include <stdio.h>

typedef struct entry {
    const kn_log *log;
    kerna_log_level level;
    bool host_wants_it;
    kn_arena arena;
    const char *line;
} entry;

const char *kn_subject_text(kn_arena *arena, kn_subject subject) {
    return subject.describe ? subject.describe(arena, subject.call) : subject.call;
}

static kerna_status ask_host(void *argument) {
    entry *e = argument;
    e->host_wants_it = e->log->host.wants(e->log->host.user, e->level);
    return KERNA_OK;
}

static bool host_wants(const kn_log *log, kerna_log_level level) {
    entry e = {log, level, .host_wants_it = log->host.write};
    if (log->host.wants) kn_on_own_stack(ask_host, &e);
    return e.host_wants_it;
}

bool kn_log_wants(const kn_log *log, kerna_log_level level) {
    return log->prints || host_wants(log, level);
}

static kerna_status tell_host(void *argument) {
    const entry *e = argument;
    e->log->host.write(e->log->host.user, e->level, e->line);
    return KERNA_OK;
}

typedef struct draft {
    entry *entry;
    const char *event;
    kn_subject subject;
} draft;

/* An event may quote a path or one of LLVM's messages, which must not break the line. */
static void compose(void *argument) {
    const draft *d = argument;
    kn_arena *arena = &d->entry->arena;
    d->entry->line = kn_arena_format(arena, "%s; call: %s", kn_printable(arena, d->event, KN_MESSAGE_BYTES),
                                     kn_subject_text(arena, d->subject));
}

void kn_log_line(const kn_log *log, kerna_log_level level, kn_subject subject, const char *format, ...) {
    entry e = {log, level, host_wants(log, level)};
    if (!log->prints && !e.host_wants_it) return;
    char event[KN_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(event, sizeof event, format, arguments);
    va_end(arguments);
    if (kn_try(compose, &(draft){&e, event, subject}) == KERNA_OK) {
        if (log->prints) (void)fprintf(stderr, "kerna: %s\n", e.line);
        if (e.host_wants_it) kn_on_own_stack(tell_host, &e);
    }
    kn_arena_free(&e.arena);
}
