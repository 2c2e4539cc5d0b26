/* Every tower, from a few pixels to a 4K photo. */
#include "support/asking.h"

#include <math.h>

#include "support/fixture_edit.h"

enum {
    PHOTO_WIDTH = 3840,
    PHOTO_HEIGHT = 2160,
    DEFAULT_BUDGET = 1536,
    SMALL_BUDGET = 12
};

/* The pixels are a block of their own, so that a sanitizer sees a read past them. Free them. */
static sinew_frame pattern(size_t width, size_t height)
{
    uint8_t *pixels = malloc(width * height * 3);
    require(pixels, "out of memory");
    for (size_t i = 0; i < width * height * 3; i++)
        pixels[i] = (uint8_t)(i * 7 + i / 253);
    return (sinew_frame){.pixels = pixels, .width = width, .height = height};
}

static sinew_request showing(const sinew_model *model, const sinew_frame *picture)
{
    return (sinew_request){.size = sizeof(sinew_request),
                           .tokens = &sinew_model_describe(model)->language->picture_token,
                           .token_count = 1,
                           .pictures = picture,
                           .picture_count = 1,
                           .max_tokens = 1};
}

/* Each chunk meets every width and every height. */
static void any_size_gives_the_same_logits_in_any_chunks(void **state)
{
    static const size_t sides[] = {5, 7, 16, 29, 33, 48, 95, 130};
    static const size_t chunks[COUNT_OF(sides)] = {1, 2, 3, 4, 7, 11, 16, 17};
    Runner runner = language_runner(*state);
    for (size_t i = 0; i < COUNT_OF(chunks); i++) {
        sinew_session *chunked = create_session(
            runner.model, (sinew_session_options){.threads = 1, .prefill_chunk = chunks[i]});
        for (size_t k = 0; k < COUNT_OF(sides); k++) {
            sinew_frame picture = pattern(sides[k], sides[(i + k) % COUNT_OF(sides)]);
            sinew_request request = showing(runner.model, &picture);
            request.max_picture_tokens = SMALL_BUDGET;

            Scored whole = score(runner.session, request);
            require(whole.views > 0 && same_logits(score(chunked, request), whole),
                    "chunks of %zu change what %zu x %zu gives", chunks[i], picture.width,
                    picture.height);
            free((void *)picture.pixels);
        }
        sinew_session_free(chunked);
    }
    runner_close(runner);
}

typedef struct {
    sinew_session *to_cancel; /* once the work has begun, as a signal handler would */
    double fraction, longest_step;
} Progress;

static bool follow(void *context, double fraction)
{
    Progress *progress = context;
    progress->longest_step = fmax(progress->longest_step, fraction - progress->fraction);
    progress->fraction = fraction;
    if (progress->to_cancel && fraction > 0)
        sinew_session_cancel(progress->to_cancel);
    return true;
}

static void a_4k_photo_keeps_its_budget_reports_progress_and_can_be_cancelled(void **state)
{
    const LanguageFixture *fixture = *state;
    edit_json(fixture->files, "config.json", "/text_config/max_position_embeddings", "4096");

    /* The decoder reports once for each chunk, and one of the usual size holds a tiny prompt. */
    sinew_model *model = load_language(fixture, (sinew_load_options){0});
    Runner runner = {model, create_session(model, (sinew_session_options){.prefill_chunk = 8})};
    sinew_frame photo = pattern(PHOTO_WIDTH, PHOTO_HEIGHT);
    Progress progress = {.to_cancel = runner.session};
    sinew_request request = showing(runner.model, &photo);
    request.on_progress = follow;
    request.context = &progress;

    const sinew_answer *answer;
    assert_int_equal(sinew_generate(runner.session, &request, &answer, NULL), SINEW_CANCELLED);
    assert_int_equal(answer->view_count, 0);

    progress = (Progress){0};
    answer = generate(runner.session, &request);
    require(progress.fraction == 1 && progress.longest_step <= 0.125, "progress leapt by %g to %g",
            progress.longest_step, progress.fraction);

    size_t tokens = 0;
    for (size_t i = 0; i < answer->prompt_token_count; i++)
        tokens += answer->prompt_tokens[i] == request.tokens[0];
    assert_in_range(tokens, 1, DEFAULT_BUDGET);
    free((void *)photo.pixels);
    runner_close(runner);
}

#define ON_EACH_TOWER(test)                                                                        \
    LANGUAGE_TEST(test, "idefics3"), LANGUAGE_TEST(test, "qwen3_vl"),                              \
        LANGUAGE_TEST(test, "minicpmv4_7"), LANGUAGE_TEST(test, "gemma4")

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_TOWER(any_size_gives_the_same_logits_in_any_chunks),
        ON_EACH_TOWER(a_4k_photo_keeps_its_budget_reports_progress_and_can_be_cancelled)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
