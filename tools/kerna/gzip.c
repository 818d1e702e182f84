#include "gzip.h"

#include "fail.h"
#include "formats.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

/* zlib's gzread wants a descriptor, but stdio has taken bytes from it that a pipe cannot give again. */
typedef struct reader {
    FILE *file;
    const char *path;
    z_stream stream;
    bool is_between_members;
    Bytef packed[1 << 16];
} reader;

/* Returns whether there are packed bytes left. */
static bool refill(reader *r) {
    if (r->stream.avail_in > 0) return true;
    r->stream.next_in = r->packed;
    r->stream.avail_in = (uInt)fread(r->packed, 1, sizeof r->packed, r->file);
    if (ferror(r->file)) fail("cannot read %s: %m", r->path);
    return r->stream.avail_in > 0;
}

/* Returns whether another member follows. Zeros may pad a member, as gunzip allows. */
static bool start_member(reader *r) {
    for (; refill(r); r->stream.next_in++, r->stream.avail_in--) {
        if (*r->stream.next_in == 0) continue;
        inflateReset(&r->stream);
        r->is_between_members = false;
        return true;
    }
    return false;
}

static ssize_t unpack(void *cookie, char *bytes, size_t count) {
    reader *r = cookie;
    uInt room = count < UINT_MAX ? (uInt)count : UINT_MAX;
    r->stream.next_out = (Bytef *)bytes;
    r->stream.avail_out = room;
    while (r->stream.avail_out > 0 && (!r->is_between_members || start_member(r))) {
        refill(r);
        int status = inflate(&r->stream, Z_NO_FLUSH);
        if (status == Z_BUF_ERROR) fail("%s: truncated: it ends inside its gzip data", r->path);
        if (status != Z_OK && status != Z_STREAM_END)
            fail("%s: damaged gzip data: %s", r->path, r->stream.msg ? r->stream.msg : zError(status));
        r->is_between_members = status == Z_STREAM_END;
    }
    return room - r->stream.avail_out;
}

static int close_reader(void *cookie) {
    reader *r = cookie;
    inflateEnd(&r->stream);
    free(r);
    return 0;
}

FILE *gzip_reader(FILE *file, const char *path) {
    enum { GZIP_ONLY = 16 };
    static const char magic[] = "\x1F\x8B";
    reader *r = allocate(1, sizeof *r);
    r->file = file;
    r->path = path;
    refill(r);
    if (r->stream.avail_in >= strlen(magic) && memcmp(r->packed, magic, strlen(magic)) != 0)
        refuse_format(path);
    if (inflateInit2(&r->stream, MAX_WBITS + GZIP_ONLY) != Z_OK) fail("out of memory");
    FILE *contents = fopencookie(r, "r", (cookie_io_functions_t){.read = unpack, .close = close_reader});
    if (!contents) fail("cannot read %s: %m", path);
    return contents;
}

static ssize_t pack(void *cookie, const char *bytes, size_t count) {
    enum { MOST_AT_ONCE = 1 << 30 }; /* gzwrite counts in an int */
    for (size_t done = 0; done < count; done += MOST_AT_ONCE) {
        size_t left = count - done;
        if (gzwrite(cookie, bytes + done, left < MOST_AT_ONCE ? (unsigned)left : MOST_AT_ONCE) == 0) return 0;
    }
    return (ssize_t)count;
}

static int close_writer(void *cookie) {
    return gzclose(cookie) == Z_OK ? 0 : EOF;
}

FILE *gzip_writer(FILE *file, const char *path) {
    gzFile packed = gzdopen(fcntl(fileno(file), F_DUPFD_CLOEXEC, 0), "wb");
    FILE *contents =
        packed ? fopencookie(packed, "w", (cookie_io_functions_t){.write = pack, .close = close_writer})
               : NULL;
    if (!contents || fclose(file) != 0) fail("cannot write %s: %m", path);
    return contents;
}
