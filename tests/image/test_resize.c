/* The policies' resizes against PyTorch's, OpenCV's and Pillow's. */
#include <math.h>

#include "image/samples.h"

#include "image/resize.h"

#define BYTE_CASES FIXTURES "frames/bytes.txt"
#define FLOAT_CASES FIXTURES "frames/floats.txt"
#define FLOAT_TOLERANCE 1e-6

enum {
    PROBES = 5
};

static void require_floats(Row *row, const float *values, size_t count)
{
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (double)values[i] * values[i];

    double worst = fabs(sqrt(squares / (double)count) - strtod(take_word(row), NULL));
    for (size_t i = 0; i < PROBES; i++) {
        double expected = strtod(take_word(row), NULL);
        worst = fmax(worst, fabs(values[i * (count - 1) / (PROBES - 1)] - expected));
    }
    require(worst <= FLOAT_TOLERANCE && isfinite(squares), "off by %g for \"%s\"", worst,
            row->text);
}

/* The easel has no byte to spare, and is not zeroed. */
static void require_resize(Row *row, Pool *pool, const Picture *source)
{
    Resize resize = {.target = take_extent(row)};
    resize.method = (ResizeMethod)take_number(row);
    resize.filter = (Filter)take_number(row);
    resize.pads_to_square = take_number(row);

    Error error = {0};
    uint8_t *memory = malloc(resize_room(resize.target));
    require(memory, "out of memory");
    Easel easel = {pool, memory, resize_room(resize.target), &error};
    Picture result = picture_resize(&easel, source, resize);
    require(!failed(&error), "%s", error.message);

    if (result.bytes)
        require_pixels(row, result.bytes, resize.target);
    else
        require_floats(row, result.floats, result.width * result.height * COLOURS);
    free(memory);
}

static void check_packed(Row *row, void *pool)
{
    Extent extent = take_extent(row);
    uint8_t *pixels = seeded_pixels(extent);
    Picture source = packed_picture(pixels, extent);
    require_resize(row, pool, &source);
    free(pixels);
}

static void results_equal_upstreams_on_any_threads(void **state)
{
    (void)state;
    for_each_row_and_pool(BYTE_CASES, check_packed);
    for_each_row_and_pool(FLOAT_CASES, check_packed);
}

static void check_planes(Row *row, void *unused)
{
    (void)unused;
    Extent extent = take_extent(row);
    size_t area = extent.width * extent.height;
    uint8_t *pixels = seeded_pixels(extent);
    float *planes = calloc(larger(area * COLOURS, 1), sizeof *planes);
    require(planes, "out of memory");
    for (size_t i = 0; i < area * COLOURS; i++)
        planes[i % COLOURS * area + i / COLOURS] = (float)pixels[i] / UINT8_MAX;

    Picture source = {extent.width,     extent.height,
                      .floats = planes, .line_step = extent.width,
                      .pixel_step = 1,  .colour_offsets = {0, area, 2 * area}};
    require_resize(row, NULL, &source);
    free(planes);
    free(pixels);
}

static void planes_of_floats_give_the_same(void **state)
{
    (void)state;
    for_each_row(BYTE_CASES, check_planes, NULL);
    for_each_row(FLOAT_CASES, check_planes, NULL);
}

static void check_pillows(Row *row, void *unused)
{
    (void)unused;
    Extent extent = take_extent(row);
    Resize resize = {RESIZE_PILLOW, .target = take_extent(row)};
    resize.filter = (Filter)take_number(row);
    if ((resize.filter != FILTER_BILINEAR && resize.filter != FILTER_BICUBIC) ||
        extent.height > 100 * extent.width || extent.width > MAX_RESIZED_SIDE)
        return;

    Error error = {0};
    uint8_t *pixels = seeded_pixels(extent);
    uint8_t *memory = malloc(resize_room(resize.target));
    require(memory, "out of memory");
    Easel easel = {NULL, memory, resize_room(resize.target), &error};
    Picture source = packed_picture(pixels, extent);
    Picture result = picture_resize(&easel, &source, resize);
    require(!failed(&error), "%s", error.message);
    require_pixels(row, result.bytes, resize.target);
    free(memory);
    free(pixels);
}

static void pillows_bytes_need_no_allocation(void **state)
{
    (void)state;
    for_each_row(FIXTURES "resized/resizes.txt", check_pillows, NULL);
}

static void centre_crops_round_halves_to_even(void **state)
{
    (void)state;
    const uint8_t pixels[7 * 5 * COLOURS] = {0};
    Picture picture = packed_picture(pixels, (Extent){7, 5});
    Picture part = picture_crop_centre(&picture, (Extent){2, 2});
    assert_ptr_equal(part.bytes, pixels + (size_t)(2 * 7 + 2) * COLOURS);
    assert_int_equal(part.line_step, picture.line_step);
    assert_int_equal(part.width, 2);
}

static void expect_refusal(ResizeMethod method, Extent target, const char *cause)
{
    const uint8_t pixel[COLOURS] = {0};
    Picture picture = packed_picture(pixel, (Extent){1, 1});
    Error error = {0};
    Easel easel = {.error = &error};
    Picture result =
        picture_resize(&easel, &picture, (Resize){method, FILTER_LANCZOS, target, false});
    assert_int_equal(result.width, 0);
    require(strstr(error.message, cause), "\"%s\" lacks \"%s\"", error.message, cause);
}

static void refusals_name_the_cause(void **state)
{
    (void)state;
    expect_refusal(RESIZE_TORCH_AREA, (Extent){0, 4}, "to 0 x 4: a side must be");
    expect_refusal(RESIZE_TORCH_AREA, (Extent){4, MAX_RESIZED_SIDE + 1},
                   "to 4 x 65537: a side must be");
    expect_refusal(RESIZE_TORCH_AREA, (Extent){4, 4}, "no room");
    expect_refusal(RESIZE_TORCH_BYTES, (Extent){4, 4}, "filter 1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_equal_upstreams_on_any_threads),
        cmocka_unit_test(planes_of_floats_give_the_same),
        cmocka_unit_test(pillows_bytes_need_no_allocation),
        cmocka_unit_test(centre_crops_round_halves_to_even),
        cmocka_unit_test(refusals_name_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
