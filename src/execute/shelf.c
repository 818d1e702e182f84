#include "execute/shelf.h"

#include "runtime/cpu.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

void kn_shelf_free(kn_shelf *shelf) {
    for (const kn_shelved *each = shelf->newest, *previous; each; each = previous) {
        previous = each->previous;
        free(each->bytes);
        free((void *)each);
    }
}

unsigned kn_shelf_targets(const kn_shelf *shelf) {
    unsigned targets = 0;
    for (const kn_shelved *each = shelf->newest; each; each = each->previous) targets |= each->targets;
    return targets;
}

bool kn_shelf_find(const kn_shelf *shelf, kn_hash key, kn_bundle_row *row) {
    for (const kn_shelved *each = shelf->newest; each; each = each->previous) {
        if (each->targets && kn_bundle_find(&each->bundle, key, row)) return true;
    }
    return false;
}

static const char *list_targets(kn_arena *arena, unsigned targets) {
    kn_text list = {0};
    for (kn_target target = 0; target < KN_TARGET_COUNT; target++) {
        if (targets >> target & 1)
            kn_print(arena, &list, "%s%s", list.count ? "," : "", kn_target_name(target));
    }
    return list.items;
}

static unsigned targets_in(const kn_bundle *bundle) {
    unsigned targets = 0;
    for (size_t i = 0; i < bundle->row_count; i++) {
        kn_target target;
        if (kn_target_from_name(kn_bundle_row_at(bundle, i).target, &target)) targets |= 1U << target;
    }
    return targets;
}

/* As one word of a shell command. */
static const char *quoted(kn_arena *arena, const char *path) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./-";
    if (!path[strspn(path, plain)]) return path;
    kn_text word = {0};
    for (const char *at = path; *at; at++) kn_print(arena, &word, *at == '\'' ? "'\\%c'" : "%c", *at);
    return kn_arena_format(arena, "'%s'", word.items);
}

const char *kn_shelf_describe_unfit(const kn_shelf *shelf, unsigned targets, kn_arena *arena) {
    const kn_shelved *each = shelf->newest;
    while (each && (each->targets & targets || !each->bundle.row_count)) each = each->previous;
    if (!each || !targets) return "";
    const char *name = *each->path ? quoted(arena, each->path) : "BUNDLE";
    const char *fault =
        each->targets
            ? kn_arena_format(arena, "has code for %s, but this needs one of %s",
                              list_targets(arena, each->targets), list_targets(arena, targets))
            : kn_arena_format(arena, "is from another build of Kerna (release %s)", each->bundle.release);
    unsigned wanted = targets_in(&each->bundle);
    unsigned best = 1U << (KN_TARGET_COUNT - 1);
    while (!(best & targets)) best >>= 1;
    if (!(wanted & targets)) wanted |= best;
    return kn_arena_format(arena,
                           "The bundle %s %s, so rebuild it: kerna precompile %s -o new.kerna --target %s\n",
                           *each->path ? name : "in memory", fault, name, list_targets(arena, wanted));
}

kerna_status kn_read_bundle_file(const char *path, char **bytes, kn_bundle *bundle) {
    *bytes = NULL;
    size_t length = 0;
    int file = open(path, O_RDONLY | O_CLOEXEC),
        error = file < 0 ? errno : kn_bundle_read(file, bytes, &length);
    if (file >= 0) close(file);
    errno = error;
    if (error)
        return kn_fail(error == ENOMEM ? KERNA_ERROR_MEMORY : KERNA_ERROR_FILE,
                       "cannot read the bundle %s: %m", path);
    const char *fault = kn_bundle_open(*bytes, length, bundle);
    return fault ? kn_fail(KERNA_ERROR_VALUE, "the bundle %s %s", path, fault) : KERNA_OK;
}

static bool have_equal_bytes(const kn_bundle *a, const kn_bundle *b) {
    return a->length == b->length && memcmp(a->bytes, b->bytes, a->length) == 0;
}

/* Takes the bytes. A bundle that is there already costs nothing more. */
static kerna_status shelve(kn_shelf *shelf, char *bytes, const kn_bundle *bundle, const char *path) {
    const kn_shelved *same = shelf->newest;
    while (same && !have_equal_bytes(&same->bundle, bundle)) same = same->previous;
    size_t size = sizeof(kn_shelved) + strlen(path) + 1;
    kn_shelved *added = same ? NULL : malloc(size);
    if (!added) {
        free(bytes);
        return same ? KERNA_OK : kn_fail_memory(size);
    }
    *added =
        (kn_shelved){shelf->newest, 0, kn_bundle_is_current(bundle) ? targets_in(bundle) : 0, *bundle, bytes};
    memcpy(added->path, path, strlen(path) + 1);
    do added->count = 1 + (added->previous ? added->previous->count : 0);
    while (!atomic_compare_exchange_weak(&shelf->newest, &added->previous, added));
    return KERNA_OK;
}

kerna_status kn_shelf_add_file(kn_shelf *shelf, const char *path) {
    char *bytes = NULL;
    kn_bundle bundle = {0};
    kerna_status status = kn_read_bundle_file(path, &bytes, &bundle);
    if (status == KERNA_OK) return shelve(shelf, bytes, &bundle, path);
    free(bytes);
    return status;
}

kerna_status kn_shelf_add_bytes(kn_shelf *shelf, const void *bytes, size_t length) {
    if (length > KN_MAX_BUNDLE_BYTES)
        return kn_fail(KERNA_ERROR_LIMIT, "the bundle passes the limit of 1 GiB");
    char *copy = malloc(length + 1);
    if (!copy) return kn_fail_memory(length);
    if (length) memcpy(copy, bytes, length);
    kn_bundle bundle;
    const char *fault = kn_bundle_open(copy, length, &bundle);
    if (!fault) return shelve(shelf, copy, &bundle, "");
    free(copy);
    return kn_fail(KERNA_ERROR_VALUE, "the bundle in memory %s", fault);
}
