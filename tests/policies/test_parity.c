/* Every stage of every tiny policy against LeRobot's recording. */
#include "support/parity_policy.h"

static void every_stage_matches_lerobot(void **state)
{
    sinew_load_options options = {.precision = SINEW_PRECISION_F32};
    for (; options.precision <= SINEW_PRECISION_I8; options.precision++)
        expect_policy_parity(*state, options);
}

int main(void)
{
    return run_on_every_fixture(every_stage_matches_lerobot);
}
