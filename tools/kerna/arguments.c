#include "arguments.h"

#include "fail.h"
#include "formats.h"
#include "scan.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "Kerna compiles NumPy expressions to machine code made for the operands at hand.\n"
    "\n"
    "Usage: kerna run|dump|bench [OPTION...] PROGRAM [NAME=OPERAND...]\n"
    "       kerna dump|bench [OPTION...] MANIFEST:LINE|'{\"program\": ...}' [NAME=...]\n"
    "       kerna precompile MANIFEST... -o BUNDLE [--target TARGET,...]\n"
    "       kerna cache list|verify [BUNDLE]\n"
    "       kerna cache clear\n"
    "\n"
    "  run         compute the outputs, and save them or print a summary\n"
    "  dump        show the tensors, the plan, the LLVM IR or the assembly, without running\n"
    "  bench       measure compile time, run time and GB/s, and each kernel's time, GB/s and Gop/s\n"
    "  precompile  compile the calls in manifests, or in older bundles, into a bundle that needs no LLVM\n"
    "  cache       list or check the kernels in the disk cache or in a bundle, or empty the cache\n"
    "\n"
    "Each input of the program needs an operand:\n"
    "  a=data.npy                        a NumPy file\n"
    "  a=data.npz, a=data.npz:counts     a member of a NumPy archive, by default the one of the input's "
    "name\n"
    "  s=graph.npz, s=graph.mtx          a sparse matrix from scipy.sparse.save_npz, or Matrix Market\n"
    "  s=graph.mtx.gz                    Matrix Market, compressed with gzip\n"
    "  k=2.5                             a number, which takes the dtype of the array it meets\n"
    "  'a=float32[1000,500]'             a spec, filled with seeded random values\n"
    "  'a=float32[1000,500]:order=F'     the same, in Fortran order\n"
    "  'a=int16[100,50]:strides=[400,4]' the same, with strides in bytes\n"
    "  'i=int64[500]:values=0..29999'    integers from this range, and not from 0..99\n"
    "  's=csr:float32[256,100000]@0.01'  a sparse spec, 1% full; also csc:, and :index=int64 at the end\n"
    "\n"
    "dump and bench also take a line of a manifest or of the log, pasted or as app.jsonl:7, and then:\n"
    "  n=17                              a value for one of its ranges, in place of the greatest\n"
    "  i=0..29999                        the range of an input's integers\n"
    "  a=data.npy                        another operand\n"
    "\n"
    "Options:\n"
    "  -f, --file FILE           read the program from a file, or with - from standard input\n"
    "  -o, --output [NAME=]FILE  run: save an output as .npy, .npz, .mtx or .mtx.gz; repeat it, or give one\n"
    "                            .npz for all\n"
    "  -o, --output [NAME=]SPEC  dump, bench: give an output this layout\n"
    "  -o, --output [NAME=]INPUT dump, bench: write an output over this input, in place\n"
    "  -o, --output BUNDLE       precompile: the bundle to write\n"
    "      --manifest FILE       dump, bench: take the call from a manifest or a bundle, or with - from\n"
    "                            standard input\n"
    "      --line N              dump, bench: the manifest's line, if it has several\n"
    "      --stage STAGE         dump: tensors, plan (the default), ir, opt or asm\n"
    "      --seconds S           bench: how long to keep running (default 1)\n"
    "      --seed N              run, bench: the seed for specs (default 0)\n"
    "      --target TARGET       x86-64-v2, x86-64-v3, x86-64-v4 or aarch64 (default: this CPU's best)\n"
    "                            precompile takes several, with commas between\n"
    "      --threads N           default: the CPUs that this process may use\n"
    "  -h, --help                show this text\n"
    "      --version             show the release\n"
    "\n"
    "To ship without LLVM:\n"
    "  1. KERNA_RECORD=app.jsonl ./app\n"
    "  2. kerna precompile app.jsonl -o app.kerna --target x86-64-v3,x86-64-v4\n"
    "  3. KERNA_BUNDLES=app.kerna KERNA_JIT=off KERNA_CACHE_DIR= ./app\n"
    "\n"
    "Examples:\n"
    "  kerna run 'a + b' a=a.npy b=b.npy -o c.npy\n"
    "  kerna run 'lo = min(a); hi = max(a); lo, hi' a=a.npy -o lo=lo.npy -o hi=hi.npy\n"
    "  kerna run 'x = x[rows]; y = y[rows]; x, y' x=all.npz y=all.npz rows=rows.npy -o shuffled.npz\n"
    "  kerna run 'mean(x * k, axis=0)' 'x=float32[1000,3]' k=2\n"
    "  kerna run 's / sum(s, axis=1, keepdims=True)' s=counts.mtx -o shares.npz\n"
    "  kerna dump --stage ir 'a + b' 'a=float32[1000,10000]' 'b=float32[1000,1]'\n"
    "  kerna dump 'x * k' 'x=float32[1000,500]' k=2 -o x\n"
    "  kerna bench --threads 1 'sum(a, axis=0)' 'a=float32[1000,10000]'\n";

