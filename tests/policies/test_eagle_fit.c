/* The size at which GR00T N1.6's tower takes a picture. */
#include "support/fixture_test.h"
#include "support/refusal.h"

#include "models/backbones/eagle3_tower.h"

/* The results are those of smart_resize in NVIDIA's processor, at the fixtures' commit. */
static void pictures_of_any_size_are_fitted_as_upstream(void **state)
{
    static const struct {
        Extent given, fitted;
    } cases[] = {
        {{256, 256}, {252, 252}},     {{640, 480}, {644, 476}},     {{42, 70}, {56, 56}},
        {{13, 9}, {84, 56}},          {{3, 500}, {28, 504}},        {{1792, 1792}, {1792, 1792}},
        {{1820, 1792}, {1792, 1764}}, {{3840, 2160}, {2380, 1316}}, {{4096, 4096}, {1792, 1792}},
        {{8000, 300}, {7000, 308}},   {{9000, 900}, {4984, 616}}};
    (void)state;

    Error error = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Extent fitted = eagle3_fit(cases[i].given, &error);
        require(fitted.width == cases[i].fitted.width && fitted.height == cases[i].fitted.height,
                "case %zu gives %zu x %zu", i, fitted.width, fitted.height);
    }
    assert_false(failed(&error));

    eagle3_fit((Extent){2, 401}, &error);
    assert_refusal(&error, SINEW_BAD_INPUT, "at most 200 times");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pictures_of_any_size_are_fitted_as_upstream),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
