/* Evo-1's config.json, its backbone's, and its processor steps. Errors latch. */
#ifndef SINEW_MODELS_POLICIES_EVO1_CONFIG_H
#define SINEW_MODELS_POLICIES_EVO1_CONFIG_H

#include "models/backbones/internvl.h"
#include "models/policy.h"

enum {
    EVO1_TIME_ROWS = 1000
};

/* A column that ends as one of two values. */
typedef struct {
    bool is_binary;
    size_t column;
    float threshold, below, above;
} Evo1Gripper;

typedef struct {
    size_t width, heads, layers;
    size_t hidden, state_hidden; /* of the MLPs for the velocity and for the state */
    size_t state_width, action_width;
    size_t moving_columns; /* of an action. The rest are held at 0 */
    size_t last_time;      /* the row of the time's table that 1 would take */
    float state_padding;
    size_t categories, category;
    size_t max_tokens;
    SolverSteps steps;
    Evo1Gripper gripper;
} Evo1Config;

extern const char *const EVO1_OPTIONS[];
extern const char *const EVO1_PRE_STEPS[];
extern const char *const EVO1_POST_STEPS[];

/* The head's sizes, which LeRobot's config names as the authors' does. */
Evo1Config read_evo1_head(Json config);

/* That the backbone suits the head and the length of the prompt. */
void check_evo1_backbone(Json config, const Evo1Config *c, const InternVl *vlm);

/* Also corrects the sizes of the state and of an action, and names the tokenizer. */
Evo1Config read_evo1_config(const PolicySource *source, Features *features,
                            TokenizerPlan *tokenizer);

/* Sets all that build_internvl() needs. */
void read_evo1_backbone(const PolicySource *source, const Evo1Config *config, InternVl *vlm);

#endif
