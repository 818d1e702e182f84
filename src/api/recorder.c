/* A call is recorded only if it is new in two ways. Its fingerprint, which covers its program, the kind of
 * each operand and its kernels on every target, must be new to this recorder. And its line must not be in the
 * file yet, where another process may have put it. */
#include "api/recorder.h"

#include "api/call.h"
#include "api/line.h"
#include "runtime/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

struct kn_recorder {
    kn_lock lock;
    char *path;
    kn_arena arena;
    kn_map calls, lines; /* the fingerprints that are recorded, and the file's lines */
    off_t read_bytes;    /* of whole lines */
};

static kerna_status refuse(const char *path) {
    return kn_fail(errno == ENOMEM ? KERNA_ERROR_MEMORY : KERNA_ERROR_FILE,
                   "cannot record to the manifest %s: %m", path);
}

kerna_status kn_recorder_new(const char *path, kn_recorder **recorder) {
    kn_recorder *made = *recorder = calloc(1, sizeof *made);
    if (!made) return kn_fail_memory(sizeof *made);
    kn_lock_init(&made->lock);
    made->path = kn_absolute_path(path);
    FILE *file = made->path ? fopen(made->path, "a+e") : NULL;
    if (!file) return refuse(path);
    char first = 0;
    bool is_bundle = pread(fileno(file), &first, 1, 0) == 1 && first == '\x89';
    fclose(file);
    return is_bundle ? kn_fail(KERNA_ERROR_VALUE, "cannot record to %s: it is a bundle, not a manifest", path)
                     : KERNA_OK;
}

void kn_recorder_free(kn_recorder *recorder) {
    if (!recorder) return;
    kn_lock_destroy(&recorder->lock);
    kn_arena_free(&recorder->arena);
    free(recorder->path);
    free(recorder);
}

typedef struct recording {
    kerna_call *call;
    kn_arena arena;
    KN_LIST(uint64_t) words; /* of the fingerprint */
    const char *line;
    FILE *file;
    char *text; /* for getline */
} recording;

static void add_hash(recording *r, kn_hash hash) {
    KN_PUSH(&r->arena, r->words, hash.low);
    KN_PUSH(&r->arena, r->words, hash.high);
}

/* Plans the call again for a target, and adds one hash of all its kernels' keys in order. */
static void add_kernels(recording *r, kn_target target) {
    kn_call_request request = kn_request_of(r->call);
    kerna_call *again = NULL;
    kn_check(kn_plan_call(r->call->program, &request, target, &again));
    kn_hash chain[2] = {0};
    for (size_t i = 0; i < again->plan.kernel_count; i++) {
        chain[1] = again->plan.kernels[i]->key;
        chain[0] = kn_hash_bytes(chain, sizeof chain);
    }
    kn_call_release(again);
    add_hash(r, chain[0]);
}

/* Calls with one fingerprint have the same program, kinds of operand, and kernels on every target. */
static void describe(void *argument) {
    recording *r = argument;
    const kerna_program *program = r->call->program;
    const char *text = kn_graph_text(program->graph);
    add_hash(r, kn_hash_bytes(text, strlen(text)));
    /* One text has other inputs when they replace its constants. */
    for (size_t i = 0; i < program->input_count; i++) {
        const char *name = kn_graph_input_name(program->graph, i);
        add_hash(r, kn_hash_bytes(name, strlen(name)));
    }
    for (size_t i = 0; i < program->input_count + program->output_count; i++) {
        const kerna_array *array = &r->call->described[i];
        kerna_pattern pattern = array->pattern ? *array->pattern : (kerna_pattern){0};
        uint64_t flags = array->flags & (KERNA_ARRAY_WEAK | KERNA_ARRAY_BYTE_SWAPPED);
        uint64_t kind[] = {flags, array->dtype, (uint64_t)array->rank, pattern.format, pattern.index_dtype};
        add_hash(r, kn_hash_bytes(kind, sizeof kind));
    }
    for (kn_target target = 0; target < KN_TARGET_COUNT; target++) add_kernels(r, target);
    r->line = kn_manifest_line(&r->arena, r->call);
}

