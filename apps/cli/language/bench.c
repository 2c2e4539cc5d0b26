/* `sinew bench` for a language model. As in llama-bench, the tokens are arbitrary, and prefill and
 * decode each start from an empty context. */
#include <stdio.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "cli/inputs.h"
#include "cli/language/commands.h"
#include "cli/measures.h"
#include "cli/placement.h"
#include "cli/profile.h"

enum {
    DEFAULT_RUNS = 3,
    DEFAULT_PROMPT_TOKENS = 512,
    DEFAULT_NEW_TOKENS = 32
};

typedef enum {
    PHASE_PREFILL,
    PHASE_DECODE,
    PHASE_VISION,
    PHASE_COUNT
} Phase;

typedef struct {
    const Context *context;
    sinew_session *session;
    Profile *profile;
    size_t runs, prompt_tokens, new_tokens;
    int32_t *tokens;
    sinew_frame view;
    double medians[PHASE_COUNT], total_seconds, load_ms;
} Bench;

static sinew_request request_for(const Bench *b, Phase phase)
{
    sinew_request request = {
        .size = sizeof request, .tokens = b->tokens, .forced_tokens = b->tokens};
    request.token_count =
        phase == PHASE_PREFILL ? b->prompt_tokens : b->context->arguments->depth + 1;
    request.forced_token_count = phase == PHASE_DECODE ? b->new_tokens + 1 : 1;
    if (phase == PHASE_VISION) {
        request.tokens = &b->context->info->language->picture_token;
        request.token_count = request.picture_count = request.max_picture_tokens = 1;
        request.pictures = &b->view;
    }
    return request;
}

static bool time_phase(Bench *b, Phase phase, double *seconds)
{
    sinew_request request = request_for(b, phase);
    const sinew_answer *answer;
    if (phase != PHASE_DECODE)
        sinew_session_reset(b->session);
    if (sinew_generate(b->session, &request, &answer, b->context->error) != SINEW_OK)
        return false;
    if (answer->token_count < request.forced_token_count)
        return fail(b->context->error, SINEW_BAD_INPUT,
                    "the context has no room for %zu new tokens", b->new_tokens);

    const double all[] = {answer->prompt_seconds, answer->answer_seconds, answer->vision_seconds};
    *seconds = all[phase];
    b->total_seconds += answer->prompt_seconds + answer->answer_seconds;
    return true;
}

/* Each phase's first run is a warm-up, which also fills the context that decoding starts from. */
static bool measure(Bench *b, Phase phase)
{
    const Context *context = b->context;
    double *seconds = region_allocate(context->region, b->runs, sizeof *seconds, context->error);
    double total = b->total_seconds;
    b->profile->is_paused = true;
    if (!seconds || !time_phase(b, phase, seconds))
        return false;

    b->profile->is_paused = false;
    b->total_seconds = total;
    for (size_t run = 0; run < b->runs; run++)
        if (!time_phase(b, phase, &seconds[run]))
            return false;
    b->medians[phase] = sort_for_median(seconds, b->runs);
    return true;
}

static void print_result(const Bench *b)
{
    const Context *context = b->context;
    const sinew_model_info *info = context->info;
    size_t threads = sinew_session_describe(b->session)->threads;
    double prefill = (double)b->prompt_tokens / b->medians[PHASE_PREFILL];
    double decode = (double)b->new_tokens / b->medians[PHASE_DECODE];
    double vision_ms = b->medians[PHASE_VISION] * 1e3;

    if (!context->arguments->json) {
        printf("%s on %s: %s, %s, threads: %zu, median of %zu runs\n", info->architecture,
               info->device, info->isa, info->precision, threads, b->runs);
        printf("prefill of %zu: %.1f tokens/s; decode of %zu: %.1f tokens/s; ", b->prompt_tokens,
               prefill, b->new_tokens, decode);
        if (b->view.pixels)
            printf("one view: %.1f ms; ", vision_ms);
        printf("load %.0f ms; peak memory %.0f MB\n", b->load_ms, peak_memory_mb());
        if (context->arguments->profile)
            profile_print(b->profile, b->runs, b->total_seconds);
        return;
    }

    JsonWriter writer = begin_result(context, threads);
    write_count(&writer, "runs", b->runs);
    write_count(&writer, "prompt_tokens", b->prompt_tokens);
    write_count(&writer, "new_tokens", b->new_tokens);
    write_number(&writer, "prefill_tokens_per_s", prefill);
    write_number(&writer, "decode_tokens_per_s", decode);
    if (b->view.pixels)
        write_number(&writer, "vision_ms", vision_ms);
    write_number(&writer, "load_ms", b->load_ms);
    write_number(&writer, "peak_memory_mb", peak_memory_mb());
    if (context->arguments->profile)
        profile_write(b->profile, b->runs, &writer);
    end_result(&writer);
}

/* The defaults shrink to fit a short context. */
static bool make_inputs(Bench *b)
{
    const Context *context = b->context;
    const Arguments *arguments = context->arguments;
    const sinew_language_info *language = context->info->language;
    size_t room = sinew_session_describe(b->session)->context_length;
    b->runs = arguments->runs ? arguments->runs : DEFAULT_RUNS;
    b->prompt_tokens = arguments->prompt_tokens ? arguments->prompt_tokens
                                                : smaller(DEFAULT_PROMPT_TOKENS, room - 1);
    b->new_tokens =
        arguments->new_tokens ? arguments->new_tokens : smaller(DEFAULT_NEW_TOKENS, room / 2);

    size_t count = larger(b->prompt_tokens, larger(b->new_tokens, arguments->depth) + 1);
    if (count > room)
        return fail(context->error, SINEW_BAD_INPUT, "the context holds %zu tokens, not %zu", room,
                    count);

    b->tokens = region_allocate(context->region, count, sizeof *b->tokens, context->error);
    for (size_t i = 0; b->tokens && i < count; i++)
        b->tokens[i] = (int32_t)((i + 1) * 7919 % language->vocabulary);
    if (language->view_tokens > 0)
        b->view = made_up_frame(context, language->view_side, language->view_side, 0);
    return !failed(context->error);
}

bool bench_language(const Context *context)
{
    Bench b = {.context = context};
    b.profile = region_allocate(context->region, 1, sizeof *b.profile, context->error);
    sinew_session_options options = session_options(context, NULL);
    options.on_timing = context->arguments->profile ? profile_record : NULL;
    options.observer_context = b.profile;

    double start = clock_seconds();
    if (!b.profile ||
        sinew_session_create(context->model, &options, &b.session, context->error) != SINEW_OK)
        return false;
    b.load_ms = (context->load_seconds + clock_seconds() - start) * 1e3;

    bool measured = make_inputs(&b) && measure(&b, PHASE_PREFILL) && measure(&b, PHASE_DECODE) &&
                    (!b.view.pixels || measure(&b, PHASE_VISION));
    if (measured)
        print_result(&b);
    sinew_session_free(b.session);
    return measured;
}
