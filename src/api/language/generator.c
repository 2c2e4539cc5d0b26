#include "api/language/generator.h"

#include <stdlib.h>

#include "api/model.h"

enum {
    DEFAULT_CONTEXT_LENGTH = 32768,
    DEFAULT_NPU_CONTEXT_LENGTH = 4096, /* its caches take all their memory at once */
    DEFAULT_CHUNK = 192,
    MOST_MAPPED_TOKENS = MOST_EMBEDDED_TOKENS
};

/* The CPU's arena grows when a larger view comes, but the NPU's memory is shared out at load. */
static size_t first_view_room(const Vision *vision, size_t context_length, bool uses_npu)
{
    return larger(vision->view_tokens,
                  uses_npu ? smaller(vision->most_view_tokens, context_length) : 0);
}

void generator_limit(const Language *network, const sinew_session_options *options, bool uses_npu,
                     SlotLimits *limits)
{
    size_t usual = smaller(network->text.config.context_length,
                           uses_npu ? DEFAULT_NPU_CONTEXT_LENGTH : DEFAULT_CONTEXT_LENGTH);
    size_t length = options->context_length ? options->context_length : usual;
    size_t chunk = smaller(options->prefill_chunk ? options->prefill_chunk : DEFAULT_CHUNK, length);

    text_limit(&network->text, chunk, length, limits);
    const Vision *vision = &network->vision;
    if (vision->family)
        vision->family->limit(vision, first_view_room(vision, length, uses_npu), limits);
}

size_t generator_bytes(const Tokenizer *tokenizer, size_t context_length)
{
    size_t prompt = size_product(context_length, sizeof(int32_t) + sizeof(Coordinates));
    return size_sum(size_product(prompt, 2), answer_room_bytes(context_length, tokenizer));
}

Generator *generator_create(const sinew_model *model, const sinew_session_options *options,
                            Runner *runner, Error *error)
{
    const Language *network = &model->language->network;
    Generator *generator = allocate(1, sizeof *generator, error);
    if (!generator)
        return NULL;

    bool uses_npu = model->program.npu.pool != NULL;
    generator_limit(network, options, uses_npu, &runner->limits);
    size_t length = runner->limits.cache_rows;
    size_t chunk = runner->limits.of[network->text.embeddings.index].height;
    *generator = (Generator){.model = model->language,
                             .network = network,
                             .tokenizer = model->tokenizer,
                             .runner = runner,
                             .context_length = length,
                             .chunk = chunk,
                             .view_room = first_view_room(&network->vision, length, uses_npu),
                             .memory = physical_capacity("", 0)};
    generator->cached = prompt_create(length, error);
    generator->incoming = prompt_create(length, error);
    answer_room_create(&generator->room, length, model->tokenizer, error);
    sampler_create(&generator->sampler, network->text.config.vocabulary, error);
    return generator;
}

void generator_free(Generator *generator)
{
    if (!generator)
        return;

    prompt_free(&generator->cached);
    prompt_free(&generator->incoming);
    answer_room_free(&generator->room);
    sampler_free(&generator->sampler);
    free(generator);
}

/* The system maps many neighbours of each row that is read, so the whole table would soon count as
 * resident if its pages were never given back. */
void embed_tokens(Generator *generator, Span rows)
{
    while (rows.count > 0) {
        size_t count = smaller(rows.count, MOST_MAPPED_TOKENS - generator->mapped_tokens);
        text_embed(&generator->network->text, generator->runner,
                   generator->cached.tokens + rows.first, count);
        rows = (Span){rows.first + count, rows.count - count};

        generator->mapped_tokens = (generator->mapped_tokens + count) % MOST_MAPPED_TOKENS;
        if (generator->mapped_tokens == 0)
            language_release_pages(generator->model);
    }
}

/* The rest of the process may have shrunk since the session began, so it is not counted. */
bool check_caches_fit(const Generator *generator, size_t tokens)
{
    const Runner *runner = generator->runner;
    Capacity memory = generator->memory;
    size_t held = runner->program->weights.size + runner->arena.size;
    size_t token_bytes = runner->workspace.cache_stride / BLOCK;
    size_t bytes = size_product(tokens, token_bytes);
    memory.left = memory.total - smaller(held, memory.total);
    if (bytes <= memory.left)
        return true;

    Listing what = {0};
    Listing advice = {0};
    listing_add(&what, "the cache of %zu tokens", tokens);
    listing_add(&advice, "at most %zu tokens could fit", memory.left / token_bytes);
    return check_fit(memory, what.text, bytes, advice.text, runner->error);
}

bool make_room_for_views(Generator *generator, const TokenPrompt *prompt)
{
    size_t most = 0;
    for (size_t i = 0; i < prompt->picture_count; i++) {
        const PicturePlan *plan = &prompt->pictures[i].plan;
        most = larger(most, larger(grid_rows(plan->whole_tokens), grid_rows(plan->slice_tokens)));
    }
    if (most <= generator->view_room)
        return true;

    Runner *runner = generator->runner;
    if (runner->recorder)
        return fail(runner->error, SINEW_BAD_INPUT,
                    "a view of a picture has %zu tokens, but the NPU has room for %zu; lower "
                    "--picture-tokens, or use --device cpu",
                    most, generator->view_room);

    const Vision *vision = &generator->network->vision;
    SlotLimits limits = runner->limits;
    vision->family->limit(vision, most, &limits);
    if (!runner_replan(runner, &limits))
        return false;

    generator->view_room = most;
    return true;
}

const float *run_last_token(Generator *generator)
{
    TokenPrompt *cached = &generator->cached;
    size_t row = cached->count;
    if (!check_caches_fit(generator, row + 1))
        return NULL;

    cached->coordinates[row] = text_coordinates(cached->next_position + row - cached->length);
    embed_tokens(generator, (Span){row, 1});

    const float *logits = text_run(&generator->network->text, generator->runner, row,
                                   cached->coordinates + row, true);
    cached->count += logits != NULL;
    return logits;
}
