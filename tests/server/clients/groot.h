/* A client of the groot protocol, for each form of a request. */
#ifndef SINEW_TESTS_GROOT_H
#define SINEW_TESTS_GROOT_H

#include "server/clients/robot.h"
#include "server/wire/packed.h"

/* Zeroed, it is the newest: nested keys, msgpack-numpy, and one item of one moment. */
typedef struct {
    bool is_flat, is_unwrapped, as_npy, lacks_batch_axis;
    size_t batch, moments;
    const sinew_group *groups; /* of the state; without any, it is one named "state" */
    size_t group_count;
} GrootForm;

typedef struct {
    void *context, *socket;
    GrootForm form;
} GrootPeer;

/* `type` is ZMQ_REQ or ZMQ_DEALER. Reads give up after a minute. */
GrootPeer groot_dial(const Served *served, int type);
void groot_hang_up(GrootPeer peer);

/* It takes batch * moments of them, with frames of the same sizes. */
void groot_send(const GrootPeer *peer, const sinew_observation *observations);

/* As msgpack. An integer under "data" stands for that many zero bytes. */
void groot_send_json(const GrootPeer *peer, const char *json);

/* What those two send. Release the bytes with free(). */
PackedBytes groot_request(GrootForm form, const sinew_observation *observations);
PackedBytes packed_of_json(const char *json);

typedef struct {
    RobotReply robot; /* with the groups joined in the reply's order, and all items' rows */
    Listing arrays;   /* such as "gripper npy [1, 7, 1], ..." */
    bool is_wrapped;
    char text[2048]; /* the whole, like JSON */
} GrootReply;

GrootReply groot_receive(const GrootPeer *peer);
GrootReply groot_read_reply(const void *bytes, size_t size);

/* Sends the JSON, and requires a reply whose text has `mention`. */
void expect_groot_reply(const GrootPeer *peer, const char *json, const char *mention);

#endif
