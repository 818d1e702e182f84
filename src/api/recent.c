#include "api/call.h"

enum {
    /* Calls with one key differ in what they assume of weak inputs, and a lookup tries each. */
    MOST_WITH_ONE_KEY = 64,
    /* Any program has room for this many plans, up to a limit, even if they pass the other bounds. */
    ASSURED_PLANS = 64,
    ASSURED_BYTES = 64 << 20,
    /* All of a context's programs together keep about this many times the bound for one. */
    PROGRAMS_WITH_FULL_BOUND = 4
};

void kn_recent_init(kn_recent *recent) {
    kn_lock_init(&recent->lock);
    TAILQ_INIT(&recent->by_use);
}

static void release_all(struct kn_recent_list *entries) {
    for (kn_recent_entry *entry; (entry = TAILQ_FIRST(entries));) {
        TAILQ_REMOVE(entries, entry, by_use);
        kn_call_release(entry->call);
    }
}

void kn_recent_destroy(kn_recent *recent) {
    kn_recent_entry *latest = TAILQ_FIRST(&recent->by_use);
    if (latest) latest->call->program->context->plan_bytes -= recent->bytes;
    release_all(&recent->by_use);
    kn_hash_table_free(&recent->by_key);
    kn_lock_destroy(&recent->lock);
}

static const kn_thresholds *thresholds_of(const kerna_call *call) {
    return &call->program->context->tuning.thresholds;
}

static void count_call(const kn_recent *recent, kn_recent_entry *entry) {
    uint64_t steady_calls = (uint64_t)thresholds_of(entry->call)->steady_calls;
    if (recent->lookups - entry->window_start >= 4 * steady_calls) {
        entry->window_start = recent->lookups;
        entry->window_calls = 0;
    }
    if (++entry->window_calls >= steady_calls) entry->call->is_steady = true;
}

kerna_call *kn_recent_find(kn_recent *recent, kn_hash key, const kerna_array *inputs) {
    kn_lock_acquire(&recent->lock);
    recent->lookups++;
    kn_recent_entry *entry = (kn_recent_entry *)kn_hash_table_find(&recent->by_key, key);
    while (entry && !kn_call_holds_for(entry->call, inputs))
        entry = (kn_recent_entry *)kn_hash_table_next(&entry->link);
    if (entry && entry != TAILQ_FIRST(&recent->by_use)) {
        TAILQ_REMOVE(&recent->by_use, entry, by_use);
        TAILQ_INSERT_HEAD(&recent->by_use, entry, by_use);
    }
    if (entry && entry->call->plan.is_flexible && entry->call->is_compiled) count_call(recent, entry);
    kerna_call *found = entry ? kn_call_retain(entry->call) : NULL;
    kn_lock_release(&recent->lock);
    return found;
}

static size_t bytes_of(const kerna_call *call) {
    size_t stand_in_bytes = call->stand_in ? sizeof *call + call->stand_in->arena.bytes : 0;
    return sizeof *call + call->arena.bytes + call->section_bytes + stand_in_bytes;
}

static void drop(kn_recent *recent, kn_recent_entry *entry, struct kn_recent_list *dropped) {
    kn_hash_table_remove(&recent->by_key, &entry->link);
    TAILQ_REMOVE(&recent->by_use, entry, by_use);
    TAILQ_INSERT_HEAD(dropped, entry, by_use);
    recent->bytes -= entry->bytes;
    entry->call->program->context->plan_bytes -= entry->bytes;
}

static size_t bound_for(const kn_recent *recent, const kn_recent_entry *entry) {
    size_t for_one = (size_t)thresholds_of(entry->call)->plan_bytes,
           for_all = PROGRAMS_WITH_FULL_BOUND * for_one;
    size_t of_others = entry->call->program->context->plan_bytes - recent->bytes;
    size_t left = for_all - KN_MIN(of_others, for_all);
    size_t assured = KN_MIN(ASSURED_PLANS * entry->bytes, (size_t)ASSURED_BYTES);
    return KN_MAX(KN_MIN(for_one, left), assured);
}

/* The bound does not count the new entry, which is kept whatever its size. */
static void make_room(kn_recent *recent, const kn_recent_entry *entry, struct kn_recent_list *dropped) {
    kn_hash_link *rival = kn_hash_table_find(&recent->by_key, entry->link.key);
    for (int i = 1; rival && i < MOST_WITH_ONE_KEY; i++) rival = kn_hash_table_next(rival);
    if (rival) drop(recent, (kn_recent_entry *)rival, dropped);

    size_t bound = bound_for(recent, entry);
    while (recent->bytes > bound / (recent->siblings + 1))
        drop(recent, TAILQ_LAST(&recent->by_use, kn_recent_list), dropped);
}

kerna_status kn_recent_add(kn_recent *recent, kn_hash key, kerna_call *call) {
    struct kn_recent_list dropped = TAILQ_HEAD_INITIALIZER(dropped);
    kn_recent_entry *entry = &call->entry;
    *entry = (kn_recent_entry){.link.key = key, .call = call, .bytes = bytes_of(call), .window_calls = 1};
    kn_lock_acquire(&recent->lock);
    entry->window_start = recent->lookups;
    make_room(recent, entry, &dropped);
    kerna_status status = kn_hash_table_add(&recent->by_key, &entry->link);
    if (status == KERNA_OK) {
        TAILQ_INSERT_HEAD(&recent->by_use, entry, by_use);
        recent->bytes += entry->bytes;
        call->program->context->plan_bytes += entry->bytes;
        kn_call_retain(call);
    }
    kn_lock_release(&recent->lock);
    /* This is outside the lock, since giving back their kernels takes another. */
    release_all(&dropped);
    return status;
}
