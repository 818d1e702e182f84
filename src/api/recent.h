/* The calls that a program has planned lately, bounded in number and in memory. */
#pragma once

#include "api/context.h"

#include "runtime/fork.h"

enum { KN_RECENT_CALLS = 64 };

typedef struct kn_recent {
    kn_lock lock;
    size_t count, bytes;
    size_t siblings; /* the other sections of the same program, with which it shares the bound on memory */
    struct kn_recent_entry {
        kn_hash key;
        kerna_call *call;
    } entries[KN_RECENT_CALLS]; /* the latest first */
} kn_recent;

/* A call with this key that holds for these weak inputs, with a new reference, or NULL. */
kerna_call *kn_recent_find(kn_recent *recent, kn_hash key, const kerna_array *inputs);
/* Takes a reference of its own. */
void kn_recent_add(kn_recent *recent, kn_hash key, kerna_call *call);
void kn_recent_clear(kn_recent *recent);
