/* vla.cpp's files of SmolVLA, pi0 and pi0.5, which share their keys and the names of their tensors.
 * Errors latch in the import's. */
#ifndef SINEW_MODELS_IMPORT_VLA_CPP_EXPERT_H
#define SINEW_MODELS_IMPORT_VLA_CPP_EXPERT_H

#include "models/import/vla_cpp_lerobot.h"

void import_smolvla_gguf(Import *import);
void import_pi0_gguf(Import *import);
void import_pi05_gguf(Import *import);

/* The backbone's config.json, as far as such a file has it. It has no value for other checkpoints,
 * or if the user named a backbone that has one. Release it with json_close. */
Json open_imported_backbone(const PolicySource *source);

/* ---- For those importers ---- */

typedef struct {
    const char *type, *backbone_type;

    /* How the model's own names start. */
    const char *tower, *projector, *table, *text, *expert;
    const NameRule *expert_names;
} ExpertLayout;

typedef struct {
    Import *import;
    GgufKeys keys;
    Json backbone; /* with its vision_config, an empty text_config, and any scale_factor */
    Grid canvas;
} ExpertFile;

/* Takes the weights, with the tower from an mmproj if the file is old enough to have none. */
ExpertFile open_expert_file(Import *import, ExpertLayout layout);

typedef struct {
    const char *mode, *first, *second; /* of normalisation, and its two statistics */
    const char *prompt_step, *tokenizer;
} ExpertSteps;

/* Supplies the processors and returns the config, which has all that the three share. With a --base
 * it supplies that instead, and the result has no value. */
Json describe_expert_policy(const ExpertFile *file, ExpertSteps steps);

#endif
