/* The vision_backbone--STEP_checkpoint.pt of a policy with FiLM, which replaces the shards' towers.
 */
#ifndef SINEW_MODELS_POLICIES_PRISMATIC_FILM_H
#define SINEW_MODELS_POLICIES_PRISMATIC_FILM_H

#include "models/import/import.h"

/* Adds its tensors under timm's names, with their LoRA merged. Each block gains a "scale" and a
 * "shift". */
void import_film_towers(Import *import, const TensorSet *tensors);

#endif
