/* Reads each spelling of the action head's config. The caller then sets `steps`, from
 * read_solver_steps(), and for GR00T `embodiment`, which must be below `embodiments`. */
#ifndef SINEW_MODELS_SHARED_ACTION_HEAD_CONFIG_H
#define SINEW_MODELS_SHARED_ACTION_HEAD_CONFIG_H

#include "models/policy.h"
#include "nn/action_head.h"

/* From the "action_head_cfg" of NVIDIA's config.json. */
ActionHeadConfig read_groot_n15_head(Json head);

/* From the top level of NVIDIA's config.json. With no value, N1.7's is the published model's. */
ActionHeadConfig read_groot_n16_head(Json config);
ActionHeadConfig read_groot_n17_head(Json config);

/* From LeRobot's config.json. */
ActionHeadConfig read_vla_jepa_head(Json config, const Features *features);

#endif
