/* A buffer that several stages store is written in versions. A stage that loads it waits for all the stores
 * before it. One that stores waits for all the accesses to earlier versions, but not for the other stores of
 * its own. Merging counts that in levels, and grouping in waves. Both take the stages in an order in which
 * they could run. */
#pragma once

#include "fuse/stage.h"

/* The first level or wave in which the access may be made. */
static inline uint32_t kn_first_turn(const kn_turns *turns, const kn_access *access) {
    if (!access->stores) return turns->written;
    return access->version == turns->version ? turns->version_start : KN_MAX(turns->written, turns->read);
}

static inline void kn_note_turn(kn_turns *turns, const kn_access *access, uint32_t turn) {
    if (!access->stores) {
        turns->read = KN_MAX(turns->read, turn + 1);
        return;
    }
    turns->version_start = kn_first_turn(turns, access);
    turns->version = access->version;
    turns->written = KN_MAX(turns->written, turn + 1);
}

static inline bool kn_takes_turns(const kn_access *access) {
    return access->buffer && access->buffer->has_parts;
}
