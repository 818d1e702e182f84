#include "deploy/manifest_lines.h"

#include "api/line.h"
#include "runtime/interrupt.h"
#include "syntax/node.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Bytes */

/* Returns how many bytes it has read into the buffer, which is 0 only at the end of the file. */
static size_t fill_buffer(const kn_manifest_stream *stream) {
    enum { MILLISECONDS_BETWEEN_POLLS = 100 };
    for (;;) {
        kn_check(kn_check_interrupt());
        int ready = poll(&(struct pollfd){stream->file, POLLIN}, 1, MILLISECONDS_BETWEEN_POLLS);
        if (ready == 0) continue;
        ssize_t count = ready > 0 ? read(stream->file, stream->buffer, KN_STREAM_BUFFER_BYTES) : -1;
        if (count >= 0) return (size_t)count;
        if (errno != EINTR && errno != EAGAIN) kn_raise(KERNA_ERROR_FILE, "cannot read %s: %m", stream->name);
    }
}

int kn_manifest_peek(kn_manifest_stream *stream) {
    if (stream->next == stream->end && stream->file >= 0) {
        size_t count = fill_buffer(stream);
        stream->next = stream->buffer;
        stream->end = stream->buffer + count;
        if (count == 0) stream->file = -1; /* A terminal would wait for more. */
    }
    return stream->next == stream->end ? EOF : (unsigned char)*stream->next;
}

static int take_byte(kn_manifest_stream *stream) {
    int byte = kn_manifest_peek(stream);
    if (byte != EOF) stream->next++;
    return byte;
}

/* Limits */

/* Jansson's tree can take 45 times its text, so a line may have no more parts than the largest call. */
enum { MOST_GROUPS = 16, MOST_COMMAS = KN_MAX_OPERATIONS + MOST_GROUPS };
/* No value is longer than the longest program. */
enum { MOST_VALUE_BYTES = KERNA_MAX_TEXT_BYTES };
/* A longer run of blanks is cut short. Up to here, the columns in messages stay true. */
enum { MOST_KEPT_BLANKS = 4096 };

/* What the line has held so far. */
typedef struct tally {
    size_t groups, commas;
    size_t blanks;      /* in a row, outside strings */
    size_t value_bytes; /* of the present string or number, where an escape counts as one */
    int escape_bytes;   /* still to come of the present escape */
    bool is_quoted, follows_backslash;
} tally;

static void count_quoted(tally *t, int byte) {
    enum { UNICODE_ESCAPE_DIGITS = 4 };
    if (t->follows_backslash) {
        t->follows_backslash = false;
        t->escape_bytes = byte == 'u' ? UNICODE_ESCAPE_DIGITS : 0;
    } else if (t->escape_bytes > 0) {
        t->escape_bytes--;
    } else if (byte == '"') {
        t->is_quoted = false;
    } else {
        t->follows_backslash = byte == '\\';
        t->value_bytes++;
    }
}

static void count_unquoted(tally *t, int byte) {
    t->blanks = byte == ' ' || byte == '\t' ? t->blanks + 1 : 0;
    switch (byte) {
    case '"': t->is_quoted = true; break;
    case '[':
    case '{': t->groups++; break;
    case ',': t->commas++; break;
    case ':':
    case ']':
    case '}': break;
    default:
        if (t->blanks == 0) t->value_bytes++;
        return;
    }
    t->value_bytes = 0; /* Punctuation ends a value. */
}

static void check_limits(const tally *t, size_t line_bytes, const char *where) {
    if (line_bytes > KN_MAX_LINE_BYTES)
        kn_raise(KERNA_ERROR_LIMIT, "%s: the line passes the limit of 256 MiB", where);
    if (t->value_bytes > MOST_VALUE_BYTES)
        kn_raise(KERNA_ERROR_LIMIT,
                 "%s: a value passes the limit of 64 MiB, which a program's text has within a line's 256 MiB",
                 where);
    if (t->groups > MOST_GROUPS)
        kn_raise(KERNA_ERROR_LIMIT, "%s: it has more lists and objects than one call has", where);
    if (t->commas > MOST_COMMAS)
        kn_raise(KERNA_ERROR_LIMIT, "%s: it passes the limit of 4,000,000 inputs and outputs", where);
}

/* Lines */

static void add_byte(kn_line_buffer *line, char byte) {
    if (line->length == line->room) {
        size_t room = 2 * line->room + 256;
        char *longer = realloc(line->text, room);
        if (!longer) kn_raise(KERNA_ERROR_MEMORY, "cannot allocate %zu bytes for a line", room);
        line->text = longer;
        line->room = room;
    }
    line->text[line->length++] = byte;
}

void kn_manifest_read_line(kn_manifest_stream *stream, const char *where, kn_line_buffer *line) {
    tally t = {0};
    int byte;
    line->length = 0;
    for (size_t bytes = 1; (byte = take_byte(stream)) != EOF && byte != '\n' && byte != '\r'; bytes++) {
        if (byte == '\0')
            kn_raise(KERNA_ERROR_VALUE, "%s: it has a NUL byte; a manifest is text in UTF-8, not UTF-16",
                     where);
        if (t.is_quoted)
            count_quoted(&t, byte);
        else
            count_unquoted(&t, byte);
        check_limits(&t, bytes, where);
        if (t.blanks <= MOST_KEPT_BLANKS) add_byte(line, (char)byte);
    }
    if (byte == '\r' && kn_manifest_peek(stream) == '\n') take_byte(stream);
    add_byte(line, '\0');
}
