/* A robot's side of each protocol, and the checks that all of them must pass. */
#ifndef SINEW_TESTS_ROBOT_H
#define SINEW_TESTS_ROBOT_H

#include "server/clients/served.h"
#include "support/fixture_policy.h"

typedef struct {
    Chunk chunk;      /* in the robot's units */
    size_t rows;      /* 0 after an error */
    char error[1024]; /* may be empty where the protocol's error has no text */
} RobotReply;

/* Connections are independent, so each thread may have its own. */
typedef struct {
    const char *protocol;

    /* The model is the one served, for what a real client would be configured with. */
    void *(*connect)(const Served *served, const sinew_model *model, const char *folder);

    /* Sends the frames, states and task as they are, right or wrong, and no noise or seed. */
    void (*send)(void *connection, const sinew_observation *observation);
    RobotReply (*receive)(void *connection);

    /* Bytes that the protocol's encoding cannot parse, to be followed by `receive`. */
    void (*send_malformed)(void *connection);

    /* At once, even with a reply outstanding. */
    void (*close)(void *connection);

    bool closes_after_error;
    bool gives_one_action; /* and holds the rest of the chunk for the next requests */
    bool skips_ticks;      /* so its server keeps no history */
    bool converts_gripper; /* GR00T's, so its server must not */
    bool stretches_frames; /* its server does, to the sizes that the checkpoint declares */
} RobotClient;

extern const RobotClient VLA_CLIENT, OPENPI_CLIENT, GROOT_CLIENT, LEROBOT_CLIENT, VLA_EVAL_CLIENT;

RobotReply robot_ask(const RobotClient *client, void *connection,
                     const sinew_observation *observation);

/* Whether its rows, of which there must be some, are the first of `expected`, bit for bit. */
bool starts_chunk(const RobotReply *reply, const Chunk *expected, size_t action_size);

/* Its frames as LeRobot's server stretches them. */
const sinew_frame *declared_frames(const sinew_model *model, const sinew_observation *observation,
                                   Region *region);

/* A served chunk equals the C API's and repeats; bad requests get errors; the server goes on. */
void expect_served_chunks(const RobotClient *client, const Fixture *fixture);

/* Runs that on a fixture of every architecture, and returns the number of failures. */
int check_every_policy(const RobotClient *client);

/* The tabletop demo, in closed loop. */
void expect_demo_solved(const RobotClient *client);

/* Frames so large that ACT, which does not resize, is long at work with the portable kernels. */
sinew_observation slow_observation(Fixture *fixture);

/* A client that leaves during a long prediction has it cancelled, and another is served. */
void expect_vanished_client_cancelled(const RobotClient *client);

#endif
