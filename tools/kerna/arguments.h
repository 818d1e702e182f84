/* The command line, checked for form alone. */
#pragma once

#include <kerna/kerna.h>

typedef enum action {
    ACTION_RUN = 1,
    ACTION_DUMP = 2,
    ACTION_BENCH = 4,
    ACTION_PRECOMPILE = 8,
    ACTION_CACHE = 16
} action;

typedef struct arguments {
    action action;
    /* One of these four gives the program. The last two give operands too. */
    const char *program, *program_file, *pasted_line;
    char *manifest;
    size_t line_number;               /* in the manifest, or 0 */
    const char **operands, **outputs; /* the words that are no option, and each value of -o */
    size_t operand_count, output_count;
    char *targets; /* for precompile: each --target, with commas between */
    kerna_options options;
    kerna_stage stage;
    uint64_t seed;
    double seconds;
} arguments;

/* Returns false if it has answered --help or --version, and there is nothing more to do. */
bool arguments_parse(int argc, char **argv, arguments *parsed);
void arguments_free(arguments *parsed);
