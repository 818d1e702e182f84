/* Makes a bundler from manifests, or finds one line. Each manifest is a file or bytes in memory, and holds
 * either lines of JSON or an older bundle, which stands for the manifest that it carries. All are opened
 * before any is read, since the old bundles' targets are the default for the new one. */
#include "deploy/manifest.h"

#include "deploy/bundler.h"
#include "deploy/manifest_lines.h"
#include "runtime/bundle.h"
#include "runtime/interrupt.h"
#include "support/map.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* No text in UTF-8 starts with a bundle's first byte. */
enum { BUNDLE_START = 0x89 };

typedef struct reading {
    kerna_context *context;
    const kerna_manifest *manifests;
    size_t count;
    const char *targets, *destination;
    kerna_progress progress;
    void *user;
    size_t calls; /* so far */

    /* The targets of the old bundles, with commas between them. */
    kn_text old_targets;
    kn_map known_targets;

    /* The rest is freed at the end. */
    kn_arena arena;
    KN_LIST(int) opened_files;
    char *bundle_bytes; /* of the bundle file that is being opened */
    kn_line_buffer line;
    kerna_bundler *bundler;
} reading;

static int open_file(reading *r, const char *path) {
    KN_PUSH(&r->arena, r->opened_files, -1); /* now, since making room may raise */
    /* A pipe that has no writer yet must not block here, where nothing could interrupt the wait. */
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) kn_raise(KERNA_ERROR_FILE, "cannot open %s: %m", path);
    r->opened_files.items[r->opened_files.count - 1] = file;
    return file;
}

static kn_manifest_stream open_stream(reading *r, const kerna_manifest *manifest) {
    if (!manifest->name) kn_raise(KERNA_ERROR_VALUE, "a manifest's name is NULL");
    kn_manifest_stream stream = {manifest->name, .file = -1};
    if (manifest->kind == KERNA_MANIFEST_BYTES) {
        if (manifest->length && !manifest->bytes)
            kn_raise(KERNA_ERROR_VALUE, "the bytes of %s are NULL", stream.name);
        stream.next = manifest->length ? manifest->bytes : "";
        stream.end = stream.next + manifest->length;
        return stream;
    }
    if (manifest->kind == KERNA_MANIFEST_PATH)
        stream.file = open_file(r, manifest->name);
    else if (manifest->kind == KERNA_MANIFEST_DESCRIPTOR && manifest->descriptor >= 0)
        stream.file = manifest->descriptor;
    else
        kn_raise(KERNA_ERROR_VALUE, "the manifest %s has an unknown kind, or a negative descriptor",
                 stream.name);
    stream.buffer = KN_NEW(&r->arena, char, KN_STREAM_BUFFER_BYTES);
    return stream;
}

/* Old bundles */

/* Leaves all of the file's bytes in the stream. */
static void read_bundle_file(reading *r, const kerna_manifest *manifest, kn_manifest_stream *stream) {
    if (manifest->kind != KERNA_MANIFEST_PATH || lseek(stream->file, 0, SEEK_SET) != 0)
        kn_raise(KERNA_ERROR_VALUE, "%s: a bundle to rebuild must be a file", stream->name);
    size_t length = 0;
    errno = kn_bundle_read(stream->file, &r->bundle_bytes, &length);
    if (errno)
        kn_raise(errno == ENOMEM ? KERNA_ERROR_MEMORY : KERNA_ERROR_FILE, "cannot read the bundle %s: %m",
                 stream->name);
    stream->next = r->bundle_bytes;
    stream->end = r->bundle_bytes + length;
}

static void note_targets(reading *r, const kn_bundle *bundle) {
    for (size_t i = 0; i < bundle->row_count; i++) {
        const char *target = kn_bundle_row_at(bundle, i).target;
        size_t *is_known = kn_map_at(&r->arena, &r->known_targets, target, strlen(target));
        if (!*is_known) kn_print(&r->arena, &r->old_targets, "%s%s", r->old_targets.count ? "," : "", target);
        *is_known = true;
    }
}

