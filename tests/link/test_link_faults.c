/* Cancellation, deaths and hangs, and the requests that follow them. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "link/rig.h"

#include "backend/hexagon/link_state.h"

/* A busy machine must not make a hang of a sound call. So the limit is brief only for a wait that
 * cannot end, and otherwise short only where the test has to sit it out. */
static const double BRIEF_SECONDS = 0.1, SHORT_SECONDS = 2, AMPLE_SECONDS = 60;

/* Its last command alone writes the first output. */
static bool call_at_length(Rig *rig, size_t count, unsigned seed)
{
    static Command commands[MOST_COMMANDS];
    for (size_t i = 0; i < count; i++)
        commands[i] = copying(i + 1 < count ? KEPT : FIRST_OUTPUT, INPUT);
    rig_fill(rig, INPUT, seed);
    return rig_call(rig, commands, count);
}

static void *cancel_once_it_runs(void *is_cancelled)
{
    while (!stand_in_counters().heartbeats)
        usleep(1000);
    atomic_store((atomic_bool *)is_cancelled, true);
    return NULL;
}

static void a_cancelled_call_stops_between_jobs(void **state)
{
    (void)state;
    stand_in_start((StandIn){.delay_milliseconds = 50});
    Rig rig = rig_open((LinkSettings){0});
    atomic_bool is_cancelled = false;
    rig.submission.is_cancelled = &is_cancelled;

    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, cancel_once_it_runs, &is_cancelled), 0);
    assert_false(call_at_length(&rig, MOST_COMMANDS, 1));
    pthread_join(thread, NULL);
    assert_refusal(&rig.error, SINEW_CANCELLED, "cancelled");
    assert_false(rig_holds(&rig, FIRST_OUTPUT, 1));

    assert_false(rig_answers(&rig, 2));
    assert_refusal(&rig.error, SINEW_CANCELLED, "cancelled");
    assert_int_equal(stand_in_counters().calls, 1);

    is_cancelled = false;
    rig.submission.life = 1;
    assert_true(rig_remembers(&rig, 1));
    rig_close(&rig);
}

