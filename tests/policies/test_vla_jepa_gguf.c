/* Where vla.cpp's file of VLA-JEPA finds all that it lacks. */
#include "support/converted.h"
#include "support/fixture_edit.h"
#include "support/fixture_policy.h"
#include "support/loading.h"

#include <stdio.h>

static void the_statistics_must_come_from_somewhere(void **state)
{
    Converted *converted = *state;
    expect_load_refusal(converted->fixture, USUAL_OPTIONS, SINEW_BAD_FILE, "missing statistics");

    edit_json(converted->fixture, "config.json", "/chunk_size", "6");
    expect_load_refusal(converted->fixture, converted->options, SINEW_BAD_INPUT,
                        "the GGUF file's is 7");
}

static void the_folder_that_it_lies_in_will_do(void **state)
{
    Converted *converted = *state;
    Fixture *fixture = converted->fixture;
    Chunk expected = predict_in_new_model(fixture, converted->options);

    Path moved = fixture_path(fixture, "vla_jepa.gguf");
    assert_int_equal(rename(fixture->model.text, moved.text), 0);
    assert_int_equal(remove(fixture_path(fixture, "model.safetensors").text), 0);
    fixture->model = moved;
    assert_true(same_bytes(predict_in_new_model(fixture, USUAL_OPTIONS), expected));
    assert_true(load_warns(fixture, USUAL_OPTIONS, "the folder that it lies in"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONVERTED_TEST(the_statistics_must_come_from_somewhere, "vla_jepa_basic"),
        CONVERTED_TEST(the_folder_that_it_lies_in_will_do, "vla_jepa_basic"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
