/* `sinew act --plot`. */
#include "support/program_inputs.h"

#include <glob.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "image/decode.h"
#include "support/converted.h"
#include "support/fixture_edit.h"
#include "support/temporary.h"

enum {
    COLOURS = 3,
    BLACK = 0x000000,
    CURVE = 0x1C64C4,
    TRAINED = 0xDDF0E0,
    AREA_OF_A_VIEW = 5000 /* in pixels, at the least */
};

static const uint32_t PAINTS[MAX_FRAMES] = {0xFF00FF, 0x00FFFF, 0xFFFF00};

static size_t count_pixels(const Image *image, uint32_t colour)
{
    size_t count = 0;
    for (size_t i = 0; i < image->width * image->height; i++) {
        const uint8_t *pixel = image->pixels + i * COLOURS;
        count += (uint32_t)(pixel[0] << 16 | pixel[1] << 8 | pixel[2]) == colour;
    }
    return count;
}

static void paint_frames(Fixture *fixture)
{
    for (size_t i = 0; i < smaller(fixture->observation.frame_count, MAX_FRAMES); i++) {
        size_t size = fixture->frames[i].width * fixture->frames[i].height * COLOURS;
        uint8_t *pixels = fixture_allocate(fixture, size, 1);
        for (size_t at = 0; at < size; at++)
            pixels[at] = (uint8_t)(PAINTS[i] >> 8 * (COLOURS - 1 - at % COLOURS));
        fixture->frames[i].pixels = pixels;
    }
}

/* Each frame is one colour, so that it can be found again. */
static Image plot_of(Fixture *fixture, Command options)
{
    paint_frames(fixture);
    Path path = fixture_path(fixture, "plot.PNG");
    Command act = joined(act_command(fixture, &fixture->observation), options);
    act.words[1] = fixture->model.text;
    json_object_put(expect_json(joined(act, COMMAND("--plot", path.text, "--json"))));

    Image image;
    Error error = {0};
    require(image_read(&image, path.text, &error), "%s", error.message);
    assert_true(count_pixels(&image, CURVE) > 0);
    return image;
}

static void expect_every_view(Fixture *fixture)
{
    Image image = plot_of(fixture, COMMAND(NULL));
    for (size_t i = 0; i < MAX_FRAMES; i++)
        assert_int_equal(count_pixels(&image, PAINTS[i]) > AREA_OF_A_VIEW,
                         i < fixture->observation.frame_count);
    image_free(&image);
}

static void every_camera_is_shown(void **state)
{
    expect_every_view(*state);
}

static void unnamed_cameras_are_shown(void **state)
{
    const Converted *converted = *state;
    expect_every_view(converted->fixture);
}

static void padding_and_ranges_are_shown_for_a_single_row(void **state)
{
    Fixture *fixture = *state;
    fixture->frames[0].height /= 2;
    fixture->observation.frame_count = 1;
    Image image = plot_of(fixture, COMMAND("--allow-missing-cameras", "--actions", "1"));
    assert_true(count_pixels(&image, BLACK) > AREA_OF_A_VIEW);
    assert_true(count_pixels(&image, TRAINED) > 0);
    image_free(&image);
}

static void an_unused_camera_is_left_blank(void **state)
{
    edit_json(*state, "policy_preprocessor.json", "/steps/2/config/video_modality_keys",
              "[\"top\"]");
    Image image = plot_of(*state, COMMAND(NULL));
    assert_true((count_pixels(&image, PAINTS[0]) > 0) != (count_pixels(&image, PAINTS[1]) > 0));
    image_free(&image);
}

static void expect_actions_alone(Command act, const char *path, const char *actions,
                                 const char *cause)
{
    Outcome outcome = run_sinew(joined(act, COMMAND("--plot", path)));
    require(outcome.status == EXIT_REFUSED && strstr(outcome.errors, path) &&
                strstr(outcome.errors, cause),
            "exit %d: %s", outcome.status, outcome.errors);
    assert_string_equal(outcome.output, actions);
    outcome_free(outcome);
}

static void a_failed_write_loses_nothing(void **state)
{
    Fixture *fixture = *state;
    Command act = act_command(fixture, &fixture->observation);
    Outcome plain = run_sinew(act);
    expect_actions_alone(act, fixture_path(fixture, "absent/a.png").text, plain.output, "No such");
    Path folder = fixture_path(fixture, "folder.png");
    assert_int_equal(mkdir(folder.text, S_IRWXU), 0);
    expect_actions_alone(act, folder.text, plain.output, "not a regular file");

    /* The program inherits room for its actions, but not for a picture. */
    Path old = fixture_path(fixture, "old.png");
    write_whole_file(old.text, "old", strlen("old"));
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, usual.rlim_max});
    Outcome cut = run_sinew(joined(act, COMMAND("--plot", old.text)));
    setrlimit(RLIMIT_FSIZE, &usual);
    require(cut.status == EXIT_REFUSED && strstr(cut.errors, "too large"), "%s", cut.errors);
    assert_string_equal(cut.output, plain.output);

    char *kept = read_whole_file(old.text, NULL);
    assert_string_equal(kept, "old");
    glob_t drafts;
    assert_int_equal(glob(fixture_path(fixture, ".*.tmp").text, 0, NULL, &drafts), GLOB_NOMATCH);
    free(kept);
    outcome_free(cut);
    outcome_free(plain);
}

static void a_link_is_written_through(void **state)
{
    Path target = fixture_path(*state, "target");
    write_whole_file(target.text, "old", strlen("old"));
    assert_int_equal(symlink("target", fixture_path(*state, "plot.PNG").text), 0);
    expect_every_view(*state);

    char *written = read_whole_file(target.text, NULL);
    assert_memory_equal(written, "\x89PNG", 4);
    free(written);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(every_camera_is_shown, "act_renamed_relative"),
        FIXTURE_TEST(every_camera_is_shown, "groot_n17_grouped"),
        CONVERTED_TEST(unnamed_cameras_are_shown, "pi0_plain"),
        FIXTURE_TEST(padding_and_ranges_are_shown_for_a_single_row, "smolvla_basic"),
        FIXTURE_TEST(an_unused_camera_is_left_blank, "groot_n17_flat"),
        FIXTURE_TEST(a_failed_write_loses_nothing, "act_ensemble_no_images"),
        FIXTURE_TEST(a_link_is_written_through, "act_ensemble_no_images"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
