#include "support/hash_table.h"

#include <stdlib.h>

static kn_hash_link **bucket_of(const kn_hash_table *table, kn_hash key) {
    return &table->buckets[key.low & (table->bucket_count - 1)];
}

/* Keeps the order within each bucket. */
static kerna_status grow(kn_hash_table *table) {
    enum { FIRST_BUCKETS = 8 };
    kn_hash_table grown = {NULL, KN_MAX(2 * table->bucket_count, (size_t)FIRST_BUCKETS), table->count};
    grown.buckets = (kn_hash_link **)calloc(grown.bucket_count, sizeof *grown.buckets);
    if (!grown.buckets) return kn_fail_memory(grown.bucket_count * sizeof *grown.buckets);
    for (size_t i = 0; i < table->bucket_count; i++) {
        while (table->buckets[i]) {
            kn_hash_link *moved = table->buckets[i], **end = bucket_of(&grown, moved->key);
            table->buckets[i] = moved->next;
            while (*end) end = &(*end)->next;
            moved->next = NULL;
            *end = moved;
        }
    }
    free((void *)table->buckets);
    *table = grown;
    return KERNA_OK;
}

kerna_status kn_hash_table_add(kn_hash_table *table, kn_hash_link *link) {
    kerna_status status = table->count < table->bucket_count ? KERNA_OK : grow(table);
    if (status != KERNA_OK) return status;
    kn_hash_link **bucket = bucket_of(table, link->key);
    link->next = *bucket;
    *bucket = link;
    table->count++;
    return KERNA_OK;
}

void kn_hash_table_remove(kn_hash_table *table, kn_hash_link *link) {
    kn_hash_link **place = bucket_of(table, link->key);
    while (*place != link) place = &(*place)->next;
    *place = link->next;
    table->count--;
}

void kn_hash_table_visit(const kn_hash_table *table, void (*visit)(kn_hash_link *)) {
    for (size_t i = 0; i < table->bucket_count; i++) {
        for (kn_hash_link *link = table->buckets[i], *next; link; link = next) {
            next = link->next;
            visit(link);
        }
    }
}

void kn_hash_table_free(kn_hash_table *table) {
    free((void *)table->buckets);
    *table = (kn_hash_table){0};
}