/* Takes a stream of a bundle, and returns one of the manifest that the bundle carries. */
static kn_manifest_stream open_bundle(reading *r, const kerna_manifest *manifest, kn_manifest_stream stream) {
    if (manifest->kind != KERNA_MANIFEST_BYTES) read_bundle_file(r, manifest, &stream);
    kn_bundle bundle;
    const char *fault = kn_bundle_open(stream.next, (size_t)(stream.end - stream.next), &bundle);
    if (fault) kn_raise(KERNA_ERROR_VALUE, "the bundle %s %s", stream.name, fault);
    note_targets(r, &bundle);
    const char *text = KN_COPY(&r->arena, bundle.manifest, bundle.manifest_bytes);
    free(r->bundle_bytes);
    r->bundle_bytes = NULL;
    return (kn_manifest_stream){stream.name, text, text + bundle.manifest_bytes, .file = -1};
}

/* Lines of JSON */

/* A new bundle may replace the old one, which it can stand for, but must not replace a manifest. */
static void refuse_to_overwrite(int file, const char *name, const char *destination) {
    struct stat source, target;
    if (!destination || file < 0 || fstat(file, &source) != 0 || stat(destination, &target) != 0) return;
    if (S_ISREG(source.st_mode) && source.st_dev == target.st_dev && source.st_ino == target.st_ino)
        kn_raise(KERNA_ERROR_VALUE, "the bundle would overwrite the manifest %s", name);
}

/* Files that were joined have a mark on later lines too. */
static const char *after_byte_order_mark(const char *line) {
    static const char mark[] = "\xEF\xBB\xBF";
    return strncmp(line, mark, strlen(mark)) == 0 ? line + strlen(mark) : line;
}

static kerna_status add_line(const reading *r, const char *line, const char *where) {
    kn_entry entry;
    kerna_status status = kn_entry_read(r->context, line, where, &entry);
    if (status == KERNA_OK) status = kn_bundler_add_entry(r->bundler, &entry, r->progress, r->user);
    kn_entry_free(&entry);
    return status;
}

/* Starts zeroed, but for the stream. */
typedef struct cursor {
    kn_manifest_stream *stream;
    size_t number;
    char *where;
    const char *text; /* NULL if the line is blank */
} cursor;

/* Returns false at the end of the stream. */
static bool next_line(reading *r, cursor *at) {
    if (kn_manifest_peek(at->stream) == EOF) return false;
    kn_check(kn_check_interrupt());
    size_t room = strlen(at->stream->name) + sizeof ": line 18446744073709551615";
    if (!at->where) at->where = KN_NEW(&r->arena, char, room);
    (void)snprintf(at->where, room, "%s: line %zu", at->stream->name, ++at->number);
    kn_manifest_read_line(at->stream, at->where, &r->line);
    const char *text = after_byte_order_mark(r->line.text);
    at->text = text[strspn(text, " \t")] ? text : NULL;
    return true;
}

static void add_lines(reading *r, kn_manifest_stream *stream) {
    for (cursor at = {stream}; next_line(r, &at);) {
        if (!at.text) continue;
        kn_check(add_line(r, at.text, at.where));
        r->calls++;
    }
}

static void read_manifests(void *argument) {
    reading *r = argument;
    kn_manifest_stream *streams = KN_NEW(&r->arena, kn_manifest_stream, r->count);
    for (size_t i = 0; i < r->count; i++) {
        streams[i] = open_stream(r, &r->manifests[i]);
        int file = streams[i].file; /* which the stream forgets at its end */
        if (kn_manifest_peek(&streams[i]) == BUNDLE_START)
            streams[i] = open_bundle(r, &r->manifests[i], streams[i]);
        else
            refuse_to_overwrite(file, streams[i].name, r->destination);
    }
    kn_check(kerna_bundler_new(r->context, r->targets ? r->targets : r->old_targets.items, &r->bundler));
    for (size_t i = 0; i < r->count; i++) add_lines(r, &streams[i]);
    if (r->calls == 0)
        kn_raise(KERNA_ERROR_VALUE, "%s has no calls",
                 r->count == 1 ? r->manifests[0].name : "each manifest");
}

