/* sinew: robot policies and language models from untouched checkpoints, on a CPU or an NPU.
 *
 *     sinew_error error;
 *     sinew_model *model;
 *     sinew_session *session;
 *     sinew_model_load("my_smolvla", NULL, &model, &error);
 *     sinew_session_create(model, NULL, &session, &error);
 *     sinew_predict(session, &observation, actions, capacity, &error);   (a policy)
 *     sinew_generate(session, &request, &answer, &error);                (a language model)
 *
 * Errors. A call that can fail returns a status and, unless `error` is NULL, fills it with one line
 * that names the cause. A failed call writes no actions. The library never prints or exits.
 *
 * Threads. A model is immutable, and any number of sessions may share it. A session serves one
 * caller at a time. Once it is created, it allocates only to prepare a prompt and its pictures.
 *
 * Growth. A struct that starts with `size` may gain fields at its end. Set `size` to its sizeof and
 * leave the rest zero for the defaults: `sinew_load_options options = {.size = sizeof options};`.
 * Structs that the library hands out may grow too, so keep them by pointer. Enums may gain values.
 * sinew_error, sinew_frame, sinew_planes, sinew_guidance, sinew_group, sinew_part and
 * sinew_tool_call are fixed. The words of messages and reasons, and the names of stages and taps,
 * may change, but statuses do not. Between releases, results keep within their tolerance but not to
 * the byte, and a default may change.
 */
#ifndef SINEW_H
#define SINEW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define SINEW_API __attribute__((visibility("default")))
#else
#define SINEW_API
#endif

#define SINEW_VERSION "0.1.0"

/* The version of the library that is linked, which may be newer than SINEW_VERSION. */
SINEW_API const char *sinew_version(void);

/* ---- Errors ---- */

typedef enum sinew_status {
    SINEW_OK = 0,
    SINEW_BAD_INPUT = 1,     /* an argument or an observation is wrong */
    SINEW_BAD_FILE = 2,      /* a file is missing, damaged or at odds with the others */
    SINEW_UNSUPPORTED = 3,   /* valid, but not something that this build or machine can do right */
    SINEW_OUT_OF_MEMORY = 4, /* the system refused memory or threads */
    SINEW_NOT_FINITE = 5,    /* the model produced NaN or infinity */
    SINEW_CANCELLED = 6,
    SINEW_DEVICE_FAILED = 7 /* the NPU died or hung; the next request starts it again */
} sinew_status;

typedef struct sinew_error {
    sinew_status status;
    char message[1020];
} sinew_error;

/* ---- Models ---- */

typedef struct sinew_model sinew_model;

/* The number format of matrix products. Everything else is computed in f32. */
typedef enum sinew_precision {
    /* On every machine: i16, but i8 for those weights of a language decoder that came quantised. */
    SINEW_PRECISION_DEFAULT = 0,
    SINEW_PRECISION_F32 = 1,
    SINEW_PRECISION_I16 = 2,
    SINEW_PRECISION_I8 = 3 /* for projections. It changes results: see `sinew check` */
} sinew_precision;

/* The kernels to run. For one precision, all of them give the same bytes. */
typedef enum sinew_isa {
    SINEW_ISA_BEST = 0,
    SINEW_ISA_PORTABLE = 1,
    SINEW_ISA_AVX2 = 2,
    SINEW_ISA_AVX512 = 3,
    SINEW_ISA_NEON = 4
} sinew_isa;

typedef enum sinew_device {
    /* The NPU if a quick test at load shows it both right and faster than the CPU, else the CPU. */
    SINEW_DEVICE_AUTO = 0,
    SINEW_DEVICE_CPU = 1,
    SINEW_DEVICE_HEXAGON = 2 /* Qualcomm's NPU, in i16 or i8. It has its own bytes, not the CPU's */
} sinew_device;

/* For the project's own checks and profiles, and no part of the API. */
struct sinew_diagnostics;

