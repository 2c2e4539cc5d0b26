/* The vision_config of a model whose tower is SigLIP. */
#ifndef SINEW_MODELS_SHARED_SIGLIP_CONFIG_H
#define SINEW_MODELS_SHARED_SIGLIP_CONFIG_H

#include "models/shared/settings.h"
#include "nn/vit.h"

/* `usual` has the width, heads and patch size of the config's class, which a file may leave out. */
VitConfig read_siglip_config(Json config, VitConfig usual);

#endif
