/* How Qwen3-VL sees, for policies and for language models alike. */
#ifndef SINEW_MODELS_LANGUAGES_QWEN3_VL_TOWER_H
#define SINEW_MODELS_LANGUAGES_QWEN3_VL_TOWER_H

#include "models/languages/qwen3_vl/processor.h"

typedef struct {
    QwenTowerConfig config;
    QwenProcessor processor;
    Levels levels;
    const float *position_table, *frequencies;

    Stage stage;
    Slot patches, positions, rotations, squares;

    /* Each picture adds its tokens to these, row by row. The decoder starts from `embeddings`, and
     * adds deepstack[k] to what its layer k gives. */
    Slot embeddings, deepstack[MAX_DEEPSTACK];
    size_t deepstack_count;
} QwenTower;

/* `s` is the scope "visual". Mergers that none of the decoder's layers would read are left out. */
void build_qwen_tower(QwenTower *tower, Scope s, const QwenTowerConfig *config,
                      const QwenProcessor *processor, size_t decoder_layers);

/* For so many pictures between two runs, of so many tokens each. */
void qwen_tower_limit(const QwenTower *tower, size_t pictures, size_t tokens, SlotLimits *limits);

/* Queues the tower for a picture of a size that qwen_fit gave, and returns its grid of tokens.
 * Bytes are rescaled and normalised, whatever their levels. Floats are only normalised. */
Grid qwen_see(const QwenTower *tower, Runner *runner, const Picture *fitted);

#endif
