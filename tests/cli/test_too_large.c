/* What is too large is refused at once, with both figures, and what users bring is not. Each run is
 * under a real cap on memory and on CPU time. */
#include "support/language_fixture.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "api/language/generator.h"
#include "api/session.h"
#include "support/fixture_edit.h"
#include "support/many_cameras.h"
#include "support/program_inputs.h"
#include "support/refusal.h"
#include "support/temporary.h"

#define ONE_RUN "--runs", "1", "--warm-up", "0", "--threads", "1"

/* `cap` is for ulimit, in KiB. A sanitizer's own memory is past any. */
static Outcome run_under(const char *cap, Command command)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    skip();
#endif
    return run_sinew_in_shell(path_format("ulimit -t 20 && ulimit %s && exec \"$@\"", cap).text,
                              command);
}

static void expect_capped_refusal(const char *cap, Command command, Command mentions)
{
    expect_refused_outcome(run_under(cap, command), mentions);
}

static void expect_capped_success(const char *cap, Command command)
{
    Outcome outcome = run_under(cap, command);
    require(outcome.status == EXIT_SUCCESS, "exit %d: %s", outcome.status, outcome.errors);
    outcome_free(outcome);
}

static void set_size(const Fixture *files, const char *key, size_t size)
{
    edit_json(files, "config.json", key, path_format("%zu", size).text);
}

/* Makes llama3 as large as asked, with weights that are one hole in their file. Nearly all of them
 * are the six matrices of width x hidden in its two layers, at two bytes for each value. */
static void enlarge(const Fixture *files, size_t width, size_t hidden)
{
    const size_t own_width = 64;
    const size_t own_hidden = 139;
    const size_t head = 16;
    set_size(files, "/hidden_size", width);
    set_size(files, "/intermediate_size", hidden);
    set_size(files, "/num_attention_heads", width / head);

    Safetensors small;
    Path path = fixture_path(files, "model.safetensors");
    require(safetensors_open(&small, path.text, &(Error){0}), "cannot read %s", path.text);
    Path header = {""};
    size_t end = 0;
    for (const Tensor *t = small.set.tensors; t < small.set.tensors + small.set.count; t++) {
        Shape shape = t->shape;
        for (size_t *side = shape.sides; side < shape.sides + shape.rank; side++)
            *side = *side == own_width ? width : *side == own_hidden ? hidden : *side;

        size_t start = end;
        end += 2 * shape_elements(shape);
        header = path_format(
            "%s%c\"%s\":{\"dtype\":\"BF16\",\"shape\":[%s],\"data_offsets\":[%zu,%zu]}",
            header.text, start ? ',' : '{', t->name, shape_listing(shape).text, start, end);
    }
    safetensors_close(&small);

    uint64_t length = strlen(header.text) + 1;
    FILE *file = fopen(path.text, "wb");
    require(file, "cannot write %s", path.text);
    fwrite(&length, sizeof length, 1, file);
    fprintf(file, "%s}", header.text);
    require(fclose(file) == 0 && truncate(path.text, (off_t)(sizeof length + length + end)) == 0,
            "cannot make a sparse %s", path.text);
}

static void the_precision_that_is_named_fits(void **state)
{
    const LanguageFixture *fixture = *state;
    enlarge(fixture->files, 256, 1 << 15);
    Command info = COMMAND("info", fixture->folder.text, "--threads", "1", "--prefill-chunk", "8");
    Command in_f32 = joined(info, COMMAND("--precision", "f32"));

    expect_capped_refusal("-d 150000", in_f32,
                          COMMAND("the model needs 203 MB", "of the 153 MB that ulimit -d allows",
                                  "; --precision i16 would need 103 MB"));
    expect_capped_success("-d 150000", info);
    expect_capped_refusal("-d 80000", in_f32, COMMAND("; --precision i8 would need"));
    expect_capped_refusal("-d 40000", info, COMMAND("; even --precision i8 would need"));
}

static void a_limit_on_addresses_counts_the_file_too(void **state)
{
    const LanguageFixture *fixture = *state;
    enlarge(fixture->files, 256, 1 << 19);
    Command info = COMMAND("info", fixture->folder.text, "--threads", "1");
    expect_capped_refusal("-v 3000000", info,
                          COMMAND("the model needs 16", "of the 3072 MB that ulimit -v allows"));
    expect_capped_refusal("-v 1000000", info,
                          COMMAND("model.safetensors needs 1612 MB", "of the 1024 MB"));
}

