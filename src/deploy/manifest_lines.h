/* Splits a manifest into lines. A line that no call could fill is refused as it is read, so that an endless
 * one takes bounded time and memory. */
#pragma once

#include "support/arena.h"

/* A manifest's bytes: first those from `next` to `end`, and then the rest of `file`, unless that is -1. */
typedef struct kn_manifest_stream {
    const char *name;
    const char *next, *end;
    int file;
    char *buffer; /* for reading the file; it has KN_STREAM_BUFFER_BYTES */
} kn_manifest_stream;

enum { KN_STREAM_BUFFER_BYTES = 4096 };

/* The next byte, which stays unread, or EOF. While it waits for a pipe, it can be interrupted. Raises. */
int kn_manifest_peek(kn_manifest_stream *stream);

/* Starts zeroed, and serves one line after another. The caller frees `text`. */
typedef struct kn_line_buffer {
    char *text; /* ends in a NUL */
    size_t length, room;
} kn_line_buffer;

/* Reads up to LF, CRLF, CR or the end of the stream. Raises, with `where` at the start of the message. */
void kn_manifest_read_line(kn_manifest_stream *stream, const char *where, kn_line_buffer *line);
