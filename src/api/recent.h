/* The calls that a program has planned. When they pass a bound in bytes, the least recently used go. */
#pragma once

#include "api/context.h"

#include "runtime/fork.h"
#include "support/hash_table.h"

/* A call's place among them */
typedef struct kn_recent_entry {
    kn_hash_link link; /* first, so that it leads back to its entry */
    TAILQ_ENTRY(kn_recent_entry) by_use;
    kerna_call *call;
    size_t bytes;
    uint64_t window_start, window_calls; /* a reading of `lookups`, and how many since then have found it */
} kn_recent_entry;

typedef struct kn_recent {
    kn_lock lock;
    kn_hash_table by_key;
    TAILQ_HEAD(kn_recent_list, kn_recent_entry) by_use; /* the latest first */
    size_t bytes;
    size_t siblings; /* the other sections of the same program, with which it shares the bound */
    uint64_t lookups;
} kn_recent;

void kn_recent_init(kn_recent *recent);
void kn_recent_destroy(kn_recent *recent);

/* A call with this key that holds for these weak inputs, with a new reference, or NULL. It marks a flexible
 * call as steady once that makes up a good share of the lookups. */
kerna_call *kn_recent_find(kn_recent *recent, kn_hash key, const kerna_array *inputs);
/* Takes a reference of its own. The call is then found in preference to earlier ones with its key. */
kerna_status kn_recent_add(kn_recent *recent, kn_hash key, kerna_call *call);
