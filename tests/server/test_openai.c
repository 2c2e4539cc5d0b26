/* The openai protocol's answers, against the library's and `sinew ask`'s. */
#include "server/clients/openai.h"

#include <math.h>
#include <nettle/base64.h>
#include <string.h>

#include "image/decode.h"
#include "support/asking.h"
#include "support/fixture_edit.h"
#include "support/program_inputs.h"
#include "support/stand_in.h"
#include "support/temporary.h"

#define HI "'messages': [{'role': 'user', 'content': 'Hi'}]"
#define CONTENT "/choices/0/message/content"
#define ENDING "/choices/0/finish_reason"
#define IMAGES SOURCE_DIR "/tests/fixtures/image/"
#define CACHED "/usage/prompt_tokens_details/cached_tokens"

static Served serve_fixture(const LanguageFixture *fixture, Command options)
{
    return serve(fixture->folder.text, "openai", joined(COMMAND("--threads", "1"), options));
}

static void finish(Served served)
{
    stop_serving(served);
    forget_replies(NULL);
}

static void expect_as_asked(const Served *served, const LanguageFixture *fixture,
                            const char *parameters, Command options)
{
    Command usual = COMMAND("ask", fixture->folder.text, "--prompt", "Hi", "--json");
    json_object *asked = expect_json(joined(usual, options));
    json_object *reply = openai_ask(served, CHAT, "{" HI "%s}", parameters);
    require(json_object_equal(found_at(reply, CONTENT), found_at(asked, "/text")), "%s: %s",
            parameters, text_at(reply, CONTENT));
    assert_int_equal(number_at(reply, "/usage/completion_tokens"),
                     json_object_array_length(found_at(asked, "/ids")));
    json_object_put(asked);
}

static void sampling_is_that_of_ask(void **state)
{
    const LanguageFixture *fixture = *state;
    edit_json(fixture->files, "generation_config.json", "/do_sample", "true");
    edit_json(fixture->files, "generation_config.json", "/temperature", "1.7");
    edit_json(fixture->files, "generation_config.json", "/max_new_tokens", "12");
    const struct {
        const char *parameters;
        Command options;
    } cases[] = {
        {", 'seed': 5", {{"--seed", "5"}}},
        {", 'seed': 18446744073709551615", {{"--seed", "18446744073709551615"}}},
        {", 'temperature': 0, 'max_tokens': 20", {{"--temperature", "0", "--max-tokens", "20"}}},
        {", 'top_p': 0, 'max_completion_tokens': 3", {{"--top-p", "0", "--max-tokens", "3"}}},
        {", 'seed': 0, 'top_p': 0.5, 'top_k': -1", {{"--top-p", "0.5", "--top-k", "0"}}},
        {", 'seed': 0, 'min_p': 0.3, 'top_k': 9", {{"--min-p", "0.3", "--top-k", "9"}}},
        {", 'seed': 0, 'repetition_penalty': 0.2", {{"--repetition-penalty", "0.2"}}},
        {", 'seed': 0, 'presence_penalty': -2", {{"--presence-penalty", "-2"}}},
        {", 'seed': 0, 'frequency_penalty': -2", {{"--frequency-penalty", "-2"}}}};

    Served served = serve_fixture(fixture, COMMAND(NULL));
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_as_asked(&served, fixture, cases[i].parameters, cases[i].options);

    const char *unseeded = "{'prompt': 'Hi', 'temperature': 2, 'top_k': 0, 'max_tokens': 50}";
    json_object *seen = json_object_new_object();
    for (size_t i = 0; i < 4; i++)
        json_object_object_add(
            seen, text_at(openai_ask(&served, COMPLETIONS, "%s", unseeded), "/choices/0/text"),
            NULL);
    assert_true(json_object_object_length(seen) > 1);
    json_object_put(seen);
    finish(served);

    served = serve_fixture(fixture, COMMAND("--seed", "7"));
    expect_as_asked(&served, fixture, "", COMMAND("--seed", "7"));
    finish(served);
}

