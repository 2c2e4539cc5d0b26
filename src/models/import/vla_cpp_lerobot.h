/* Makes a LeRobot folder's documents for a GGUF file of vla.cpp, which keeps only some of what
 * they held. Errors latch in the import's. */
#ifndef SINEW_MODELS_IMPORT_VLA_CPP_LEROBOT_H
#define SINEW_MODELS_IMPORT_VLA_CPP_LEROBOT_H

#include "models/import/vla_cpp.h"

/* If the user gave a --base, everything but the weights comes from that folder, whose config.json
 * must have this type and the file's chunk, unless that is 0. The rest of this header is for when
 * there is none. */
bool vla_cpp_take_base(Import *import, const char *type, size_t chunk_size);

typedef struct {
    const char *type;
    Grid frame;
    size_t state_size, action_size;
    const char *mode; /* by which LeRobot normalises both, such as MEAN_STD */
} UnnamedFeatures;

/* Supplies a config.json with these features, and with cameras that have only numbers. The
 * architecture's `prepare` must then call vla_cpp_settle_cameras. */
Json vla_cpp_config(Import *import, UnnamedFeatures features);

/* Whether the policy is from a GGUF file with no --base. */
bool is_lone_gguf(const PolicySource *source);

/* Does nothing to any other policy. */
void vla_cpp_settle_cameras(const PolicySource *source, Features *features);

/* Takes the tensors state_FIRST, state_SECOND and those of the action, where the two are such as
 * "mean" and "std", for the features of the config. */
void vla_cpp_statistics(Import *import, Json config, const char *first, const char *second);

/* Supplies both processors: the config's normaliser followed by `steps`, each of which starts with
 * a comma, and its unnormaliser. `epsilon` may be absent. */
void vla_cpp_processors(Import *import, Json config, Json epsilon, const char *steps);

#endif
