/* NumPy's .npy files. */
#include <string.h>

#include "fuzz/support/fuzz.h"

#include "format/npy.h"

static void write_seeds(void)
{
    const Shape shapes[] = {SHAPE(6), SHAPE(2, 3), SHAPE(2, 1, 3)};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        struct {
            NpyHeader header;
            float values[12];
        } file = {npy_header(shapes[i]), {1, 2, 3, 4, 5, 6}};
        seed_bytes(&file, sizeof file);

        memcpy(memmem(&file, sizeof file, "False,", 6), "True, ", 6);
        seed_bytes(&file, sizeof file);
    }
}

const FuzzPlan FUZZ_PLAN = {
    .longest_input = 2048,
    .short_runs = 15000,
    .words = (const char *const[]){"<f2", "<f8", ">f4", "|u1", "<i8", "True", "False", "()", ", 0",
                                   "4294967296", "18446744073709551615", NULL},
    .write_seeds = write_seeds};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Error error = {0};
    Shape shape;
    float *values = npy_read(scratch_file("input.npy", data, size).text, &shape, &error);
    if (check_outcome(values, &error))
        require(shape_elements(shape) < size, "there are more values than bytes");
    free(values);
    return 0;
}
