/* `sinew ask`, and the other commands on a language model. */
#include "support/language_fixture.h"

#include <string.h>

#include "format/npy.h"
#include "support/fixture_edit.h"
#include "support/program.h"
#include "support/temporary.h"

static Path write_file(const LanguageFixture *fixture, const char *name, const char *text)
{
    Path path = fixture_path(fixture->files, name);
    write_whole_file(path.text, text, strlen(text));
    return path;
}

static json_object *ask(const LanguageFixture *fixture, Command more)
{
    return expect_json(
        joined(COMMAND("ask", fixture->folder.text, "--max-tokens", "6", "--json"), more));
}

static bool same_field(json_object *a, json_object *b, const char *key)
{
    bool is_same = json_object_equal(required_field(a, key), required_field(b, key));
    json_object_put(b);
    return is_same;
}

static void the_answer_is_printed_plainly_too(void **state)
{
    const LanguageFixture *fixture = *state;
    Path logits = fixture_path(fixture->files, "logits.npy");
    json_object *result = ask(fixture, COMMAND("--prompt", "Hi", "--logits", logits.text));
    Outcome plain =
        run_sinew(COMMAND("ask", fixture->folder.text, "--max-tokens", "6", "--prompt", "Hi"));
    assert_string_equal(
        plain.output,
        path_format("%s\n", json_object_get_string(required_field(result, "text"))).text);
    assert_string_equal(plain.errors, "");

    Shape shape;
    float *values = npy_read(logits.text, &shape, &(Error){0});
    require(values && shape.sides[0] == 6, "no logits");
    for (size_t row = 0; row < 6; row++) {
        int chosen =
            json_object_get_int(json_object_array_get_idx(required_field(result, "ids"), row));
        for (size_t i = 0; i < shape.sides[1]; i++)
            assert_true(values[row * shape.sides[1] + i] <=
                        values[row * shape.sides[1] + (size_t)chosen]);
    }

    Path prompt = write_file(fixture, "prompt.txt", "\xef\xbb\xbfHi");
    assert_true(
        same_field(result, ask(fixture, COMMAND("--prompt-file", prompt.text)), "prompt_ids"));
    free(values);
    outcome_free(plain);
    json_object_put(result);
}

static void any_stop_text_ends_the_answer(void **state)
{
    json_object *whole = ask(*state, COMMAND("--prompt", "Hi"));
    const char *text = text_at(whole, "/text");
    json_object *cut =
        ask(*state, COMMAND("--prompt", "Hi", "--stop", "never said", "--stop", text));
    assert_string_equal(text_at(whole, "/ending"), "max_tokens");
    assert_string_equal(text_at(cut, "/ending"), "stop_text");
    assert_string_equal(text_at(cut, "/text"), "");
    json_object_put(whole);
    json_object_put(cut);
}

static void sampling_defaults_to_the_checkpoints(void **state)
{
    const LanguageFixture *fixture = *state;
    json_object *greedy = ask(fixture, COMMAND("--prompt", "Hi"));
    json_object *drawn =
        ask(fixture, COMMAND("--prompt", "Hi", "--temperature", "3", "--top-k", "50"));
    assert_false(json_object_equal(required_field(greedy, "ids"), required_field(drawn, "ids")));

    edit_json(fixture->files, "generation_config.json", "/do_sample", "true");
    edit_json(fixture->files, "generation_config.json", "/temperature", "3");
    assert_true(same_field(drawn, ask(fixture, COMMAND("--prompt", "Hi")), "ids"));
    assert_false(same_field(drawn, ask(fixture, COMMAND("--prompt", "Hi", "--seed", "1")), "ids"));
    assert_true(
        same_field(greedy, ask(fixture, COMMAND("--prompt", "Hi", "--temperature", "0")), "ids"));

    edit_json(fixture->files, "generation_config.json", "/top_p", "0");
    assert_true(same_field(greedy, ask(fixture, COMMAND("--prompt", "Hi")), "ids"));

    move_file(fixture->files, "generation_config.json", "unused.json");
    edit_json(fixture->files, "config.json", "/do_sample", "true");
    edit_json(fixture->files, "config.json", "/text_config", "{'temperature': 3}");
    assert_true(same_field(drawn, ask(fixture, COMMAND("--prompt", "Hi")), "ids"));
    json_object_put(greedy);
    json_object_put(drawn);
}

