/* Arguments as people type and paste them give the same result as clean ones. test_usage.c has
 * those that are refused. */
#include "support/language_fixture.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/program_inputs.h"
#include "support/temporary.h"

#define ODD_NAME "mon mod\u00e8le (1), 100%s=\u65e5\u672c"
#define STATE "-1.5,0,20,0.003,4,-5"

static char *output_of(Outcome outcome)
{
    require(outcome.status == EXIT_SUCCESS, "exit %d: %s", outcome.status, outcome.errors);
    free(outcome.errors);
    return outcome.output;
}

static void expect_same(const char *clean, Outcome outcome)
{
    char *output = output_of(outcome);
    assert_string_equal(output, clean);
    free(output);
}

static Command act_on(Fixture *fixture)
{
    return joined(act_command(fixture, &fixture->observation), COMMAND("--threads", "1"));
}

static void a_state_in_any_spelling(void **state)
{
    static const char *const spellings[] = {
        "-1.5, 0, 20, 0.003, 4, -5",
        " -1.5 0\t20  3e-3 +4 -5\r\n",
        "-1.5;0;20;.003;4;-5",
        "[-1.5,0, 20,0.003, 4,-5]",
        "(-1.5, 0.0, 20.0, 0.003, 4.0, -5.0,)",
        "[-1.5e+00  0.0e+00  2.0e+01\n  3.0e-03  4.0e+00 -5.0e+00]",
        "array([-1.5  ,  0.   , 20.   ,  0.003,  4.   , -5.   ], dtype=float32)",
        "array([-1.5, 0, 20, 0.003, 4, -5], shape=(6,), dtype=float32)",
        "tensor([[-1.5000, 0.0000, 20.0000, 0.0030, 4.0000, -5.0000]], device='cuda:0')",
        "[np.float32(-1.5), np.int64(0), np.float32(20.0), np.float64(0.003), 4, -5]",
        "\u22121.5,\u00a00, 20, 0.003, 4, \u20135"};
    Command act = act_on(*state);
    char *clean = output_of(run_sinew(joined(act, COMMAND("--state", STATE))));
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        expect_same(clean, run_sinew(joined(act, COMMAND("--state", spellings[i]))));
    expect_same(clean, run_sinew(joined(act, COMMAND("--state=" STATE))));

    char *other = output_of(run_sinew(joined(act, COMMAND("--state", &STATE[1]))));
    assert_string_not_equal(other, clean);
    free(other);
    free(clean);
}

static void options_from_a_script_or_a_program(void **state)
{
    Command act = act_on(*state);
    char *clean =
        output_of(run_sinew(joined(act, COMMAND("--task", "a=b", "--steps", "2", "--seed", "7"))));
    expect_same(clean, run_sinew(joined(act, COMMAND("--task=a=b", "--steps=2.0", "--seed=7.0"))));
    expect_same(clean,
                run_sinew(joined(act, COMMAND("--task", "a=b\r", "--steps", "2\r", "--seed=7\r"))));
    free(clean);
}

static void paths_in_any_spelling(void **state)
{
    Fixture *fixture = *state;
    Command act = act_on(fixture);
    char *clean = output_of(run_sinew(act));

    Path home = temporary_folder();
    Path copy = path_format("%s/%s", home.text, ODD_NAME);
    Path link = path_format("%s/latest", home.text);
    copy_folder(fixture->folder.text, copy.text);
    assert_int_equal(symlink(ODD_NAME, link.text), 0);
    setenv("HOME", home.text, 1);

    const Path models[] = {copy,
                           link,
                           path_format("%s//", copy.text),
                           path_format("%s/model.safetensors", link.text),
                           path_format("%s/backbone/..", link.text),
                           {"~/" ODD_NAME}};
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        act.words[1] = models[i].text;
        expect_same(clean, run_sinew(act));
    }

    Path settings = path_format("%s/robot.conf", home.text);
    const char *text = "\xef\xbb\xbftokenizer = \"~/" ODD_NAME "/backbone/\"\r\nthreads='1'\r\n";
    write_whole_file(settings.text, text, strlen(text));
    Path image = path_format("wrist=~/%s/wrist.png", ODD_NAME);
    for (const char **word = act.words; *word; word++)
        *word = strncmp(*word, "wrist=", strlen("wrist=")) == 0 ? image.text : *word;
    expect_same(clean, run_sinew(joined(act, COMMAND("--config=~/robot.conf", "--backbone",
                                                     "~/latest/backbone"))));
    remove_folder(home.text);
    free(clean);
}

