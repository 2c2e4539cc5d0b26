/* However tokens cut a text, it streams in whole characters and ends before a stop text. */
#include "support/fixture_test.h"

#include <string.h>
#include <utf8proc.h>

#include "api/language/transcript.h"
#include "base/sizes.h"

enum {
    ROOM = 256
};

static bool keep(void *streamed, const char *text, size_t length)
{
    for (size_t done = 0; done < length;) {
        int32_t character;
        ssize_t size =
            utf8proc_iterate((const uint8_t *)text + done, (ssize_t)(length - done), &character);
        assert_true(size > 0);
        done += (size_t)size;
    }
    strncat(streamed, text, length);
    return true;
}

typedef struct {
    const char *text, *expected;
    const char *stops[2];
    bool is_stopped;
} Case;

static void run_case(const Case *c, size_t token_bytes)
{
    char text[ROOM];
    char streamed[ROOM] = "";
    sinew_request request = {.stop_texts = c->stops, .on_text = keep, .context = streamed};
    request.stop_text_count = (size_t)(c->stops[0] != NULL) + (c->stops[1] != NULL);

    size_t length = strlen(c->text);
    Transcript transcript = transcript_begin(&request, text);
    for (size_t done = 0; done < length && !transcript.has_stopped; done += token_bytes)
        assert_true(
            transcript_add(&transcript, c->text + done, smaller(token_bytes, length - done)));
    assert_true(transcript_end(&transcript));

    assert_string_equal(text, c->expected);
    assert_string_equal(streamed, c->expected);
    assert_int_equal(transcript.has_stopped, c->is_stopped);
}

static void every_cut_gives_the_same_text(void **state)
{
    static const Case cases[] = {
        {"naïve 机器人 🤖", "naïve 机器人 🤖", {NULL}, false},
        {"a\xff-\xf0\x9f\xa4", "a\xef\xbf\xbd-\xef\xbf\xbd", {NULL}, false},
        {"one. END two END", "one. ", {"END"}, true},
        {"aaab", "a", {"aab"}, true},
        {"nearly EN", "nearly EN", {"END"}, false},
        {"x 机器 机器人!", "x 机器 ", {"机器人"}, true},
        {"a-b+c", "a", {"+", "-"}, true},
        {"stop", "", {"stop"}, true}};
    (void)state;

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (size_t token_bytes = 1; token_bytes <= strlen(cases[i].text); token_bytes++)
            run_case(&cases[i], token_bytes);
}

static void only_a_possible_stop_is_held_back(void **state)
{
    (void)state;
    char text[ROOM];
    char streamed[ROOM] = "";
    sinew_request request = {.stop_texts = (const char *[]){"END"},
                             .stop_text_count = 1,
                             .on_text = keep,
                             .context = streamed};
    Transcript transcript = transcript_begin(&request, text);

    transcript_add(&transcript, "the EN", 6);
    assert_string_equal(streamed, "the ");
    transcript_add(&transcript, "T", 1);
    assert_string_equal(streamed, "the ENT");
}

static void only_the_first_space_is_dropped(void **state)
{
    (void)state;
    char text[ROOM];
    sinew_request request = {0};
    Transcript transcript = transcript_begin(&request, text);
    transcript.drops_space = true;

    static const char *const tokens[] = {"", " ", " red", " cube"};
    for (size_t i = 0; i < COUNT_OF(tokens); i++)
        assert_true(transcript_add(&transcript, tokens[i], strlen(tokens[i])));
    assert_string_equal(text, " red cube");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_first_space_is_dropped),
        cmocka_unit_test(every_cut_gives_the_same_text),
        cmocka_unit_test(only_a_possible_stop_is_held_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
