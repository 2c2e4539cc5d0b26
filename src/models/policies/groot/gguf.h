/* Presents vla.cpp's GGUF files of GR00T as the folders that they were made from. */
#ifndef SINEW_MODELS_POLICIES_GROOT_GGUF_H
#define SINEW_MODELS_POLICIES_GROOT_GGUF_H

#include "models/import/import.h"

#define GROOT_N15_GGUF "gr00t_n1_5"
#define GROOT_N16_GGUF "gr00t_n1_6"
#define GROOT_N17_GGUF "gr00t_n1_7"

/* NVIDIA's config.json of N1.5, which a folder of LeRobot's takes from its base. */
#define GROOT_BASE_DOCUMENT "the base's config.json"

void import_groot_n15(Import *import);
void import_groot_n16(Import *import);
void import_groot_n17(Import *import);

#endif
