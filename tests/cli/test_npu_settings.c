/* The NPU's flags, --config, and what `sinew info` says of them. */
#include "support/program.h"

#include <string.h>

#include "support/stand_in.h"
#include "support/temporary.h"

static const char POLICY[] = SOURCE_DIR "/examples/tabletop/policy";

#define INFO "info", POLICY
#define ON_NPU "--device", "hexagon"

static void info_gives_the_npus_facts(void **state)
{
    (void)state;
    stand_in_start((StandIn){.version = 68, .hardware_threads = 5, .vector_units = 4});
    expect_output(COMMAND(INFO, ON_NPU),
                  COMMAND("a stand-in, not a real chip", "v68", "3 of 5", "on hexagon"));

    json_object *result = expect_json(COMMAND(INFO, ON_NPU, "--json"));
    assert_string_equal(text_at(result, "/device"), "hexagon");
    assert_string_equal(text_at(result, "/npu/cache"), "by-role");
    assert_int_equal(number_at(result, "/npu/program_version"), 68);
    assert_int_equal(number_at(result, "/npu/threads"), 3);
    assert_true(number_at(result, "/npu/emulated") == 1);
    assert_true(number_at(result, "/stages/1/weight_bytes") > 0);
    json_object_put(result);
}

static void flags_reach_the_npu(void **state)
{
    (void)state;
    stand_in_start((StandIn){0});
    json_object *result =
        expect_json(COMMAND(INFO, ON_NPU, "--json", "--npu-threads", "2", "--npu-cache",
                            "everything", "--npu-pool", "64M", "--no-reordering"));
    assert_int_equal(number_at(result, "/npu/threads"), 2);
    assert_string_equal(text_at(result, "/npu/cache"), "everything");
    assert_true(number_at(result, "/npu/pool_bytes") <= 64 << 20);
    json_object_put(result);

    expect_refusal(COMMAND(INFO, ON_NPU, "--npu-threads", "7"), COMMAND("threads"));
    expect_refusal(COMMAND(INFO, ON_NPU, "--npu-pool", "4G"), COMMAND("pool"));
    expect_refusal(COMMAND(INFO, ON_NPU, "--npu-programs", "nowhere"), COMMAND("nowhere"));
    expect_refusal(COMMAND(INFO, ON_NPU, "--precision", "f32"), COMMAND("f32"));
}

static void info_explains_a_split(void **state)
{
    (void)state;
    stand_in_start((StandIn){0});
    json_object *result = expect_json(COMMAND(INFO, ON_NPU, "--json", "--npu-pool", "1M"));
    json_object *stages = required_field(result, "stages");
    json_object *last = json_object_array_get_idx(stages, json_object_array_length(stages) - 1);
    assert_string_equal(text_at(result, "/stages/0/device"), "hexagon");
    assert_string_equal(text_at(last, "/device"), "cpu");
    assert_non_null(strstr(text_at(last, "/reason"), "pool"));

    expect_output(COMMAND(INFO, ON_NPU, "--npu-pool", "1M"),
                  COMMAND("on cpu", text_at(last, "/reason")));
    json_object_put(result);
}

static void without_an_npu_only_hexagon_is_refused(void **state)
{
    (void)state;
    stand_in_remove();
    expect_refusal(COMMAND(INFO, ON_NPU), COMMAND("no Hexagon NPU"));

    json_object *result = expect_json(COMMAND(INFO, "--device", "auto", "--json"));
    assert_string_equal(text_at(result, "/device"), "cpu");
    assert_null(json_object_object_get(result, "npu"));
    json_object_put(result);
}

static Path write_config(const char *folder, const char *text, size_t length)
{
    Path path = path_format("%s/board.conf", folder);
    write_whole_file(path.text, text, length);
    return path;
}

static void a_config_file_gives_way_to_flags(void **state)
{
    static const char text[] = "\xEF\xBB\xBF# From Notepad\r\n\r\ndevice = hexagon\r\n"
                               "\tnpu-threads=2  # for now\r\nthreads = 3\r\nno-fusion = false\r\n"
                               "npu-cache = everything";
    (void)state;
    stand_in_start((StandIn){0});
    Path folder = temporary_folder();
    Path config = write_config(folder.text, text, strlen(text));

    json_object *result =
        expect_json(COMMAND(INFO, "--npu-threads", "1", "--config", config.text, "--json"));
    assert_int_equal(number_at(result, "/threads"), 3);
    assert_int_equal(number_at(result, "/npu/threads"), 1);
    assert_string_equal(text_at(result, "/npu/cache"), "everything");
    json_object_put(result);
    remove_folder(folder.text);
}

static void a_bad_config_is_refused_with_its_line(void **state)
{
    static const struct {
        const char *text, *place, *mention;
    } cases[] = {{"# a\n\ncolour = red\n", "board.conf:3:", "colour"},
                 {"runs = 3", "board.conf:1:", "not a setting"},
                 {"config = board.conf", "board.conf:1:", "not a setting"},
                 {"threads = 1\r\nthreads = many\r\n", "board.conf:2:", "many"},
                 {"npu-pool = 2T", "board.conf:1:", "2T"},
                 {"no-fusion = maybe", "board.conf:1:", "true or false"},
                 {"device cpu", "board.conf:1:", "NAME = VALUE"},
                 {"npu-programs = # none", "board.conf:1:", "NAME = VALUE"}};
    (void)state;

    Path folder = temporary_folder();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Path config = write_config(folder.text, cases[i].text, strlen(cases[i].text));
        expect_refusal(COMMAND(INFO, "--threads", "1", "--config", config.text),
                       COMMAND(cases[i].place, cases[i].mention));
    }

    Path wide = write_config(folder.text, "\xFF\xFE#\0", 4);
    expect_refusal(COMMAND(INFO, "--config", wide.text), COMMAND("board.conf", "UTF-8"));
    remove_folder(folder.text);
    expect_refusal(COMMAND(INFO, "--config", wide.text), COMMAND("cannot read", "board.conf"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(info_gives_the_npus_facts),
        cmocka_unit_test(flags_reach_the_npu),
        cmocka_unit_test(info_explains_a_split),
        cmocka_unit_test(without_an_npu_only_hexagon_is_refused),
        cmocka_unit_test(a_config_file_gives_way_to_flags),
        cmocka_unit_test(a_bad_config_is_refused_with_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
