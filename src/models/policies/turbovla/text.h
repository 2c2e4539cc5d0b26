/* TurboVLA's task, from its tokens to the rows that meet the frames. */
#ifndef SINEW_MODELS_POLICIES_TURBOVLA_TEXT_H
#define SINEW_MODELS_POLICIES_TURBOVLA_TEXT_H

#include "models/policies/turbovla/config.h"

/* A task of the training data, and the rows that BERT was given for it. */
typedef struct {
    const char *text;
    const int32_t *tokens;
    size_t token_count, rows;
} ListedTask;

typedef struct {
    const TurboConfig *config;
    SentenceMarks marks;
    int32_t padding_token;
    const float *blank_row; /* what the projection makes of a row that BERT was not given */
    ListedTask *listed;
    size_t listed_count;

    Stage stage;
    Slot tokens, positions, visible, encoded;

    /* For the policy's stage. */
    Slot rows, sentences, real_rows, rows_or_zero;
} TurboText;

/* Returns the bytes of an encoded task. */
size_t build_turbo_text(TurboText *text, const PolicySource *source, const TurboConfig *c);

/* Of a value with the task's rows: those that are not padding, and all with the padding zeroed. */
Value without_padding(Graph *g, const TurboText *text, Value x);
Value with_zero_padding(Graph *g, const TurboText *text, Value x);

void limit_turbo_text(const TurboText *text, SlotLimits *slots);
void encode_turbo_task(const TurboText *text, Runner *runner, const PolicyInput *input,
                       void *encoded);

/* Fills the slots of the policy's stage. */
void fill_turbo_task(const TurboText *text, Runner *runner, const void *encoded);

#endif
