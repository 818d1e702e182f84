/* Splits a text file into lines of words. A line ends in LF, CRLF or CR. */
#pragma once

#include "fail.h"

#include <stdio.h>

enum { MOST_WORDS = 6, MOST_LINE_BYTES = 1024 };

/* Starts zeroed but for the first two. */
typedef struct lines {
    FILE *file;
    const char *path;
    bool is_recognized; /* until it is set, a line that is not text means a file of an unknown format */
    char comment;       /* if set, it and the rest of its line are left out */
    int64_t number;
    int word_count; /* which may pass MOST_WORDS */
    char *words[MOST_WORDS];
    char text[MOST_LINE_BYTES + 1];
} lines;

/* Moves to the next line that has a word. Returns false at the end of the file. */
bool lines_next(lines *lines);
/* Names the file and the line. */
_Noreturn void lines_fail(const lines *lines, const char *format, ...) PRINTF_LIKE(2);
