/* A program that the build runs: it compiles the evaluator's routines, and prints the table of built_in.h. */
#include "execute/routines.h"
#include "runtime/compiler.h"
#include "runtime/cpu.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct group {
    kn_target target;
    int number;
    kn_arena arena;
    kn_image image;
} group;

static void compile_group(void *argument) {
    group *g = argument;
    size_t count = 0;
    const kn_code *codes = kn_routine_group_codes(&g->arena, g->target, g->number, &count);
    kn_check(kn_compile_group(codes, count, g->target, &g->image));
}

static void print_group(const group *g) {
    enum { BYTES_PER_LINE = 24 };
    const unsigned char *bytes = g->image.bytes;
    printf("    [%d][%d] = {\"", (int)g->target, g->number);
    for (size_t i = 0; i < g->image.size; i++) printf("%s\\%o", i % BYTES_PER_LINE ? "" : "\"\n\"", bytes[i]);
    printf("\", %zu, %zu},\n", g->image.size, g->image.entry);
}

int main(void) {
    static group groups[KN_TARGET_COUNT * KN_ROUTINE_GROUPS];
    int count = 0;
    for (kn_target target = 0; target < KN_TARGET_COUNT; target++) {
        for (int number = 0; kn_is_own_architecture(target) && number < KN_ROUTINE_GROUPS; number++)
            groups[count++] = (group){target, number};
    }

#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < count; i++) {
        if (kn_try(compile_group, &groups[i]) != KERNA_OK) errx(EXIT_FAILURE, "%s", kerna_last_error());
        kn_arena_free(&groups[i].arena);
    }

    printf("#include \"execute/built_in.h\"\n\n"
           "const kn_image kn_built_in_routines[KN_TARGET_COUNT][KN_ROUTINE_GROUPS] = {\n");
    for (int i = 0; i < count; i++) print_group(&groups[i]);
    printf("};\n");
    if (fflush(stdout) != 0) err(EXIT_FAILURE, "cannot write the table");
    return EXIT_SUCCESS;
}