typedef struct sinew_load_options {
    size_t size;

    /* -- How it runs -- */

    sinew_precision precision;
    sinew_device device;
    sinew_isa isa;

    /* Threads that pack the weights. 0: one for each processor that this process may use. */
    size_t threads;

    /* Called on the loading thread with a fraction that rises to 1. Return false to cancel. */
    bool (*progress)(void *context, double fraction);
    void *progress_context;

    /* -- Files, in place of those that the checkpoint names -- */

    /* A tokenizer.json, a SentencePiece model or its folder. */
    const char *tokenizer;

    /* The folder with the backbone's config.json. */
    const char *backbone;

    /* The folder or Hugging Face name of the model that a LoRA adapter, a GR00T fine-tune or a
     * policy's GGUF file started from. */
    const char *base;

    /* For a GGUF file: the second file, which holds its vision tower. */
    const char *mmproj;

    /* For a language model: a file of Jinja. */
    const char *chat_template;

    /* -- For a policy -- */

    /* The steps of a flow or diffusion policy, up to 200. It changes results: see `sinew check`.
     * 0: the checkpoint's own. */
    size_t solver_steps;

    /* Predict only this many of the chunk's first rows, which keep their bytes. It becomes the
     * model's chunk_size, and a limit on its action_steps. 0: all of them. */
    size_t action_rows;

    /* The robot, where a checkpoint serves several or does not describe its own; and the dataset,
     * where it holds the statistics of several. If one is needed, the error lists the choices. */
    const char *embodiment, *statistics;

    /* The version of LeRobot that trained the checkpoint, such as "0.4". No file records it, and
     * pi0 and pi0.5 were given other inputs before 0.5. */
    const char *trained_with;

    /* The robot's names for the cameras, in place of the checkpoint's rename map: pairs such as
     * "front=camera1,wrist=camera2", or the JSON of LeRobot's --rename_map. */
    const char *rename;

    /* -- For the NPU -- */

    /* 0: the NPU's hardware threads less two, and at most its vector units. More are refused. */
    size_t npu_threads;

    /* The most memory to share with the NPU for the weights and one session. Layers that do not fit
     * run on the CPU. 0: just under 2 GiB. At most 3 GiB. */
    size_t npu_pool_bytes;

    /* The session that the pool is to hold, as it decides how many layers fit. May be NULL. */
    const struct sinew_session_options *npu_session;

    /* The NPU counts as hung when one operation takes this long. 0: 10, or 600 if emulated. */
    double npu_timeout_seconds;

    /* Maintain the caches of all of its memory at every call, for a board that needs it. */
    bool npu_flush_everything;

    /* The folder with the NPU's programs, libsinew_v68_skel.so and libsinew_v69_skel.so, if they
     * are not beside this library, in its installation or in DSP_LIBRARY_PATH. */
    const char *npu_program_folder;

    const struct sinew_diagnostics *diagnostics; /* leave it NULL */
} sinew_load_options;

/* Loads a checkpoint's folder or file, or a Hugging Face name whose files are already in the local
 * cache. `options` may be NULL. Embedding tables stay mapped, so do not
 * overwrite the weights' file in place while the model is loaded. */
SINEW_API sinew_status sinew_model_load(const char *path, const sinew_load_options *options,
                                        sinew_model **model, sinew_error *error);

/* Free a model's sessions first. NULL is allowed. */
SINEW_API void sinew_model_free(sinew_model *model);

typedef struct sinew_camera_info {
    const char *name;     /* the policy's feature key, such as "observation.images.front" */
    const char *alias;    /* the robot's key, if the checkpoint renames one to `name`; else NULL */
    size_t width, height; /* as the checkpoint declares them */
    bool is_optional;     /* declared, but training went without it, or may have */
} sinew_camera_info;

/* A stage that is split between devices has one of these for each part. */
typedef struct sinew_stage_info {
    const char *name;
    const char *device;
    size_t operations;
    size_t weight_bytes;
    const char *reason; /* why it runs there */
} sinew_stage_info;

typedef struct sinew_npu_info {
    unsigned version, program_version; /* 73 for a v73 chip; 68 or 69 for the program on it */
    size_t hardware_threads, vector_units, threads;
    bool has_power_vote, has_latency_vote; /* whether the firmware and the driver took them */
    bool flushes_everything;
    const char *emulator; /* NULL on a real chip */
    size_t pool_bytes, weight_bytes;
} sinew_npu_info;

