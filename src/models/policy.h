/* What a policy architecture gives the API, and what it is given. */
#ifndef SINEW_MODELS_POLICY_H
#define SINEW_MODELS_POLICY_H

#include "base/warnings.h"
#include "models/import/import.h"
#include "models/shared/settings.h"
#include "models/shared/slots.h"

enum {
    MAX_CAMERAS = 32,
    MAX_CHUNK_SIZE = 4096,
    MAX_SOLVER_STEPS = 200 /* the loop is unrolled */
};

typedef struct {
    const char *name;
    Grid frame;
    bool is_placeholder; /* one of the `empty_cameras`, though a robot's may be renamed to it */
    bool is_optional;    /* the policy was trained both with it and without, or never with it */
} Camera;

typedef struct {
    sinew_group *items;
    size_t count;
} GroupList;

/* The part of config.json that every LeRobot policy has. Cameras keep the file's order. */
typedef struct {
    Camera cameras[MAX_CAMERAS];
    size_t camera_count;
    size_t state_size, environment_size, action_size;
    size_t chunk_size, action_steps;
    size_t needed_rows; /* the chunk's first. The rest are never read, so they may be left out */
    size_t observation_steps; /* that a prediction sees, if the architecture remembers */
    bool ensembles;
    double ensemble_coefficient;
    sinew_guidance guidance; /* of its rtc_config, or zeros */

    /* LeRobot never reads the declared size of a state that the policy pads. A fine-tune inherits
     * that size from its base, so its statistics have the true one. */
    bool pads_state;

    size_t empty_cameras;
    size_t unused_placeholders; /* those of them that are not in `cameras` */

    /* The checkpoint records none, so any number will do. A frame whose name is no camera's goes
     * to the first that is free. */
    bool has_unnamed_cameras;

    /* Names that only some checkpoints have, and that the policy itself never needs. */
    GroupList state_groups, action_groups;
    const char *task_key;
} Features;

/* One step of policy_preprocessor.json or policy_postprocessor.json. */
typedef struct {
    const char *name;
    Json config;
    const TensorSet *state; /* empty if it saved none */
    bool is_after_policy;
} ProcessorStep;

/* Only the features, the region and the tokenizer outlast the building of the policy. */
typedef struct {
    Json config;
    const char *folder;
    const Import *import; /* NULL for a folder that is read as it is */
    const Features *features;
    const ProcessorStep *steps; /* all of them, in the order that they run */
    size_t step_count;
    const TensorSet *old_statistics; /* in place of steps, from before LeRobot 0.4; or NULL */
    Region *region;
    Warnings *warnings;

    /* The user's choices, or NULL or 0. */
    const char *backbone, *base, *embodiment, *statistics, *rename;
    size_t solver_steps;
    unsigned trained_with; /* 4 for LeRobot 0.4 */

    /* For `build` only. */
    Scope weights;
    const Tokenizer *tokenizer; /* NULL unless the architecture reads text */
    const char *tokenizer_path;
    Json tokenizer_settings;
} PolicySource;

/* For a policy that tokenizes by itself. A tokenizer_processor step sets the name and encoding. */
typedef struct {
    const char *name; /* a path or a Hugging Face name */
    EncodeOptions encoding;
    bool ends_with_newline; /* which a prompt is given unless it has one */

    /* Special tokens that take the next free ids, in order, unless the tokenizer has them. */
    const char *const *added_tokens;
    size_t added_token_count;
} TokenizerPlan;

typedef struct {
    size_t taken, trained;
} SolverSteps;

/* The ends of each value's range. With no size, there are none. */
typedef struct {
    float *low, *high;
    size_t size;
} Bounds;

