/* Where a context's log goes: to stderr, to the host's logger, to both or nowhere. A line is only made if one
 * of them wants it. It says what happened, and ends with the call that it happened to. */
#pragma once

#include "support/arena.h"

typedef struct kn_log {
    bool prints; /* on stderr */
    kerna_logger host;
} kn_log;

/* The call that a line is about. Its text is made on demand, since that takes microseconds. */
typedef struct kn_subject {
    const char *(*describe)(kn_arena *arena, const void *call); /* raises; NULL if `call` is the text */
    const void *call;
} kn_subject;

/* A call's line of a manifest names it, unless that has more bytes than this. */
enum { KN_LONGEST_SUBJECT = 16384 };

/* Raises. */
const char *kn_subject_text(kn_arena *arena, kn_subject subject);

bool kn_log_wants(const kn_log *log, kerna_log_level level);
/* It may call the host, so it is not for a thread that holds a kn_lock or defers forks. If memory runs out,
 * the line is lost. */
void kn_log_line(const kn_log *log, kerna_log_level level, kn_subject subject, const char *format, ...)
    KN_PRINTF(4);