static json_object *ask_about(const Served *served, const char *file, const char *detail)
{
    size_t size;
    char *bytes = read_whole_file(file, &size);
    char *encoded = calloc(BASE64_ENCODE_RAW_LENGTH(size) + 1, 1);
    require(encoded, "out of memory");
    base64_encode_raw(encoded, size, (uint8_t *)bytes);
    json_object *reply = openai_ask(
        served, CHAT,
        "{'max_tokens': 9, 'messages': [{'role': 'developer', 'content': 'Look'}, {'role': 'user', "
        "'content': [{'type': 'image_url', 'image_url': {'url': 'data:image/png;base64,%s', "
        "'detail': '%s'}}, {'type': 'text', 'text': 'Hi'}]}]}",
        encoded, detail);
    free(encoded);
    free(bytes);
    return reply;
}

static void a_picture_is_seen_and_cached(void **state)
{
    const LanguageFixture *fixture = *state;
    const char *files[] = {fixture->pictures[0].file.text, IMAGES "rotated.jpg",
                           IMAGES "lossy_alpha.webp"};
    Served served = serve_fixture(fixture, COMMAND(NULL));
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        json_object *asked =
            expect_json(COMMAND("ask", fixture->folder.text, "--system", "Look", "--prompt", "Hi",
                                "--image", files[i], "--max-tokens", "9", "--json"));
        size_t prompt = json_object_array_length(found_at(asked, "/prompt_ids"));
        for (size_t turn = 0; turn < 2; turn++) {
            json_object *reply = ask_about(&served, files[i], "auto");
            assert_true(json_object_equal(found_at(reply, CONTENT), found_at(asked, "/text")));
            assert_int_equal(number_at(reply, "/usage/prompt_tokens"), prompt);
            assert_int_equal(number_at(reply, CACHED) == (double)prompt - 1, turn);
        }
        json_object_put(asked);
    }

    assert_true(number_at(ask_about(&served, files[0], "low"), "/usage/prompt_tokens") <
                number_at(ask_about(&served, files[0], "high"), "/usage/prompt_tokens"));
    finish(served);
}

/* The cache knows a picture by the hash of its pixels, so a hit shows that they are the same. */
static void expect_seen_as(const Served *served, const char *file, const char *plain_file)
{
    ask_about(served, plain_file, "auto");
    json_object *reply = ask_about(served, file, "auto");
    require(number_at(reply, CACHED) == number_at(reply, "/usage/prompt_tokens") - 1,
            "%s is not seen as %s", file, plain_file);
}

/* Each is sent as image/png. */
static void a_photo_is_seen_upright_and_on_white_whatever_its_type(void **state)
{
    static const char *const kinds[] = {"big.jpg", "exif.png", "exif.webp"};
    static const char *const transparent[] = {"rgba.png", "palette_alpha.png", "lossy_alpha.webp"};
    const LanguageFixture *fixture = *state;
    Served served = serve_fixture(fixture, COMMAND(NULL));
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        for (int turn = 1; turn <= 8; turn++)
            expect_seen_as(&served, path_format(IMAGES "photos/turned_%d_%s", turn, kinds[i]).text,
                           IMAGES "photos/upright.png");

    for (size_t i = 0; i < COUNT_OF(transparent); i++) {
        Image image;
        Error error = {0};
        Path path = path_format(IMAGES "%s", transparent[i]);
        require(photo_read(&image, path.text, &error), "%s", error.message);
        sinew_frame frame = {"white", image.pixels, .width = image.width, .height = image.height};
        expect_seen_as(&served, path.text, strchr(image_argument(fixture->files, &frame), '=') + 1);
        image_free(&image);
    }
    finish(served);
}

static void strangers_share_no_cache(void **state)
{
    static const char format[] = "{" HI ", 'max_tokens': 1%s}";
    static const char *const keys[] = {"", ", 'user': 'a'", ", 'user': 'b'",
                                       ", 'user': 'a', 'prompt_cache_key': 'a'"};
    Served served = serve_fixture(*state, COMMAND(NULL));
    for (size_t turn = 0; turn < 2; turn++)
        for (size_t i = 0; i < COUNT_OF(keys); i++) {
            json_object *reply = openai_ask(&served, CHAT, format, keys[i]);
            assert_int_equal(number_at(reply, CACHED) > 0, turn);
        }

    /* A fifth takes the cache that was used least lately, and finds it empty. */
    assert_true(number_at(openai_ask(&served, CHAT, format, keys[0]), CACHED) > 0);
    assert_true(
        number_at(openai_ask(&served, CHAT, format, ", 'safety_identifier': 'a'"), CACHED) == 0);
    assert_true(number_at(openai_ask(&served, CHAT, format, keys[0]), CACHED) > 0);
    assert_true(number_at(openai_ask(&served, CHAT, format, keys[1]), CACHED) == 0);
    finish(served);
}

