#include "server/prediction.h"

#include <string.h>

#include "base/sizes.h"
#include "base/vector_check.h"
#include "server/cameras.h"
#include "server/log.h"
#include "server/monitor/snapshot.h"

/* That of --seed, or else the next of this episode's. */
static uint64_t next_seed(const Client *client)
{
    const ServerSettings *settings = &client->server->settings;
    return settings->has_seed ? settings->seed : client->predictions;
}

static bool run(Job *job, sinew_session *session, Error *error)
{
    Prediction *p = job->context;
    Server *server = job->client->server;
    size_t count = p->rows * server->info->action_size;
    sinew_status status =
        p->is_one_tick ? sinew_next_action(session, &p->observation, p->actions, count, error)
                       : sinew_predict(session, &p->observation, p->actions, count, error);
    if (status != SINEW_OK)
        return false;

    const sinew_session_info *last = sinew_session_describe(session);
    if (p->normalised_actions)
        memcpy(p->normalised_actions, last->normalised_actions, count * sizeof(float));
    if (last->missing_cameras > 0)
        notice(server, "running without %zu of the policy's cameras", last->missing_cameras);
    if (last->dropped_tokens > 0)
        notice(server, "a task was cut to %zu tokens, as in training", last->task_tokens);
    return true;
}

bool prediction_begin(Request *request, Prediction *p)
{
    Client *client = request->client;
    const Server *server = client->server;
    sinew_observation *observation = &p->observation;
    observation->size = sizeof *observation;
    if (failed(&request->error) || !await_ready(client, &request->error))
        return false;
    if (!match_cameras(request, observation))
        return false;

    if (server->settings.task && (!observation->task || !observation->task[0]))
        observation->task = server->settings.task;
    if (!p->has_seed)
        observation->seed = next_seed(client);
    if (observation->overlap) {
        request->overlap_rows = observation->overlap->rows;
        request->delay = observation->overlap->delay;
    }

    bool remembers = p->is_one_tick || server->info->observation_steps > 1;
    p->job = (Job){client, remembers ? SESSION_OWN : SESSION_SHARED, .run = run, .context = p};
    for (size_t i = 0; i < observation->frame_count; i++) {
        p->job.frame_width = larger(p->job.frame_width, observation->frames[i].width);
        p->job.frame_height = larger(p->job.frame_height, observation->frames[i].height);
    }

    p->rows = p->is_one_tick ? 1 : server->info->chunk_size;
    p->actions = request_allocate(request, p->rows * server->info->action_size, sizeof(float));
    return p->actions && job_submit(&p->job, &request->error);
}

bool prediction_finish(Request *request, Prediction *p)
{
    Server *server = request->client->server;
    bool succeeded = job_wait(&p->job, &request->error);
    request_count_job(request, &p->job);
    request->client->predictions += succeeded;
    if (request->error.status != SINEW_CANCELLED)
        snapshot_note_prediction(server, &p->observation, succeeded ? p->actions : NULL, p->rows,
                                 p->executed_rows);
    return succeeded;
}

bool predict_actions(Request *request, Prediction *prediction)
{
    return prediction_begin(request, prediction) && prediction_finish(request, prediction);
}

static bool hold_new_chunk(Request *request, Prediction *prediction)
{
    Client *client = request->client;
    const sinew_model_info *info = client->server->info;
    size_t count = info->chunk_size * info->action_size;
    if (!client->held_chunk)
        client->held_chunk = allocate(count, sizeof(float), &request->error);
    if (!client->held_chunk || !predict_actions(request, prediction))
        return false;

    memcpy(client->held_chunk, prediction->actions, count * sizeof(float));
    client->held_row = 0;
    client->held_rows = smaller(info->action_steps, info->chunk_size);
    return true;
}

/* The policy does not see it, but an arm whose sensors have failed must not go on moving. */
static bool check_unseen(Request *request, sinew_observation *o)
{
    const sinew_model_info *info = request->client->server->info;
    return match_cameras(request, o) &&
           check_vector("state", o->state, o->state_size, info->state_size, &request->error) &&
           check_vector("environment state", o->environment_state, o->environment_state_size,
                        info->environment_state_size, &request->error);
}

/* Where the library would only hand out a queued row, that is done here: the tick then waits for
 * no other client, and needs no session of its own. Ensembling has an action_steps of 1. */
bool next_action(Request *request, Prediction *prediction)
{
    Client *client = request->client;
    if (failed(&request->error) || !await_ready(client, &request->error))
        return false;

    const sinew_model_info *info = client->server->info;
    prediction->is_one_tick = info->observation_steps > 1 || info->action_steps == 1;
    if (prediction->is_one_tick)
        return predict_actions(request, prediction);

    if (!(client->held_row == client->held_rows ? hold_new_chunk(request, prediction)
                                                : check_unseen(request, &prediction->observation)))
        return false;

    prediction->actions = client->held_chunk + client->held_row++ * info->action_size;
    prediction->rows = 1;
    return true;
}
