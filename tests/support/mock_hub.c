#include "support/mock_hub.h"

#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/temporary.h"

enum {
    BACKLOG = 8
};

static void *serve(void *context)
{
    MockPort *port = context;
    for (int connection; (connection = accept4(port->socket, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        mock_hub_answer(port, connection);
        close(connection);
    }
    return NULL;
}

static void open_port(MockHub *hub, MockPort *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    port->hub = hub;
    port->socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    require(port->socket >= 0 && bind(port->socket, (struct sockaddr *)&address, size) == 0 &&
                listen(port->socket, BACKLOG) == 0 &&
                getsockname(port->socket, (struct sockaddr *)&address, &size) == 0,
            "cannot listen on 127.0.0.1");

    port->number = ntohs(address.sin_port);
    require(pthread_create(&port->thread, NULL, serve, port) == 0, "cannot start a thread");
}

static void close_port(MockPort *port)
{
    if (port->socket < 0)
        return;

    shutdown(port->socket, SHUT_RDWR);
    pthread_join(port->thread, NULL);
    close(port->socket);
    port->socket = -1;
}

int mock_hub_set_up(void **state)
{
    static const char *const inherited[] = {"HF_HUB_CACHE",
                                            "HUGGINGFACE_HUB_CACHE",
                                            "HF_HUB_OFFLINE",
                                            "TRANSFORMERS_OFFLINE",
                                            "HF_TOKEN",
                                            "HUGGING_FACE_HUB_TOKEN",
                                            "HF_TOKEN_PATH",
                                            "HF_HUB_DISABLE_IMPLICIT_TOKEN",
                                            "HF_HUB_DISABLE_SYMLINKS",
                                            "HF_HUB_DISABLE_PROGRESS_BARS",
                                            "HF_HUB_ETAG_TIMEOUT",
                                            "HF_HUB_DOWNLOAD_TIMEOUT",
                                            "http_proxy"};
    for (size_t i = 0; i < COUNT_OF(inherited); i++)
        unsetenv(inherited[i]);

    MockHub *hub = *state = calloc(1, sizeof *hub);
    require(hub, "out of memory");
    hub->folder = temporary_folder();
    hub->commit = FIRST_COMMIT;
    open_port(hub, &hub->store);
    open_port(hub, &hub->front);

    Path endpoint = path_format("http://127.0.0.1:%d/", hub->front.number);
    setenv("HF_ENDPOINT", endpoint.text, 1);
    setenv(MOCK_ENDPOINT_VARIABLE, endpoint.text, 1);
    setenv("HF_HOME", path_format("%s/home", hub->folder.text).text, 1);
    setenv("no_proxy", "127.0.0.1", 1);
    return 0;
}

void mock_hub_stop(MockHub *hub)
{
    close_port(&hub->front);
    close_port(&hub->store);
}

int mock_hub_tear_down(void **state)
{
    MockHub *hub = *state;
    mock_hub_stop(hub);
    unsetenv(MOCK_ENDPOINT_VARIABLE);
    remove_folder(hub->folder.text);
    free(hub);
    return 0;
}

Path hub_path(const MockHub *hub, const char *file)
{
    for (const char *slash = strchr(file, '/'); slash; slash = strchr(slash + 1, '/'))
        mkdir(path_format("%s/%.*s", hub->folder.text, (int)(slash - file), file).text, S_IRWXU);
    return path_format("%s/%s", hub->folder.text, file);
}

void hub_put(const MockHub *hub, const char *file, const char *text)
{
    write_whole_file(hub_path(hub, file).text, text, strlen(text));
}

Path cache_path(const MockHub *hub, const char *model, const char *path)
{
    return path_format("%s/home/hub/models--lab--%s/%s", hub->folder.text, model, path);
}

Path cached_file(const MockHub *hub, const char *model, const char *file)
{
    Path path = path_format("snapshots/" FIRST_COMMIT "%s%s", file[0] ? "/" : "", file);
    return cache_path(hub, model, path.text);
}

void expect_pull(const char *name, Path path)
{
    expect_output(COMMAND("pull", name), COMMAND(path_format("%s\n", path.text).text));
}

void expect_cached(const MockHub *hub, const char *model, Command files, bool are_there)
{
    for (const char **file = files.words; *file; file++)
        require(is_file(cached_file(hub, model, *file).text) == are_there, "%s is %s", *file,
                are_there ? "missing" : "there");
}

void publish_apart(MockHub *hub, const Fixture *fixture, const char *part, const char *name)
{
    copy_folder(fixture_path(fixture, part).text, hub_path(hub, name).text);
    remove_folder(fixture_path(fixture, part).text);
}
