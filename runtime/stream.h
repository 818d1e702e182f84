/* Writes large outputs past the cache. A store that does so must fill whole lines, once and in order, which
 * loops over rows of odd lengths do not. So a kernel first writes a run, which is a contiguous piece of its
 * output, to a stream's buffer, in any order. Then a kn_stream_writer sends the run on in whole cache lines.
 *
 * Say that a run of 100 bytes goes to the start of a line. Its first 64 are streamed, and the other 36 are
 * held. If the next run goes on from there, they are put in front of it. If not, they are written with plain
 * stores. */
#pragma once

#include <stdint.h>

enum { KN_STREAM_RUN_BYTES = 4096, KN_STREAM_STATE_WORDS = 8 };

typedef struct kn_stream {
    union {
        struct {
            char *start, *end; /* where the last run went */
            int64_t held; /* how many of its last bytes wait, at the end of `line`, for their line to fill */
            int64_t bypasses; /* if 0, the lines go through the cache after all */
        };
        int64_t
            state[KN_STREAM_STATE_WORDS]; /* The kernel zeroes these at first, and then sets `bypasses`. */
    };
    char line[64];
    /* An overlapping tail may start this far before its run. The extra line makes the size an odd number of
     * lines, so that neighbouring streams use different sets of the cache. */
    char before[KN_STREAM_RUN_BYTES + 64];
    char run[KN_STREAM_RUN_BYTES];
} kn_stream;

/* Copies the run's first bytes to `to`, though the last few may wait for the next call. A call with no bytes
 * ends the stream, and makes all of it visible to other threads. */
typedef void kn_stream_writer(kn_stream *stream, char *to, int64_t bytes);

/* For each width of vector. Only x86-64 has the wider ones. */
kn_stream_writer kn_stream_in_16_bytes, kn_stream_in_32_bytes, kn_stream_in_64_bytes;
