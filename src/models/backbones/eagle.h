/* What GR00T N1.5 and N1.6 share of Eagle: the connector, and the decoder that reads a prompt of
 * text and pictures. Errors latch, in the graph's or the runner's. */
#ifndef SINEW_MODELS_BACKBONES_EAGLE_H
#define SINEW_MODELS_BACKBONES_EAGLE_H

#include "models/backbones/eagle_config.h"

#define EAGLE_CONNECTOR_EPSILON 1e-5f

typedef struct {
    EagleConfig config;
    bool takes_marks; /* one token may stand for all the rows of a picture */
    Stage text_stage, stage;
    Slot tokens, prompt, rotations, visible;
} Eagle;

/* Set `config` first. A tower's stage then appends each picture's rows to `prompt`. */
void declare_eagle_slots(Eagle *eagle, Graph *graph);

/* What follows the first projection of a connector of two layers. */
Value finish_eagle_connector(Scope connector, Value x);

/* This begins eagle->stage, which the caller goes on with and runs. Returns the features that the
 * first `layers` give. `language` is the scope that holds "model" and "lm_head". */
Value build_eagle_decoder(Eagle *eagle, Scope language, size_t layers);

void eagle_limit(const Eagle *eagle, size_t pictures, size_t rows, SlotLimits *limits);

/* A prompt is embedded piece by piece, so that each picture's rows land in their place. */
typedef struct {
    const Eagle *eagle;
    Runner *runner;
    const PolicyInput *input;
    size_t next_token, rows;
    Span pictures[MAX_CAMERAS]; /* among the rows */
    size_t picture_count;
} EagleReading;

/* Embeds the text before the first picture. */
EagleReading eagle_begin(const Eagle *eagle, Runner *runner, const PolicyInput *input);

/* Once the tower is queued for a picture of so many rows: embeds the text that follows it. */
void eagle_pass_picture(EagleReading *reading, size_t rows);

/* Fills the rest of what eagle->stage reads. */
void eagle_end(const EagleReading *reading);

/* Fills two slots with the indices of the text's rows, and of the pictures'. */
void eagle_find_rows(const EagleReading *reading, Slot text, Slot pictures);

#endif