enum {
    SCORED = 9,
    TOP = 3
};

typedef struct {
    double chosen[SCORED], best[SCORED];
    size_t count;
} Scores;

static bool score_token(void *context, int32_t token, const float *logits, size_t count)
{
    Scores *scores = context;
    double total = 0;
    double best = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        total += exp((double)logits[i]);
        best = fmax(best, logits[i]);
    }
    scores->chosen[scores->count] = logits[token] - log(total);
    scores->best[scores->count++] = best - log(total);
    return true;
}

static void logprobs_are_the_models_own(void **state)
{
    Scores scores = {0};
    Runner runner = language_runner(*state);
    sinew_request request = {.size = sizeof request,
                             .messages =
                                 &(sinew_message){sizeof(sinew_message), "user", .text = "Hi"},
                             .message_count = 1,
                             .temperature = 2,
                             .seed = 3,
                             .max_tokens = SCORED,
                             .on_token = score_token,
                             .context = &scores};
    generate(runner.session, &request);
    assert_int_equal(scores.count, SCORED);
    assert_memory_not_equal(scores.chosen, scores.best, sizeof scores.best);

    Served served = serve_fixture(*state, COMMAND(NULL));
    json_object *reply = openai_ask(&served, CHAT,
                                    "{" HI ", 'temperature': 2, 'seed': 3, 'max_tokens': %d, "
                                    "'logprobs': true, 'top_logprobs': %d}",
                                    SCORED, TOP);
    json_object *content = found_at(reply, "/choices/0/logprobs/content");
    assert_int_equal(json_object_array_length(content), SCORED);
    for (size_t i = 0; i < SCORED; i++) {
        json_object *entry = json_object_array_get_idx(content, i);
        json_object *top = found_at(entry, "/top_logprobs");
        assert_true(fabs(number_at(entry, "/logprob") - scores.chosen[i]) < 1e-5);
        assert_true(fabs(number_at(top, "/0/logprob") - scores.best[i]) < 1e-5);
        assert_int_equal(json_object_array_length(top), TOP);
        assert_true(number_at(top, "/0/logprob") > number_at(top, "/1/logprob"));
        assert_true(number_at(top, "/1/logprob") > number_at(top, "/2/logprob"));
    }
    runner_close(runner);
    finish(served);
}

static void text_and_ids_are_continued(void **state)
{
    const LanguageFixture *fixture = *state;
    json_object *asked = expect_json(COMMAND("ask", fixture->folder.text, "--raw", "--prompt",
                                             "Hi there", "--max-tokens", "16", "--json"));
    const char *ids = text_at(asked, "/prompt_ids");
    Path nested = path_format("[%s]", ids);
    const char *prompts[] = {"'Hi there'", "['Hi there']", ids, nested.text};

    Served served = serve_fixture(fixture, COMMAND(NULL));
    for (size_t i = 0; i < COUNT_OF(prompts); i++) {
        json_object *reply = openai_ask(&served, COMPLETIONS, "{'prompt': %s}", prompts[i]);
        assert_true(
            json_object_equal(found_at(reply, "/choices/0/text"), found_at(asked, "/text")));
        assert_string_equal(text_at(reply, "/object"), "text_completion");
        assert_string_equal(text_at(reply, ENDING), "length");
        assert_int_equal(number_at(reply, "/usage/completion_tokens"), 16);
    }

    json_object *events =
        openai_ask(&served, COMPLETIONS, "{'prompt': 'Hi there', 'stream': true}");
    assert_string_equal(streamed_text(events, "/choices/0/text").text, text_at(asked, "/text"));
    assert_string_equal(streamed_text(events, ENDING).text, "length");
    json_object_put(asked);
    finish(served);
}

