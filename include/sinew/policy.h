/* Robot policies. This is part of sinew.h, so include that. */
#ifndef SINEW_POLICY_H
#define SINEW_POLICY_H

/* The camera that a frame of this name would feed. NULL if there is none, or several fit. */
SINEW_API const sinew_camera_info *sinew_find_camera(const sinew_model *model, const char *name);

/* ---- Real-time chunking ---- */

/* How the pull towards the last chunk fades between the delay and the horizon. */
typedef enum sinew_schedule {
    SINEW_SCHEDULE_DEFAULT = 0, /* that of the checkpoint's rtc_config, or else linear */
    SINEW_SCHEDULE_LINEAR = 1,
    SINEW_SCHEDULE_EXPONENTIAL = 2,
    SINEW_SCHEDULE_ZEROS = 3,
    SINEW_SCHEDULE_ONES = 4
} sinew_schedule;

/* LeRobot's RTCConfig. A zero stands for the value in the checkpoint's rtc_config, or else for the
 * one given here. GR00T N1.7 has a ramp of its own, and reads only the horizon. */
typedef struct sinew_guidance {
    size_t horizon; /* rows from which there is no pull. 0: 10, or twice the delay if more */
    sinew_schedule schedule;
    float max_weight; /* 0: 10, or the count of solver steps if that is less */
} sinew_guidance;

/* What the robot has yet to execute of the last chunk. A policy that takes_overlap makes the new
 * chunk start like it, so that the seam is smooth. Both begin at the observation's tick. */
typedef struct sinew_overlap {
    size_t size;

    /* Rows of action_size values from the session's normalised_actions, without padding. */
    const float *normalised_actions;
    size_t rows;

    size_t delay; /* the rows that will be executed before the new chunk is there */
    sinew_guidance guidance;

    /* With has_relative_actions: the state that the last chunk was predicted from, in the robot's
     * units. A caller that normalises the state, as for sinew_predict_prepared, must itself make
     * the rows relative to the new one. */
    const float *state;
} sinew_overlap;

/* ---- Predicting from raw inputs ---- */

typedef struct sinew_observation {
    size_t size;

    const sinew_frame *frames; /* in any order */
    size_t frame_count;

    const float *state; /* in the robot's units */
    size_t state_size;
    const float *environment_state;
    size_t environment_state_size;

    const char *task; /* UTF-8; ignored by policies that read no text */

    /* The sampler's starting point: noise_rows or trained_chunk_size rows of noise_width values.
     * If NULL, it is drawn from `seed`, and one seed gives the same noise on every machine.
     * With noise_steps, each later step's rows follow, or else those are drawn from `seed`. */
    const float *noise;
    size_t noise_size;
    uint64_t seed;

    /* NULL, or the last chunk to go on from. Only for sinew_predict. */
    const sinew_overlap *overlap;

    /* The rest is for a caller that does some of the steps itself. */

    /* The policy's own crops and resizes are left out, except one that only brings a frame to the
     * size that its network takes. */
    bool has_resized_frames;

    /* Relative actions need the robot's own state, so they can then be given only normalised. */
    bool has_normalised_state;

    /* Leaves out the whole postprocessor. sinew_next_action refuses it. */
    bool wants_normalised_actions;

    /* Leaves out only the last step of Evo-1, TurboVLA and GR00T N1.7, which may set the gripper to
     * one of two values. */
    bool wants_continuous_gripper;

    /* In place of `task`: the ids of the whole prompt, without padding. */
    const int32_t *tokens;
    size_t token_count;
} sinew_observation;

/* Runs the checkpoint's preprocessor, policy and postprocessor, and writes chunk_size rows of
 * action_size values in the robot's units. `capacity` counts floats. */
SINEW_API sinew_status sinew_predict(sinew_session *session, const sinew_observation *observation,
                                     float *actions, size_t capacity, sinew_error *error);

/* Writes the one action for this control tick, as LeRobot's `select_action` does: it predicts when
 * the last chunk's action_steps rows are used up, or on every tick if the checkpoint asks for
 * temporal ensembling. Where observation_steps is above 1, see "History" in docs/library.md. */
SINEW_API sinew_status sinew_next_action(sinew_session *session,
                                         const sinew_observation *observation, float *action,
                                         size_t capacity, sinew_error *error);

/* What the policy sees of frames[index], after its own resize, crop and padding, but in plain
 * colours: packed RGB bytes, under the camera's `name`. No other frame, state or task is needed.
 * It runs on the calling thread, without a session, and allocates. A camera that the policy
 * declares but never looks through gives SINEW_UNSUPPORTED. */
SINEW_API sinew_status sinew_view_create(const sinew_model *model,
                                         const sinew_observation *observation, size_t index,
                                         sinew_frame **view, sinew_error *error);

/* NULL is allowed. */
SINEW_API void sinew_view_free(sinew_frame *view);

/* ---- Predicting from prepared tensors, for servers and plugins ---- */

typedef struct sinew_planes {
    const char *camera;
    const float *values; /* red, green and blue planes, each of height rows of width values */
    size_t width, height;
} sinew_planes;

/* What LeRobot's preprocessor hands to the policy: normalised images and states, and token ids
 * without padding. The policy's own steps, such as SmolVLA's resize, are still to come. */
typedef struct sinew_prepared {
    size_t size;

    const sinew_planes *images;
    size_t image_count;

    const float *state;
    size_t state_size;
    const float *environment_state;
    size_t environment_state_size;

    const int32_t *tokens;
    size_t token_count;

    const float *noise; /* as in sinew_observation */
    size_t noise_size;
    uint64_t seed;
    const sinew_overlap *overlap;
} sinew_prepared;

/* Runs the policy alone, and writes the normalised chunk that LeRobot's postprocessor takes. */
SINEW_API sinew_status sinew_predict_prepared(sinew_session *session,
                                              const sinew_prepared *prepared, float *actions,
                                              size_t capacity, sinew_error *error);

#endif
