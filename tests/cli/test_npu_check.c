/* The report of `sinew check --device hexagon`, when all is well and when it is not. */
#include "support/program.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "support/language_fixture.h"
#include "support/stand_in.h"
#include "support/temporary.h"

static const char POLICY[] = SOURCE_DIR "/examples/tabletop/policy";

#define CHECK "check", POLICY, "--device", "hexagon"

static void expect_report(Command command, int status, Command mentions, Command secrets)
{
    struct utsname system;
    assert_int_equal(uname(&system), 0);
    mentions =
        joined(mentions, COMMAND(SINEW_VERSION, system.release, system.machine, "device=hexagon"));
    secrets = joined(secrets, COMMAND(SOURCE_DIR, BUILD_DIR));

    Outcome outcome = run_sinew(command);
    require(outcome.status == status, "exit %d: %s%s", outcome.status, outcome.output,
            outcome.errors);
    for (const char **word = mentions.words; *word; word++)
        require(strstr(outcome.output, *word), "'%s' is missing from: %s", *word, outcome.output);
    for (const char **word = secrets.words; *word; word++)
        require(!strstr(outcome.output, *word), "'%s' is in: %s", *word, outcome.output);
    outcome_free(outcome);
}

static void a_sound_npu_passes(void **state)
{
    (void)state;
    stand_in_start((StandIn){0});
    expect_report(COMMAND(CHECK, "--npu-threads", "2"), EXIT_SUCCESS,
                  COMMAND("stand-in", "npu-threads=2", "operations on hexagon",
                          "normalised_actions", "the same bytes", "calls: 1;", "(emulated)",
                          "passed"),
                  COMMAND("FAILED", "--no-fusion"));
}

static void a_language_model_passes(void **state)
{
    const LanguageFixture *fixture = *state;
    stand_in_start((StandIn){0});
    json_object *result = expect_json(COMMAND("check", fixture->folder.text, "--device", "hexagon",
                                              "--max-tokens", "3", "--json"));
    assert_true(number_at(result, "/passed") == 1 && number_at(result, "/repeats") == 1);
    assert_string_equal(text_at(result, "/reference"), "sinew in f32");
    assert_string_equal(text_at(result, "/placements/0/device"), "hexagon");
    assert_string_equal(text_at(result, "/version"), SINEW_VERSION);
    assert_true(number_at(result, "/phases/cpu_operations") == 0);
    json_object_put(result);
}

/* A reference that also ran on the NPU would be just as wrong, and agree. */
static void wrong_answers_bring_advice(void **state)
{
    (void)state;
    stand_in_start((StandIn){.corrupts = true});
    expect_report(COMMAND(CHECK), EXIT_REFUSED,
                  COMMAND("FAILED", "--npu-cache everything", "--npu-threads 1", "--no-fusion",
                          "--no-reordering"),
                  COMMAND("passed"));
    expect_report(COMMAND(CHECK, "--no-fusion"), EXIT_REFUSED, COMMAND("no-fusion=true"),
                  COMMAND("--no-fusion"));
}

static void i8_is_judged_against_the_cpu(void **state)
{
    (void)state;
    const char *file = SOURCE_DIR "/tests/fixtures/language/quantised_k/model.gguf";
    Command check = COMMAND("check", file, "--device", "hexagon", "--max-tokens", "3");
    stand_in_start((StandIn){0});
    expect_report(check, EXIT_SUCCESS, COMMAND("i8", "passed"), COMMAND("none in i8"));
    stand_in_start((StandIn){.drops = "dsp-weights"});
    expect_report(check, EXIT_REFUSED, COMMAND("FAILED"), COMMAND("passed"));
}

static void a_death_or_a_hang_is_reported(void **state)
{
    (void)state;
    stand_in_start((StandIn){.dies_at = 1});
    expect_report(COMMAND(CHECK), EXIT_REFUSED, COMMAND("v73", "FAILED", "FastRPC error", "dmesg"),
                  COMMAND("normalised_actions"));

    stand_in_start((StandIn){.dies_at = 2});
    expect_report(COMMAND(CHECK), EXIT_REFUSED,
                  COMMAND("normalised_actions", "FAILED", "FastRPC error"), COMMAND("same bytes"));

    stand_in_start((StandIn){.hangs_at = 1});
    expect_report(COMMAND(CHECK, "--npu-timeout", "0.5"), EXIT_REFUSED,
                  COMMAND("npu-timeout=0.5", "FAILED", "a longer --npu-timeout"),
                  COMMAND("passed"));
}

static void an_npu_that_cannot_be_opened_is_reported_without_paths(void **state)
{
    (void)state;
    Path folder = temporary_folder();
    Path programs = path_format("%s/Ann Smith", folder.text);
    Command check = COMMAND(CHECK, "--npu-programs", programs.text);
    Command secrets = COMMAND(folder.text, "Ann", "Smith", "--no-fusion");

    /* QEMU could load the programs that are beside sinew. */
    stand_in_start((StandIn){.engine = "native", .lacks = "programs"});
    expect_report(check, EXIT_REFUSED, COMMAND("is not a folder"), secrets);

    assert_int_equal(mkdir(programs.text, S_IRWXU), 0);
    expect_report(check, EXIT_REFUSED, COMMAND("libsinew_v69_skel.so", "0x80000406", "boards.md"),
                  secrets);
    expect_report(joined(check, COMMAND("--json")), EXIT_REFUSED,
                  COMMAND("0x80000406", "\"passed\": false"), secrets);

    stand_in_remove();
    expect_report(check, EXIT_REFUSED, COMMAND("no Hexagon NPU", "device_nodes"), secrets);
    remove_folder(folder.text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sound_npu_passes),
        LANGUAGE_TEST(a_language_model_passes, "idefics3"),
        cmocka_unit_test(wrong_answers_bring_advice),
        cmocka_unit_test(i8_is_judged_against_the_cpu),
        cmocka_unit_test(a_death_or_a_hang_is_reported),
        cmocka_unit_test(an_npu_that_cannot_be_opened_is_reported_without_paths),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
