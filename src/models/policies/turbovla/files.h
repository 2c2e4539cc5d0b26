/* TurboVLA's files. Each layout becomes the tensors of the authors' TurboVLA module, and a
 * config.json that is their TurboVLAConfig. */
#ifndef SINEW_MODELS_POLICIES_TURBOVLA_FILES_H
#define SINEW_MODELS_POLICIES_TURBOVLA_FILES_H

#include "models/import/import.h"

#define TURBOVLA_TOWER "vision_encoder.backbone"
#define TURBOVLA_BERT "text_encoder.bert"

/* Documents with what a GGUF file tells of its encoders' configs. */
#define TOWER_DOCUMENT "tower"
#define BERT_DOCUMENT "bert"

bool import_turbovla(Import *import);
void import_turbovla_gguf(Import *import);

/* For RoboTwin's weights, once they are the import's. */
void import_star_config(Import *import);

/* A file or a folder beside the weights, or as far above them as the top of a release. */
bool find_near_weights(const Import *import, const char *name, Path *found);

#endif