static void expect_recovery(StandIn fault, const char *cause)
{
    stand_in_start(fault);
    Rig rig = rig_open((LinkSettings){.timeout_seconds = AMPLE_SECONDS});
    expect_answer(&rig, 1);
    rig.link->timeout_seconds = fault.hangs_at ? SHORT_SECONDS : AMPLE_SECONDS;
    assert_false(rig_answers(&rig, 2));
    rig.link->timeout_seconds = AMPLE_SECONDS;
    assert_refusal(&rig.error, SINEW_DEVICE_FAILED, cause);
    assert_int_equal(link_life(rig.link), 2);

    rig.submission.life = 1;
    assert_false(rig_remembers(&rig, 1));
    assert_refusal(&rig.error, SINEW_DEVICE_FAILED, "lost");

    rig.submission.life = 2;
    assert_false(rig_remembers(&rig, 1) || rig_remembers(&rig, 2) || failed(&rig.error));
    expect_answer(&rig, 3);
    assert_int_equal(rig.receipt.life, 2);

    StandInCounters counters = stand_in_counters();
    assert_int_equal(counters.processes, 2);
    assert_int_equal(counters.power_votes, 2);
    assert_int_equal(counters.allocations, 2);
    assert_int_equal(counters.mappings, 4);
    assert_int_equal(counters.dsp_invalidated.weights, 2 * BLOCK_BYTES);
    assert_int_equal(counters.host_cleaned.weights, BLOCK_BYTES);
    rig_close(&rig);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

static void after_a_death_the_next_call_works(void **state)
{
    (void)state;
    expect_recovery((StandIn){.dies_at = 2}, "the NPU died (FastRPC error 0x27");
}

static void after_a_hang_the_next_call_works(void **state)
{
    (void)state;
    expect_recovery((StandIn){.hangs_at = 2}, "the NPU hung");
    assert_int_equal(stand_in_counters().kills, 1);
    expect_recovery((StandIn){.hangs_at = 2, .lacks = "kill"}, "the NPU hung");
}

static void a_long_call_with_a_heartbeat_is_no_hang(void **state)
{
    (void)state;
    stand_in_start((StandIn){.delay_milliseconds = 50});
    Rig rig = rig_open((LinkSettings){.timeout_seconds = SHORT_SECONDS});
    require(call_at_length(&rig, 60, 1), "%s", rig.error.message);
    assert_true(rig_holds(&rig, FIRST_OUTPUT, 1));
    assert_int_equal(stand_in_counters().heartbeats, 60);
    rig_close(&rig);
}

static void a_failed_restart_is_tried_again(void **state)
{
    (void)state;
    stand_in_start((StandIn){.dies_at = 1});
    Rig rig = rig_open((LinkSettings){0});
    assert_false(rig_answers(&rig, 1));

    stand_in_start((StandIn){.lacks = "programs"});
    assert_false(rig_answers(&rig, 1));
    assert_refusal(&rig.error, SINEW_DEVICE_FAILED, "does not start again");

    stand_in_start((StandIn){0});
    expect_answer(&rig, 1);
    rig_close(&rig);
}

/* The first link restarts with either its own old handle's value or the second's. */
static void a_link_follows_the_restart_of_another(void **state)
{
    (void)state;
    for (size_t first = 0; first < 2; first++) {
        stand_in_start((StandIn){.dies_at = 3});
        Rig rigs[] = {rig_open((LinkSettings){0}), rig_open((LinkSettings){0})};
        expect_answer(&rigs[0], 1);
        expect_answer(&rigs[1], 2);
        assert_false(rig_answers(&rigs[first], 3));
        expect_answer(&rigs[first], 4);

        Rig *second = &rigs[1 - first];
        assert_int_equal(link_life(second->link), 2);
        second->submission.life = 1;
        assert_false(rig_remembers(second, 2));
        assert_refusal(&second->error, SINEW_DEVICE_FAILED, "lost");
        second->submission.life = 0;
        expect_answer(second, 6);
        assert_int_equal(second->receipt.life, 2);
        assert_int_equal(stand_in_counters().session_closes, 1);
        assert_true(rig_remembers(&rigs[first], 4));
        assert_int_equal(stand_in_counters().processes, 2);
        rig_close(&rigs[0]);
        rig_close(&rigs[1]);
    }
}

static void a_link_that_missed_a_death_can_call_map_or_close(void **state)
{
    (void)state;
    stand_in_start((StandIn){.dies_at = 1});
    Rig closing = rig_open((LinkSettings){0});
    Rig mapping = rig_open((LinkSettings){0});
    Rig running = rig_open((LinkSettings){0});
    Rig idle = rig_open((LinkSettings){0});
    assert_false(rig_answers(&running, 1));
    expect_answer(&running, 2);

    uint64_t unmappings = stand_in_counters().unmappings;
    rig_close(&closing);
    assert_int_equal(stand_in_counters().closes, 0);
    assert_int_equal(stand_in_counters().unmappings, unmappings);
    expect_answer(&idle, 4);
    rig_close(&idle);
    link_unmap(mapping.link, rig_map(mapping.link, BLOCK_BYTES));
    assert_int_equal(link_life(mapping.link), 2);
    expect_answer(&mapping, 3);
    assert_true(rig_remembers(&running, 2));
    rig_close(&mapping);
    rig_close(&running);
}

static void *call_until_it_dies(void *rig)
{
    Command commands[MOST_COMMANDS];
    for (size_t i = 0; i < MOST_COMMANDS; i++)
        commands[i] = copying(KEPT, INPUT);
    rig_call(rig, commands, MOST_COMMANDS);
    return NULL;
}

static void links_that_meet_one_death_close_one_session(void **state)
{
    (void)state;
    stand_in_start((StandIn){.dies_at = 2, .delay_milliseconds = 50});
    Rig rigs[] = {rig_open((LinkSettings){.threads = 1}), rig_open((LinkSettings){.threads = 1})};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, call_until_it_dies, &rigs[0]), 0);
    while (!stand_in_counters().heartbeats)
        usleep(1000);
    assert_false(rig_answers(&rigs[1], 1));
    pthread_join(thread, NULL);

    for (size_t i = 0; i < 2; i++) {
        assert_refusal(&rigs[i].error, SINEW_DEVICE_FAILED, "died");
        expect_answer(&rigs[i], 2);
    }
    assert_int_equal(stand_in_counters().session_closes, 1);
    assert_int_equal(stand_in_counters().processes, 2);
    rig_close(&rigs[0]);
    rig_close(&rigs[1]);
}

