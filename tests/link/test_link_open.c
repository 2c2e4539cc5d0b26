/* Opening a link: what it asks of FastRPC, what it chooses, and each way that it can fail. */
#include <dlfcn.h>
#include <errno.h>
#include <math.h>
#include <sys/wait.h>

#include "link/rig.h"
#include "support/temporary.h"

#include "base/sizes.h"

static void expect_no_child(void)
{
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
    assert_int_equal(errno, ECHILD);
}

static void expect_no_link(LinkSettings settings, sinew_status status, const char *cause)
{
    Error error = {0};
    assert_null(link_open(&settings, &error));
    assert_refusal(&error, status, cause);
    expect_no_child();
}

/* Opens a link, and shows that it works. */
static sinew_npu_info described(StandIn stand_in, LinkSettings settings)
{
    stand_in_start(stand_in);
    Rig rig = rig_open(settings);
    expect_answer(&rig, 1);
    sinew_npu_info info = link_describe(rig.link);
    rig_close(&rig);
    return info;
}

/* It must come before anything loads the stand-in. */
static void no_library(void **state)
{
    (void)state;
    if (dlopen("libcdsprpc.so", RTLD_NOW) || dlopen("libcdsprpc.so.1", RTLD_NOW))
        skip();

    expect_no_link((LinkSettings){0}, SINEW_UNSUPPORTED, "no Hexagon NPU was found");
    expect_no_link((LinkSettings){0}, SINEW_UNSUPPORTED, "libcdsprpc.so");
    assert_null(getenv("DSP_LIBRARY_PATH"));
}

static void all_that_is_opened_is_closed(void **state)
{
    (void)state;
    sinew_npu_info info = described((StandIn){0}, (LinkSettings){0});
    assert_int_equal(info.version, 73);
    assert_int_equal(info.hardware_threads, 8);
    assert_int_equal(info.vector_units, 6);
    assert_string_equal(info.emulator, stand_in_engine());
    assert_true(info.has_power_vote && info.has_latency_vote);

    StandInCounters counters = stand_in_counters();
    uint64_t once[] = {counters.processes, counters.opens,       counters.closes,
                       counters.calls,     counters.power_votes, counters.latency_votes};
    uint64_t twice[] = {counters.allocations, counters.frees, counters.mappings,
                        counters.unmappings};
    for (size_t i = 0; i < COUNT_OF(once); i++)
        assert_int_equal(once[i], 1);
    for (size_t i = 0; i < COUNT_OF(twice); i++)
        assert_int_equal(twice[i], 2);
    expect_no_child();
}

static void each_chip_gets_its_program(void **state)
{
    (void)state;
    static const unsigned VERSIONS[][2] = {{68, 68}, {69, 69}, {73, 69}, {81, 69}};
    for (size_t i = 0; i < COUNT_OF(VERSIONS); i++) {
        sinew_npu_info info = described((StandIn){.version = VERSIONS[i][0]}, (LinkSettings){0});
        assert_int_equal(info.version, VERSIONS[i][0]);
        assert_int_equal(info.program_version, VERSIONS[i][1]);
    }
}

static void engines_can_change_between_links(void **state)
{
    (void)state;
    if (!stand_in_is_qemu())
        skip();
    assert_string_equal(described((StandIn){.engine = "native"}, (LinkSettings){0}).emulator,
                        "native");
    assert_string_equal(described((StandIn){.engine = "qemu"}, (LinkSettings){0}).emulator, "qemu");
}

static void threads_leave_two_for_the_system(void **state)
{
    (void)state;
    /* Hardware threads, vector units, and the most that are safe. */
    static const unsigned CASES[][3] = {{8, 6, 6}, {6, 6, 4}, {8, 2, 2}, {2, 2, 1}, {40, 32, 16}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        StandIn stand_in = {.hardware_threads = CASES[i][0], .vector_units = CASES[i][1]};
        assert_int_equal(described(stand_in, (LinkSettings){0}).threads, CASES[i][2]);
        expect_no_link(
            (LinkSettings){.threads = CASES[i][2] + 1}, SINEW_BAD_INPUT,
            path_format("npu_threads is %u, but at most %u", CASES[i][2] + 1, CASES[i][2]).text);
    }
    assert_int_equal(described((StandIn){0}, (LinkSettings){.threads = 3}).threads, 3);
}

