/* The prefix cache of a model whose state cannot be rewound. */
#include "support/asking.h"

#include <math.h>
#include <string.h>

#include "support/fixture_edit.h"

#define SYSTEM "You are a careful assistant, who counts the wheels in the blue box."
#define PAGE "The arm lifts the red cube from the table, and puts it beside the plate. "

enum {
    OPENING = 2,       /* <think> and a line break, which a past answer lacks */
    CLOSED_OPENING = 4 /* with </think> */
};

typedef struct {
    sinew_model *model;
    sinew_session *session;
    sinew_message messages[10];
    sinew_request request;

    size_t runs;       /* of the decoder, in the last request */
    size_t operations; /* after which to cancel, or 0 */
} Talk;

static void count_run(void *context, const sinew_tap *tap)
{
    ((Talk *)context)->runs += strcmp(tap->name, "embeddings") == 0;
}

static void count_down(void *context, const Timing *timing)
{
    (void)timing;
    Talk *talk = context;
    if (talk->operations > 0 && --talk->operations == 0)
        sinew_session_cancel(talk->session);
}

static Talk *talk_open(const LanguageFixture *fixture, size_t chunk)
{
    Talk *talk = fixture_allocate(fixture->files, 1, sizeof *talk);
    talk->model = load_language(fixture, (sinew_load_options){0});
    talk->session = create_session(
        talk->model, (sinew_session_options){.on_tap = count_run,
                                             .diagnostics = &(Diagnostics){.on_timing = count_down},
                                             .observer_context = talk,
                                             .prefill_chunk = chunk});
    talk->request =
        (sinew_request){.size = sizeof talk->request, .messages = talk->messages, .max_tokens = 3};
    return talk;
}

static void talk_close(Talk *talk)
{
    runner_close((Runner){talk->model, talk->session});
}

/* The conversation then ends with this message. */
static void say(Talk *talk, size_t index, const char *role, const char *text)
{
    talk->messages[index] = (sinew_message){sizeof(sinew_message), role, .text = text};
    talk->request.message_count = index + 1;
}

/* Whatever it reuses, the logits must be those of a new session. */
static Scored ask(Talk *talk)
{
    talk->runs = 0;
    Scored scored = score(talk->session, talk->request);
    talk->runs -= talk->request.max_tokens - 1;

    sinew_session_options fresh = {.threads = 1};
    assert_true(same_logits(scored, score_in_new_session(talk->model, fresh, talk->request)));
    return scored;
}

/* The tokens that the conversation shares with one whose last message has this text instead. */
static size_t shared_with(Talk *talk, const char *text)
{
    sinew_message *last = &talk->messages[talk->request.message_count - 1];
    const char *texts[] = {text, last->text};
    sinew_session *sessions[2];
    const sinew_answer *answers[2];
    for (size_t i = 0; i < 2; i++) {
        last->text = texts[i];
        sessions[i] = create_session(talk->model, (sinew_session_options){.threads = 1});
        answers[i] = generate(sessions[i], &talk->request);
    }

    size_t count = 0;
    while (answers[0]->prompt_tokens[count] == answers[1]->prompt_tokens[count])
        count++;
    sinew_session_free(sessions[0]);
    sinew_session_free(sessions[1]);
    return count;
}

static void expect_turns_reused(Talk *talk, size_t opening)
{
    say(talk, 0, "user", PAGE);
    Scored first = ask(talk);
    assert_int_equal(first.cached_tokens, 0);
    assert_int_equal(talk->runs, 2);

    say(talk, 1, "assistant", "A cube.");
    say(talk, 2, "user", "Which?");
    Scored second = ask(talk);
    assert_int_equal(second.cached_tokens, first.prompt_tokens - opening);
    assert_int_equal(talk->runs, 2);

    say(talk, 3, "assistant", "The red one.");
    say(talk, 4, "user", "Why?");
    Scored third = ask(talk);
    assert_int_equal(third.cached_tokens, second.prompt_tokens - opening);
    assert_int_equal(talk->runs, 2);

    assert_int_equal(ask(talk).cached_tokens, third.prompt_tokens - opening);
    assert_int_equal(talk->runs, 1);

    say(talk, 4, "user", "Or rather, where?");
    assert_int_equal(ask(talk).cached_tokens, third.cached_tokens);
}

