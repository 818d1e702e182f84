/* kerna cache: lists or checks the disk cache or a bundle, or empties the cache. */
#include "commands.h"
#include "fail.h"

#include <kerna/deploy.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One program's kernels for one target, from one build */
typedef struct group {
    char *program, *target, *note;
    size_t kernels, bytes;
} group;

typedef struct survey {
    void *groups; /* a tree of <search.h> */
    size_t kernels, bytes, stale, faults;
} survey;

/* A file may come from anywhere, and must not steer the terminal. */
static char *printable(char *text) {
    for (char *at = text; *at; at++) {
        if ((unsigned char)*at < ' ' || *at == 0x7F) *at = '?';
    }
    return text;
}

static int by_program(const void *left, const void *right) {
    const group *a = left, *b = right;
    int order = strcmp(a->program, b->program);
    if (!order) order = strcmp(a->target, b->target);
    return order ? order : strcmp(a->note, b->note);
}

static void free_group(void *item) {
    group *g = item;
    free(g->program);
    free(g->target);
    free(g->note);
    free(g);
}

static void count_kernel(void *user, const kerna_stored_kernel *kernel) {
    survey *s = user;
    if (kernel->fault) {
        printf("%s %s\n", kernel->file, kernel->fault);
        s->faults++;
        return;
    }
    group *own = allocate(1, sizeof *own);
    *own =
        (group){printable(format_text("%s", kernel->program)), printable(format_text("%s", kernel->target)),
                printable(kernel->is_current ? format_text("%s", "")
                                             : format_text("  (from another build, %s)", kernel->release))};
    group **found = (group **)tsearch(own, &s->groups, by_program);
    if (!found) fail("out of memory");
    if (*found != own) free_group(own);
    (*found)->kernels++;
    (*found)->bytes += kernel->bytes;
    if (kernel->is_repeat) return;
    s->kernels++;
    s->bytes += kernel->bytes;
    s->stale += !kernel->is_current;
}

static void print_group(const void *node, VISIT visit, int depth) {
    (void)depth;
    const group *g = *(group *const *)node;
    if (visit == postorder || visit == leaf)
        printf("%-10s %7zu %9zu  %s%s\n", g->target, g->kernels, g->bytes, g->program, g->note);
}

static const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

static void report(const survey *s, const char *place, bool lists, bool is_bundle) {
    if (lists && s->groups) printf("%-10s %7s %9s  %s\n", "target", "kernels", "bytes", "program");
    if (lists) twalk(s->groups, print_group);
    printf("%s: %zu %skernel%s, %zu bytes\n", place, s->kernels, lists ? "" : "intact ", plural(s->kernels),
           s->bytes);
    check_stdout();
    if (lists) return;
    if (s->faults)
        fail("%zu file%s of no use; calls compile those kernels again, and 'kerna cache clear' removes them",
             s->faults, s->faults == 1 ? " is" : "s are");
    if (is_bundle && s->stale)
        fail("%s is from another build of Kerna, so rebuild it: kerna precompile %s -o new.kerna", place,
             place);
}

static void examine_cache(const char *verb, survey *s) {
    kerna_context *context = NULL;
    check(kerna_context_new(&(kerna_options){sizeof(kerna_options), .bundles = "", .record = ""}, &context));
    const char *folder = kerna_cache_dir(context);
    if (!folder) {
        puts("there is no disk cache: KERNA_CACHE_DIR is empty, or there is no home folder");
    } else if (strcmp(verb, "clear") == 0) {
        size_t removed = 0;
        check(kerna_cache_clear(context, &removed));
        printf("%s: removed %zu kernel%s\n", folder, removed, plural(removed));
    } else {
        check(kerna_cache_list(context, count_kernel, s));
        report(s, folder, strcmp(verb, "list") == 0, false);
    }
    kerna_context_free(context);
}

void command_cache(const arguments *arguments) {
    const char *verb = arguments->operand_count ? arguments->operands[0] : "";
    bool lists = strcmp(verb, "list") == 0, clears = strcmp(verb, "clear") == 0;
    if (!lists && !clears && strcmp(verb, "verify") != 0)
        fail_usage("after cache, expected list, verify or clear");
    if (arguments->operand_count > (clears ? 1 : 2))
        fail_usage("cache %s takes %s", verb,
                   clears ? "no file: it empties the disk cache" : "one bundle at most");
    survey s = {0};
    if (arguments->operand_count == 1) {
        examine_cache(verb, &s);
    } else {
        check(kerna_bundle_list(arguments->operands[1], count_kernel, &s));
        report(&s, arguments->operands[1], lists, true);
    }
    tdestroy(s.groups, free_group);
}