/* It is so much too large that the system would refuse it too, and not end some process. */
static void a_model_beyond_this_machine_is_never_packed(void **state)
{
    const LanguageFixture *fixture = *state;
    const size_t width = 4096;
    Capacity machine = memory_capacity("", LIMIT_PHYSICAL);
    enlarge(fixture->files, width, smaller(machine.total / (3 * width), 1 << 24));

    Path figure = path_format("of the %zu MB that %s", machine.total / 1000000, machine.source);
    expect_capped_refusal("-c 0", COMMAND("info", fixture->folder.text, "--precision", "f32"),
                          COMMAND("the model needs", figure.text, "even --precision i8"));
}

/* Runs the command again, with the setting that its refusal names. */
static void expect_advice_to_fit(const char *cap, Command command, const char *flag)
{
    Outcome outcome = run_under(cap, command);
    const char *advice = strstr(outcome.errors, flag);
    require(advice, "no %s in: %s", flag, outcome.errors);
    Path value = path_format("%lu", strtoul(advice + strlen(flag), NULL, 10));
    expect_refused_outcome(outcome, COMMAND("a session with a context of", "ulimit -d allows"));
    expect_capped_success(cap, joined(command, COMMAND(flag, value.text)));
}

static void a_session_names_the_setting_that_fits(void **state)
{
    const LanguageFixture *fixture = *state;
    set_size(fixture->files, "/max_position_embeddings", 1 << 24);
    Command info = COMMAND("info", fixture->folder.text, "--threads", "1");
    expect_advice_to_fit("-d 100000", joined(info, COMMAND("--context", "16777216")), "--context");
    expect_advice_to_fit("-d 60000", joined(info, COMMAND("--prefill-chunk", "32768")),
                         "--prefill-chunk");

    /* Without a cap, a context takes memory only as it fills. */
    expect_capped_success("-c 0", joined(info, COMMAND("--context", "1000000")));
}

static void a_cache_that_cannot_fit_is_refused_before_it_fills(void **state)
{
    enum {
        ROOM = 20
    };
    const LanguageFixture *fixture = *state;
    Error error;
    sinew_model *model;
    sinew_session *session;
    require(sinew_model_load(fixture->folder.text, NULL, &model, &error) == SINEW_OK &&
                sinew_session_create(model, NULL, &session, &error) == SINEW_OK,
            "%s", error.message);

    /* No cap that a test may set counts only the pages that are used. */
    const sinew_session_info *info = sinew_session_describe(session);
    session->generator->memory.total =
        model->info.weight_bytes + info->arena_bytes + ROOM * info->token_bytes;

    static const int32_t tokens[ROOM + 1];
    const sinew_answer *answer;
    sinew_request request = {sizeof request, .tokens = tokens, .token_count = ROOM + 1,
                             .forced_tokens = tokens, .forced_token_count = 1};
    sinew_generate(session, &request, &answer, &error);
    assert_refusal(&error, SINEW_OUT_OF_MEMORY, "at most 20 tokens could fit");
    assert_int_equal(info->cpu_operations, 0);

    request.token_count = ROOM;
    assert_int_equal(sinew_generate(session, &request, &answer, &error), SINEW_OK);
    request.forced_token_count = 2;
    sinew_generate(session, &request, &answer, &error);
    assert_refusal(&error, SINEW_OUT_OF_MEMORY, "the cache of 21 tokens needs");
    sinew_session_free(session);
    sinew_model_free(model);
}

static void frames_beyond_the_machine_are_refused(void **state)
{
    const char *folder = ((Fixture *)*state)->folder.text;
    Command info = COMMAND("info", folder, "--threads", "1");
    declare_cameras(folder, 2, 3840, 2160);
    expect_capped_refusal("-d 200000", info,
                          COMMAND("a session for frames of 3840 x 2160 needs", "of the 204 MB",
                                  "; frames of 960 x 540 would need"));

    declare_cameras(folder, 2, 65536, 65536);
    expect_capped_refusal("-c 0", info, COMMAND("frames of 65536 x 65536 needs", "are left of"));
    expect_capped_refusal("-d 200000", COMMAND("bench", folder, ONE_RUN),
                          COMMAND("a frame of 65536 x 65536 needs 12885 MB"));
    declare_cameras(folder, 2, 65537, 480);
    expect_capped_refusal("-d 200000", info, COMMAND("65537", "65536"));
}