static void each_turn_reuses_the_last_up_to_its_reasoning(void **state)
{
    Talk *talk = talk_open(*state, 0);
    expect_turns_reused(talk, OPENING);

    sinew_session_reset(talk->session);
    talk->request.template_variables = "{\"enable_thinking\": false}";
    expect_turns_reused(talk, CLOSED_OPENING);
    talk_close(talk);
}

static void a_system_prompt_outlasts_a_conversation(void **state)
{
    Talk *talk = talk_open(*state, 0);
    say(talk, 0, "system", SYSTEM);
    for (size_t index = 1; index < 9; index += 2) {
        say(talk, index, "user", PAGE);
        ask(talk);
        say(talk, index + 1, "assistant", "Yes.");
    }

    say(talk, 1, "user", "How many?");
    assert_int_equal(ask(talk).cached_tokens, shared_with(talk, PAGE));
    talk_close(talk);
}

static void a_page_is_kept_once_two_questions_share_it(void **state)
{
    Talk *talk = talk_open(*state, 0);
    say(talk, 0, "user", PAGE "Where?");
    ask(talk);
    say(talk, 0, "user", PAGE "How?");
    assert_int_equal(ask(talk).cached_tokens, 0);

    size_t page = shared_with(talk, PAGE "Where?");
    say(talk, 0, "user", PAGE "Is it red?");
    assert_int_equal(ask(talk).cached_tokens, page);
    talk_close(talk);
}

static void a_question_outlasts_the_tools_that_answer_it(void **state)
{
    static const sinew_tool_call call = {.name = "look", .arguments = "{}"};
    Talk *talk = talk_open(*state, 0);
    say(talk, 0, "system", SYSTEM);
    say(talk, 1, "user", PAGE);
    Scored question = ask(talk);

    Scored last = question;
    for (size_t index = 2; index < 8; index += 2) {
        say(talk, index, "assistant", "I will look.");
        talk->messages[index].reasoning = "It may be in the box.";
        talk->messages[index].tool_calls = &call;
        talk->messages[index].tool_call_count = 1;
        say(talk, index + 1, "tool", PAGE);
        Scored step = ask(talk);
        assert_int_equal(step.cached_tokens, last.prompt_tokens - OPENING);
        last = step;
    }

    say(talk, 8, "assistant", "Four.");
    say(talk, 9, "user", "Thank you!");
    assert_int_equal(ask(talk).cached_tokens, question.prompt_tokens - OPENING);
    talk_close(talk);
}

static void another_question_skips_the_tower(void **state)
{
    Talk *talk = talk_open(*state, 0);
    Asking *asking = recorded_question(*state);
    talk->request = asking->request;
    Scored first = ask(talk);
    assert_int_equal(first.views, 2);

    asking->user->text = "And what else?";
    assert_int_equal(ask(talk).views, 0);

    /* The first picture runs again once, and a snapshot then follows it. */
    asking->pictures[1].format = SINEW_PIXELS_BGR;
    assert_int_equal(ask(talk).views, 2);
    asking->pictures[1].format = asking->pictures[0].format;
    assert_int_equal(ask(talk).views, 1);
    talk_close(talk);
}

static void a_cancel_at_any_operation_leaves_a_sound_cache(void **state)
{
    Talk *talk = talk_open(*state, 0);
    say(talk, 0, "system", SYSTEM);
    say(talk, 1, "user", PAGE);
    talk->operations = SIZE_MAX;
    Scored expected = ask(talk);
    size_t total = SIZE_MAX - talk->operations;
    size_t system = shared_with(talk, "Why?");

    size_t kept_system = 0, kept_question = 0;
    for (size_t operations = 1; operations < total - 1; operations += 5) {
        const sinew_answer *answer;
        sinew_session_reset(talk->session);
        talk->operations = operations;
        assert_int_equal(sinew_generate(talk->session, &talk->request, &answer, NULL),
                         SINEW_CANCELLED);

        Scored scored = score(talk->session, talk->request);
        assert_true(same_logits(scored, expected));
        kept_system += scored.cached_tokens == system;
        kept_question += scored.cached_tokens == expected.prompt_tokens - OPENING;
    }
    assert_true(kept_system > 0 && kept_question > 0);
    talk_close(talk);
}