/* Refuses an unread line that is over a manifest's limit, before getline holds all of it. */
static void check_line_lengths(const kn_recorder *recorder, recording *r, off_t size) {
    enum { PIECE_BYTES = 1 << 16 };
    if (size - recorder->read_bytes <= KN_MAX_LINE_BYTES) return;
    char *piece = KN_NEW(&r->arena, char, PIECE_BYTES);
    off_t at = recorder->read_bytes, line_start = at;
    for (ssize_t got; (got = pread(fileno(r->file), piece, PIECE_BYTES, at)) > 0; at += got) {
        if (at - line_start > KN_MAX_LINE_BYTES)
            kn_raise(KERNA_ERROR_LIMIT, "cannot record to %s: a line passes the limit of 256 MiB",
                     recorder->path);
        const char *end = memrchr(piece, '\n', (size_t)got);
        if (end) line_start = at + (end - piece) + 1;
    }
}

/* Notes the lines that have come since the last look. Returns whether the last has no end. */
static bool read_on(kn_recorder *recorder, recording *r, off_t size) {
    if (size < recorder->read_bytes) recorder->read_bytes = 0;
    check_line_lengths(recorder, r, size);
    if (fseeko(r->file, recorder->read_bytes, SEEK_SET) != 0)
        kn_raise(refuse(recorder->path), "%s", kerna_last_error());
    size_t room = 0;
    for (ssize_t length; (length = getline(&r->text, &room, r->file)) > 0; recorder->read_bytes += length) {
        *kn_map_at(&recorder->arena, &recorder->lines, r->text, strcspn(r->text, "\r\n")) = true;
        if (r->text[length - 1] != '\n') return true;
    }
    if (!feof(r->file)) kn_check(refuse(recorder->path));
    return false;
}

/* One write keeps lines whole. The file's lock only keeps processes from repeating each other. */
static void append_line(kn_recorder *recorder, recording *r) {
    struct stat facts = {0};
    if (!(r->file = fopen(recorder->path, "a+e"))) kn_raise(refuse(recorder->path), "%s", kerna_last_error());
    int file = fileno(r->file);
    flock(file, LOCK_EX);
    bool is_regular = fstat(file, &facts) == 0 && S_ISREG(facts.st_mode);
    bool is_unfinished = is_regular && read_on(recorder, r, facts.st_size);
    if (kn_map_get(&recorder->lines, r->line, strlen(r->line))) return;
    const char *text = kn_arena_format(&r->arena, "%s%s\n", is_unfinished ? "\n" : "", r->line);
    if (kn_append(file, text, strlen(text))) return;
    kerna_status status = refuse(recorder->path);
    if (is_regular && ftruncate(file, facts.st_size) != 0)
        kn_raise(status, "%s; its last line may be cut short", kerna_last_error());
    kn_check(status);
}

static void write_if_new(void *argument) {
    recording *r = argument;
    kn_recorder *recorder = r->call->program->context->recorder;
    size_t *is_known = kn_map_at(&recorder->arena, &recorder->calls, r->words.items,
                                 r->words.count * sizeof *r->words.items);
    if (!*is_known) append_line(recorder, r);
    *is_known = true;
}

kerna_status kn_record(kerna_call *call) {
    const kerna_context *context = call->program->context;
    if (!context->recorder || call->is_recorded) return KERNA_OK;
    recording r = {call};
    kerna_status status = kn_try(describe, &r);
    if (status == KERNA_OK) {
        kn_lock_acquire(&context->recorder->lock);
        status = kn_try(write_if_new, &r);
        if (r.file) fclose(r.file);
        kn_lock_release(&context->recorder->lock);
    }
    free(r.text);
    kn_arena_free(&r.arena);
    call->is_recorded = status == KERNA_OK;
    return status;
}
