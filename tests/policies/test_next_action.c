/* sinew_next_action against a recorded run of LeRobot's select_action. */
#include "support/fixture_policy.h"

#define TICKS "ticks.safetensors"

static void replay(Fixture *fixture, sinew_session *session)
{
    Rows states = stored_rows(fixture, TICKS, "states");
    Rows actions = stored_rows(fixture, TICKS, "actions");
    sinew_observation observation = fixture->observation;
    assert_true(states.rows > 0);

    for (size_t tick = 0; tick < states.rows; tick++) {
        sinew_error error;
        float action[CHUNK_CAPACITY];
        observation.state = states.values + tick * states.width;

        /* A refused call must not use up a tick. */
        sinew_status status =
            sinew_next_action(session, &observation, action, actions.width - 1, &error);
        assert_int_equal(status, SINEW_BAD_INPUT);

        status = sinew_next_action(session, &observation, action, actions.width, &error);
        require(status == SINEW_OK, "%s", error.message);

        Rows expected = {actions.values + tick * actions.width, 1, actions.width};
        double difference = relative_error(action, expected);
        require(difference <= F32_TOLERANCE, "tick %zu is off by %.2e", tick, difference);
    }
}

/* The recorded runs end part of the way through a chunk, so a reset has something to forget. */
static void follows_select_action_in_each_episode(void **state)
{
    Runner runner = runner_open(*state, SINEW_PRECISION_F32);
    replay(*state, runner.session);
    sinew_session_reset(runner.session);
    replay(*state, runner.session);
    runner_close(runner);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(follows_select_action_in_each_episode, "act_basic"),
        FIXTURE_TEST(follows_select_action_in_each_episode, "act_ensemble_no_images"),
        FIXTURE_TEST(follows_select_action_in_each_episode, "groot_n15_basic"),
        FIXTURE_TEST(follows_select_action_in_each_episode, "groot_n17_flat"),
        FIXTURE_TEST(follows_select_action_in_each_episode, "smolvla_basic"),
        FIXTURE_TEST(follows_select_action_in_each_episode, "evo1_basic"),
        FIXTURE_TEST(follows_select_action_in_each_episode, "vla_jepa_basic"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
