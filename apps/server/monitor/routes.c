#include "server/monitor/routes.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "server/metrics.h"
#include "server/monitor/page.h"
#include "server/monitor/pictures.h"
#include "server/monitor/status.h"
#include "server/wire/memory_file.h"

#define FOLDER "/monitor/"

/* Nothing inline, nothing from elsewhere, and no string that a script can turn into markup. */
#define CONTENT_POLICY                                                                             \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src "        \
    "'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "                        \
    "require-trusted-types-for 'script'"

/* openpi's probe is /healthz, and vla-eval's and llama.cpp's is /health. */
bool route_health(HttpRequest *request)
{
    bool is_plain = http_is_get(request, "/healthz");
    if (!is_plain && !http_is_get(request, "/health"))
        return false;

    static const char *const plain[] = {"loading\n", "OK\n", "stopping\n"};
    static const char *const json[] = {"{\"status\": \"loading\"}\n", "{\"status\": \"ok\"}\n",
                                       "{\"status\": \"stopping\"}\n"};
    Phase phase = atomic_load(&request->server->phase);
    const char *body = is_plain ? plain[phase] : json[phase];
    http_reply(request, phase == PHASE_READY ? HTTP_OK : HTTP_UNAVAILABLE,
               is_plain ? TEXT_TYPE : JSON_TYPE, body, strlen(body));
    return true;
}

static void reply(HttpRequest *request, const char *type, const void *body, size_t size)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(size, (void *)body, MHD_RESPMEM_MUST_COPY);
    if (response) {
        MHD_add_response_header(response, "Content-Type", type);
        MHD_add_response_header(response, "Content-Security-Policy", CONTENT_POLICY);

        /* Or another site could show the cameras, as a picture's request names no origin. */
        MHD_add_response_header(response, "Cross-Origin-Resource-Policy", "same-origin");
    }
    http_respond(request, HTTP_OK, response);
}

static void send_written(HttpRequest *request, const char *type, void (*write)(Server *, FILE *))
{
    Error error = {0};
    MemoryFile text;
    if (memory_file_open(&text))
        write(request->server, text.file);

    if (memory_file_close(&text, &error))
        reply(request, type, text.bytes, text.size);
    else
        http_refuse(request, HTTP_UNAVAILABLE, error.message);
    free(text.bytes);
}

/* The page asks every second, so a missing picture is not logged. */
static void send_picture(HttpRequest *request)
{
    const char *digits = http_parameter(request, "index");
    bool is_number = digits && digits[0] && digits[strspn(digits, "0123456789")] == '\0';
    size_t camera = is_number ? strtoul(digits, NULL, 10) : SIZE_MAX;

    Error error = {0};
    size_t size = 0;
    uint8_t *file = camera_picture(request->server, camera, &size, &error);
    if (file)
        reply(request, "image/png", file, size);
    else
        http_reply(request, error.status == SINEW_OUT_OF_MEMORY ? HTTP_UNAVAILABLE : HTTP_NOT_FOUND,
                   TEXT_TYPE, error.message, strlen(error.message));
    free(file);
}

static const char *type_of(const char *name)
{
    if (ends_with(name, ".html"))
        return "text/html; charset=utf-8";
    if (ends_with(name, ".css"))
        return "text/css; charset=utf-8";
    return ends_with(name, ".js") ? "text/javascript; charset=utf-8" : "image/svg+xml";
}

static bool send_file(HttpRequest *request, const char *name)
{
    const PageFile *file = PAGE_FILES;
    while (file->name && strcmp(file->name, name) != 0)
        file++;

    if (file->name)
        reply(request, type_of(name), file->bytes, file->size);
    return file->name;
}

bool is_for_monitor(const HttpRequest *request)
{
    const char *path = request->path;
    return http_is_get(request, path) && !http_header(request, "Upgrade") &&
           (strcmp(path, "/") == 0 || strcmp(path, "/metrics") == 0 || starts_with(path, FOLDER));
}

bool route_monitor(HttpRequest *request)
{
    const char *path = request->path;
    if (!is_for_monitor(request))
        return false;

    if (strcmp(path, "/metrics") == 0)
        send_written(request, "text/plain; version=0.0.4; charset=utf-8", metrics_write);
    else if (strcmp(path, FOLDER "status") == 0)
        send_written(request, JSON_TYPE, status_write);
    else if (strcmp(path, FOLDER "camera") == 0)
        send_picture(request);
    else
        return send_file(request, path[1] ? path + strlen(FOLDER) : "index.html");
    return true;
}
