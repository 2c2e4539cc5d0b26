/* The command line, parsed. */
#ifndef SINEW_CLI_ARGUMENTS_H
#define SINEW_CLI_ARGUMENTS_H

#include "base/diagnostics.h"
#include "base/memory.h"
#include "server/settings.h"

typedef enum {
    COMMAND_ACT = 1 << 0,
    COMMAND_INFO = 1 << 1,
    COMMAND_CHECK = 1 << 2,
    COMMAND_BENCH = 1 << 3,
    COMMAND_ASK = 1 << 4,
    COMMAND_TOKENIZE = 1 << 5,
    COMMAND_PULL = 1 << 6,
    COMMAND_SERVE = 1 << 7
} CommandKind;

typedef struct {
    const char *whole;
    const char *camera, *path; /* its parts, or NULL if it has no = */
} ImageArgument;

typedef struct {
    float *values;
    size_t count;
} Numbers;

/* A setting from the command line, kept so that it can be laid over others. */
typedef struct {
    const char *name;
    char *value; /* NULL for a switch */
} Change;

typedef struct {
    Change *items;
    size_t count;
} Changes;

typedef struct {
    Region *region; /* which copies of the arguments share */
    Error *error;
    const char *cause; /* why a value was refused, where its form does not show that */
    const char *model;
    sinew_load_options load;
    Diagnostics diagnostics;
    bool allow_missing_cameras;
    bool if_missing, no_weights;
    bool json, help;

    const char *config_path;
    Changes flags, versus;

    ImageArgument *images;
    size_t image_count;
    Numbers state, environment;
    const char *task, *noise_path, *plot_path;
    uint64_t seed;
    bool has_seed;

    /* Sampling that the user leaves to the model is NaN, or SIZE_MAX for top_k. */
    sinew_request request;
    const char **stop_texts;
    const char *prompt, *prompt_path, *system, *tools_path, *logits_path;
    bool raw;
    size_t context_length, prefill_chunk;

    const char *text_path;
    const char *reference;
    size_t runs, warm_up, prompt_tokens, new_tokens, depth;
    bool profile;
    double fps; /* for info; 0 if it is not asked */

    ServerSettings server;
} Arguments;

static inline bool gives_inputs(const Arguments *arguments)
{
    return arguments->image_count > 0 || arguments->state.values || arguments->environment.values ||
           arguments->task || arguments->noise_path || arguments->prompt || arguments->system;
}

bool asks_for_help(const char *word);

/* `words` follow the command's name. */
bool parse_arguments(Arguments *arguments, CommandKind command, size_t count, char **words,
                     Region *region, Error *error);

#endif