/* A message may quote a manifest, and a terminal would obey its control characters. */
void kn_clean_message(kerna_status status) {
    enum { DELETE = 0x7F };
    char message[KN_MESSAGE_BYTES];
    (void)snprintf(message, sizeof message, "%s", kerna_last_error());
    for (unsigned char *at = (unsigned char *)message; *at; at++)
        if ((*at < ' ' && *at != '\n') || *at == DELETE) *at = '?';
    kn_fail(status, "%s", message);
}

static void free_reading(reading *r) {
    for (size_t i = 0; i < r->opened_files.count; i++)
        if (r->opened_files.items[i] >= 0) close(r->opened_files.items[i]);
    free(r->bundle_bytes);
    free(r->line.text);
    kn_arena_free(&r->arena);
}

kerna_status kerna_bundler_from_manifests_with_progress(kerna_context *context, const char *targets,
                                                        const kerna_manifest *manifests, size_t count,
                                                        const char *destination, kerna_progress progress,
                                                        void *user, kerna_bundler **bundler) {
    if (bundler) *bundler = NULL;
    if (!context || !bundler)
        return kn_fail(KERNA_ERROR_VALUE, "the context, or the place for the bundler, is NULL");
    if (!manifests || count == 0) return kn_fail(KERNA_ERROR_VALUE, "there is no manifest to read");
    reading r = {context, manifests, count, targets, destination, progress, user};
    kerna_status status = kn_try(read_manifests, &r);
    free_reading(&r);
    if (status == KERNA_OK) {
        *bundler = r.bundler;
    } else {
        kerna_bundler_free(r.bundler);
        kn_clean_message(status);
    }
    return status;
}

kerna_status kerna_bundler_from_manifests(kerna_context *context, const char *targets,
                                          const kerna_manifest *manifests, size_t count,
                                          const char *destination, kerna_bundler **bundler) {
    return kerna_bundler_from_manifests_with_progress(context, targets, manifests, count, destination, NULL,
                                                      NULL, bundler);
}

/* One line */

typedef struct finding {
    reading reading;
    size_t number;
    kn_arena *arena;
    kn_found_line *found;
} finding;

/* A line of the log ends in its call, as a manifest has it. */
static const char *without_log_text(const char *line) {
    static const char label[] = "; call: ";
    const char *call = line[strspn(line, " \t")] == '{' ? NULL : strstr(line, label);
    return call ? call + strlen(label) : line;
}

static void find_line(void *argument) {
    finding *f = argument;
    reading *r = &f->reading;
    kn_manifest_stream stream = open_stream(r, r->manifests);
    if (kn_manifest_peek(&stream) == BUNDLE_START) stream = open_bundle(r, r->manifests, stream);
    cursor at = {&stream};
    while ((!f->number || at.number < f->number) && next_line(r, &at)) {
        if (!at.text || at.number < f->number) continue;
        if (r->calls++)
            kn_raise(KERNA_ERROR_VALUE, "%s has several lines: choose one by its number", stream.name);
        const char *text = without_log_text(at.text);
        *f->found = (kn_found_line){KN_COPY(f->arena, text, strlen(text) + 1),
                                    kn_arena_format(f->arena, "%s", at.where)};
    }
    if (r->calls) return;
    if (!f->number) kn_raise(KERNA_ERROR_VALUE, "%s has no calls", stream.name);
    if (at.number == f->number) kn_raise(KERNA_ERROR_VALUE, "%s is blank", at.where);
    kn_raise(KERNA_ERROR_VALUE, "%s has no line %zu: it has %zu", stream.name, f->number, at.number);
}

kerna_status kn_find_line(kn_arena *arena, const kerna_manifest *manifest, size_t number,
                          kn_found_line *found) {
    finding f = {{.manifests = manifest}, number, arena, found};
    kerna_status status = kn_try(find_line, &f);
    free_reading(&f.reading);
    return status;
}
