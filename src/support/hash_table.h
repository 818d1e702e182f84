/* A hash table of links that their owners embed and free. Several links may have one key. */
#pragma once

#include "support/map.h"

typedef struct kn_hash_link {
    kn_hash key;
    struct kn_hash_link *next; /* in its bucket */
} kn_hash_link;

/* A zeroed kn_hash_table is empty. */
typedef struct kn_hash_table {
    kn_hash_link **buckets;
    size_t bucket_count, count;
} kn_hash_table;

static inline kn_hash_link *kn_first_with_key(kn_hash_link *link, kn_hash key) {
    while (link && !kn_hash_equal(link->key, key)) link = link->next;
    return link;
}

/* The link with this key that was added last, or NULL. */
static inline kn_hash_link *kn_hash_table_find(const kn_hash_table *table, kn_hash key) {
    return table->count ? kn_first_with_key(table->buckets[key.low & (table->bucket_count - 1)], key) : NULL;
}

/* The link with the same key that was added before this one, or NULL. */
static inline kn_hash_link *kn_hash_table_next(const kn_hash_link *link) {
    return kn_first_with_key(link->next, link->key);
}

/* Adds nothing if memory runs out. */
kerna_status kn_hash_table_add(kn_hash_table *table, kn_hash_link *link);
void kn_hash_table_remove(kn_hash_table *table, kn_hash_link *link);
/* `visit` may free its link, if the table is freed next. */
void kn_hash_table_visit(const kn_hash_table *table, void (*visit)(kn_hash_link *));
/* Leaves the links alone. */
void kn_hash_table_free(kn_hash_table *table);