static void what_is_not_as_the_checkpoint_says_is_warned_of(void **state)
{
    const LanguageFixture *fixture = *state;
    const Fixture *files = fixture->files;
    edit_json(files, "generation_config.json", "/num_beams", "10");
    edit_json(files, "generation_config.json", "/top_h", "0.4");
    edit_json(files, "generation_config.json", "/typical_p", "1.0");
    edit_json(files, "generation_config.json", "/max_new_tokens", "2");
    edit_json(files, "config.json", "/text_config/max_position_embeddings", "16000");
    edit_json(files, "preprocessor_config.json", "/size/longest_edge", "1024");

    Outcome outcome = run_sinew(COMMAND("ask", fixture->folder.text, "--prompt", "Hi", "--json",
                                        "--image", fixture->pictures[0].file.text));
    assert_non_null(strstr(outcome.errors, "num_beams is ignored"));
    assert_non_null(strstr(outcome.errors, "top_h is ignored"));
    assert_non_null(strstr(outcome.errors, "--picture-tokens"));
    assert_null(strstr(outcome.errors, "typical_p"));

    json_object *result = json_tokener_parse(outcome.output);
    assert_int_equal(json_object_array_length(required_field(result, "ids")), 2);
    json_object_put(result);
    outcome_free(outcome);
}

static void a_template_can_be_replaced_or_left_out(void **state)
{
    const LanguageFixture *fixture = *state;
    const char *folder = fixture->folder.text;
    json_object *raw = ask(fixture, COMMAND("--prompt", "<|im_start|>Hi there", "--raw"));
    Path template =
        write_file(fixture, "own.jinja", "{{ bos_token }}{{ messages[0].content }}{{ end }}");
    assert_true(same_field(raw,
                           ask(fixture, COMMAND("--prompt", "Hi", "--chat-template", template.text,
                                                "--template-variables", "{\"end\": \" there\"}")),
                           "prompt_ids"));

    edit_json(fixture->files, "tokenizer_config.json", "/chat_template", "\"{% if %}\"");
    expect_refusal(COMMAND("ask", folder, "--prompt", "Hi"), COMMAND("chat template", "line 1"));
    edit_json(fixture->files, "tokenizer_config.json", "/chat_template", "null");
    expect_refusal(COMMAND("ask", folder, "--prompt", "Hi"), COMMAND("no chat template", "--raw"));
    assert_true(
        same_field(raw, ask(fixture, COMMAND("--prompt", "<|im_start|>Hi there", "--raw")), "ids"));
    json_object_put(raw);
}

static void a_conversation_keeps_its_turns(void **state)
{
    const LanguageFixture *fixture = *state;
    Path lines = path_format("/image '%s' \nWhat?\r\n\nWhy?\n/reset\nWho?\n/exit\nNo\n",
                             fixture->pictures[0].file.text);
    Outcome outcome = run_sinew_with_input(
        COMMAND("ask", fixture->folder.text, "--max-tokens", "3", "--json"), lines.text);
    require(outcome.status == 0, "%s", outcome.errors);

    json_object *turns[3];
    size_t lengths[3];
    char *rest = outcome.output;
    for (size_t i = 0; i < COUNT_OF(turns); i++) {
        turns[i] = json_tokener_parse(strsep(&rest, "\n"));
        lengths[i] = json_object_array_length(required_field(turns[i], "prompt_ids"));
    }
    assert_string_equal(rest, "");
    assert_true(json_object_get_int(required_field(turns[0], "views")) > 0);
    assert_int_equal(json_object_get_int(required_field(turns[1], "views")), 0);
    assert_in_range(json_object_get_int(required_field(turns[1], "cached_tokens")), lengths[0],
                    lengths[1]);
    assert_true(same_field(turns[2], ask(fixture, COMMAND("--prompt", "Who?")), "prompt_ids"));

    for (size_t i = 0; i < COUNT_OF(turns); i++)
        json_object_put(turns[i]);
    outcome_free(outcome);
}

static void tokenize_adds_nothing(void **state)
{
    const LanguageFixture *fixture = *state;
    Path text = write_file(fixture, "text.txt", " Two  arms, 12 joints\r\n");
    json_object *raw = ask(fixture, COMMAND("--prompt-file", text.text, "--raw"));
    json_object *framed = required_field(raw, "prompt_ids");
    json_object_array_del_idx(framed, 0, 1);

    const Path models[] = {fixture->folder, fixture->gguf,
                           fixture_path(fixture->files, "tokenizer.json")};
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        json_object *result =
            expect_json(COMMAND("tokenize", models[i].text, "--file", text.text, "--json"));
        assert_true(json_object_equal(required_field(result, "ids"), framed));
        json_object_put(result);
    }
    json_object_put(raw);

    expect_output(COMMAND("tokenize", SOURCE_DIR "/examples/tabletop/policy", "--file", text.text),
                  COMMAND(" "));
    Path empty = write_file(fixture, "empty.txt", "");
    expect_output(COMMAND("tokenize", fixture->gguf.text, "--file", empty.text, "--json"),
                  COMMAND("[]"));
    Path wrong = write_file(fixture, "latin.txt", "caf\xe9");
    expect_refusal(COMMAND("tokenize", fixture->gguf.text, "--file", wrong.text), COMMAND("UTF-8"));
}

