#include "api/language/generator.h"

#include <stdlib.h>

#include "api/language/transcript.h"
#include "api/model.h"

enum {
    DEFAULT_CONTEXT_LENGTH = 32768,
    DEFAULT_NPU_CONTEXT_LENGTH = 4096, /* its caches take all their memory at once */
    DEFAULT_CHUNK = 192,
    MOST_MAPPED_TOKENS = MOST_EMBEDDED_TOKENS
};

void generator_limit(const Language *network, const sinew_session_options *options, bool uses_npu,
                     SlotLimits *limits)
{
    size_t usual = smaller(network->text.context_length,
                           uses_npu ? DEFAULT_NPU_CONTEXT_LENGTH : DEFAULT_CONTEXT_LENGTH);
    size_t length = options->context_length ? options->context_length : usual;
    size_t chunk = smaller(options->prefill_chunk ? options->prefill_chunk : DEFAULT_CHUNK, length);

    text_limit(&network->text, chunk, length, limits);
    if (network->vision.view_tokens > 0)
        vision_limit(&network->vision, limits);
}

Generator *generator_create(const sinew_model *model, const sinew_session_options *options,
                            Runner *runner, Error *error)
{
    const Language *network = &model->language->network;
    Generator *generator = allocate(1, sizeof *generator, error);
    if (!generator)
        return NULL;

    generator_limit(network, options, model->program.npu.pool != NULL, &runner->limits);
    size_t length = runner->limits.cache_rows;
    size_t chunk = runner->limits.of[network->text.embeddings.index].height;
    *generator = (Generator){.model = model->language,
                             .network = network,
                             .runner = runner,
                             .context_length = length,
                             .chunk = chunk};
    generator->cached.tokens = allocate(length, sizeof(int32_t), error);
    generator->incoming.tokens = allocate(length, sizeof(int32_t), error);
    for (size_t i = 0; i < COUNT_OF(generator->texts); i++)
        generator->texts[i] =
            allocate(transcript_bytes(length, tokenizer_longest(model->tokenizer)), 1, error);
    sampler_create(&generator->sampler, network->text.vocabulary, error);
    return generator;
}

void generator_free(Generator *generator)
{
    if (!generator)
        return;

    free(generator->cached.tokens);
    free(generator->cached.pictures);
    free(generator->incoming.tokens);
    free(generator->incoming.pictures);
    free(generator->texts[0]);
    free(generator->texts[1]);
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