typedef struct sinew_language_info {
    size_t context_length; /* the most tokens that the model was made for */
    size_t vocabulary;     /* the count of logits */
    bool has_chat_template;

    size_t view_tokens;    /* for a square view of view_side; 0 if the model sees no pictures */
    size_t view_side;      /* in pixels */
    int32_t picture_token; /* stands for a picture in a raw prompt */

    const int32_t *stop_tokens;
    size_t stop_token_count;

    /* What the checkpoint recommends, for the fields of a request. */
    float temperature, top_p, min_p, repetition_penalty;
    size_t top_k, max_tokens;
    bool takes_tools, switches_thinking;
} sinew_language_info;

/* Neighbouring values of a state or an action, such as the five of "single_arm". */
typedef struct sinew_group {
    const char *name;
    size_t size;
} sinew_group;

/* What the training data spanned, for each value of a vector: its minimum and maximum, or else its
 * outermost quantiles, or else three deviations about its mean. The ends of a value whose range is
 * not known, such as an action that is relative to the state, are infinite. */
typedef struct sinew_range {
    const float *low, *high;
} sinew_range;

/* For a language model, the fields about cameras, states and actions are zero. */
typedef struct sinew_model_info {
    const char *architecture; /* as the checkpoint names it */
    const char *device;       /* "cpu", or "hexagon" if any stage runs there */
    const char *isa, *precision;
    size_t weight_bytes;
    const sinew_stage_info *const *stages;
    size_t stage_count;

    /* Doubts about the checkpoint that did not stop it loading. Show them to the user. */
    const char *const *warnings;
    size_t warning_count;

    const sinew_language_info *language; /* NULL for a policy */
    const sinew_npu_info *npu;           /* NULL if nothing runs there */
    bool npu_passed_test;                /* SINEW_DEVICE_AUTO found one right, even if slower */

    /* -- What a policy takes -- */

    const sinew_camera_info *const *cameras; /* in the order that the policy sees them */
    size_t camera_count;
    bool needs_every_camera; /* otherwise see allow_missing_cameras */
    bool resizes_frames;     /* otherwise see max_frame_width */

    /* So many cameras, optional ones included, may be absent without allow_missing_cameras. */
    size_t spare_camera_count;

    bool needs_task;
    const char *default_task; /* stands for an absent one; else NULL */
    const char *task_key;     /* the dataset's annotation that it was trained on, or NULL */

    size_t state_size, environment_state_size; /* 0 where the policy has none */
    size_t observation_steps; /* the latest that a prediction sees; the session keeps the earlier */

    /* The middle of the training data, or zeros without statistics. Good for a warm-up. */
    const float *typical_state, *typical_environment_state;

    /* -- What it gives -- */

    size_t chunk_size, action_size; /* a prediction is chunk_size rows of action_size values */
    size_t action_steps;            /* rows to execute before predicting again */
    bool has_relative_actions;      /* its postprocessor adds the state to some of them */
    bool takes_overlap;             /* for real-time chunking: see sinew_overlap */
    bool ensembles;                 /* the checkpoint asks for temporal ensembling */

    /* One for each of an action's values, in order. NULL unless the checkpoint records them. */
    const char *const *action_names;

    /* In the robot's units, from the checkpoint's statistics. NULL where it has none. */
    const sinew_range *state_range, *action_range;

    /* In order, and covering the whole vector. None unless the checkpoint names them (GR00T). */
    const sinew_group *state_groups, *action_groups;
    size_t state_group_count, action_group_count;

    /* -- Its solver -- */

    size_t solver_steps;            /* 0 without one */
    size_t noise_rows, noise_width; /* that a prediction reads; 0 if it takes no noise */
    size_t noise_steps;             /* solver_steps if each step draws noise, as in DDPM; else 0 */
    size_t trained_chunk_size, trained_solver_steps; /* the checkpoint's, whatever the options */
} sinew_model_info;

/* Valid until the model is freed. */
SINEW_API const sinew_model_info *sinew_model_describe(const sinew_model *model);

/* ---- Sessions ---- */

typedef struct sinew_session sinew_session;

