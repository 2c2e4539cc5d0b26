/* Folders as editors, Python and other systems leave them give the same result as clean ones, or a
 * message that names the file. Each change is tried on every text file of a folder. */
#include "support/asking.h"

#include <glob.h>
#include <locale.h>
#include <stdio.h>
#include <unistd.h>

#include "base/strings.h"
#include "support/converted.h"
#include "support/fixture_edit.h"
#include "support/program.h"
#include "support/temporary.h"

typedef struct {
    Fixture *files;
    const LanguageFixture *language; /* NULL for a policy */
} Case;

typedef struct {
    Error error;
    Digest digest; /* of the actions, or of the logits */
} Result;

static Result result_of(Case c)
{
    Result result = {0};
    sinew_model *model;
    sinew_load_options options = {.size = sizeof options, .threads = 1};
    if (sinew_model_load(c.files->folder.text, &options, &model, &result.error) != SINEW_OK)
        return result;

    sinew_session_options session = {.threads = 1};
    if (c.language) {
        sinew_request request = recorded_question(c.language)->request;
        result.digest = score_in_new_session(model, session, request).logits;
    } else {
        Chunk chunk = predict_in_new_session(model, session, &c.files->observation);
        Hash hash = hash_begin(HASH_SHA256);
        hash_add(&hash, &chunk, sizeof chunk);
        result.digest = hash_end(&hash);
    }
    sinew_model_free(model);
    return result;
}

/* Writes a file's text again in another way. */
typedef void Saver(FILE *file, const char *text, bool is_json);

static void save_on_windows(FILE *file, const char *text, bool is_json)
{
    (void)is_json;
    fputs("\xef\xbb\xbf", file);
    for (; *text; text++)
        fprintf(file, *text == '\n' ? "\r%c" : "%c", *text);
}

/* As Python writes 16.0 after a division. */
static void save_with_floats(FILE *file, const char *text, bool is_json)
{
    bool is_quoted = false;
    for (const char *at = text; *at;) {
        size_t number = is_quoted || !is_json ? 0 : strspn(at, "0123456789.eE+-");
        size_t length = number > 0 ? number : *at == '\\' && at[1] ? 2 : 1;
        bool is_whole = number > 0 && strspn(at, "-0123456789") == number;
        is_quoted ^= *at == '"';
        fprintf(file, "%.*s%s", (int)length, at, is_whole ? ".0" : "");
        at += length;
    }
}

static void save_as_utf16(FILE *file, const char *text, bool is_json)
{
    (void)is_json;
    fputs("\xff\xfe", file);
    for (; *text; text++)
        fprintf(file, "%c%c", *text, 0);
}

static glob_t text_files(Case c)
{
    glob_t found;
    Path pattern = path_format("%s/{,*/}*.{json,jinja}", c.files->folder.text);
    require(glob(pattern.text, GLOB_BRACE, NULL, &found) == 0, "no files in %s", pattern.text);
    return found;
}

static void save_again(const char *path, Saver *save)
{
    char *text = read_whole_file(path, NULL);
    FILE *file = fopen(path, "wb");
    require(file, "cannot write %s", path);
    save(file, text, ends_with(path, ".json"));
    require(fclose(file) == 0, "cannot write %s", path);
    free(text);
}

static void expect_same(Case c, const Result *clean)
{
    Result result = result_of(c);
    assert_string_equal(result.error.message, "");
    assert_string_equal(result.digest.text, clean->digest.text);
}

/* A file that is not read may be anything. */
static bool is_named_or_unread(Case c, const Result *clean, const char *path, const char *cause)
{
    Result result = result_of(c);
    const char *message = result.error.message;
    require(failed(&result.error) ? strstr(message, base_name(path)) && strstr(message, cause)
                                  : strcmp(result.digest.text, clean->digest.text) == 0,
            "%s, for \"%s\": %s", path, cause, *message ? message : "another result");
    return failed(&result.error);
}

static void expect_unreadable_files_named(Case c, const Result *clean, const glob_t *files)
{
    size_t refusals = 0;
    for (char **path = files->gl_pathv; *path; path++) {
        size_t size;
        char *text = read_whole_file(*path, &size);
        if (ends_with(*path, ".json")) {
            save_again(*path, save_as_utf16);
            refusals += is_named_or_unread(c, clean, *path, "UTF-16");
        }

        require(unlink(*path) == 0 && symlink("../../blobs/1f", *path) == 0, "cannot link");
        refusals += is_named_or_unread(c, clean, *path, "is a link");
        unlink(*path);
        write_whole_file(*path, text, size);
        free(text);
    }
    assert_true(refusals > 0);
}

