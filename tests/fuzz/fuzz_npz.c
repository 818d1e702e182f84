/* An input is an archive. Few changes to a member get past its checksum, so an input may also be members that
 * are yet to be packed: for each the line "==> NAME", and then its bytes. */
#include "operand_file.h"

#include <stdio.h>
#include <string.h>
#include <zip.h>

static const char marker[] = "==> ";

static const char *find(const char *from, const char *end, const char *text) {
    const char *found = memmem(from, end - from, text, strlen(text));
    return found ? found : end;
}

static void add_members(zip_t *zip, const char *at, const char *end) {
    while (at < end) {
        const char *name = at + strlen(marker), *next = find(name, end, marker);
        const char *line_end = find(name, next, "\n"), *start = line_end + (line_end < next);
        char own_name[32];
        snprintf(own_name, sizeof own_name, "%.*s", (int)(line_end - name), name);
        zip_source_t *source = zip_source_buffer(zip, start, next - start, 0);
        zip_int64_t index = zip_file_add(zip, own_name, source, 0);
        if (index < 0)
            zip_source_free(source);
        else
            zip_set_file_compression(zip, index, ZIP_CM_STORE, 0);
        at = next;
    }
}

static void try_members(const char *members, size_t length) {
    static char packed[1 << 16];
    zip_source_t *memory = zip_source_buffer_create(NULL, 0, 0, NULL);
    zip_t *zip = zip_open_from_source(memory, ZIP_TRUNCATE, NULL);
    zip_source_keep(memory);
    add_members(zip, members, members + length);
    REQUIRE(zip_close(zip) == 0);
    zip_int64_t got = zip_source_open(memory) == 0 ? zip_source_read(memory, packed, sizeof packed) : 0;
    zip_source_free(memory);
    if (got > 0) try_operand_file(packed, got);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    if (length > 0 && bytes[0] == 'P')
        try_operand_file(bytes, length);
    else if (length >= strlen(marker) && memcmp(bytes, marker, strlen(marker)) == 0)
        try_members((const char *)bytes, length);
    else
        return UNINTERESTING;
    return 0;
}
