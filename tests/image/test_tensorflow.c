/* The JPEG round trip, the resize and the crop against TensorFlow's. */
#include "image/samples.h"

#include "image/tensorflow.h"
#include "support/refusal.h"

#define CASES FIXTURES "frames/tensorflow.txt"

/* The easel has only the room that it asks for, and is not zeroed. */
static void require_both(Row *row, const Picture *source)
{
    Extent target = take_extent(row);
    Error error = {0};
    uint8_t *memory = malloc(tensorflow_room(target));
    require(memory, "out of memory");
    Easel easel = {NULL, memory, tensorflow_room(target), &error};

    Picture resized = tensorflow_resize(&easel, source, target, take_number(row));
    resized = tensorflow_rounded(&easel, &resized);
    Picture cropped = tensorflow_crop(&easel, &resized, 0.9f, target);
    cropped = tensorflow_converted(&easel, &cropped);
    require(!failed(&error), "%s", error.message);

    require_pixels(row, resized.bytes, target);
    require_pixels(row, cropped.bytes, target);
    free(memory);
}

static void check_row(Row *row, void *wants_floats)
{
    Extent extent = take_extent(row);
    size_t count = extent.width * extent.height * COLOURS;
    uint8_t *pixels = seeded_pixels(extent);
    float *floats = calloc(larger(count, 1), sizeof *floats);
    require(floats, "out of memory");
    for (size_t i = 0; i < count; i++)
        floats[i] = (float)pixels[i] / UINT8_MAX;

    Picture source = packed_picture(wants_floats ? NULL : pixels, extent);
    source.floats = wants_floats ? floats : NULL;
    require_both(row, &source);
    free(floats);
    free(pixels);
}

static void bytes_equal_tensorflows(void **state)
{
    (void)state;
    for_each_row(CASES, check_row, NULL);
}

static void floats_give_the_same(void **state)
{
    (void)state;
    for_each_row(CASES, check_row, &(bool){true});
}

static void a_small_easel_is_refused(void **state)
{
    (void)state;
    _Alignas(CACHE_LINE) uint8_t memory[4 * CACHE_LINE];
    const uint8_t pixel[COLOURS] = {0};
    Error error = {0};
    Easel easel = {NULL, memory, sizeof memory, &error};
    Picture source = packed_picture(pixel, (Extent){1, 1});

    assert_int_equal(tensorflow_resize(&easel, &source, (Extent){2, 2}, true).width, 0);
    assert_refusal(&error, SINEW_BAD_INPUT, "no room");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_equal_tensorflows),
        cmocka_unit_test(floats_give_the_same),
        cmocka_unit_test(a_small_easel_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
