/* What a policy architecture gives the API, and what it is given. */
#ifndef SINEW_MODELS_POLICY_H
#define SINEW_MODELS_POLICY_H

#include "models/common.h"

enum {
    MAX_CAMERAS = 32,
    MAX_SOLVER_STEPS = 200 /* the loop is unrolled */
};

typedef struct {
    const char *name;
    Grid frame;
    bool is_placeholder; /* one of the `empty_cameras`, though a robot's may be renamed to it */
} Camera;

/* The part of config.json that every LeRobot policy has. Cameras keep the file's order. */
typedef struct {
    Camera cameras[MAX_CAMERAS];
    size_t camera_count;
    size_t state_size, environment_size, action_size;
    size_t chunk_size, action_steps;
    size_t needed_rows; /* the chunk's first. The rest are never read, so they may be left out */
    bool ensembles;
    double ensemble_coefficient;

    /* LeRobot never reads the declared size of a state that the policy pads. A fine-tune inherits
     * that size from its base, so its statistics have the true one. */
    bool pads_state;

    size_t empty_cameras;
    size_t unused_placeholders; /* those of them that are not in `cameras` */
} Features;

/* Everything here but the features lasts only while the policy is built. */
typedef struct {
    Scope weights;
    Json config;
    const Features *features;
    const char *folder;
    const char *backbone;       /* the user's choice, or NULL */
    size_t solver_steps;        /* the user's choice, or 0 */
    const Tokenizer *tokenizer; /* NULL unless the architecture reads text */
    const char *tokenizer_path;
    Json tokenizer_settings;
} PolicySource;

typedef struct {
    size_t taken, trained;
} SolverSteps;

/* What building a policy finds out about it. */
typedef struct {
    size_t noise_rows, noise_width;
    SolverSteps steps; /* zeros without a solver */
    bool resizes_frames;
} PolicyTraits;

/* The most that a session will ask for. */
typedef struct {
    Grid frame;
    size_t tokens;
} PolicyLimits;

/* An observation after the preprocessor, already checked against the features and the limits. */
typedef struct {
    Picture pictures[MAX_CAMERAS]; /* by camera; an absent one has a width of 0 */
    const float *state, *environment;
    const int32_t *tokens;
    size_t token_count;
    const float *noise;
} PolicyInput;

typedef struct {
    const char *type; /* as in config.json */
    size_t size;      /* of the `policy` that the functions below receive */
    size_t default_chunk_size;
    bool reads_text, reads_environment;
    bool pads_state;
    bool needs_every_camera;

    /* Its own keys in config.json, whether honoured or of no effect at inference. NULL ends it. */
    const char *const *options;

    /* Describes the graph. Errors latch in the graph's. */
    PolicyTraits (*build)(void *policy, const PolicySource *source);

    void (*limit)(const void *policy, PolicyLimits limits, SlotLimits *slots);

    /* Writes the needed rows of the normalised chunk. Errors latch in the runner's. */
    void (*predict)(const void *policy, Runner *runner, const PolicyInput *input, float *actions);
} Architecture;

extern const Architecture ACT_ARCHITECTURE;
extern const Architecture SMOLVLA_ARCHITECTURE;

/* Latches an error that lists the known types, and returns NULL, if `type` is not one of them. */
const Architecture *find_architecture(Json type);

/* `count` is the config's. The user's choice goes before it. */
SolverSteps read_solver_steps(const PolicySource *source, Json count, size_t fallback);

/* Copies out the needed rows and the first action_size columns of a slot that holds the chunk. */
void read_chunk(const Runner *runner, Slot slot, const Features *features, float *actions);

#endif