static void a_full_context_leaves_a_sound_cache(void **state)
{
    Talk *talk = talk_open(*state, 0);
    say(talk, 0, "user", PAGE);
    Scored expected = ask(talk);
    size_t length = expected.prompt_tokens + 5;
    sinew_session *session =
        create_session(talk->model, (sinew_session_options){.context_length = length});

    static const int32_t forced[] = {190, 191, 192, 193, 194, 195, 196};
    sinew_request filling = talk->request;
    filling.max_tokens = 0;
    filling.forced_tokens = forced;
    filling.forced_token_count = COUNT_OF(forced);
    assert_int_equal(generate(session, &filling)->ending, SINEW_ENDED_AT_FULL_CONTEXT);

    say(talk, 0, "user", PAGE PAGE);
    const sinew_answer *answer;
    assert_int_not_equal(sinew_generate(session, &talk->request, &answer, NULL), SINEW_OK);

    say(talk, 0, "user", PAGE);
    Scored again = score(session, talk->request);
    assert_true(same_logits(again, expected));
    assert_int_equal(again.cached_tokens, expected.prompt_tokens - OPENING);
    sinew_session_free(session);
    talk_close(talk);
}

/* The first token is "!". */
static void a_state_that_is_not_finite_is_forgotten(void **state)
{
    edit_weight(((LanguageFixture *)*state)->files, "model.embed_tokens.weight", NAN);
    Talk *talk = talk_open(*state, 0);
    say(talk, 0, "system", SYSTEM);
    say(talk, 1, "user", "Why!");
    talk->request.max_tokens = 1;
    expect_refused(talk->session, &talk->request, SINEW_NOT_FINITE, "not finite");

    say(talk, 1, "user", "Why?");
    assert_int_equal(ask(talk).cached_tokens, 0);
    talk_close(talk);
}

static uint32_t draw(uint32_t *seed, size_t bound)
{
    *seed = *seed * 1664525 + 1013904223;
    return (uint32_t)((*seed >> 8) % bound);
}

/* Each keeps a random part of the last prompt and its answer. Some are cancelled or refused. */
static void any_run_of_prompts_gives_the_same_logits(void **state)
{
    Talk *talk = talk_open(*state, 13);
    int32_t turn_end = sinew_model_describe(talk->model)->language->stop_tokens[0];
    int32_t tokens[90];
    size_t count = 0, resumed = 0;
    uint32_t seed = 1;

    for (int step = 0; step < 60; step++) {
        count = count > 70 || draw(&seed, 2) ? draw(&seed, smaller(count, 70) + 1) : count;
        for (size_t added = 1 + draw(&seed, 16); added > 0; added--)
            tokens[count++] = draw(&seed, 9) ? (int32_t)(190 + draw(&seed, 12)) : turn_end;
        talk->request = (sinew_request){.size = sizeof talk->request,
                                        .tokens = tokens,
                                        .token_count = count,
                                        .max_tokens = 3,
                                        .temperature = step % 7 == 3 ? -1 : 0};

        const sinew_answer *answer;
        talk->operations = step % 4 == 2 ? 1 + draw(&seed, 60) : 0;
        if (talk->operations || talk->request.temperature < 0) {
            sinew_generate(talk->session, &talk->request, &answer, NULL);
            continue;
        }

        resumed += ask(talk).cached_tokens > 0;
        answer = generate(talk->session, &talk->request);
        assert_in_range(answer->cached_token_count, count - smaller(count, 33), count - 1);
        memcpy(tokens + count, answer->tokens, answer->token_count * sizeof *tokens);
        count += answer->token_count;
    }
    assert_true(resumed > 10);
    talk_close(talk);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LANGUAGE_TEST(each_turn_reuses_the_last_up_to_its_reasoning, "qwen35"),
        LANGUAGE_TEST(a_system_prompt_outlasts_a_conversation, "qwen35"),
        LANGUAGE_TEST(a_page_is_kept_once_two_questions_share_it, "qwen35"),
        LANGUAGE_TEST(a_question_outlasts_the_tools_that_answer_it, "qwen35"),
        LANGUAGE_TEST(another_question_skips_the_tower, "qwen35"),
        LANGUAGE_TEST(a_cancel_at_any_operation_leaves_a_sound_cache, "qwen35"),
        LANGUAGE_TEST(a_full_context_leaves_a_sound_cache, "qwen35"),
        LANGUAGE_TEST(a_state_that_is_not_finite_is_forgotten, "qwen35_wide"),
        LANGUAGE_TEST(any_run_of_prompts_gives_the_same_logits, "qwen35"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