static void there_may_be_32_cameras(void **state)
{
    const char *folder = ((Fixture *)*state)->folder.text;
    declare_cameras(folder, 32, 48, 32);
    expect_capped_success("-d 200000", COMMAND("bench", folder, ONE_RUN));
    declare_cameras(folder, 33, 48, 32);
    expect_capped_refusal("-d 200000", COMMAND("bench", folder, ONE_RUN),
                          COMMAND("at most 32 cameras"));
}

/* The cap leaves room for the frames themselves, and for no copy of one. */
static void frames_of_8k_are_resized_in_place(void **state)
{
    const char *folder = ((Fixture *)*state)->folder.text;
    declare_cameras(folder, 1, 7680, 4320);
    expect_capped_success("-d 140000", COMMAND("bench", folder, ONE_RUN));
}

static void settings_past_their_limits_are_refused(void **state)
{
    Fixture *fixture = *state;
    Command act = joined(act_command(fixture, &fixture->observation), COMMAND("--threads", "1"));
    const char *cap = "-d 200000";
    expect_capped_refusal(cap, joined(act, COMMAND("--threads", "4097")), COMMAND("4097", "4096"));
    expect_capped_refusal(cap, joined(act, COMMAND("--threads", "4096")),
                          COMMAND("cannot start 4096 threads"));
    expect_capped_refusal(cap, joined(act, COMMAND("--steps", "201")), COMMAND("201", "200"));
    expect_capped_refusal(cap, joined(act, COMMAND("--actions", "2147483647")), COMMAND("rows"));
    expect_capped_refusal(cap, COMMAND("bench", fixture->folder.text, "--runs", "2147483647"),
                          COMMAND("needs 17180 MB"));

    char *task = memset(fixture_allocate(fixture, MAX_TASK_BYTES + 2, 1), 'a', MAX_TASK_BYTES + 1);
    expect_capped_refusal(cap, joined(act, COMMAND("--task", task)), COMMAND("16384 bytes"));
    expect_capped_success(cap, joined(act, COMMAND("--task", task + 1)));
}

static void prompts_past_the_context_are_refused(void **state)
{
    const LanguageFixture *fixture = *state;
    const size_t bytes = 20 << 20;
    char *text = fixture_allocate(fixture->files, bytes, 1);
    for (size_t i = 0; i < bytes; i++)
        text[i] = "a cat "[i % strlen("a cat ")];
    Path prompt = fixture_path(fixture->files, "prompt.txt");
    write_whole_file(prompt.text, text, bytes / 100);

    Command ask = COMMAND("ask", fixture->folder.text, "--threads", "1", "--prompt-file");
    const char *cap = "-d 500000";
    expect_capped_refusal(cap, joined(ask, COMMAND(prompt.text)),
                          COMMAND("the prompt has", "context holds 1024"));
    write_whole_file(prompt.text, text, bytes);
    expect_capped_refusal(cap, joined(ask, COMMAND(prompt.text, "--raw")),
                          COMMAND("the prompt has 20971520 bytes", "1024 tokens"));
    expect_capped_refusal(cap, joined(ask, COMMAND(prompt.text, "--context", "2147483647")),
                          COMMAND("2147483647", "made for 1024"));
    expect_capped_refusal(cap, joined(ask, COMMAND("/dev/zero")), COMMAND("/dev/zero", "128 MiB"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LANGUAGE_TEST(the_precision_that_is_named_fits, "llama3"),
        LANGUAGE_TEST(a_limit_on_addresses_counts_the_file_too, "llama3"),
        LANGUAGE_TEST(a_model_beyond_this_machine_is_never_packed, "llama3"),
        LANGUAGE_TEST(a_session_names_the_setting_that_fits, "llama3"),
        LANGUAGE_TEST(a_cache_that_cannot_fit_is_refused_before_it_fills, "llama3"),
        LANGUAGE_TEST(prompts_past_the_context_are_refused, "llama3"),
        FIXTURE_TEST(frames_beyond_the_machine_are_refused, "act_basic"),
        FIXTURE_TEST(there_may_be_32_cameras, "act_basic"),
        FIXTURE_TEST(there_may_be_32_cameras, "smolvla_basic"),
        FIXTURE_TEST(frames_of_8k_are_resized_in_place, "smolvla_basic"),
        FIXTURE_TEST(settings_past_their_limits_are_refused, "smolvla_basic"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
