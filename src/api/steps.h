/* The files of a checkpoint's processor steps, which stay open while it loads. */
#ifndef SINEW_API_STEPS_H
#define SINEW_API_STEPS_H

#include "format/safetensors.h"
#include "models/policy.h"

#define PREPROCESSOR_FILE "policy_preprocessor.json"
#define POSTPROCESSOR_FILE "policy_postprocessor.json"

enum {
    MAX_PROCESSOR_STEPS = 32
};

typedef struct {
    ProcessorStep steps[MAX_PROCESSOR_STEPS];
    Safetensors states[MAX_PROCESSOR_STEPS];
    size_t count;
    Json preprocessor, postprocessor;
    Safetensors old_weights; /* open only if they hold the statistics, as before LeRobot 0.4 */
    const Import *import;
    Region region;
} StepFiles;

/* Takes zeroed files. If an import supplies a preprocessor, only its documents count. Close them
 * even after an error. */
bool open_steps(StepFiles *files, const char *folder, const Import *import, Error *error);
void close_steps(StepFiles *files);

#endif
