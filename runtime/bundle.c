#include "runtime/bundle.h"

#include "runtime/identity.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");

static const char magic[8] = "\x89KERNA\r\n";

/* The header is followed by the manifest, the rows, what they point to, and a checksum of all before it.
 * Texts in fixed fields end in a NUL. */
typedef struct header {
    char magic[8];
    uint64_t version, file_bytes;
    char release[32], identity[40];
    uint64_t manifest_bytes, row_count;
} header;

typedef struct stored_row {
    kn_hash key;
    char target[16];
    uint64_t program_at, code_at, code_bytes, entry;
} stored_row;

enum { CHECKSUM_BYTES = sizeof(uint64_t) };

static const char *row_address(const kn_bundle *bundle, size_t index) {
    return bundle->manifest + bundle->manifest_bytes + index * sizeof(stored_row);
}

static stored_row stored_at(const kn_bundle *bundle, size_t index) {
    stored_row row;
    memcpy(&row, row_address(bundle, index), sizeof row);
    return row;
}

static int compare_keys(kn_hash a, kn_hash b) {
    return a.low != b.low ? (a.low < b.low ? -1 : 1) : (a.high > b.high) - (a.high < b.high);
}

static bool has_sound_rows(const kn_bundle *bundle, size_t end) {
    const char *last_nul = memrchr(bundle->bytes, '\0', end);
    kn_hash previous = {0};
    for (size_t i = 0; i < bundle->row_count; i++) {
        stored_row row = stored_at(bundle, i);
        if (compare_keys(previous, row.key) > 0 || row.target[sizeof row.target - 1] ||
            row.program_at > (size_t)(last_nul - bundle->bytes) || row.code_at > end ||
            row.code_bytes > end - row.code_at || row.entry >= row.code_bytes)
            return false;
        previous = row.key;
    }
    return true;
}

/* The parts that every format version has in common */
static const char *fault_in_envelope(const char *bytes, size_t length, header *head) {
    if (length == 0) return "is damaged: it is empty";
    if (memcmp(bytes, magic, KN_MIN(length, sizeof magic)) != 0)
        return "is damaged, or is no bundle: it does not start as one";
    if (length < sizeof *head + CHECKSUM_BYTES) return "is damaged: it is cut short";
    memcpy(head, bytes, sizeof *head);
    if (head->file_bytes > KN_MAX_BUNDLE_BYTES) return "is damaged: its size passes the limit of 1 GiB";
    if (head->file_bytes > length) return "is damaged: it is cut short";
    if (head->file_bytes < length) return "is damaged: it goes on past its end";
    uint64_t checksum = kn_checksum(bytes, length - CHECKSUM_BYTES);
    if (memcmp(&checksum, bytes + length - CHECKSUM_BYTES, CHECKSUM_BYTES) != 0)
        return "is damaged: its checksum does not match";
    return NULL;
}

const char *kn_bundle_open(const void *bytes, size_t length, kn_bundle *bundle) {
    header head;
    const char *start = bytes, *fault = fault_in_envelope(start, length, &head);
    if (fault) return fault;
    if (head.version != KN_BUNDLE_VERSION) return "has a format version that only a later release can read";
    size_t end = length - CHECKSUM_BYTES, room = end - sizeof head;
    *bundle = (kn_bundle){start,
                          length,
                          start + offsetof(header, release),
                          start + offsetof(header, identity),
                          start + sizeof head,
                          head.manifest_bytes,
                          head.row_count};
    bool is_sound = !head.release[sizeof head.release - 1] && !head.identity[sizeof head.identity - 1] &&
                    head.manifest_bytes <= room &&
                    head.row_count <= (room - head.manifest_bytes) / sizeof(stored_row) &&
                    has_sound_rows(bundle, end);
    return is_sound ? NULL : "is damaged: its table of kernels does not fit it";
}

/* One byte past the announced end shows whether the file goes on. */
static size_t bytes_wanted(const char *bytes, size_t length) {
    header head;
    if (length < sizeof head + CHECKSUM_BYTES) return sizeof head + CHECKSUM_BYTES;
    memcpy(&head, bytes, sizeof head);
    bool is_bundle = memcmp(head.magic, magic, sizeof magic) == 0 && head.file_bytes <= KN_MAX_BUNDLE_BYTES;
    return is_bundle ? head.file_bytes + 1 : 0;
}

