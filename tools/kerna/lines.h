/* Splits a text file into lines of words. A line ends in LF, CRLF or CR. */
#pragma once

#include "fail.h"

#include <stdio.h>

enum { MOST_WORDS = 6, MOST_LINE_BYTES = 1024, BLOCK_BYTES = 1 << 16, GROUP_BYTES = 8 };

/* Starts zeroed but for the first two. */
typedef struct lines {
    FILE *file;
    const char *path;
    bool is_recognized; /* until it is set, a line that is not text means a file of an unknown format */
    bool has_comments;  /* then a '%' and the rest of its line are left out */
    int64_t number;
    int word_count; /* which may pass MOST_WORDS */
    char *words[MOST_WORDS];
    char text[MOST_LINE_BYTES + 1];
    /* What is left of the bytes last read from the file. A NUL follows them. */
    const unsigned char *next, *end;
    unsigned char block[BLOCK_BYTES + GROUP_BYTES];
} lines;

/* Moves to the next line that has a word. Returns false at the end of the file. */
bool lines_next(lines *lines);
/* Names the file and the line. */
_Noreturn void lines_fail(const lines *lines, const char *format, ...) PRINTF_LIKE(2);