static void write_doubles(const char *path, Rows noise, bool by_column)
{
    Path header = path_format("{'descr': '<f8', 'fortran_order': %s, 'shape': (1, %zu, %zu), }\n",
                              by_column ? "True" : "False", noise.rows, noise.width);
    FILE *file = fopen(path, "wb");
    require(file, "cannot create %s", path);
    fprintf(file, "\x93NUMPY\x01%c%c%c%s", 0, (int)strlen(header.text), 0, header.text);
    for (size_t i = 0; i < noise.rows * noise.width; i++) {
        double value = noise.values[by_column ? i % noise.rows * noise.width + i / noise.rows : i];
        fwrite(&value, sizeof value, 1, file);
    }
    require(fclose(file) == 0, "cannot write %s", path);
}

static void noise_as_numpy_saves_it(void **state)
{
    Fixture *fixture = *state;
    Rows noise = recorded_rows(fixture, "noise");
    const char *path = noise_argument(fixture, noise);
    Command act = joined(act_on(fixture), COMMAND("--noise", path));
    char *clean = output_of(run_sinew(act));
    write_doubles(path, noise, false);
    expect_same(clean, run_sinew(act));
    write_doubles(path, noise, true);
    expect_same(clean, run_sinew(act));
    free(clean);
}

static Command ask_of(const LanguageFixture *fixture)
{
    return COMMAND("ask", fixture->folder.text, "--max-tokens", "8", "--threads", "1");
}

static void prompts_as_windows_saves_them(void **state)
{
    Command ask = ask_of(*state);
    Command piped = joined(ask, COMMAND("--prompt-file", "-"));
    char *clean = output_of(run_sinew(joined(ask, COMMAND("--prompt", "one\ntwo\n3"))));
    expect_same(clean, run_sinew_with_input(piped, "\xef\xbb\xbfone\r\ntwo\r\n3"));
    expect_refused_outcome(run_sinew_with_input(piped, "\xff\xfeo"), COMMAND("UTF-16"));
    free(clean);

    clean = output_of(run_sinew_with_input(ask, "one\ntwo\n"));
    expect_same(clean, run_sinew_with_input(ask, "\xef\xbb\xbfone\r\ntwo\r\n/exit\r\n"));
    free(clean);
}

static void a_picture_dropped_on_a_terminal(void **state)
{
    const LanguageFixture *fixture = *state;
    Command ask = ask_of(fixture);
    const char *picture = fixture->pictures[0].file.text;
    char *clean =
        output_of(run_sinew_with_input(joined(ask, COMMAND("--image", picture)), "Why?\n"));

    assert_int_equal(symlink(picture, fixture_path(fixture->files, "my cat.png").text), 0);
    setenv("HOME", fixture->folder.text, 1);
    expect_same(clean, run_sinew_with_input(ask, "/image ~/my\\ cat.png \nWhy?\n"));
    expect_same(clean, run_sinew_with_input(ask, "/image '~/my cat.png'\nWhy?\n"));
    free(clean);
}

static void output_that_cannot_be_written_is_a_failure(void **state)
{
    const LanguageFixture *fixture = *state;
    Path logits = fixture_path(fixture->files, "logits.npy");
    Command ask = joined(ask_of(fixture), COMMAND("--prompt", "Hi", "--logits", logits.text));
    const Command commands[] = {ask, joined(ask, COMMAND("--json")), COMMAND("--version"),
                                COMMAND("act", "--help"), COMMAND("info", fixture->folder.text)};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        expect_refused_outcome(run_sinew_in_shell("exec \"$@\" >/dev/full", commands[i]),
                               COMMAND("cannot write to standard output"));
        expect_refused_outcome(run_sinew_in_shell("exec \"$@\" >&-", commands[i]),
                               COMMAND("cannot write to standard output"));
    }
    expect_refused_outcome(run_sinew_in_shell("ulimit -f 1; exec \"$@\" >/dev/null", ask),
                           COMMAND("cannot write", "logits.npy"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_state_in_any_spelling, "smolvla_basic"),
        FIXTURE_TEST(options_from_a_script_or_a_program, "smolvla_basic"),
        FIXTURE_TEST(paths_in_any_spelling, "smolvla_basic"),
        FIXTURE_TEST(noise_as_numpy_saves_it, "smolvla_basic"),
        LANGUAGE_TEST(prompts_as_windows_saves_them, "llama3"),
        LANGUAGE_TEST(a_picture_dropped_on_a_terminal, "smolvlm"),
        LANGUAGE_TEST(output_that_cannot_be_written_is_a_failure, "llama3"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
