/* What vla.cpp's files of GR00T lack, and where it comes from. test_vla_cpp has their parity. */
#include "support/converted.h"
#include "support/fixture_policy.h"
#include "support/loading.h"
#include "support/parity_policy.h"
#include "support/temporary.h"

#define SIDE_FILE "dataset_statistics.json"
#define LEROBOT "groot_n15_lerobot"

static void copy_beside(const Converted *converted, const char *path, const char *name)
{
    size_t size;
    char *text = read_whole_file(path, &size);
    write_whole_file(path_format("%s/%s", converted->folder.text, name).text, text, size);
    free(text);
}

static void a_fine_tune_of_lerobots_needs_only_its_statistics(void **state)
{
    const Converted *converted = *state;
    Fixture *fixture = converted->fixture;
    Path eagle = fixture_path(fixture, "eagle");
    sinew_load_options options = {.precision = SINEW_PRECISION_F32,
                                  .backbone = eagle.text,
                                  .rename = "front=camera1,hand=camera2"};
    expect_load_refusal(fixture, options, SINEW_BAD_FILE, "missing statistics");

    options.statistics = CONVERTED_CASES "/" LEROBOT "/" SIDE_FILE;
    expect_policy_parity(fixture, options);

    copy_beside(converted, options.statistics, SIDE_FILE);
    options.statistics = NULL;
    expect_policy_parity(fixture, options);
}

static void a_file_that_was_left_out_may_lie_beside(void **state)
{
    const Converted *converted = *state;
    Fixture *fixture = converted->fixture;
    Chunk expected = predict_in_new_model(fixture, converted->options);
    edit_converted(converted, "statistics_json", "statistics_gone");
    expect_load_refusal(fixture, converted->options, SINEW_BAD_FILE,
                        "converted without a statistics.json");

    copy_beside(converted, fixture_path(fixture, "statistics.json").text, "statistics.json");
    assert_true(same_bytes(predict_in_new_model(fixture, converted->options), expected));
}

static void a_missing_key_is_named(void **state)
{
    const Converted *converted = *state;
    edit_converted(converted, "lm_kv_heads", "lm_kv_tails");
    expect_load_refusal(converted->fixture, converted->options, SINEW_BAD_FILE, "lm_kv_heads");
}

static void a_table_of_another_size_is_warned_of(void **state)
{
    const Converted *converted = *state;
    assert_true(load_warns(converted->fixture, converted->options, "views of 70 x 70"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONVERTED_TEST(a_fine_tune_of_lerobots_needs_only_its_statistics, LEROBOT),
        CONVERTED_TEST(a_file_that_was_left_out_may_lie_beside, "groot_n17"),
        CONVERTED_TEST(a_missing_key_is_named, "groot_n15"),
        CONVERTED_TEST(a_table_of_another_size_is_warned_of, "groot_n16"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
