#include "support/journey.h"

#include <string.h>

typedef void Use(const Journey *journey, const sinew_model *model, Hash *hash, RunResult *outcome);

Journey journey_of(const Subject *subject)
{
    const LanguageFixture *language = subject->language;
    bool has_tower_apart = language && !*language->folder.text && *language->mmproj.text;
    return (Journey){.path = subject_path(subject),
                     .load = {.mmproj = has_tower_apart ? language->mmproj.text : NULL},
                     .threads = 1,
                     .observation = language ? NULL : &subject->files->observation,
                     .request = language ? &subject->asking->request : NULL};
}

static void hash_text(Hash *hash, const char *text)
{
    if (text)
        hash_add(hash, text, strlen(text) + 1);
}

static void hash_range(Hash *hash, const sinew_range *range, size_t count)
{
    if (range) {
        hash_add(hash, range->low, count * sizeof(float));
        hash_add(hash, range->high, count * sizeof(float));
    }
}

/* What optional files decide, though one request may not show it. */
static void hash_description(Hash *hash, const sinew_model_info *info)
{
    hash_text(hash, info->device);
    hash_text(hash, info->default_task);
    hash_range(hash, info->state_range, info->state_size);
    hash_range(hash, info->action_range, info->action_size);
    for (size_t i = 0; i < info->warning_count; i++)
        hash_text(hash, info->warnings[i]);
    for (size_t i = 0; i < info->camera_count; i++)
        hash_text(hash, info->cameras[i]->alias);
    for (size_t i = 0; i < info->state_group_count; i++)
        hash_text(hash, info->state_groups[i].name);

    const sinew_language_info *language = info->language;
    if (!language)
        return;

    const double facts[] = {language->takes_tools, language->switches_thinking,
                            language->temperature, (double)language->max_tokens};
    hash_add(hash, facts, sizeof facts);
    for (size_t i = 0; i < language->stop_token_count; i++)
        hash_add(hash, &language->stop_tokens[i], sizeof(int32_t));
}

static bool ask(const Journey *journey, sinew_session *session, Hash hash, Digest *bytes,
                Error *error)
{
    if (journey->request) {
        const sinew_answer *answer;
        sinew_request request = hashing_logits(*journey->request, &hash);
        if (sinew_generate(session, &request, &answer, error) != SINEW_OK)
            return false;

        hash_text(&hash, answer->text);
        for (size_t i = 0; i < answer->tool_call_count; i++)
            hash_text(&hash, answer->tool_calls[i].arguments);
    } else {
        Chunk chunk = {0};
        if (sinew_predict(session, journey->observation, chunk.values, CHUNK_CAPACITY, error))
            return false;
        hash_add(&hash, &chunk, sizeof chunk);
    }

    *bytes = hash_end(&hash);
    return true;
}

static void use_session(const Journey *journey, const sinew_model *model, Hash *hash,
                        RunResult *outcome)
{
    sinew_session *session;
    sinew_session_options options = {.size = sizeof options, .threads = journey->threads};
    if (sinew_session_create(model, &options, &session, &outcome->error) != SINEW_OK)
        return;

    if (!ask(journey, session, *hash, &outcome->bytes, &outcome->error) && faults_end() &&
        !ask(journey, session, *hash, &outcome->bytes, &(Error){0}))
        outcome->bytes = (Digest){"no recovery"};
    sinew_session_free(session);
}

static bool take_first(const Journey *journey, sinew_stream *stream, Hash *hash, Error *error)
{
    Chunk action = {0};
    sinew_tick tick;
    if (sinew_stream_observe(stream, journey->observation, error) != SINEW_OK ||
        sinew_stream_wait(stream, error) != SINEW_OK ||
        sinew_stream_take(stream, action.values, CHUNK_CAPACITY, &tick, error) != SINEW_OK)
        return false;

    hash_add(hash, &action, sizeof action);
    return true;
}

static double still_clock(void *context)
{
    (void)context;
    return 0;
}

static void use_stream(const Journey *journey, const sinew_model *model, Hash *hash,
                       RunResult *outcome)
{
    sinew_frame *view;
    if (sinew_view_create(model, journey->observation, 0, &view, &outcome->error) != SINEW_OK)
        return;
    hash_add(hash, view->pixels, view->width * view->height * 3);
    sinew_view_free(view);

    sinew_stream *stream;
    sinew_session_options session = {.size = sizeof session, .threads = journey->threads};
    sinew_stream_options options = {
        .size = sizeof options, .session = &session, .clock = still_clock};
    if (sinew_stream_create(model, &options, &stream, &outcome->error) != SINEW_OK)
        return;

    bool is_taken = take_first(journey, stream, hash, &outcome->error);
    faults_end();
    if (!is_taken)
        take_first(journey, stream, hash, &(Error){0});
    outcome->bytes = hash_end(hash);
    sinew_stream_free(stream);
}

static RunResult travel(const Journey *journey, Use *use)
{
    RunResult outcome = {0};
    sinew_model *loaded = NULL;
    sinew_load_options options = journey->load;
    options.size = sizeof options;
    options.threads = journey->threads;
    if (!journey->model && sinew_model_load(journey->path, &options, &loaded, &outcome.error))
        return outcome;

    const sinew_model *model = loaded ? loaded : journey->model;
    Hash hash = hash_begin(HASH_SHA256);
    hash_description(&hash, sinew_model_describe(model));
    use(journey, model, &hash, &outcome);
    sinew_model_free(loaded);
    return outcome;
}

static RunResult run_session(const void *journey)
{
    return travel(journey, use_session);
}

static RunResult run_stream(const void *journey)
{
    return travel(journey, use_stream);
}

static RunResult run_tokenizer(const void *context)
{
    static const char text[] = "Pick up 1234 café cups.";
    const Journey *journey = context;
    RunResult outcome = {0};
    sinew_tokenizer *tokenizer;
    if (sinew_tokenizer_load(journey->path, NULL, &tokenizer, &outcome.error) != SINEW_OK)
        return outcome;

    int32_t tokens[2 * sizeof text] = {0};
    size_t count;
    if (sinew_tokenize(tokenizer, text, strlen(text), tokens, COUNT_OF(tokens), &count,
                       &outcome.error) == SINEW_OK) {
        Hash hash = hash_begin(HASH_SHA256);
        hash_add(&hash, tokens, sizeof tokens);
        outcome.bytes = hash_end(&hash);
    }
    sinew_tokenizer_free(tokenizer);
    return outcome;
}

Scenario session_scenario(const Journey *journey)
{
    return (Scenario){run_session, journey,
                      .may_fail_as_device = journey->load.device == SINEW_DEVICE_HEXAGON};
}

Scenario stream_scenario(const Journey *journey)
{
    return (Scenario){run_stream, .context = journey};
}

Scenario tokenizer_scenario(const Journey *journey)
{
    return (Scenario){run_tokenizer, .context = journey};
}
