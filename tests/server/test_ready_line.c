/* What a supervisor relies on: the line that says where the server listens, and the loopback. */
#include "server/clients/served.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "support/language_fixture.h"

/* The kernel's own list shows the address that was bound, whatever the server says of it. */
static bool listens_on_loopback(int port)
{
    char line[256];
    bool is_found = false;
    Path listener = path_format(": %08X:%04X 00000000:0000 0A", htonl(INADDR_LOOPBACK), port);
    FILE *sockets = fopen("/proc/net/tcp", "r");
    require(sockets, "cannot list the sockets");
    while (!is_found && fgets(line, sizeof line, sockets))
        is_found = strstr(line, listener.text);
    fclose(sockets);
    return is_found;
}

static void each_protocol_announces_itself_on_the_loopback(void **state)
{
    static const struct {
        const char *protocol, *before_port, *after_port;
    } cases[] = {{"lerobot", "sinew: ready: lerobot on grpc://127.0.0.1:", "\n"},
                 {"openpi", "sinew: ready: openpi on ws://127.0.0.1:", "\n"},
                 {"vla-eval", "sinew: ready: vla-eval on ws://127.0.0.1:", "\n"},
                 {"openai", "sinew: ready: openai on http://127.0.0.1:", "\n"},
                 {"groot", "Server is ready and listening on tcp://127.0.0.1:", "\n"},
                 {"vla", "vla-server: bound to tcp://127.0.0.1:", ". ready.\n"}};
    const LanguageFixture *fixture = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ReadyLine line;
        bool is_chat = strcmp(cases[i].protocol, "openai") == 0;
        Served served = serve_until_line(is_chat ? fixture->folder.text : DEMO_POLICY,
                                         cases[i].protocol, COMMAND(NULL), &line);

        char *end;
        size_t length = strlen(cases[i].before_port);
        require(strncmp(line.text, cases[i].before_port, length) == 0, "it said %s", line.text);
        int port = (int)strtol(line.text + length, &end, 10);
        assert_string_equal(end, cases[i].after_port);
        assert_true(listens_on_loopback(port));
        stop_serving(served);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LANGUAGE_TEST(each_protocol_announces_itself_on_the_loopback, "llama")};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