static void expect_to_outlast(StandIn fault, const char *cause)
{
    stand_in_start(fault);
    LinkSettings brief = {.timeout_seconds = BRIEF_SECONDS};
    Rig rig = rig_open(brief), leaving = rig_open(brief), patient = rig_open((LinkSettings){0});
    rig.link->timeout_seconds = fault.dies_at ? SHORT_SECONDS : BRIEF_SECONDS;
    assert_false(rig_answers(&rig, 1));
    assert_refusal(&rig.error, SINEW_DEVICE_FAILED, cause);
    while (!stand_in_counters().session_closes)
        usleep(1000);

    rig.link->timeout_seconds = BRIEF_SECONDS;
    assert_false(rig_answers(&rig, 2));
    assert_refusal(&rig.error, SINEW_DEVICE_FAILED, "the NPU is stuck");

    Error of_mapping = {0}, of_opening = {0};
    assert_null(link_map(leaving.link, BLOCK_BYTES, &of_mapping));
    assert_refusal(&of_mapping, SINEW_DEVICE_FAILED, "the NPU is stuck");
    assert_null(link_open(&brief, &of_opening));
    assert_refusal(&of_opening, SINEW_DEVICE_FAILED, "the NPU is stuck");
    rig_close(&leaving);
    assert_int_equal(stand_in_counters().session_closes, 1);

    stand_in_start((StandIn){0});
    rig.link->timeout_seconds = AMPLE_SECONDS;
    expect_answer(&patient, 3);
    expect_answer(&rig, 4);
    rig_close(&rig);
    rig_close(&patient);
}

static void a_stuck_dsp_fails_each_call_until_it_is_released(void **state)
{
    (void)state;
    expect_to_outlast((StandIn){.hangs_at = 1, .lacks = "kill", .closing_blocks = true},
                      "still stuck");
    expect_to_outlast((StandIn){.dies_at = 1, .closing_blocks = true}, "the NPU died");
}

static void a_link_closes_though_its_handle_does_not(void **state)
{
    (void)state;
    stand_in_start((StandIn){.lacks = "kill", .closing_blocks = true});
    Rig rig = rig_open((LinkSettings){.timeout_seconds = BRIEF_SECONDS});
    rig_close(&rig);
    assert_int_equal(stand_in_counters().closes, 0);

    stand_in_start((StandIn){0});
    rig = rig_open((LinkSettings){0});
    expect_answer(&rig, 1);
    rig_close(&rig);
}

static sem_t release, released;

static int invoke_until_released(uint64_t handle, uint32_t scalars, RemoteArgument *arguments)
{
    (void)handle;
    (void)scalars;
    sem_post(&released);
    sem_wait(&release);
    memset(arguments[1].buffer.bytes, 0, arguments[1].buffer.size);
    sem_post(&released);
    return 0;
}

static void a_call_that_never_returns_is_left_behind(void **state)
{
    (void)state;
    sem_init(&release, 0, 0);
    sem_init(&released, 0, 0);
    Error error = {0};
    Courier *courier = courier_create(&(FastRpc){.invoke = invoke_until_released}, &error);
    courier_send(courier, &(Errand){.kind = ERRAND_INVOKE, .generation = generation_now()});
    sem_wait(&released);

    Errand errand;
    assert_false(courier_wait(courier, 0.01, &errand));
    courier_dismiss(courier);
    sem_post(&release);
    assert_int_equal(sem_wait(&released), 0);
}

static void the_dsp_ends_with_a_killed_program(void **state)
{
    (void)state;
    stand_in_start((StandIn){0});
    assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    pid_t program = fork();
    if (program == 0) {
        link_open(&(LinkSettings){0}, &(Error){0});
        raise(SIGKILL);
    }

    /* The orphaned shell becomes our child, so this would wait for ever if it lived on. */
    size_t children = 0;
    while (wait(NULL) > 0)
        children++;
    assert_int_equal(children, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_dsp_ends_with_a_killed_program),
        cmocka_unit_test(a_cancelled_call_stops_between_jobs),
        cmocka_unit_test(after_a_death_the_next_call_works),
        cmocka_unit_test(after_a_hang_the_next_call_works),
        cmocka_unit_test(a_long_call_with_a_heartbeat_is_no_hang),
        cmocka_unit_test(a_failed_restart_is_tried_again),
        cmocka_unit_test(a_link_follows_the_restart_of_another),
        cmocka_unit_test(links_that_meet_one_death_close_one_session),
        cmocka_unit_test(a_stuck_dsp_fails_each_call_until_it_is_released),
        cmocka_unit_test(a_link_closes_though_its_handle_does_not),
        cmocka_unit_test(a_link_that_missed_a_death_can_call_map_or_close),
        cmocka_unit_test(a_call_that_never_returns_is_left_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
