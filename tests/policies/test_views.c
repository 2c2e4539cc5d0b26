/* A frame as the policy sees it, against the pixels that LeRobot gave each tower. */
#include <math.h>
#include <string.h>

#include "support/fixture_edit.h"
#include "support/fixture_policy.h"
#include "support/refusal.h"

/* Half a level of rounding, and room for the error of the fitted line. */
#define LEVEL_TOLERANCE 0.8

enum {
    COLOURS = 3,
    MOST_MERGED = 3
};

static sinew_observation only(const sinew_frame *frame)
{
    return (sinew_observation){
        .size = sizeof(sinew_observation), .frames = frame, .frame_count = 1};
}

static sinew_frame *view_in(const sinew_model *model, sinew_observation observation, size_t index)
{
    sinew_frame *view = NULL;
    sinew_error error;
    require(sinew_view_create(model, &observation, index, &view, &error) == SINEW_OK, "%s",
            error.message);
    return view;
}

/* Rows of square patches, a colour at a time, in squares of `merge` patches. A pixel is the
 * smallest patch. */
typedef struct {
    const float *values;
    size_t side, merge;
} Recorded;

static double recorded_at(Recorded recorded, const sinew_frame *view, size_t pixel, size_t colour)
{
    size_t side = recorded.side;
    size_t merge = recorded.merge;
    size_t x = pixel % view->width;
    size_t y = pixel / view->width;
    size_t square = y / side / merge * (view->width / side / merge) + x / side / merge;
    size_t patch = (square * merge + y / side % merge) * merge + x / side % merge;
    return recorded.values[((patch * COLOURS + colour) * side + y % side) * side + x % side];
}

/* Whatever the normalisation, the recording lies on a rising line through the view's levels. It
 * may go beyond black and white. */
static bool colour_agrees(Recorded recorded, const sinew_frame *view, size_t colour)
{
    /* Each level counts once, or the line would follow the rounding of a wide margin. */
    bool is_fitted[UINT8_MAX + 1] = {[0] = true, [UINT8_MAX] = true};
    double count = 0, levels = 0, values = 0, squares = 0, products = 0;
    for (size_t i = 0; i < view->width * view->height; i++) {
        double level = view->pixels[i * COLOURS + colour];
        double value = recorded_at(recorded, view, i, colour);
        if (is_fitted[(size_t)level])
            continue;
        is_fitted[(size_t)level] = true;
        count++;
        levels += level;
        values += value;
        squares += level * level;
        products += level * value;
    }

    double slope = (count * products - levels * values) / (count * squares - levels * levels);
    double black = (values - slope * levels) / count;
    bool agrees = slope > 0;
    for (size_t i = 0; agrees && i < view->width * view->height; i++) {
        double level = (recorded_at(recorded, view, i, colour) - black) / slope;
        level = fmin(fmax(level, 0), UINT8_MAX);
        agrees = fabs(level - view->pixels[i * COLOURS + colour]) < LEVEL_TOLERANCE;
    }
    return agrees;
}

static bool starts_with_view(const float *values, size_t left, size_t side, const sinew_frame *view)
{
    for (size_t merge = 1; merge <= MOST_MERGED; merge++) {
        Recorded recorded = {values, side, merge};
        if (view->width * view->height * COLOURS <= left && view->width % (side * merge) == 0 &&
            view->height % (side * merge) == 0 && colour_agrees(recorded, view, 0) &&
            colour_agrees(recorded, view, 1) && colour_agrees(recorded, view, 2))
            return true;
    }
    return false;
}

/* The recording is the views and nothing else, in the policy's own order, and perhaps repeated. */
static void expect_recorded_views(Fixture *fixture, const sinew_model *model, Rows recorded)
{
    size_t count = fixture->observation.frame_count;
    sinew_frame *views[MAX_FRAMES] = {0};
    bool was_found[MAX_FRAMES] = {0};
    for (size_t i = 0; i < count; i++)
        views[i] = view_in(model, fixture->observation, i);

    size_t side = (size_t)sqrt((double)recorded.width / COLOURS);
    size_t total = recorded.rows * recorded.width;
    for (size_t at = 0; at < total;) {
        size_t i = 0;
        while (i < count && !starts_with_view(recorded.values + at, total - at, side, views[i]))
            i++;
        require(i < count, "no view matches the recording from value %zu of %zu", at, total);
        was_found[i] = true;
        at += views[i]->width * views[i]->height * COLOURS;
    }

    for (size_t i = 0; i < count; i++) {
        require(was_found[i], "%s is not in the recording", views[i]->camera);
        sinew_view_free(views[i]);
    }
}

/* Which settles the line that the comparison leaves open. */
static void expect_plain_colours(Fixture *fixture, const sinew_model *model, sinew_frame frame)
{
    /* pi0 clamps after normalising, and so sees no more than a deviation above the mean. The JPEG
     * round trip of OpenVLA's family changes most colours, but not this one. */
    static const uint8_t orange[COLOURS] = {170, 146, 120};
    uint8_t *pixels = fixture_allocate(fixture, frame.width * frame.height, COLOURS);
    for (size_t i = 0; i < frame.width * frame.height * COLOURS; i++)
        pixels[i] = orange[COLOURS - 1 - i % COLOURS];
    frame.pixels = pixels;
    frame.format = SINEW_PIXELS_BGR;

    sinew_frame *view = view_in(model, only(&frame), 0);
    assert_string_equal(view->camera, sinew_find_camera(model, frame.camera)->name);
    size_t inner = view->height * 5 / 8 * view->width + view->width * 5 / 8;
    for (size_t colour = 0; colour < COLOURS; colour++)
        assert_in_range(view->pixels[inner * COLOURS + colour], orange[colour] - 1, orange[colour]);
    sinew_view_free(view);
}