static void tokenize_takes_the_chosen_tokenizer(void **state)
{
    const LanguageFixture *fixture = *state;
    const char *other = LANGUAGE_CASES "/qwen2/tokenizer.json";
    Path text = write_file(fixture, "text.txt", "Two arms, 12 joints");
    Command tokenize = COMMAND("tokenize", "--file", text.text, "--json");
    json_object *expected = expect_json(joined(tokenize, COMMAND(other)));

    const char *const models[] = {fixture->folder.text, fixture->gguf.text};
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        Command own = joined(tokenize, COMMAND(models[i]));
        assert_false(same_field(expected, expect_json(own), "ids"));
        assert_true(
            same_field(expected, expect_json(joined(own, COMMAND("--tokenizer", other))), "ids"));
    }
    json_object_put(expected);
}

static void info_check_and_bench_take_language_models(void **state)
{
    const LanguageFixture *fixture = *state;
    Command model = COMMAND(fixture->gguf.text, "--mmproj", fixture->mmproj.text);
    expect_output(joined(COMMAND("info"), model),
                  COMMAND("llama", "context", "4 tokens for each view", "i8"));
    expect_output(joined(COMMAND("check"), model), COMMAND("tower", "mean KL", "none in i8"));
    expect_output(joined(COMMAND("check", "--precision", "i16", "--prompt", "Hi"), model),
                  COMMAND("1.0e-04 mean KL"));

    json_object *result = expect_json(joined(
        COMMAND("bench", "--json", "--prompt-tokens", "40", "--new-tokens", "4", "--depth", "9"),
        model));
    static const char *const keys[] = {"prefill_tokens_per_s", "decode_tokens_per_s", "vision_ms",
                                       "load_ms"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        assert_true(json_object_get_double(required_field(result, keys[i])) > 0);
    json_object_put(result);
}

static void bench_gives_the_fastest_run_and_the_bytes_of_a_token(void **state)
{
    const LanguageFixture *fixture = *state;
    Command model = COMMAND(fixture->gguf.text, "--mmproj", fixture->mmproj.text, "--json");
    json_object *info = expect_json(joined(COMMAND("info"), model));
    json_object *result =
        expect_json(joined(COMMAND("bench", "--new-tokens", "3", "--depth", "9"), model));
    assert_true(number_at(result, "/vision/min_ms") > 0);
    assert_true(number_at(result, "/vision/median_ms") == number_at(result, "/vision_ms"));
    assert_true(number_at(result, "/vision/min_ms") <= number_at(result, "/vision_ms"));

    /* The three tokens see 11, 12 and 13 in the cache, and none of the tower's weights. */
    assert_string_equal(text_at(info, "/stages/1/name"), "decoder");
    assert_int_equal(number_at(result, "/decode/bytes_per_token"),
                     number_at(info, "/stages/1/weight_bytes") +
                         12 * number_at(info, "/token_bytes"));
    json_object_put(info);
    json_object_put(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LANGUAGE_TEST(the_answer_is_printed_plainly_too, "qwen2"),
        LANGUAGE_TEST(any_stop_text_ends_the_answer, "qwen2"),
        LANGUAGE_TEST(sampling_defaults_to_the_checkpoints, "qwen2"),
        LANGUAGE_TEST(what_is_not_as_the_checkpoint_says_is_warned_of, "idefics3"),
        LANGUAGE_TEST(a_template_can_be_replaced_or_left_out, "llama"),
        LANGUAGE_TEST(a_conversation_keeps_its_turns, "idefics3"),
        LANGUAGE_TEST(tokenize_adds_nothing, "llama3"),
        LANGUAGE_TEST(tokenize_takes_the_chosen_tokenizer, "llama3"),
        LANGUAGE_TEST(info_check_and_bench_take_language_models, "quantised_vision"),
        LANGUAGE_TEST(bench_gives_the_fastest_run_and_the_bytes_of_a_token, "quantised_vision"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
