/* The build compiles this for each width of vector, KN_VECTOR_BYTES, and names it KN_STREAM_WRITER. */
#include "runtime/stream.h"

#include <stddef.h>
#include <string.h>

enum { LINE = sizeof((kn_stream *)0)->line };

#if defined(__x86_64__)
#include <immintrin.h>

#if KN_VECTOR_BYTES == 64
#define STREAM_VECTOR(to, from) _mm512_stream_si512((void *)(to), _mm512_loadu_si512(from))
#elif KN_VECTOR_BYTES == 32
#define STREAM_VECTOR(to, from)                                                                              \
    _mm256_stream_si256((__m256i *)(to), _mm256_loadu_si256((const __m256i *)(from)))
#else
#define STREAM_VECTOR(to, from) _mm_stream_si128((__m128i *)(to), _mm_loadu_si128((const __m128i *)(from)))
#endif

static void write_line(char *to, const char *from) {
#pragma GCC unroll 4
    for (size_t i = 0; i < LINE; i += KN_VECTOR_BYTES) STREAM_VECTOR(to + i, from + i);
}

static void fence(void) {
    _mm_sfence();
}
#else
/* AArch64's cores stream by themselves when they see whole lines written. */
static void write_line(char *to, const char *from) {
    memcpy(to, from, LINE);
}

static void fence(void) {
}
#endif

/* A line that a run only partly fills takes plain stores, which would hold up all others on a miss. */
static void prefetch_partial_line(uintptr_t edge) {
    if (edge % LINE) __builtin_prefetch((const void *)edge);
}

/* For a run that does not follow the last one. Writes the held bytes, and prefetches the partial lines of the
 * run that will come two steps later, if runs keep the same spacing. */
static void jump(kn_stream *stream, const char *to, int64_t bytes) {
    if (stream->held) memcpy(stream->end - stream->held, stream->line + LINE - stream->held, stream->held);
    stream->held = 0;
    /* From one line's start to another's, the kernel has written what lies between by itself. */
    if (((uintptr_t)stream->end | (uintptr_t)to) % LINE == 0) return;
    uintptr_t after_next = (uintptr_t)to + 2 * ((uintptr_t)to - (uintptr_t)stream->start);
    prefetch_partial_line(after_next);
    prefetch_partial_line(after_next + bytes);
}

void KN_STREAM_WRITER(kn_stream *stream, char *to, int64_t bytes) {
    if (to != stream->end || !bytes) jump(stream, to, bytes);
    if (!bytes) {
        fence();
        return;
    }
    char *from = (char *)stream + offsetof(kn_stream, run), *end = to + bytes;
    stream->start = to;
    stream->end = end;
    /* Gets `to` to the start of a line: either back over the held bytes, or on with plain stores. */
    if (stream->held) {
        memcpy(from - LINE, stream->line, LINE);
        from -= stream->held;
        to -= stream->held;
    } else if ((uintptr_t)to % LINE) {
        int64_t room = LINE - (uintptr_t)to % LINE, head = room < bytes ? room : bytes;
        memcpy(to, from, head);
        from += head;
        to += head;
    }
    if (!stream->bypasses) {
        for (; end - to >= LINE; to += LINE, from += LINE) memcpy(to, from, LINE);
    }
    for (; end - to >= LINE; to += LINE, from += LINE) write_line(to, from);
    stream->held = end - to;
    if (stream->held) memcpy(stream->line, from + stream->held - LINE, LINE);
}
