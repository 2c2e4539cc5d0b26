/* `sinew info --fps`. */
#ifndef SINEW_CLI_PACE_PACE_H
#define SINEW_CLI_PACE_PACE_H

#include "cli/json_writer.h"
#include "cli/pace/trials.h"

typedef struct {
    Trials trials;
    Question question;
    Latency latency;
    bool is_emulated, has_optional_camera;
} Pace;

/* `threads` are those that a session gets. */
bool pace_measure(Pace *pace, const Context *context, size_t threads);

/* Where the policy is too slow, these try the levers, which may release the context's model. */
void pace_print(Pace *pace);
void pace_write(Pace *pace, JsonWriter *writer);

#endif
