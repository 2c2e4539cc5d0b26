/* The options and sizes of pi0 and pi0.5, read and checked. */
#ifndef SINEW_MODELS_POLICIES_PI_CONFIG_H
#define SINEW_MODELS_POLICIES_PI_CONFIG_H

#include "models/policy.h"
#include "nn/decoder.h"
#include "nn/flow.h"
#include "nn/vit.h"

/* The scopes of the checkpoint's parts, from its root. */
#define PI_BACKBONE "paligemma_with_expert.paligemma"
#define PI_TOWER PI_BACKBONE ".model.vision_tower.vision_model"
#define PI_PROJECTOR PI_BACKBONE ".model.multi_modal_projector.linear"
#define PI_TEXT PI_BACKBONE ".model.language_model"
#define PI_EXPERT "paligemma_with_expert.gemma_expert"

#define PI_STATE_STEP "pi05_prepare_state_tokenizer_processor_step"

#define PI_ROPE_BASE 10000.0
#define PI_EPSILON 1e-6f /* of every norm */

/* LeRobot has changed what it gives the same weights. */
typedef enum {
    PI_LEROBOT_0_3,
    PI_LEROBOT_0_4,
    PI_LEROBOT_0_5_ON
} PiVersion;

typedef struct {
    bool is_pi05;
    PiVersion version;

    VitConfig tower;
    DecoderConfig text, expert;
    size_t layers; /* of each of the two */
    SolverSteps steps;
    FlowConfig flow;

    Grid canvas;
    size_t state_width; /* padded, for pi0's state token or in pi0.5's prompt */
    size_t action_width;

    Renaming renamings[4];
    size_t renaming_count;
} PiConfig;

/* Returns the root of the weights, under which this file's own names for them then work. The
 * config must stay where it is. Errors latch. */
Scope read_pi_config(PiConfig *c, const PolicySource *source);

/* The `recognises` and `prepare` of LeRobot 0.3's pi0: the same networks, under another config. */
bool is_old_pi0(const char *folder, Json config);
void prepare_old_pi0(void *policy, const PolicySource *source, Features *features,
                     TokenizerPlan *tokenizer);

extern const char *const PI_OPTIONS[];
extern const char *const OLD_PI0_OPTIONS[];

#endif
