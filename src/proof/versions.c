/* Proves that each load of a buffer that is written in versions sees its own version: after every store that
 * makes it, and before any that makes a later one. Kernels come in the order of their waves, so a short
 * history of each buffer is enough. */
#include "proof/claims.h"

/* Versions count from 1 here, so that 0 means none. */
typedef struct kn_version_history {
    uint32_t wave;                    /* in hand */
    uint32_t settled, stored, loaded; /* the latest that is stored before this wave, stored, and loaded */
    /* In this wave: the first kernel that touches the buffer, and what the wave does with it. */
    const kn_kernel *kernel;
    bool has_other_kernels, has_loads, has_stores;
} history;

static history *history_of(kn_proof *proof, const kn_buffer *buffer, const kn_kernel *kernel) {
    kn_arena *arena = proof->fusion->arena;
    uintptr_t address = (uintptr_t)buffer;
    size_t *number = kn_map_at(arena, &proof->history_numbers, &address, sizeof address);
    if (!*number) {
        KN_PUSH(arena, proof->histories, KN_NEW(arena, history, 1));
        *number = proof->histories.count;
    }
    history *past = proof->histories.items[*number - 1];
    if (!past->kernel || past->wave != kernel->wave)
        *past = (history){kernel->wave, past->stored, past->stored, past->loaded, kernel};
    past->has_other_kernels |= past->kernel != kernel;
    return past;
}

static const char *note_access(history *past, const kn_access *access) {
    uint32_t version = access->version + 1;
    if (access->stores) {
        if (version <= past->loaded) return "a version of an array is loaded before it is stored";
        if (version < past->stored || (past->has_stores && version != past->stored))
            return "the versions of an array are stored out of order";
        past->stored = version;
        past->has_stores = true;
    } else {
        if (version < past->settled) return "a version of an array is loaded after it is overwritten";
        if (past->has_stores && version >= past->stored)
            return "a version of an array is loaded before it is stored";
        past->loaded = KN_MAX(past->loaded, version);
        past->has_loads = true;
    }
    bool races = past->has_loads && past->has_stores && past->has_other_kernels;
    return races ? "one kernel stores to an array while another loads it" : NULL;
}

const char *kn_prove_versions(kn_proof *proof, const kn_kernel *kernel) {
    KN_EACH(stage, kernel->stages) {
        if ((*stage)->guards_outputs) proof->checked_wave = kernel->wave + 1;
        KN_EACH(access, (*stage)->accesses) {
            const kn_buffer *buffer = access->buffer;
            if (buffer && access->stores && buffer->home == KN_HOME_OUTPUT)
                proof->first_storing_wave = KN_MIN(proof->first_storing_wave, kernel->wave);
            if (!buffer || !buffer->has_parts) continue;
            const char *flaw = note_access(history_of(proof, buffer, kernel), access);
            if (flaw) return flaw;
        }
    }
    return proof->first_storing_wave < proof->checked_wave
               ? "an output is stored before the indices are checked"
               : NULL;
}