/* An intermediate result, valid only during the callback. docs/checking.md lists the names. */
typedef struct sinew_tap {
    const char *name;
    const float *values;
    size_t rows, width;
} sinew_tap;

typedef struct sinew_session_options {
    size_t size;

    /* The caller counts as one. 0: one for each processor that this process may use. */
    size_t threads;

    /* Called on the predicting thread with each intermediate result. May be NULL. */
    void (*on_tap)(void *context, const sinew_tap *tap);
    void *observer_context;

    /* -- For a policy -- */

    /* The largest frame that a policy which does not resize (ACT) will be given, as it decides the
     * session's memory. 0: the largest that the checkpoint declares. */
    size_t max_frame_width, max_frame_height;

    /* Some policies can run on any of their cameras, but act worse without one of their training.
     * So that is refused, beyond the config's `empty_cameras`, unless this is set. */
    bool allow_missing_cameras;

    /* -- For a language model -- */

    /* The most tokens in a prompt and its answer. The CPU takes memory only as they come, and
     * the NPU all at once. 0: the model's own context length, up to 32,768, or 4,096 on the NPU. */
    size_t context_length;

    /* The prompt's tokens that run together. It changes speed and memory, never a result. */
    size_t prefill_chunk;

    const struct sinew_diagnostics *diagnostics; /* leave it NULL */
} sinew_session_options;

/* Starts the threads and reserves all the memory that predictions need. `options` may be NULL. */
SINEW_API sinew_status sinew_session_create(const sinew_model *model,
                                            const sinew_session_options *options,
                                            sinew_session **session, sinew_error *error);

/* NULL is allowed. */
SINEW_API void sinew_session_free(sinew_session *session);

typedef struct sinew_session_info {
    size_t threads;
    size_t arena_bytes; /* which grows if a view of a picture is larger than any before */

    /* About the last prediction. */
    size_t missing_cameras; /* absent, and not optional */
    size_t task_tokens;
    size_t dropped_tokens; /* cut from the task by the checkpoint's limit, as LeRobot cuts them */
    const float *normalised_actions; /* its chunk, before the postprocessor */

    /* For a language model. Its cache takes this much more memory for each token. */
    size_t context_length, token_bytes;

    /* A model with recurrent layers keeps up to this many copies of their state for its prefix
     * cache. Each takes `snapshot_bytes` more memory. */
    size_t snapshot_count, snapshot_bytes;

    /* Totals since the session was created. The times are the phases of the NPU's calls. */
    uint64_t cpu_operations, npu_operations, npu_calls;
    double npu_submit_seconds, npu_cache_seconds, npu_compute_seconds;
} sinew_session_info;

/* Valid until the session is freed. */
SINEW_API const sinew_session_info *sinew_session_describe(const sinew_session *session);

/* Makes the request that is running return SINEW_CANCELLED after its current operation. Later
 * requests are not affected. Any thread, or a signal handler, may call it. */
SINEW_API void sinew_session_cancel(sinew_session *session);

/* Forgets the history and the actions that sinew_next_action has queued, so call it between
 * episodes. For a language model it empties the prefix cache, which changes no result. */
SINEW_API void sinew_session_reset(sinew_session *session);

/* ---- Frames ---- */

/* One byte a channel, unless it is a float. A fourth channel is ignored. */
typedef enum sinew_pixel_format {
    SINEW_PIXELS_RGB = 0,
    SINEW_PIXELS_BGR = 1, /* OpenCV's order */
    SINEW_PIXELS_RGBX = 2,
    SINEW_PIXELS_BGRX = 3,
    SINEW_PIXELS_RGB_FLOATS = 4 /* aligned, with 1 for a byte's 255; only for policies */
} sinew_pixel_format;

typedef struct sinew_frame {
    /* A camera's name or alias, whole or its last part ("front"). Where a GGUF file records no
     * cameras, frames of any other name are taken in order. */
    const char *camera;
    const uint8_t *pixels;
    size_t width, height;
    size_t stride; /* bytes from one row to the next; 0 if the rows are packed */
    sinew_pixel_format format;
} sinew_frame;

#include "sinew/language.h"
#include "sinew/policy.h"
#include "sinew/stream.h"

#ifdef __cplusplus
}
#endif

#endif
