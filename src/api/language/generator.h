/* A language model's part of a session. */
#ifndef SINEW_API_LANGUAGE_GENERATOR_H
#define SINEW_API_LANGUAGE_GENERATOR_H

#include "api/language/answering.h"
#include "api/language/model.h"
#include "api/language/prompt.h"
#include "api/language/sampler.h"
#include "base/capacity.h"

typedef struct Generator {
    const LanguageModel *model;
    const Language *network;
    const Tokenizer *tokenizer;
    Runner *runner;
    size_t context_length, chunk;
    size_t view_room; /* the most tokens of a view that the runner has room for */
    Capacity memory;  /* physical, which the caches take only as their rows come */

    /* The count of `cached` is the rows that the caches hold. The rest of its tokens are still to
     * run. A request that is refused touches only `incoming`, so the caches outlive it. */
    TokenPrompt cached, incoming;

    size_t mapped_tokens; /* embedded since the file's pages were last given back */
    Sampler sampler;
    AnswerRoom room;
    sinew_answer answer;
} Generator;

void generator_limit(const Language *network, const sinew_session_options *options, bool uses_npu,
                     SlotLimits *limits);

/* What it reserves beside the runner's memory. */
size_t generator_bytes(const Tokenizer *tokenizer, size_t context_length);

/* Sets the runner's limits. Free the result even after an error, unless it is NULL. */
Generator *generator_create(const sinew_model *model, const sinew_session_options *options,
                            Runner *runner, Error *error);
void generator_free(Generator *generator);

/* Embeds tokens of `cached`, for the next run of the decoder. */
void embed_tokens(Generator *generator, Span rows);

/* Refuses a count of tokens whose caches the machine cannot hold. Its error is the runner's. */
bool check_caches_fit(const Generator *generator, size_t tokens);

/* Before a request has filled any slot. Its error is the runner's. */
bool make_room_for_views(Generator *generator, const TokenPrompt *prompt);

/* Runs the answer's token that follows the cached ones, and returns its logits or NULL. */
const float *run_last_token(Generator *generator);

/* Runs what the caches lack of the incoming prompt, and returns its last token's logits or NULL. */
const float *prefill(Generator *generator, const sinew_request *request);

#endif