static void it_works_without_votes_or_weak_imports(void **state)
{
    (void)state;
    sinew_npu_info info = described((StandIn){.lacks = "votes"}, (LinkSettings){0});
    assert_false(info.has_power_vote || info.has_latency_vote);

    info = described((StandIn){.lacks = "weak-imports"}, (LinkSettings){0});
    assert_false(info.has_power_vote);
    assert_int_equal(info.threads, 1);
}

static void unusable_chips_are_named(void **state)
{
    (void)state;
    static const struct {
        StandIn stand_in;
        const char *cause;
    } CASES[] = {
        {{.lacks = "device"}, "/dev/fastrpc-cdsp"},
        {{.lacks = "unsigned-domain"}, "no unsigned domain"},
        {{.version = 66}, "a Hexagon v66"},
        {{.has_no_vector_units = true}, "HVX"},
        {{.lacks = "programs"}, "libsinew_v69_skel.so (FastRPC error 0x80000406: the program was"},
        {{.lacks = "programs", .version = 68}, "libsinew_v68_skel.so"},
        {{.lacks = "current-programs"}, "another version of sinew"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        stand_in_start(CASES[i].stand_in);
        expect_no_link((LinkSettings){0}, SINEW_UNSUPPORTED, CASES[i].cause);
    }
}

static void bad_settings_are_named(void **state)
{
    (void)state;
    stand_in_start((StandIn){0});
    expect_no_link((LinkSettings){.timeout_seconds = -1}, SINEW_BAD_INPUT, "npu_timeout_seconds");
    expect_no_link((LinkSettings){.timeout_seconds = NAN}, SINEW_BAD_INPUT, "npu_timeout_seconds");
    expect_no_link((LinkSettings){.program_folder = "/no/such/folder"}, SINEW_BAD_INPUT,
                   "/no/such/folder");
}

/* With the real program, or with only its start. */
static Path folder_with_program(bool is_whole)
{
    size_t size;
    char *bytes = read_whole_file(
        path_format("%s/libsinew_v69_skel.so", stand_in_folder(stand_in_engine())).text, &size);
    Path folder = temporary_folder();
    write_whole_file(path_format("%s/libsinew_v69_skel.so", folder.text).text, bytes,
                     is_whole ? size : 100);
    free(bytes);
    return folder;
}

static void programs_are_sought_in_order(void **state)
{
    (void)state;
    Path whole = folder_with_program(true);
    Path cut = folder_with_program(false);
    StandIn bare = {.lacks = "programs"};

    setenv("DSP_LIBRARY_PATH", "/first;;/second", 1);
    setenv("ADSP_LIBRARY_PATH", path_format("/second;%s", whole.text).text, 1);
    described(bare, (LinkSettings){0});
    described(bare, (LinkSettings){0});
    Path own;
    assert_non_null(realpath(BUILD_DIR "/tests", own.text));
    Path wanted = path_format("%s;%s/dsp;/first;/second;%s", own.text, own.text, whole.text);
    assert_string_equal(getenv("DSP_LIBRARY_PATH"), wanted.text);
    assert_string_equal(getenv("ADSP_LIBRARY_PATH"), wanted.text);

    expect_no_link((LinkSettings){.program_folder = cut.text}, SINEW_UNSUPPORTED,
                   "loader refused it");
    described(bare, (LinkSettings){.program_folder = whole.text});
    remove_folder(whole.text);
    remove_folder(cut.text);
}

int main(void)
{
    unsetenv("DSP_LIBRARY_PATH");
    unsetenv("ADSP_LIBRARY_PATH");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_library),
        cmocka_unit_test(all_that_is_opened_is_closed),
        cmocka_unit_test(each_chip_gets_its_program),
        cmocka_unit_test(engines_can_change_between_links),
        cmocka_unit_test(threads_leave_two_for_the_system),
        cmocka_unit_test(it_works_without_votes_or_weak_imports),
        cmocka_unit_test(unusable_chips_are_named),
        cmocka_unit_test(bad_settings_are_named),
        cmocka_unit_test(programs_are_sought_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
