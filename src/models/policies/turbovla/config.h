/* TurboVLA's config, and those of the two encoders, which a checkpoint only names. */
#ifndef SINEW_MODELS_POLICIES_TURBOVLA_CONFIG_H
#define SINEW_MODELS_POLICIES_TURBOVLA_CONFIG_H

#include "models/policy.h"
#include "nn/bert.h"
#include "nn/dinov3.h"

typedef struct {
    bool is_robotwin; /* or else it follows LIBERO's conventions */
    size_t width, heads, fusion_layers, decoder_layers;
    bool keeps_residual; /* a fusion layer adds to its input, and not to the norm of that */

    size_t side; /* of a view, in pixels */
    bool places_patches;

    size_t most_tokens;
    bool pads;             /* every task, to that many rows */
    bool splits_sentences; /* in BERT too */
    bool zeroes_padding, keeps_padding_zero;
} TurboConfig;

TurboConfig read_turbo_config(const PolicySource *source, Features *features);
TokenizerPlan plan_turbo_tokenizer(const PolicySource *source, const TurboConfig *c);

/* What the tower's processor does to a frame. */
typedef struct {
    Filter filter;
    Levels levels;
    FloatLevels float_levels;
} TurboPixels;

/* These need the weights. */
Dinov3Config read_turbo_tower(const PolicySource *source, const TurboConfig *c,
                              TurboPixels *pixels);
BertConfig read_turbo_bert(const PolicySource *source);

#endif
