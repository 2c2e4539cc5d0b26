#include "server/clients/served.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/temporary.h"

static const char PROGRAM[] = BUILD_DIR "/sinew";

enum {
    PATIENCE_SECONDS = 60,
    RETRY_MILLISECONDS = 5
};

/* If `output` is negative, standard output goes to the log. */
static Served start_program(const char *model, const char *protocol, Command options, int output)
{
    setenv("HF_HUB_OFFLINE", "1", 1);
    unsetenv("SINEW_API_KEY");
    Command command = joined(COMMAND(PROGRAM, "serve", model, "--protocol", protocol, "--port", "0",
                                     "--monitor-port", "0"),
                             options);
    Served served = {.folder = temporary_folder()};
    int log = open(path_format("%s/log", served.folder.text).text, O_WRONLY | O_CREAT | O_CLOEXEC,
                   S_IRUSR | S_IWUSR);
    require(log >= 0, "cannot make the log");

    served.process = fork();
    require(served.process >= 0, "cannot fork");
    if (served.process > 0) {
        close(log);
        return served;
    }

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(output < 0 ? log : output, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    execv(PROGRAM, (char **)command.words);
    _exit(EXIT_FAILURE);
}

Served begin_serving(const char *model, const char *protocol, Command options)
{
    static const char before_port[] = "monitor on http://127.0.0.1:";
    Served served = start_program(model, protocol, joined(COMMAND("--json"), options), -1);
    for (int waited = 0; served.monitor_port == 0; waited += RETRY_MILLISECONDS) {
        poll(NULL, 0, RETRY_MILLISECONDS);
        char *log = served_log(&served);
        require(waited < PATIENCE_SECONDS * 1000, "it does not listen: %s", log);
        const char *found = strstr(log, before_port);
        if (found && strchr(found, '\n'))
            served.monitor_port = (int)strtol(found + strlen(before_port), NULL, 10);
        free(log);
    }
    return served;
}

Served serve_until_line(const char *model, const char *protocol, Command options, ReadyLine *line)
{
    int ends[2];
    require(pipe2(ends, O_CLOEXEC) == 0, "cannot make a pipe");
    Served served = start_program(model, protocol, options, ends[1]);
    close(ends[1]);

    FILE *output = fdopen(ends[0], "r");
    require(output && fgets(line->text, sizeof line->text, output), "it did not start: %s",
            served_log(&served));
    fclose(output);
    return served;
}

Served serve(const char *model, const char *protocol, Command options)
{
    ReadyLine line;
    Served served = serve_until_line(model, protocol, joined(COMMAND("--json"), options), &line);
    json_object *ready = json_tokener_parse(line.text);
    served.port = (int)number_at(ready, "/port");
    served.monitor_port = (int)number_at(ready, "/monitor_port");
    json_object_put(ready);
    return served;
}

char *stop_and_read_log(Served served)
{
    int status;
    kill(served.process, SIGTERM);
    require(waitpid(served.process, &status, 0) == served.process, "cannot wait for the server");

    char *log = served_log(&served);
    require(WIFEXITED(status) && WEXITSTATUS(status) == 0, "the server ended with status %#x: %s",
            status, log);
    remove_folder(served.folder.text);
    return log;
}

void stop_serving(Served served)
{
    free(stop_and_read_log(served));
}

char *served_log(const Served *served)
{
    return read_whole_file(path_format("%s/log", served->folder.text).text, NULL);
}

void expect_logged(const Served *served, const char *text)
{
    char *log = served_log(served);
    require(strstr(log, text), "the log lacks '%s': %s", text, log);
    free(log);
}

HttpReply http_call(int port, const char *path, Command headers, const char *body)
{
    HttpReply reply = {0};
    size_t header_size;
    FILE *header_file = open_memstream(&reply.headers, &header_size);
    FILE *body_file = open_memstream(&reply.body, &reply.size);
    struct curl_slist *lines = NULL;
    for (const char **line = headers.words; *line; line++)
        lines = curl_slist_append(lines, *line);

    Path url = path_format("http://127.0.0.1:%d%s", port, path);
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, url.text);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, lines);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, header_file);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, body_file);
    if (body)
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);
    curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply.status);

    curl_easy_cleanup(curl);
    curl_slist_free_all(lines);
    fclose(header_file);
    fclose(body_file);
    return reply;
}

void http_reply_free(HttpReply reply)
{
    free(reply.headers);
    free(reply.body);
}

double metric(const Served *served, const char *name)
{
    HttpReply reply = http_call(served->monitor_port, "/metrics", COMMAND(NULL), NULL);
    Path start = path_format("\n%s ", name);
    const char *line = strstr(reply.body, start.text);
    require(line, "there is no %s in: %s", name, reply.body);

    double value = strtod(line + strlen(start.text), NULL);
    http_reply_free(reply);
    return value;
}

void await_metric(const Served *served, const char *name, double value)
{
    for (int waited = 0; metric(served, name) != value; waited += RETRY_MILLISECONDS) {
        require(waited < PATIENCE_SECONDS * 1000, "%s stays at %g, not %g", name,
                metric(served, name), value);
        poll(NULL, 0, RETRY_MILLISECONDS);
    }
}

int dial(int port)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    int made = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    require(made >= 0 && connect(made, (struct sockaddr *)&address, sizeof address) == 0,
            "cannot connect to port %d", port);
    setsockopt(made, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(made, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return made;
}

void send_all(int socket, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t sent = send(socket, (const char *)bytes + done, size - done, MSG_NOSIGNAL);
        require(sent > 0, "cannot send");
        done += (size_t)sent;
    }
}
