/* `sinew bench` on the NPU, and against other settings. */
#include "support/program.h"

#include <math.h>
#include <string.h>

#include "support/language_fixture.h"
#include "support/stand_in.h"
#include "support/temporary.h"

static const char POLICY[] = SOURCE_DIR "/examples/tabletop/policy";
static const char LANGUAGE[] = LANGUAGE_CASES "/quantised_blocks/model.gguf";

#define BENCH_POLICY "bench", POLICY, "--device", "hexagon"
#define BENCH_LANGUAGE                                                                             \
    "bench", LANGUAGE, "--device", "hexagon", "--prompt-tokens", "20", "--new-tokens", "3"

static bool is_close(double a, double b)
{
    return fabs(a - b) <= 1e-6 * fabs(b);
}

static void the_npu_is_compared_with_the_cpu(void **state)
{
    (void)state;
    stand_in_start((StandIn){0});
    Command bench =
        COMMAND(BENCH_POLICY, "--runs", "2", "--versus", "device=cpu", "--versus", "threads=3");
    json_object *result = expect_json(joined(bench, COMMAND("--json")));
    assert_string_equal(text_at(result, "/device"), "hexagon");
    assert_string_equal(text_at(result, "/versus/device"), "cpu");
    assert_int_equal(number_at(result, "/versus/threads"), 3);
    assert_true(number_at(result, "/emulated") == 1 && number_at(result, "/versus/emulated") == 0);
    assert_true(is_close(number_at(result, "/versus/time_ratio"),
                         number_at(result, "/versus/median_ms") / number_at(result, "/median_ms")));

    assert_true(number_at(result, "/phases/calls") == 1);
    assert_true(number_at(result, "/phases/cpu_operations") == 0);
    assert_true(number_at(result, "/phases/compute_ms") > 0);
    assert_true(number_at(result, "/versus/phases/calls") == 0);
    json_object_put(result);

    expect_output(bench, COMMAND("A: smolvla on hexagon", "B, with device=cpu threads=3",
                                 "calls: 1;", "cache maintenance", "B's time over A's (emulated)"));
}

static void a_file_can_hold_the_other_side(void **state)
{
    static const char text[] = "npu-cache = everything\nno-fusion = true\n";
    (void)state;
    stand_in_start((StandIn){0});
    Path folder = temporary_folder();
    Path config = path_format("%s/b.conf", folder.text);
    Path versus = path_format("config=%s", config.text);
    write_whole_file(config.text, text, strlen(text));

    Command bench = COMMAND(BENCH_POLICY, "--runs", "1", "--npu-threads", "2", "--npu-cache",
                            "by-role", "--versus", versus.text, "--json");
    json_object *result = expect_json(bench);
    assert_string_equal(text_at(result, "/npu/cache"), "by-role");
    assert_string_equal(text_at(result, "/versus/npu/cache"), "everything");
    assert_int_equal(number_at(result, "/versus/npu/threads"), 2);
    assert_true(number_at(result, "/versus/phases/npu_operations") >
                number_at(result, "/phases/npu_operations"));
    json_object_put(result);

    remove_folder(folder.text);
    expect_refusal(bench, COMMAND("--versus", "b.conf"));
}

static uint64_t calls_with_warm_up(const char *count)
{
    stand_in_start((StandIn){0});
    expect_output(COMMAND(BENCH_POLICY, "--runs", "1", "--warm-up", count),
                  COMMAND("calls: 1;", "(emulated"));
    return stand_in_counters().calls;
}

static void the_warm_up_can_be_skipped(void **state)
{
    (void)state;
    assert_int_equal(calls_with_warm_up("2") - calls_with_warm_up("0"), 2);
}

/* `whole` holds the totals of the rows of that part. */
static void expect_totals(json_object *result, const char *part, json_object *whole)
{
    double packets = 0, multiply_adds = 0, calls = 0;
    json_object *rows = required_field(result, "profile");
    for (size_t i = 0; i < json_object_array_length(rows); i++) {
        json_object *row = json_object_array_get_idx(rows, i);
        if (strcmp(text_at(row, "/part"), part) != 0)
            continue;

        bool is_product = strstr("linear conv attention", text_at(row, "/operation"));
        assert_int_equal(number_at(row, "/multiply_adds") > 0, is_product);
        assert_int_equal(number_at(row, "/packets") > 0, stand_in_is_qemu());
        assert_string_equal(text_at(row, "/device"), "hexagon");
        packets += number_at(row, "/packets");
        multiply_adds += number_at(row, "/multiply_adds");
        calls += number_at(row, "/calls");
    }

    assert_true(calls > 0 && calls == number_at(whole, "/phases/npu_operations"));
    assert_true(packets == number_at(whole, "/packets"));
    assert_true(multiply_adds == number_at(whole, "/multiply_adds"));
    if (stand_in_is_qemu())
        assert_true(
            is_close(number_at(whole, "/multiply_adds_per_packet"), multiply_adds / packets));
    else
        assert_null(json_object_object_get(whole, "multiply_adds_per_packet"));
}

static void the_profile_holds_every_operation(void **state)
{
    (void)state;
    stand_in_start((StandIn){0});
    Command bench = COMMAND(BENCH_POLICY, "--runs", "1", "--warm-up", "0", "--profile");
    json_object *result = expect_json(joined(bench, COMMAND("--json")));
    expect_totals(result, "prediction", result);
    json_object_put(result);

    expect_output(bench, stand_in_is_qemu()
                             ? COMMAND("multiply-adds a packet", "first of 6 threads")
                             : COMMAND("GOP/s"));
}

/* With no warm-up, the first decoding run also has to fill its context, which must not count. */
static void prefill_and_decode_are_told_apart(void **state)
{
    (void)state;
    stand_in_start((StandIn){0});
    json_object *result =
        expect_json(COMMAND(BENCH_LANGUAGE, "--depth", "50", "--runs", "1", "--warm-up", "0",
                            "--profile", "--json", "--versus", "prefill-chunk=8"));
    expect_totals(result, "prefill", required_field(result, "prefill"));
    expect_totals(result, "decode", required_field(result, "decode"));
    assert_true(number_at(result, "/prefill/phases/calls") == 1);
    assert_true(number_at(result, "/decode/phases/calls") == 3);
    assert_true(number_at(result, "/versus/prefill/phases/calls") == 3);
    assert_true(is_close(number_at(result, "/versus/decode/time_ratio"),
                         number_at(result, "/decode_tokens_per_s") /
                             number_at(result, "/versus/decode_tokens_per_s")));
    json_object_put(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_npu_is_compared_with_the_cpu),
        cmocka_unit_test(a_file_can_hold_the_other_side),
        cmocka_unit_test(the_warm_up_can_be_skipped),
        cmocka_unit_test(the_profile_holds_every_operation),
        cmocka_unit_test(prefill_and_decode_are_told_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
