/* A loaded model, as the rest of the API sees it. */
#ifndef SINEW_API_MODEL_H
#define SINEW_API_MODEL_H

#include "api/location.h"
#include "api/policy_weights.h"
#include "api/processors.h"
#include "runtime/device.h"

enum {
    MAX_FRAME_SIDE = 1 << 16
};

struct sinew_model {
    Region region;
    Tokenizer *tokenizer;
    Graph *graph;
    Device device;
    Program program;

    /* A language model has this, and a policy has the rest instead. */
    struct LanguageModel *language;
    const Architecture *architecture;
    Features features;
    size_t action_rows; /* that a prediction returns */
    Processors processors;
    PolicyWeights weights;
    void *policy;
    PolicyTraits traits;

    sinew_model_info info;
    Warnings warnings;
};

/* Gives the model its architecture if the checkpoint is one that must be imported. Otherwise it
 * returns false, with or without an error. */
bool import_checkpoint(sinew_model *model, const Location *location,
                       const sinew_load_options *options, Error *error);

/* The import's config.json, or without an import that at `path`. */
Json open_config(const sinew_model *model, const Path *path, Error *error);

/* Gives the model its policy and graph. Free the model even after an error. */
bool read_policy(sinew_model *model, const char *folder, Json config,
                 const sinew_load_options *options);

/* Gives it only the tokenizer that read_policy would open. */
void read_policy_tokenizer(sinew_model *model, const char *folder, Json config,
                           const sinew_load_options *options);

/* Reads the features of config.json, and refuses switches that the architecture does not know. */
bool read_policy_config(sinew_model *model, Json config);

/* The user may name a file, a folder or a model in the Hugging Face cache. */
bool find_chosen_tokenizer(const char *choice, Path *path, Error *error);

/* The tokenizer.json that the preprocessor names, or the user's choice. */
bool find_tokenizer(const sinew_model *model, const char *folder, const sinew_load_options *options,
                    Path *path, Error *error);

/* Those of the session that the NPU's pool has room for. Its options may be NULL. */
bool planned_npu_limits(const sinew_model *model, const sinew_session_options *given,
                        SlotLimits *limits, Error *error);

/* All the steps after the policy, in place and in this order. `state` is in the robot's units. */
void unnormalise_chunk(const sinew_model *model, const float *state, float *chunk);
void binarise_chunk_gripper(const sinew_model *model, float *chunk);

/* Its index. If none fits the name, or several do, the error lists them all. */
bool find_camera(const sinew_model_info *info, const char *name, size_t *found, Error *error);

/* The same, but a file that names no cameras takes an unknown name for the first that is free. */
bool choose_camera(const sinew_model *model, const char *name, const PolicyInput *input,
                   size_t *found, Error *error);

bool check_picture_sides(const char *name, const Picture *picture, Error *error);

bool describe_ranges(sinew_model *model, Error *error);
bool describe_model(sinew_model *model, Error *error);

#endif
