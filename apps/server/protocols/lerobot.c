/* LeRobot's async inference. A robot sends observations in one call, and waits for chunks in
 * another. An observation is one request, from its first byte until it is answered or dropped. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "server/log.h"
#include "server/protocol.h"
#include "server/protocols/lerobot_envelopes.h"
#include "server/protocols/lerobot_seam.h"

#define IDLE_POLL_SECONDS 2.0
#define SIMILAR_DISTANCE 1.0

enum {
    READY,
    SEND_POLICY_INSTRUCTIONS,
    SEND_OBSERVATIONS,
    GET_ACTIONS
};

static const char *const METHODS[] = {"Ready", "SendPolicyInstructions", "SendObservations",
                                      "GetActions", NULL};

typedef struct {
    Request request;
    TimedObservation timed;
} Pending;

typedef struct {
    Client *client;
    RobotSetup robot;
    Region robot_memory;

    Pending *waiting, *running;
    GrpcCall *polls[MAX_OPEN_REQUESTS]; /* a chunk goes to the first */
    size_t poll_count;
    bool is_shared;

    /* The last observation that went to the policy, unless that failed. */
    bool has_last;
    int64_t last_timestep;
    float *last_state;

    Seam *seam;
} Link;

static void *open_link(Client *client, Error *error)
{
    Server *server = client->server;
    Link *link = allocate(1, sizeof *link, error);
    float *state = allocate(server->info->state_size, sizeof *state, error);
    Seam *seam = server->settings.guides_seams ? seam_create(server, error) : NULL;
    if (link && !failed(error)) {
        *link = (Link){.client = client, .last_state = state, .seam = seam};
        return link;
    }

    free(link);
    free(state);
    seam_free(seam);
    return NULL;
}

static GrpcCall *take_poll(Link *link, size_t index)
{
    GrpcCall *poll = link->polls[index];
    for (link->poll_count--; index < link->poll_count; index++)
        link->polls[index] = link->polls[index + 1];
    return poll;
}

static void drop(Pending **place, const char *reason)
{
    Pending *pending = *place;
    if (!pending)
        return;

    error_set(&pending->request.error, SINEW_CANCELLED, "timestep %" PRId64 " was dropped: %s",
              pending->timed.moment.timestep, reason);
    request_end(&pending->request);
    free(pending);
    *place = NULL;
}

static void finish_prediction(Link *link)
{
    Pending *pending = link->running;
    Request *request = &pending->request;
    Prediction *prediction = &pending->timed.prediction;
    ProtobufBytes reply = {0};
    if (prediction_finish(request, prediction) && !failed(&request->error))
        reply = pickle_actions(request, link->robot.module, pending->timed.moment,
                               prediction->actions, link->robot.rows);
    if (!failed(&request->error) && !link->polls[0]->is_cancelled)
        seam_keep(link->seam, &pending->timed, link->robot.rows);

    link->has_last &= !failed(&request->error);
    link->running = NULL;
    grpc_conclude(take_poll(link, 0), request, reply.bytes, reply.size);
    free(pending);
}

static void cancel_prediction(Link *link, const char *reason)
{
    if (!link->running)
        return;

    error_set(&link->running->request.error, SINEW_CANCELLED, "%s", reason);
    job_cancel(&link->running->timed.prediction.job);
    finish_prediction(link);
}

/* The client sends no observation of the ticks between, and an older one would look like a leap. */
static void break_history(Link *link, int64_t timestep)
{
    Server *server = link->client->server;
    if (server->info->observation_steps <= 1 ||
        (link->has_last && timestep == link->last_timestep + 1))
        return;

    link->client->episode++;
    if (link->has_last)
        notice(server,
               "the policy sees the last %zu ticks, but this client does not send them all, "
               "so an observation stands for those before it",
               server->info->observation_steps);
}

static void begin_prediction(Link *link)
{
    Pending *pending = link->waiting;
    Request *request = &pending->request;
    TimedObservation *timed = &pending->timed;
    const sinew_observation *observation = &timed->prediction.observation;
    break_history(link, timed->moment.timestep);
    timed->prediction.executed_rows = link->robot.rows;
    link->waiting = NULL;
    link->last_timestep = timed->moment.timestep;
    for (size_t i = 0; i < observation->state_size; i++)
        link->last_state[i] = observation->state[i];

    seam_guide(link->seam, request, timed);
    link->has_last =
        fit_frames(request, &link->robot, timed) && prediction_begin(request, &timed->prediction);
    if (link->has_last) {
        link->running = pending;
    } else {
        grpc_conclude(take_poll(link, 0), request, NULL, 0);
        free(pending);
    }
}

static void forget_robot(Link *link, const char *reason)
{
    cancel_prediction(link, reason);
    drop(&link->waiting, reason);
    region_free(&link->robot_memory);
    link->robot = (RobotSetup){0};
    link->has_last = false;
    seam_reset(link->seam);
    client_begin_episode(link->client);
}

