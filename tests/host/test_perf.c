/* The map that names kernels for perf. */
#include "api/call.h"
#include "tests/host/host.h"

#include <stdio.h>

static path map_of(pid_t process) {
    path map;
    snprintf(map.text, sizeof map.text, "/tmp/perf-%d.map", (int)process);
    return map;
}

/* An earlier process of the same number may have left one. */
static void remove_own_map(void) {
    unlink(map_of(getpid()).text);
}

static const char *const texts[] = {"a + b", "t = a * b\nt - a", "a ^ b"};

/* Binds one of the texts, and returns where its kernel starts. */
static uintptr_t load(kerna_context *context, int text) {
    kerna_program *program = NULL;
    kerna_call *call = NULL;
    assert_ok(kerna_parse(context, texts[text], &program));
    assert_ok(kerna_bind(program, chain_inputs, 2, NULL, 1, &call));
    uintptr_t entry = (uintptr_t)call->plan.kernels[0]->entry;
    kerna_call_free(call);
    kerna_program_free(program);
    return entry;
}

/* Every line has perf's form, and exactly one covers the address. */
static void assert_named(pid_t process, uintptr_t address, const char *program) {
    FILE *map = fopen(map_of(process).text, "re");
    if (!map) abort();
    int covering = 0;
    for (char line[512], *rest; fgets(line, sizeof line, map);) {
        uintptr_t start = strtoull(line, &rest, 16), size = strtoull(rest, &rest, 16);
        ck_assert_msg(start && size && strncmp(rest, " kerna ", 7) == 0, "a bad line: %s", line);
        if (address - start >= size) continue;
        ck_assert_msg(strstr(rest, program), "'%s' is not in %s", program, line);
        covering++;
    }
    fclose(map);
    ck_assert_int_eq(covering, 1);
}

START_TEST(there_is_a_map_only_on_request) {
    static const struct {
        const char *variable;
        int option;
        bool has_map;
    } cases[] = {{"", 0, false}, {"1", -1, false}, {"1", 0, true}, {"0", 1, true}};
    setenv("KERNA_PERF", cases[_i].variable, 1);
    kerna_context *context = context_with(OPTIONS(.perf = cases[_i].option));
    load(context, 0);
    ck_assert_int_eq(access(map_of(getpid()).text, F_OK) == 0, cases[_i].has_map);
    kerna_context_free(context);
}

START_TEST(each_kernel_is_named_once_and_no_address_twice) {
    uintptr_t entries[2];
    for (int i = 0; i < 2; i++) {
        kerna_context *context = context_with(OPTIONS(.perf = 1, .code_bytes = -1));
        entries[i] = load(context, i);
        ck_assert_uint_eq(load(context, i), entries[i]);
        kerna_context_free(context);
    }
    assert_named(getpid(), entries[0], "a + b");
    assert_named(getpid(), entries[1], "t - a");
    ck_assert_int_eq(count_lines(map_of(getpid()).text, ""), 2);
}

START_TEST(a_child_has_its_parents_names_and_its_own) {
    kerna_context *context = context_with(OPTIONS(.perf = 1));
    uintptr_t inherited = load(context, 0);
    pid_t child = fork();
    if (child == 0) _exit(load(context, 0) != inherited || !load(context, 2));
    int status = -1;
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
    assert_named(child, inherited, "a + b");
    ck_assert_int_eq(count_lines(map_of(child).text, "a ^ b"), 1);
    ck_assert_int_eq(count_lines(map_of(getpid()).text, ""), 1);
    unlink(map_of(child).text);
    kerna_context_free(context);
}

START_TEST(a_link_in_the_maps_place_is_not_followed) {
    path folder = make_folder();
    ck_assert_int_eq(symlink(path_in(&folder, "victim").text, map_of(getpid()).text), 0);
    kerna_context *context = context_with(OPTIONS(.perf = 1));
    ck_assert(context_runs_chain(context, 0));
    ck_assert_int_eq(count_entries(folder.text), 0);
    kerna_context_free(context);
    remove_folder(&folder);
}

Suite *test_suite(void) {
    TCase *tests = tcase_create("perf");
    tcase_add_checked_fixture(tests, remove_own_map, remove_own_map);
    tcase_add_loop_test(tests, there_is_a_map_only_on_request, 0, 4);
    tcase_add_test(tests, each_kernel_is_named_once_and_no_address_twice);
    tcase_add_test(tests, a_child_has_its_parents_names_and_its_own);
    tcase_add_test(tests, a_link_in_the_maps_place_is_not_followed);
    return test_suite_of("perf", tests);
}
