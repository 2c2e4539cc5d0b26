/* The size at which Qwen3-VL sees a picture, and the room that a session keeps for it. */
#include "support/fixture_test.h"
#include "support/temporary.h"

#include "models/languages/qwen3_vl/processor.h"

#define FITS SOURCE_DIR "/tests/fixtures/policies/vla_jepa_basic/fits.txt"

/* Each line has a height and a width, and then what transformers makes of them. */
static void any_frame_is_fitted_as_upstream_fits_it(void **state)
{
    (void)state;
    const QwenProcessor processor = {
        .resizes = true, .token_side = 8, .least_area = 320, .most_area = 1600};
    char *text = read_whole_file(FITS, NULL);
    size_t tried = 0;

    for (char *next = text; *next; next++, tried++) {
        size_t sides[4];
        for (size_t i = 0; i < COUNT_OF(sides); i++)
            sides[i] = strtoul(next, &next, 10);

        Error error = {0};
        Extent frame = {sides[1], sides[0]};
        Extent fitted = qwen_fit(&processor, frame, &error);
        require(same_extent(fitted, (Extent){sides[3], sides[2]}), "%zu x %zu becomes %zu x %zu",
                frame.width, frame.height, fitted.width, fitted.height);

        size_t most = qwen_most_tokens(&processor, frame);
        assert_true(qwen_tokens_of(&processor, fitted) <= most);
        assert_true(resize_room(fitted) <= qwen_resize_room(&processor, most));
    }

    assert_true(tried > 100);
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_frame_is_fitted_as_upstream_fits_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
