/* The steps of LeRobot's robot client, for tests that take them one by one. */
#ifndef SINEW_TESTS_LEROBOT_H
#define SINEW_TESTS_LEROBOT_H

#include "format/pickle.h"
#include "server/clients/grpc.h"
#include "server/clients/robot.h"

#define LEROBOT_SERVICE "/transport.AsyncInference/"

/* What LEROBOT_CLIENT connects. */
typedef struct {
    Channel channel;
    const sinew_model *model;
    const char *folder;

    /* For the next instructions and observation. */
    size_t actions_per_chunk, timestep;
    const char *rename[2]; /* one pair of feature keys, or NULL */
    bool must_go;

    Listing described; /* the robot of the last instructions */
    Call outcome;      /* of the last call that was awaited */
    Call poll;
    uint8_t *body;
    size_t capacity;
} Lerobot;

/* Each returns the call's status, and leaves its message in `outcome`. */
int lerobot_call(Lerobot *robot, const char *method, const void *body, size_t size);
int lerobot_send_pickle(Lerobot *robot, bool is_observation, const void *bytes, size_t size);

/* With instructions first, if the observation is not from the robot last described. */
int lerobot_observe(Lerobot *robot, const sinew_observation *observation);

/* Either of the pickles that it would send, if small. It lasts until the next is written or sent.
 */
ProtobufBytes lerobot_pickle(Lerobot *robot, bool is_observation,
                             const sinew_observation *observation);

/* Begins a GetActions, which LEROBOT_CLIENT.receive ends. */
void lerobot_poll(Lerobot *robot);

/* The list in a GetActions that has succeeded, or NULL if it came back empty. */
const Pickle *lerobot_actions(const Call *poll, Region *region);

#endif