int kn_bundle_read(int file, char **bytes, size_t *length) {
    enum { FIRST_BYTES = 1 << 20 };
    *bytes = NULL;
    *length = 0;
    for (size_t wanted, room = 0; *length < (wanted = bytes_wanted(*bytes, *length));) {
        if (*length == room) {
            room = KN_MIN(wanted, KN_MAX(4 * room, FIRST_BYTES));
            char *grown = realloc(*bytes, room);
            if (!grown) return ENOMEM;
            *bytes = grown;
        }
        ssize_t count = TEMP_FAILURE_RETRY(read(file, *bytes + *length, room - *length));
        if (count <= 0) return count < 0 ? errno : 0;
        *length += (size_t)count;
    }
    return 0;
}

bool kn_bundle_is_current(const kn_bundle *bundle) {
    return strcmp(bundle->identity, kn_build_identity) == 0;
}

kn_bundle_row kn_bundle_row_at(const kn_bundle *bundle, size_t index) {
    stored_row row = stored_at(bundle, index);
    return (kn_bundle_row){row.key,
                           row_address(bundle, index) + offsetof(stored_row, target),
                           bundle->bytes + row.program_at,
                           {(void *)(bundle->bytes + row.code_at), row.code_bytes, row.entry}};
}

bool kn_bundle_find(const kn_bundle *bundle, kn_hash key, kn_bundle_row *row) {
    for (size_t low = 0, high = bundle->row_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        *row = kn_bundle_row_at(bundle, middle);
        int order = compare_keys(row->key, key);
        if (order == 0) return true;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

static int by_key(const void *left, const void *right) {
    const kn_bundle_row *a = left, *b = right;
    int order = compare_keys(a->key, b->key);
    return order ? order : strcmp(a->program, b->program);
}

/* Each distinct text and each key's code is stored once. Returns where the last ends. */
static size_t place_rows(kn_arena *arena, const kn_bundle_row *rows, stored_row *stored, size_t count,
                         size_t end) {
    kn_map places = {0};
    for (size_t i = 0; i < count; i++) {
        size_t text_bytes = strlen(rows[i].program) + 1;
        size_t *text_at = kn_map_at(arena, &places, rows[i].program, text_bytes);
        if (!*text_at) *text_at = (end += text_bytes) - text_bytes;
        bool is_shared = i && kn_hash_equal(rows[i - 1].key, rows[i].key);
        stored[i] = (stored_row){rows[i].key, .program_at = *text_at, is_shared ? stored[i - 1].code_at : end,
                                 rows[i].image.size, rows[i].image.entry};
        (void)snprintf(stored[i].target, sizeof stored[i].target, "%s", rows[i].target);
        if (!is_shared) end += rows[i].image.size;
    }
    return end;
}

const char *kn_bundle_write(kn_arena *arena, kn_bundle_row *rows, size_t count, const char *manifest,
                            size_t *length) {
    if (count) qsort(rows, count, sizeof *rows, by_key);
    header head = {.version = KN_BUNDLE_VERSION,
                   .release = KERNA_VERSION,
                   .manifest_bytes = strlen(manifest),
                   .row_count = count};
    memcpy(head.magic, magic, sizeof magic);
    (void)snprintf(head.identity, sizeof head.identity, "%s", kn_build_identity);
    stored_row *stored = KN_NEW(arena, stored_row, count);
    size_t rows_at = sizeof head + head.manifest_bytes;
    size_t end = place_rows(arena, rows, stored, count, rows_at + count * sizeof *stored);
    *length = head.file_bytes = end + CHECKSUM_BYTES;
    if (*length > KN_MAX_BUNDLE_BYTES)
        kn_raise(KERNA_ERROR_LIMIT, "the bundle, of %zu bytes, passes the limit of 1 GiB", *length);

    char *bytes = KN_NEW(arena, char, *length);
    memcpy(bytes, &head, sizeof head);
    memcpy(bytes + sizeof head, manifest, head.manifest_bytes);
    memcpy(bytes + rows_at, stored, count * sizeof *stored);
    for (size_t i = 0; i < count; i++) {
        memcpy(bytes + stored[i].program_at, rows[i].program, strlen(rows[i].program) + 1);
        memcpy(bytes + stored[i].code_at, rows[i].image.bytes, rows[i].image.size);
    }
    uint64_t checksum = kn_checksum(bytes, end);
    memcpy(bytes + end, &checksum, sizeof checksum);
    return bytes;
}