/* What building a policy finds out about it. */
typedef struct {
    size_t noise_rows, noise_width;
    SolverSteps steps; /* zeros without a solver */
    bool resizes_frames;
    bool is_flow;           /* so it reads the input's overlap */
    bool adapts_actions;    /* after the solver, so they are not what an overlap needs */
    bool has_uniform_noise; /* from -1 to 1, and not normal */
    bool has_step_noise;    /* each step but the first has as much again */
    bool adds_state;        /* to the actions, after a scaling of its own */
    size_t moment_bytes;    /* what `remember` writes */
    size_t task_bytes;      /* what `encode_task` writes */

    size_t prompt_bytes;        /* the most that write_prompt adds to a task */
    size_t max_tokens;          /* more are refused, unless the encoding cuts them. 0: 1,024 */
    const float *typical_state; /* for a policy that normalises by itself */
    const char *default_task;   /* in place of the architecture's, or NULL */

    /* Of the training data, for a policy that normalises by itself. Any size will do. */
    Bounds state_range, action_range;
} PolicyTraits;

/* The most that a session will ask for. */
typedef struct {
    Grid frame;
    size_t tokens;
} PolicyLimits;

/* The rows of the last chunk that the new one is to start like. With a horizon of 0, none. */
typedef struct {
    const float *actions; /* normalised, up to the horizon */
    size_t width;
    size_t delay; /* at most the horizon */
    sinew_guidance guidance;
} Overlap;

/* An observation after the preprocessor, already checked against the features and the limits. */
typedef struct {
    Picture pictures[MAX_CAMERAS]; /* by camera; an absent one has a width of 0 */
    bool is_resized;               /* by the caller, so they need only fit the network */
    const float *state, *environment;
    const int32_t *tokens;
    size_t token_count;
    const char *task;         /* the text that they came from, or NULL */
    const void *encoded_task; /* what `encode_task` wrote for it */
    const float *noise;
    Overlap overlap;

    /* If the architecture remembers: observation_steps moments, oldest first and ending with this
     * observation's. An episode's first is repeated. `predict` may keep its results in them. */
    void *const *history;
} PolicyInput;

/* The text to tokenize, which is not terminated. Writing too much latches an error. */
typedef struct {
    char *text;
    size_t length, capacity;
    Error *error;
} Prompt;

typedef struct {
    const char *type; /* as in config.json */
    size_t size;      /* of the `policy` that the functions below receive */
    size_t default_chunk_size;
    bool reads_text, reads_environment;
    bool pads_state;
    bool needs_every_camera;
    bool has_embodiments;
    bool has_base;            /* from which a folder of LeRobot's takes its sizes */
    bool pads_statistics;     /* they may go on past a feature's last value */
    bool normalises_itself;   /* so it needs no normalizer_processor, and judges `statistics` */
    bool keeps_blank_task;    /* so only an absent one takes the default */
    const char *default_task; /* stands for an absent or blank one; if NULL, that is refused */

    /* Its own keys in LeRobot's config.json, whether honoured or of no effect at inference. NULL
     * ends the list, or stands for a policy that LeRobot does not have. */
    const char *const *options;

    /* Its own processor steps, each allowed once. NULL ends a list, or stands for an empty one. A
     * shared step that is listed here is left to the architecture. */
    const char *const *pre_steps, *const *post_steps;

    /* Describes the graph. Errors latch in the graph's. */
    PolicyTraits (*build)(void *policy, const PolicySource *source);

    void (*limit)(const void *policy, PolicyLimits limits, SlotLimits *slots);

    /* All that `predict` or `remember` does to the shape of one camera's picture. The input has
     * nothing else. The easel has the `host_bytes` of `limit`, and errors latch in it. */
    CameraView (*view)(const void *policy, Easel *easel, const PolicyInput *input, size_t camera);

    /* Writes the needed rows of the normalised chunk. Errors latch in the runner's. */
    void (*predict)(const void *policy, Runner *runner, const PolicyInput *input, float *actions);

    /* The rest may be NULL. */

    /* Decides in place of `type`, for versions that share one and for folders that have none. */
    bool (*recognises)(const char *folder, Json config);

    /* Takes a folder, a torch archive or a safetensors file that is laid out as its authors publish
     * it. False, with nothing done, if that is not its own. It goes before `recognises`. */
    bool (*import)(Import *import);

    /* Takes vla.cpp's GGUF files, which call the architecture by this name. */
    const char *gguf_name;
    void (*import_gguf)(Import *import);

    /* Runs before the weights, the shared steps and the tokenizer are read, and may correct the
     * features. A folder with no `type` is not LeRobot's: it has no steps, and all its features
     * come from here. Errors latch in the config's. */
    void (*prepare)(void *policy, const PolicySource *source, Features *features,
                    TokenizerPlan *tokenizer);

    /* Writes all that later predictions need of an observation, at every tick. The input has no
     * task or noise. Errors latch in the runner's. */
    void (*remember)(const void *policy, Runner *runner, const PolicyInput *input, void *moment);

    /* Writes all that `predict` needs of the task alone. It runs before that, in the same
     * request, and only if the text or the tokens have changed. The memory starts as zeros, and
     * keeps what was last written. Errors latch in the runner's. */
    void (*encode_task)(const void *policy, Runner *runner, const PolicyInput *input,
                        void *encoded);

    /* In place, after any shared normaliser. */
    void (*normalise_state)(const void *policy, float *state);

    /* The input has its pictures and its normalised state. Without this, the prompt is the task. */
    void (*write_prompt)(const void *policy, const char *task, const PolicyInput *input,
                         Prompt *prompt);

    /* In place, on the needed rows: before the shared unnormaliser, and after both that and the
     * shared absolute step. `state` is the robot's own. */
    void (*before_unnormalising)(const void *policy, float *actions);
    void (*after_unnormalising)(const void *policy, const float *state, float *actions);

    /* After those, unless the caller wants_continuous_gripper. */
    void (*binarise_gripper)(const void *policy, float *actions);
} Architecture;