static uint64_t parse_count(const char *option, const char *text, uint64_t least, uint64_t most) {
    char *end = NULL;
    errno = 0;
    uint64_t count = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || count < least)
        fail_usage("%s takes a whole number from %" PRIu64 " up, not '%s'", option, least, text);
    if (errno || count > most) fail_usage("%s %s is too large", option, text);
    return count;
}

static void set_file(arguments *parsed, const char *value) {
    if (parsed->program_file) fail_usage("-f is given twice");
    parsed->program_file = value;
}

static void set_line(arguments *parsed, const char *value) {
    if (parsed->line_number) fail_usage("the line's number is given twice");
    parsed->line_number = parse_count("the number of a line", value, 1, SIZE_MAX);
}

/* The colon of FILE:NUMBER, or NULL. A file that has the whole word as its name comes first. */
static const char *line_colon(const char *word) {
    const char *colon = strrchr(word, ':');
    bool ends_in_number = colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")];
    return ends_in_number && access(word, F_OK) != 0 ? colon : NULL;
}

static void set_manifest(arguments *parsed, const char *value) {
    if (parsed->manifest) fail_usage("--manifest is given twice");
    const char *colon = line_colon(value);
    if (colon) set_line(parsed, colon + 1);
    parsed->manifest = format_text("%.*s", (int)(colon ? (size_t)(colon - value) : strlen(value)), value);
}

static void add_output(arguments *parsed, const char *value) {
    if (parsed->action & (ACTION_DUMP | ACTION_BENCH) && is_file_name(value))
        fail_usage("only run saves outputs; here -o takes a spec, or the input to replace in place, not '%s'",
                   value);
    parsed->outputs[parsed->output_count++] = value;
}

static void set_stage(arguments *parsed, const char *value) {
    static const char *const names[] = {[KERNA_STAGE_PLAN] = "plan",
                                        [KERNA_STAGE_IR] = "ir",
                                        [KERNA_STAGE_OPT] = "opt",
                                        [KERNA_STAGE_ASM] = "asm",
                                        [KERNA_STAGE_TENSORS] = "tensors"};
    for (parsed->stage = KERNA_STAGE_PLAN; parsed->stage <= KERNA_STAGE_TENSORS; parsed->stage++)
        if (strcasecmp(value, names[parsed->stage]) == 0) return;
    fail_usage("unknown stage '%s': choose tensors, plan, ir, opt or asm", value);
}

static void set_seconds(arguments *parsed, const char *value) {
    enum { DAY = 86400 };
    char *end = NULL;
    parsed->seconds = strtod(value, &end);
    if (*end || !(parsed->seconds >= 0 && parsed->seconds <= DAY))
        fail_usage("--seconds takes a number from 0 to %d, not '%s'", DAY, value);
}

static void set_seed(arguments *parsed, const char *value) {
    parsed->seed = parse_count("--seed", value, 0, UINT64_MAX);
}

static void set_target(arguments *parsed, const char *value) {
    if (parsed->action != ACTION_PRECOMPILE) {
        parsed->options.target = value;
        return;
    }
    char *earlier = parsed->targets;
    parsed->targets = format_text("%s%s%s", earlier ? earlier : "", earlier ? "," : "", value);
    free(earlier);
}

static void set_threads(arguments *parsed, const char *value) {
    parsed->options.threads = (int)parse_count("--threads", value, 1, INT_MAX);
}

enum { TAKES_PROGRAM = ACTION_RUN | ACTION_DUMP | ACTION_BENCH };

typedef struct option {
    const char *name;
    unsigned actions;
    void (*set)(arguments *parsed, const char *value);
} option;

static const option options[] = {
    {"-f", TAKES_PROGRAM, set_file},
    {"--file", TAKES_PROGRAM, set_file},
    {"-o", TAKES_PROGRAM | ACTION_PRECOMPILE, add_output},
    {"--output", TAKES_PROGRAM | ACTION_PRECOMPILE, add_output},
    {"--manifest", ACTION_DUMP | ACTION_BENCH, set_manifest},
    {"--line", ACTION_DUMP | ACTION_BENCH, set_line},
    {"--stage", ACTION_DUMP, set_stage},
    {"--seconds", ACTION_BENCH, set_seconds},
    {"--seed", ACTION_RUN | ACTION_BENCH, set_seed},
    {"--target", TAKES_PROGRAM | ACTION_PRECOMPILE, set_target},
    {"--threads", TAKES_PROGRAM | ACTION_PRECOMPILE, set_threads},
};

/* A program may start with a minus sign, as in '-x + 1', which getopt would take for options. So a word with
 * one dash is an option only if it is exactly that option. */
