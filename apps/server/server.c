#include "server/server.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/thread.h"
#include "server/engine.h"
#include "server/log.h"
#include "server/metrics.h"
#include "server/monitor/snapshot.h"
#include "server/protocol.h"
#include "server/wire/grpc.h"
#include "server/wire/http.h"
#include "server/wire/listener.h"
#include "server/wire/zeromq.h"

static Url url_of(const char *scheme, const char *host, int port)
{
    Url url;
    bool is_ipv6 = strchr(host, ':');
    snprintf(url.text, sizeof url.text, "%s://%s%.255s%s:%d", scheme, is_ipv6 ? "[" : "", host,
             is_ipv6 ? "]" : "", port);
    return url;
}

Url server_url(const Server *server)
{
    return url_of(server->protocol->scheme, server->settings.host, server->settings.port);
}

Url monitor_url(const Server *server)
{
    return url_of("http", server->settings.host, server->settings.monitor_port);
}

/* The next port is left for a second server. If the usual one is taken, any other will do. */
static Listener listen_for_monitor(const ServerSettings *settings, Error *error)
{
    if (settings->monitor_port != USUAL_PORT)
        return listen_on(settings->host, settings->monitor_port, error);

    Error taken = {0};
    int port = settings->port + MONITOR_PORT_OFFSET;
    Listener usual = listen_on(settings->host, port <= UINT16_MAX ? port : 0, &taken);
    return failed(&taken) ? listen_on(settings->host, 0, error) : usual;
}

static bool start_listening(Server *server, Error *error)
{
    ServerSettings *settings = &server->settings;
    const Protocol *protocol = server->protocol;
    int port = settings->port == USUAL_PORT ? protocol->usual_port : settings->port;
    Listener own = listen_on(settings->host, port, error);
    if (failed(error))
        return false;

    settings->port = own.port;
    server->is_loopback = own.is_loopback;
    if (protocol->service)
        server->grpc = grpc_start(server, own.socket, error);
    else if (protocol->answer)
        server->zeromq = zeromq_start(server, own.socket, error);
    else
        server->http = http_start(server, own.socket, protocol, error);
    if (failed(error))
        return false;

    if (server->http &&
        (settings->monitor_port == USUAL_PORT || settings->monitor_port == own.port)) {
        settings->monitor_port = own.port;
        return true;
    }

    Listener monitor = listen_for_monitor(settings, error);
    if (failed(error))
        return false;

    settings->monitor_port = monitor.port;
    server->monitor = http_start(server, monitor.socket, NULL, error);
    return server->monitor;
}

Server *server_create(const ServerSettings *settings, Error *error)
{
    const Protocol *protocol = find_protocol(settings->protocol);
    if (protocol->check && !protocol->check(settings, error))
        return NULL;

    Server *server = allocate(1, sizeof *server, error);
    if (!server)
        return NULL;

    server->settings = *settings;
    server->protocol = protocol;
    server->metrics = metrics_create(error);
    server->snapshot = snapshot_create(error);
    server->notices = notices_create(error);
    server->engine = engine_start(server, error);
    if (!failed(error))
        return server;

    server_free(server);
    return NULL;
}

Server *server_start(const ServerSettings *settings, Error *error)
{
    /* Threads inherit the mask, which leaves signals to the caller, and a broken pipe to no one. */
    sigset_t previous = block_signals();
    Server *server = server_create(settings, error);
    bool is_started = server && start_listening(server, error);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (is_started)
        return server;

    server_free(server);
    return NULL;
}

static bool warm_up(Job *job, sinew_session *session, Error *error)
{
    Server *server = job->client->server;
    server->threads = sinew_session_describe(session)->threads;
    if (server->info->language) {
        const sinew_answer *answer;
        sinew_request request = {.size = sizeof request, .text = "Hi", .max_tokens = 2};
        sinew_generate(session, &request, &answer, error);
    } else {
        size_t count = server->info->chunk_size * server->info->action_size;
        float *chunk = allocate(count, sizeof *chunk, error);
        if (chunk)
            sinew_predict(session, job->context, chunk, count, error);
        free(chunk);
    }

    sinew_session_reset(session);
    return !failed(error);
}

static bool check_kind(const Server *server, Error *error)
{
    if (server->protocol->serves_language == (server->info->language != NULL))
        return true;
    return fail(error, SINEW_BAD_INPUT, "%s",
                server->info->language
                    ? "this is a language model, not a robot policy; use --protocol openai"
                    : "this is a robot policy, and the openai protocol serves language models");
}

bool server_take_model(Server *server, const sinew_model *model, const sinew_observation *sample,
                       Error *error)
{
    server->model = model;
    server->info = sinew_model_describe(model);
    if (!check_kind(server, error) ||
        (server->protocol->prepare && !server->protocol->prepare(server, error)))
        return false;

    /* A policy that cannot take an overlap says why, even to one of no rows. */
    sinew_overlap empty = {.size = sizeof empty, .guidance = server->settings.guidance};
    sinew_observation observation = *sample;
    if (server->settings.guides_seams)
        observation.overlap = &empty;

    Client *client = client_create(server, NO_SOCKET, error);
    Job job = {.client = client, .run = warm_up, .context = &observation};
    bool is_warm = client && job_run(&job, error);
    client_close(client);

    Phase loading = PHASE_LOADING;
    return is_warm && (atomic_compare_exchange_strong(&server->phase, &loading, PHASE_READY) ||
                       refuse_as_stopping(error));
}

void server_free(Server *server)
{
    if (!server)
        return;

    server_begin_stopping(server);
    grpc_stop(server->grpc);
    zeromq_stop(server->zeromq);
    http_stop(server->http);
    http_stop(server->monitor);
    engine_stop(server->engine);

    if (server->protocol_state && server->protocol->release)
        server->protocol->release(server->protocol_state);
    notices_free(server->notices);
    snapshot_free(server->snapshot);
    metrics_free(server->metrics);
    free(server);
}
