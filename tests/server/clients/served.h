/* Running `sinew serve` as a user would, on free ports of the loopback. */
#ifndef SINEW_TESTS_SERVED_H
#define SINEW_TESTS_SERVED_H

#include <sys/types.h>

#include "support/program.h"

#define DEMO_POLICY SOURCE_DIR "/examples/tabletop/policy"
#define OUTCOME(name) "sinew_requests_total{outcome=\"" name "\"}"

typedef struct {
    pid_t process;
    int port, monitor_port;
    Path folder;
} Served;

/* Returns once it is ready. It dies with the test's program, whatever becomes of that. */
Served serve(const char *model, const char *protocol, Command options);

/* The same, but it returns once it listens, with only monitor_port set. Its standard output also
 * goes to the log. */
Served begin_serving(const char *model, const char *protocol, Command options);

typedef struct {
    char text[4096];
} ReadyLine;

/* Returns at its first line of standard output, with neither port set. */
Served serve_until_line(const char *model, const char *protocol, Command options, ReadyLine *line);

/* Requires a clean exit on SIGTERM. */
void stop_serving(Served served);

/* The same, and it returns the whole log. Release that with free(). */
char *stop_and_read_log(Served served);

/* Its standard error so far. Release with free(). */
char *served_log(const Served *served);
void expect_logged(const Served *served, const char *text);

typedef struct {
    long status; /* 0 if there was no reply */
    char *headers, *body;
    size_t size;
} HttpReply;

/* A GET, or with a body a POST. Each of `headers` is a whole line, such as "Origin: null". */
HttpReply http_call(int port, const char *path, Command headers, const char *body);
void http_reply_free(HttpReply reply);

/* By its name and labels, as the page has them. */
double metric(const Served *served, const char *name);
void await_metric(const Served *served, const char *name, double value);

/* A connected TCP socket, whose reads give up after a minute. */
int dial(int port);
void send_all(int socket, const void *bytes, size_t size);

#endif
