/* A session, as the rest of the API sees it. */
#ifndef SINEW_API_SESSION_H
#define SINEW_API_SESSION_H

#include "api/history.h"
#include "api/model.h"
#include "api/queue.h"

enum {
    MAX_TASK_BYTES = 16384,
    MAX_UNTRUNCATED_TOKENS = 1024 /* for a preprocessor that sets no limit of its own */
};

/* What a policy made of its last task. */
typedef struct {
    void *encoded;
    int32_t *tokens;
    size_t token_count;
    char *text; /* empty for a task that came as tokens */
    bool is_whole;
} KnownTask;

struct sinew_session {
    const sinew_model *model;
    Region region;
    Runner runner;

    /* A language model's session has this, and a policy's has the rest instead. */
    struct Generator *generator;
    PolicyLimits limits;
    bool allows_missing_cameras;

    TokenizerScratch *tokenizer_scratch;
    Prompt prompt; /* empty, with no error to latch in */
    float *state, *environment, *noise;
    float *chunk;      /* a failed call must leave the caller's buffer alone */
    float *normalised; /* the last whole chunk, as the policy gave it */
    float *earlier;    /* the rows of an overlap */
    ActionQueue queue;
    History history;
    KnownTask task;

    sinew_session_info info;
};

/* What a session with these options makes room for. */
PolicyLimits policy_limits(const sinew_model *model, const sinew_session_options *options);
SlotLimits session_limits(const sinew_model *model, const sinew_session_options *options,
                          bool uses_npu);

/* Predicts from the last of these, with the others as its whole history, and leaves the needed rows
 * in `chunk` and `normalised`. Unlike a public call, it heeds a cancel from before it began. */
bool predict_from_history(sinew_session *session, const sinew_observation *observations,
                          size_t count, Error *error);

/* These check an observation and turn it into a policy's input, which borrows from both. */
bool take_observation(sinew_session *session, const sinew_observation *observation,
                      PolicyInput *input, Error *error);
bool take_prepared(sinew_session *session, const sinew_prepared *prepared, PolicyInput *input,
                   Error *error);

/* Refuses a language model. */
bool check_is_policy(const sinew_model *model, Error *error);

/* For their sizes, and that they are finite. */
bool check_states(const sinew_model *model, const sinew_observation *observation, Error *error);

/* The part of take_observation that a history needs: the frames and the states. */
bool take_senses(sinew_session *session, const sinew_observation *observation, PolicyInput *input,
                 Error *error);

/* Puts the picture in the place of the camera that `name` stands for. A raw one is given that
 * camera's levels. */
bool place_picture(const sinew_session *session, const char *name, Picture picture, bool is_raw,
                   PolicyInput *input, Error *error);
bool check_cameras_present(sinew_session *session, const PolicyInput *input, Error *error);

#endif