/* json-c 0.16 misreads the escapes of the second character. */
static void escapes_mean_their_characters(void **state)
{
    static const char format[] = "{'prompt': '%s', 'logprobs': 2, 'max_tokens': 2}";
    Served served = serve_fixture(*state, COMMAND(NULL));
    json_object *plain = openai_ask(&served, COMPLETIONS, format, "\U0001f916\U0001d800\u00e9/");
    json_object *escaped =
        openai_ask(&served, COMPLETIONS, format, "\\ud83e\\uDD16\\ud836\\udc00\\u00e9\\/");
    assert_true(json_object_equal(found_at(plain, "/choices"), found_at(escaped, "/choices")));
    assert_int_equal(number_at(escaped, CACHED), number_at(plain, "/usage/prompt_tokens") - 1);
    openai_ask(&served, COMPLETIONS, format, "\\\\u0000 is no zero, and \\' [[[ no end");
    finish(served);
}

/* The server loads a tokenizer of its own, for the bytes of tokens. */
static void a_gguf_file_spells_its_tokens(void **state)
{
    const LanguageFixture *fixture = *state;
    Served folder = serve_fixture(fixture, COMMAND(NULL));
    Served file = serve(fixture->gguf.text, "openai", COMMAND("--mmproj", fixture->mmproj.text));
    static const char body[] = "{" HI ", 'logprobs': true, 'max_tokens': 1}";
    static const char bytes[] = "/choices/0/logprobs/content/0/bytes";
    assert_string_equal(text_at(openai_ask(&file, CHAT, body), bytes),
                        text_at(openai_ask(&folder, CHAT, body), bytes));
    stop_serving(file);
    finish(folder);
}

static void the_model_is_listed(void **state)
{
    const LanguageFixture *fixture = *state;
    Served served = serve_fixture(fixture, COMMAND(NULL));
    json_object *list = reply_json(http_call(served.port, "/v1/models", COMMAND(NULL), NULL));
    assert_string_equal(text_at(list, "/data/0/id"), fixture->folder.text);

    Path path = path_format("/v1/models/%s", fixture->folder.text);
    json_object *one = reply_json(http_call(served.port, path.text, COMMAND(NULL), NULL));
    assert_true(json_object_equal(one, found_at(list, "/data/0")));
    expect_openai_error(http_call(served.port, "/v1/models/other", COMMAND(NULL), NULL), 404, NULL,
                        "no such model");
    finish(served);
}

static void the_npu_serves_too(void **state)
{
    const LanguageFixture *fixture = *state;
    stand_in_start((StandIn){0});
    json_object *asked = expect_json(COMMAND("ask", fixture->folder.text, "--prompt", "Hi",
                                             "--device", "hexagon", "--max-tokens", "9", "--json"));
    Served served = serve_fixture(fixture, COMMAND("--device", "hexagon"));
    uint64_t calls = stand_in_counters().calls;
    json_object *reply = openai_ask(&served, CHAT, "{'max_tokens': 9, " HI "}");
    assert_true(json_object_equal(found_at(reply, CONTENT), found_at(asked, "/text")));
    assert_true(stand_in_counters().calls > calls);
    json_object_put(asked);
    finish(served);
    stand_in_remove();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LANGUAGE_TEST(sampling_is_that_of_ask, "llama"),
        LANGUAGE_TEST(a_picture_is_seen_and_cached, "smolvlm"),
        LANGUAGE_TEST(a_photo_is_seen_upright_and_on_white_whatever_its_type, "smolvlm"),
        LANGUAGE_TEST(strangers_share_no_cache, "llama"),
        LANGUAGE_TEST(logprobs_are_the_models_own, "llama"),
        LANGUAGE_TEST(text_and_ids_are_continued, "llama"),
        LANGUAGE_TEST(escapes_mean_their_characters, "llama"),
        LANGUAGE_TEST(a_gguf_file_spells_its_tokens, "smolvlm"),
        LANGUAGE_TEST(the_model_is_listed, "llama"),
        LANGUAGE_TEST(the_npu_serves_too, "llama"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