static void views_are_what_the_tower_took(void **state)
{
    Fixture *fixture = *state;
    Rows recorded = recorded_rows(fixture, "stage.pixels");
    if (!recorded.values)
        recorded = recorded_rows(fixture, "stage.patches");
    if (!recorded.values)
        skip();

    sinew_model *model = load_model(fixture, (sinew_load_options){0});
    expect_recorded_views(fixture, model, recorded);
    expect_plain_colours(fixture, model, fixture->frames[0]);
    sinew_model_free(model);
}

static void padding_below_black_is_black(void **state)
{
    (void)state;
    Fixture *fixture = fixture_open_folder(SOURCE_DIR "/tests/fixtures/older_policies/pi05_0_4");
    sinew_model *model = load_model(fixture, (sinew_load_options){.trained_with = "0.4"});
    expect_recorded_views(fixture, model, recorded_rows(fixture, "stage.pixels"));
    sinew_model_free(model);
    fixture_close(fixture);
}

static void a_policy_without_a_resize_sees_the_very_bytes(void **state)
{
    Fixture *fixture = *state;
    sinew_model *model = load_model(fixture, (sinew_load_options){0});
    sinew_frame part = fixture->frames[0];
    part.stride = part.width * COLOURS;
    part.width -= 2;

    sinew_frame *view = view_in(model, only(&part), 0);
    assert_true(view->width == part.width && view->height == part.height && view->stride == 0);
    for (size_t y = 0; y < part.height; y++)
        assert_memory_equal(view->pixels + y * part.width * COLOURS, part.pixels + y * part.stride,
                            part.width * COLOURS);
    sinew_view_free(view);
    sinew_model_free(model);
}

static void a_resized_frame_of_floats_is_left_alone(void **state)
{
    Fixture *fixture = *state;
    sinew_model *model = load_model(fixture, (sinew_load_options){0});
    sinew_frame *view = view_in(model, fixture->observation, 0);
    size_t count = view->width * view->height * COLOURS;
    float *values = fixture_allocate(fixture, count, sizeof(float));
    for (size_t i = 0; i < count; i++)
        values[i] = (float)view->pixels[i] / UINT8_MAX;

    sinew_frame frame = *view;
    frame.pixels = (const uint8_t *)values;
    frame.format = SINEW_PIXELS_RGB_FLOATS;
    sinew_observation observation = only(&frame);
    observation.has_resized_frames = true;
    sinew_frame *again = view_in(model, observation, 0);
    assert_true(again->width == view->width && again->height == view->height);
    assert_memory_equal(again->pixels, view->pixels, count);

    sinew_view_free(again);
    sinew_view_free(view);
    sinew_model_free(model);
}

static void expect_no_view(const sinew_model *model, sinew_frame frame, sinew_status status,
                           const char *cause)
{
    sinew_error error;
    sinew_frame *view = &frame;
    sinew_observation observation = only(&frame);
    assert_int_equal(sinew_view_create(model, &observation, 0, &view, &error), status);
    assert_refusal(&error, status, cause);
    assert_null(view);
}

static void bad_frames_are_refused(void **state)
{
    Fixture *fixture = *state;
    sinew_model *model = load_model(fixture, (sinew_load_options){0});
    const uint8_t *pixels = fixture->frames[0].pixels;

    expect_no_view(NULL, fixture->frames[0], SINEW_BAD_INPUT, "all needed");
    expect_no_view(model, (sinew_frame){"roof", pixels, 4, 4, 0, 0}, SINEW_BAD_INPUT,
                   "unknown camera \"roof\"");
    expect_no_view(model, (sinew_frame){"top", NULL, 4, 4, 0, 0}, SINEW_BAD_INPUT, "no pixels");
    expect_no_view(model, (sinew_frame){"top", pixels, 4, 4, 5, 0}, SINEW_BAD_INPUT, "stride");
    expect_no_view(model, (sinew_frame){"top", pixels, 200, 1, 0, 0}, SINEW_BAD_INPUT, "too thin");
    const uint8_t *floats = (const uint8_t *)(const float[]){0, NAN, 0};
    expect_no_view(model, (sinew_frame){"top", floats, 1, 1, 0, SINEW_PIXELS_RGB_FLOATS},
                   SINEW_BAD_INPUT, "not finite");

    sinew_error error;
    sinew_frame *view;
    sinew_view_create(model, &fixture->observation, MAX_FRAMES, &view, &error);
    assert_refusal(&error, SINEW_BAD_INPUT, "no frame at index 3");
    sinew_view_free(view);
    sinew_model_free(model);
}

static void an_unused_camera_has_no_view(void **state)
{
    Fixture *fixture = *state;
    edit_json(fixture, "policy_preprocessor.json", "/steps/2/config/video_modality_keys",
              "[\"top\"]");
    sinew_model *model = load_model(fixture, (sinew_load_options){0});
    sinew_frame frame = fixture->frames[0];
    frame.camera = "wrist";
    expect_no_view(model, frame, SINEW_UNSUPPORTED, "not look through observation.images.wrist");
    sinew_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(padding_below_black_is_black),
        FIXTURE_TEST(a_policy_without_a_resize_sees_the_very_bytes, "act_basic"),
        FIXTURE_TEST(a_resized_frame_of_floats_is_left_alone, "diffusion_basic"),
        FIXTURE_TEST(bad_frames_are_refused, "smolvla_basic"),
        FIXTURE_TEST(an_unused_camera_has_no_view, "groot_n17_flat"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) +
           run_on_every_fixture(views_are_what_the_tower_took);
}