/* Each file becomes a link, as in the hub's cache, and gets the twin that macOS writes. */
static void link_and_litter(Case c)
{
    glob_t found;
    glob(path_format("%s/{,*/}*.*", c.files->folder.text).text, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        const char *name = base_name(path);
        Path blob = path_format("%.*sblob %zu", (int)(name - path), path, i);
        require(rename(path, blob.text) == 0 && symlink(blob.text, path) == 0, "cannot link");
        write_whole_file(path_format("%.*s._%s", (int)(name - path), path, name).text, "\0\5\26\7",
                         4);
    }
    globfree(&found);
}

static void try_every_change(Case c)
{
    Result clean = result_of(c);
    assert_string_equal(clean.error.message, "");
    glob_t files = text_files(c);
    expect_unreadable_files_named(c, &clean, &files);

    for (char **path = files.gl_pathv; *path; path++) {
        save_again(*path, save_with_floats);
        save_again(*path, save_on_windows);
    }
    expect_same(c, &clean);
    link_and_litter(c);
    expect_same(c, &clean);
    globfree(&files);
}

static void a_policys_folder(void **state)
{
    try_every_change((Case){*state, NULL});
}

static void a_language_models_folder(void **state)
{
    const LanguageFixture *fixture = *state;
    if (fixture->folder.text[0])
        try_every_change((Case){fixture->files, fixture});
}

static void pythons_nan_is_refused_only_where_it_is_read(void **state)
{
    Case c = {*state, NULL};
    Result clean = result_of(c);
    edit_json(c.files, "config.json", "/optimizer_grad_clip_norm", "Infinity");
    edit_json(c.files, "config.json", "/optimizer_lr", "NaN");
    edit_json(c.files, "backbone/tokenizer_config.json", "/model_max_length", "Infinity");
    expect_same(c, &clean);

    edit_json(c.files, "config.json", "/max_period", "NaN");
    expect_refusal(COMMAND("info", c.files->folder.text), COMMAND("max_period", "NaN", "finite"));
}

static void the_only_gguf_file_is_found_beside_its_twin(void **state)
{
    const LanguageFixture *fixture = *state;
    Path folder = temporary_folder();
    assert_int_equal(symlink(fixture->gguf.text, path_format("%s/a.gguf", folder.text).text), 0);
    write_whole_file(path_format("%s/._a.gguf", folder.text).text, "\0\5\26\7", 4);
    expect_output(COMMAND("info", folder.text), COMMAND("llama"));
    remove_folder(folder.text);
}

/* Few machines have such a locale, so it is made here, with an alphabet of two characters. */
static bool use_decimal_commas(const char *folder)
{
    const char *characters = "<code_set_name> ASCII\nCHARMAP\n<U002C> \\x2c\n<U002E> \\x2e\n"
                             "END CHARMAP\n";
    const char *numbers = "LC_NUMERIC\ndecimal_point \"<U002C>\"\nthousands_sep \"<U002E>\"\n"
                          "grouping 3\nEND LC_NUMERIC\n";
    write_whole_file(path_format("%s/characters", folder).text, characters, strlen(characters));
    write_whole_file(path_format("%s/numbers", folder).text, numbers, strlen(numbers));
    Path line =
        path_format("cd '%s' && localedef -c -f ./characters -i ./numbers ./commas", folder);
    outcome_free(run_sinew_in_shell(line.text, COMMAND(NULL)));
    setenv("LOCPATH", folder, 1);
    bool is_set = setlocale(LC_NUMERIC, "commas") != NULL;
    unsetenv("LOCPATH");
    return is_set && strcmp(path_format("%g", 0.5).text, "0,5") == 0;
}

static void a_host_with_decimal_commas(void **state)
{
    const Converted *converted = *state;
    Chunk clean = predict_in_new_model(converted->fixture, converted->options);
    if (!use_decimal_commas(converted->folder.text))
        skip();

    Chunk chunk = predict_in_new_model(converted->fixture, converted->options);
    setlocale(LC_NUMERIC, "C");
    assert_true(same_bytes(chunk, clean));
}

int main(void)
{
    if (getenv("SINEW_SWEEP"))
        return run_on_every_fixture(a_policys_folder) +
               run_on_every_language_fixture(a_language_models_folder);

    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_policys_folder, "smolvla_lora"),
        FIXTURE_TEST(a_policys_folder, "groot_n17_nvidia"),
        FIXTURE_TEST(a_policys_folder, "openvla_oft_basic"),
        FIXTURE_TEST(a_policys_folder, "turbovla_libero"),
        LANGUAGE_TEST(a_language_models_folder, "llama3"),
        LANGUAGE_TEST(a_language_models_folder, "smolvlm"),
        FIXTURE_TEST(pythons_nan_is_refused_only_where_it_is_read, "smolvla_basic"),
        LANGUAGE_TEST(the_only_gguf_file_is_found_beside_its_twin, "llama3"),
        CONVERTED_TEST(a_host_with_decimal_commas, "groot_n15"),
        CONVERTED_TEST(a_host_with_decimal_commas, "octo_plain"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
