/* Adds a column to a matrix and sums the rows, in one kernel. It prints "36 75".
 * cc first.c $(pkg-config --cflags --libs kerna) */
#include <kerna/kerna.h>
#include <stdio.h>

int main(void) {
    float a[2][3] = {{1, 2, 3}, {4, 5, 6}}, b[2] = {10, 20};
    kerna_array inputs[] = {
        {.data = a, .dtype = KERNA_FLOAT32, .rank = 2, .shape = (int64_t[]){2, 3}},
        {.data = b, .dtype = KERNA_FLOAT32, .rank = 2, .shape = (int64_t[]){2, 1}},
    };
    kerna_array sums = {0}; /* with no dtype, Kerna allocates it */
    kerna_context *context = NULL;
    kerna_program *program = NULL;
    int failed = kerna_context_new(NULL, &context) || kerna_parse(context, "sum(a + b, axis=1)", &program) ||
                 kerna_run(program, inputs, 2, &sums, 1);
    if (failed)
        fprintf(stderr, "%s\n", kerna_last_error());
    else
        printf("%g %g\n", ((float *)sums.data)[0], ((float *)sums.data)[1]);
    kerna_array_free(&sums);
    kerna_program_free(program);
    kerna_context_free(context);
    return failed;
}