extern const Architecture ACT_ARCHITECTURE;
extern const Architecture BITVLA_ARCHITECTURE;
extern const Architecture DIFFUSION_ARCHITECTURE;
extern const Architecture EVO1_ARCHITECTURE;
extern const Architecture EVO1_ORIGINAL_ARCHITECTURE; /* as its authors save it */
extern const Architecture GROOT_N15_ARCHITECTURE;
extern const Architecture GROOT_N16_ARCHITECTURE;
extern const Architecture GROOT_N17_ARCHITECTURE;
extern const Architecture OCTO_ARCHITECTURE;
extern const Architecture OLD_PI0_ARCHITECTURE; /* LeRobot 0.3's */
extern const Architecture OPENVLA_OFT_ARCHITECTURE;
extern const Architecture PI0_ARCHITECTURE;
extern const Architecture PI05_ARCHITECTURE;
extern const Architecture SMOLVLA_ARCHITECTURE;
extern const Architecture TURBOVLA_ARCHITECTURE;
extern const Architecture VLA_ADAPTER_ARCHITECTURE;
extern const Architecture VLA_JEPA_ARCHITECTURE;

/* NULL if the folder's config.json is that of none. */
const Architecture *find_architecture(const char *folder, Json config);

/* The same, but latches an error that lists the known types. */
const Architecture *require_architecture(const char *folder, Json config);

/* Has the architecture whose files these are import them, and returns it. NULL if they are no such
 * policy's, or after an error. */
const Architecture *import_policy(Import *import);

/* A copy that lasts as long as the model, or NULL with an error. */
const char *keep_text(const PolicySource *source, const char *text);

/* A JSON file of the checkpoint: the import's, or else the folder's. An absent one is an error only
 * if it is needed. Release it with json_close. */
Json open_document(const PolicySource *source, const char *name, bool is_needed);

/* NULL if the checkpoint has no such step. Of two steps, the earlier has the lower address. */
const ProcessorStep *find_step(const PolicySource *source, const char *name);

/* The same, but latches an error and returns an empty step. */
ProcessorStep required_step(const PolicySource *source, const char *name);

/* Latches an error if the checkpoint has both steps, and runs `second` first. */
void require_step_order(const PolicySource *source, const char *first, const char *second);

void prompt_append(Prompt *prompt, const char *text, size_t length);
PRINTF_LIKE(2) void prompt_format(Prompt *prompt, const char *format, ...);

/* `count` is the config's. The user's choice goes before it. */
SolverSteps read_solver_steps(const PolicySource *source, Json count, size_t fallback);

/* Copies out the needed rows and the first action_size columns of a slot that holds the chunk. */
void read_chunk(const Runner *runner, Slot slot, const Features *features, float *actions);

#endif
