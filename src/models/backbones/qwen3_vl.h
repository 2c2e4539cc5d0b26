/* Qwen3-VL as a policy uses it: one user's turn of pictures and text goes in, and the hidden states
 * of an early or the last layer come out. Errors latch, in the graph's or the runner's. */
#ifndef SINEW_MODELS_BACKBONES_QWEN3_VL_H
#define SINEW_MODELS_BACKBONES_QWEN3_VL_H

#include "models/backbones/files.h"
#include "models/languages/qwen3_vl/tower.h"

/* ---- The files of the model that a policy names ---- */

/* The config.json of Qwen3-VL-2B-Instruct and Cosmos-Reason2-2B is built in. */
QwenVlConfig find_qwen_vl_config(const PolicySource *source, const char *name);
QwenProcessor find_qwen_processor(const PolicySource *source, const char *name,
                                  const QwenTowerConfig *tower);

/* ---- The graph ---- */

typedef struct {
    QwenVlConfig config; /* lower text.layers to keep only the first ones */
    QwenTower tower;

    Stage embedding_stage, stage;
    Slot tokens, text, order, deepstack_order, rotations, visible;
} QwenBackbone;

/* Set `config` first. `s` is the scope that holds "model" and "lm_head". This begins the stage
 * backbone->stage, which the caller goes on with and runs. Returns what the last kept layer gives,
 * before any norm: every row, or those at the indices of `wanted` if that is not NULL. */
Value build_qwen_backbone(QwenBackbone *backbone, Scope s, const QwenProcessor *processor,
                          const Slot *wanted);

/* ---- Requests ---- */

void qwen_backbone_limit(const QwenBackbone *backbone, size_t pictures, size_t picture_tokens,
                         size_t text_tokens, SlotLimits *limits);

/* For one that the caller left larger than the policy's own resize would. No session has room. */
void qwen_refuse_resized_frame(const Picture *frame, Error *error);

typedef struct {
    /* With one picture token for each picture, or as upstream has it, one for each of its rows. */
    const int32_t *tokens;
    size_t token_count;
    Grid pictures[MAX_CAMERAS]; /* as qwen_see returned them */
    size_t picture_count;
} QwenPrompt;

/* Fills all that backbone->stage reads, once the tower has seen the pictures. */
void qwen_read_prompt(const QwenBackbone *backbone, Runner *runner, const QwenPrompt *prompt);

/* Fills a slot with the indices of the rows that hold `token`, or else of all the others. */
void qwen_find_rows(const QwenBackbone *backbone, Runner *runner, const QwenPrompt *prompt,
                    int32_t token, bool holds, Slot slot);

#endif
