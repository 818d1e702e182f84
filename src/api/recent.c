#include "api/call.h"

enum { MAX_BYTES = 64 << 20 }; /* of the calls other than the latest, which is kept whatever its size */

static size_t bytes_of(const kerna_call *call) {
    return call->arena.bytes + call->section_bytes + (call->stand_in ? call->stand_in->arena.bytes : 0);
}

/* Moves the entries before `from` back by one, over the entry at `from`. */
static void put_first(kn_recent *recent, size_t from, struct kn_recent_entry entry) {
    if (from) memmove(recent->entries + 1, recent->entries, from * sizeof entry);
    recent->entries[0] = entry;
}

kerna_call *kn_recent_find(kn_recent *recent, kn_hash key, const kerna_array *inputs) {
    kerna_call *found = NULL;
    kn_lock_acquire(&recent->lock);
    for (size_t i = 0; i < recent->count && !found; i++) {
        struct kn_recent_entry entry = recent->entries[i];
        if (kn_hash_equal(entry.key, key) && kn_call_holds_for(entry.call, inputs)) {
            found = kn_call_retain(entry.call);
            put_first(recent, i, entry);
        }
    }
    kn_lock_release(&recent->lock);
    return found;
}

void kn_recent_add(kn_recent *recent, kn_hash key, kerna_call *call) {
    kn_call_retain(call);
    kerna_call *dropped[KN_RECENT_CALLS];
    size_t count = 0;
    kn_lock_acquire(&recent->lock);
    while (recent->count == KN_RECENT_CALLS || recent->bytes > MAX_BYTES / (recent->siblings + 1)) {
        dropped[count] = recent->entries[--recent->count].call;
        recent->bytes -= bytes_of(dropped[count++]);
    }
    put_first(recent, recent->count++, (struct kn_recent_entry){key, call});
    recent->bytes += bytes_of(call);
    kn_lock_release(&recent->lock);
    /* This is outside the lock, since giving back their kernels takes another. */
    while (count) kn_call_release(dropped[--count]);
}

void kn_recent_clear(kn_recent *recent) {
    while (recent->count) kn_call_release(recent->entries[--recent->count].call);
}