static const option *find_option(const char *word) {
    bool is_long = strncmp(word, "--", 2) == 0 && isalpha((unsigned char)word[2]);
    size_t length = is_long ? strcspn(word, "=") : strlen(word);
    for (size_t i = 0; i < sizeof options / sizeof *options; i++)
        if (strlen(options[i].name) == length && strncmp(word, options[i].name, length) == 0)
            return &options[i];
    if (is_long) fail_usage("unknown option '%.*s'", (int)length, word);
    return NULL;
}

static action find_action(const char *name) {
    if (strcmp(name, "run") == 0) return ACTION_RUN;
    if (strcmp(name, "dump") == 0) return ACTION_DUMP;
    if (strcmp(name, "bench") == 0) return ACTION_BENCH;
    if (strcmp(name, "precompile") == 0) return ACTION_PRECOMPILE;
    if (strcmp(name, "cache") == 0) return ACTION_CACHE;
    fail_usage("unknown command '%s': start with run, dump, bench, precompile or cache", name);
}

static bool answer_question(int argc, char **argv) {
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
        if (strcmp(argv[i], "--version") == 0) {
            printf("kerna %s\n", kerna_version());
            return true;
        }
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0 || strcmp(argv[1], "help") == 0) {
            fputs(help, stdout);
            return true;
        }
    }
    return false;
}

/* Applies the options, and leaves the other words in `operands`. */
static void sort_words(char **words, const char *command, arguments *parsed) {
    for (; *words && strcmp(*words, "--") != 0; words++) {
        const option *option = find_option(*words);
        if (!option) {
            parsed->operands[parsed->operand_count++] = *words;
            continue;
        }
        if (!(option->actions & parsed->action)) fail_usage("%s does not take %s", command, option->name);
        const char *equals = strchr(*words, '=');
        const char *value = equals ? equals + 1 : *++words;
        if (!value || !*value) fail_usage("%s needs a value", option->name);
        option->set(parsed, value);
    }
    if (!*words) return;
    while (*++words) parsed->operands[parsed->operand_count++] = *words;
}

/* A line of a manifest, or of the log. No program has a brace, outside a comment. */
static bool is_pasted_line(const char *word) {
    const char *call = strstr(word, "; call: {");
    return call ? !memchr(word, '#', (size_t)(call - word)) : scan_token(&word, "{");
}

/* Nor does one end in ":7" or in these extensions, outside a comment. */
static bool names_manifest(const char *word) {
    if (strchr(word, '#')) return false;
    return line_colon(word) || has_extension(word, ".jsonl") || has_extension(word, ".kerna");
}

static void take_program(arguments *parsed) {
    const char *word = parsed->operands[0];
    if (!word || (!is_pasted_line(word) && !strchr(word, '#') && is_file_name(word)))
        fail_usage("no program: give one such as 'a + b' before the operands, or -f FILE");
    bool takes_lines = parsed->action != ACTION_RUN;
    if (takes_lines && is_pasted_line(word))
        parsed->pasted_line = word;
    else if (takes_lines && (parsed->line_number || names_manifest(word)))
        set_manifest(parsed, word);
    else
        parsed->program = word;
    memmove(parsed->operands, parsed->operands + 1, --parsed->operand_count * sizeof *parsed->operands);
}

static void find_program(arguments *parsed) {
    if (parsed->program_file && (parsed->manifest || parsed->line_number))
        fail_usage("-f reads a program, and does not go with --manifest or --line");
    if (!parsed->program_file && !parsed->manifest) take_program(parsed);
}

static void check_operand(const char *word, const arguments *parsed) {
    const char *program = parsed->program;
    if (strchr(word, '=')) return;
    if (parsed->manifest || parsed->pasted_line)
        fail_usage("expected NAME=..., not '%s': the manifest's line gives the program; write FILE:NUMBER to "
                   "choose a line, and quote one that is pasted",
                   word);
    if (!program) fail_usage("expected NAME=OPERAND, not '%s': -f already gives the program", word);
    fail_usage("expected NAME=OPERAND after the program '%s', not '%s'; quote what holds spaces", program,
               word);
}

bool arguments_parse(int argc, char **argv, arguments *parsed) {
    *parsed = (arguments){.options.size = sizeof parsed->options, .seconds = 1};
    if (argc < 2) fail_usage("no command: start with run, dump, bench, precompile or cache");
    if (answer_question(argc, argv)) return false;
    parsed->action = find_action(argv[1]);
    parsed->operands = allocate(argc, sizeof *parsed->operands);
    parsed->outputs = allocate(argc, sizeof *parsed->outputs);
    sort_words(argv + 2, argv[1], parsed);
    if (parsed->action & TAKES_PROGRAM) find_program(parsed);
    for (size_t i = 0; i < parsed->operand_count; i++) {
        const char *word = parsed->operands[i];
        if (word[0] == '-' && isalpha((unsigned char)word[1])) fail_usage("unknown option '%s'", word);
        if (parsed->action & TAKES_PROGRAM) check_operand(word, parsed);
    }
    return true;
}

void arguments_free(arguments *parsed) {
    free(parsed->operands);
    free(parsed->outputs);
    free(parsed->targets);
    free(parsed->manifest);
}
