/* MiniCPM-V's slices against transformers' processor. */
#include "image/samples.h"

#include "models/languages/minicpm/slices.h"

#define PLANS FIXTURES "sliced/plans.txt"

enum {
    RESOLUTION = 448
};

static Slicing take_slicing(Row *row)
{
    size_t most_slices = take_number(row);
    return (Slicing){RESOLUTION, most_slices, take_number(row)};
}

static void check_plan(Row *row, void *unused)
{
    (void)unused;
    Slicing slicing = take_slicing(row);
    PicturePlan plan = plan_slices(slicing, take_extent(row), SIZE_MAX);
    Extent sliced = {plan.slices.width * plan.slice.width, plan.slices.height * plan.slice.height};
    require(plan.slices.height == take_number(row) && plan.slices.width == take_number(row) &&
                same_extent(plan.whole, take_extent(row)) && same_extent(sliced, take_extent(row)),
            "the plan differs from the oracle's for \"%s\"", row->text);

    size_t pixels = plan.whole.width * plan.whole.height + sliced.width * sliced.height;
    assert_int_equal(plan_tokens(&plan) * slicing.token_side * slicing.token_side, pixels);
}

static void plans_equal_the_oracles(void **state)
{
    (void)state;
    for_each_row(PLANS, check_plan, NULL);
}

static void check_limits(Row *row, void *unused)
{
    (void)unused;
    Slicing slicing = take_slicing(row);
    Extent picture = take_extent(row);
    PicturePlan whole = plan_slices(slicing, picture, SIZE_MAX);
    if (larger(picture.width, picture.height) <= 256 * smaller(picture.width, picture.height))
        assert_in_range(larger(grid_rows(whole.whole_tokens), grid_rows(whole.slice_tokens)), 1,
                        most_view_tokens(slicing));

    const size_t budgets[] = {1, 40, 300, plan_tokens(&whole)};
    for (size_t i = 0; i < COUNT_OF(budgets); i++) {
        PicturePlan plan = plan_slices(slicing, picture, budgets[i]);
        assert_in_range(plan_tokens(&plan), 1, budgets[i]);
        if (plan_tokens(&whole) <= budgets[i])
            assert_memory_equal(&plan, &whole, sizeof plan);
        if (grid_rows(whole.whole_tokens) <= budgets[i])
            assert_true(same_extent(plan.whole, whole.whole));
    }
}

static void a_budget_takes_slices_before_it_shrinks_the_overview(void **state)
{
    (void)state;
    for_each_row(PLANS, check_limits, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plans_equal_the_oracles),
        cmocka_unit_test(a_budget_takes_slices_before_it_shrinks_the_overview)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