/* gRPC gives all the channels of one process to one address the same connection. */
static bool refuse_sharing(Error *error)
{
    return fail(error, SINEW_UNSUPPORTED,
                "two robot clients share one connection, and would get each other's actions; run "
                "each in a process of its own");
}

static void take_instructions(Link *link, Request *request, const GrpcCall *call)
{
    RobotSetup robot = {0};
    forget_robot(link, "the client sent new instructions");
    if (read_robot(request, unwrap_instructions(call, &request->error), &robot)) {
        link->robot = robot;
        link->robot_memory = request->region;
        request->region = (Region){0};
    }
}

/* The rules of LeRobot's server, or NULL if the observation is to go to the policy. */
static const char *reason_to_skip(const Link *link, const TimedObservation *timed)
{
    const sinew_observation *observation = &timed->prediction.observation;
    int64_t ticks = timed->moment.timestep - link->last_timestep;

    /* The client forgets to set must_go if a chunk comes very soon after the observation, and would
     * then wait for ever. So a client that has used up its last chunk is always served. */
    bool is_starved = !link->running && ticks >= (int64_t)link->robot.rows - 1;
    if (timed->must_go || !link->has_last || is_starved)
        return NULL;
    if (ticks == 0)
        return "it has been predicted already";

    double squares = 0;
    for (size_t i = 0; i < observation->state_size; i++)
        squares += pow((double)observation->state[i] - link->last_state[i], 2);
    if (observation->state_size == 0 || sqrt(squares) >= SIMILAR_DISTANCE)
        return NULL;

    notice(link->client->server,
           "as by LeRobot's server, an observation is dropped if its state is within a distance of "
           "1 of the last predicted, until the robot has no actions left");
    return "its state is within a distance of 1 of the last predicted";
}

static void take_observation(Link *link, Request request, GrpcCall *call)
{
    Error *error = &request.error;
    Pending *pending = allocate(1, sizeof *pending, error);
    ProtobufBytes bytes = unwrap_observation(call, &request.region, error);
    if (link->is_shared)
        refuse_sharing(error);
    if (!link->robot.module)
        error_set(error, SINEW_BAD_INPUT,
                  "this connection has sent no valid policy instructions; start the client again");

    if (!pending || failed(error) ||
        !read_observation(&request, &link->robot, bytes, &pending->timed)) {
        /* It may have been the one that had to go. */
        link->has_last = false;
        grpc_conclude(call, &request, NULL, 0);
        free(pending);
        return;
    }

    pending->request = request;
    grpc_reply(call, NULL, 0);
    seam_note_observation(link->seam, pending->timed.moment.timestep);
    const char *reason = reason_to_skip(link, &pending->timed);
    if (reason) {
        drop(&pending, reason);
    } else {
        drop(&link->waiting, "a newer observation came before its turn");
        link->waiting = pending;
    }
}

static void end_polls(Link *link)
{
    bool is_ending = is_stopping(link->client->server);
    if (link->running && (is_ending || link->polls[0]->is_cancelled))
        cancel_prediction(link, is_ending ? "the server is stopping" : "the client has gone");

    for (size_t i = link->poll_count; i > (link->running ? 1 : 0); i--) {
        const GrpcCall *poll = link->polls[i - 1];
        if (poll->is_cancelled || is_ending || clock_seconds() - poll->start > IDLE_POLL_SECONDS)
            grpc_reply(take_poll(link, i - 1), NULL, 0);
    }
}

static void take_call(void *state, GrpcCall *call)
{
    Link *link = state;
    end_polls(link);
    if (call->method == GET_ACTIONS) {
        seam_note_poll(link->seam);
        link->polls[link->poll_count++] = call;
        if (link->poll_count > 1 && !link->is_shared) {
            link->is_shared = true;
            forget_robot(link, "two robot clients share one connection");
        }
        return;
    }

    Request request = request_begin(link->client, METHODS[call->method]);
    request.start = call->start;
    if (call->method == SEND_OBSERVATIONS) {
        take_observation(link, request, call);
        return;
    }

    if (link->poll_count > 0) {
        refuse_sharing(&request.error);
    } else if (call->method == READY) {
        forget_robot(link, "the client began again");
        link->is_shared = false;
    } else {
        take_instructions(link, &request, call);
    }
    grpc_conclude(call, &request, NULL, 0);
}

static void attend(void *state)
{
    Link *link = state;
    if (link->running && job_has_ended(&link->running->timed.prediction.job))
        finish_prediction(link);
    end_polls(link);

    /* As late as can be, so that it is the newest observation that runs. */
    if (link->waiting && !link->running && link->poll_count > 0)
        begin_prediction(link);
}

static void close_link(void *state)
{
    Link *link = state;
    forget_robot(link, "the connection has closed");
    seam_free(link->seam);
    free(link->last_state);
    free(link);
}

static const GrpcService SERVICE = {
    "transport.AsyncInference", METHODS, open_link, take_call, attend, close_link};

const Protocol LEROBOT_PROTOCOL = {"lerobot", "grpc", 8080, .service = &SERVICE};
