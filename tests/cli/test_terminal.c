/* A conversation as a person has it, on a terminal. */
#include "support/language_fixture.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "base/strings.h"
#include "support/program.h"

#define CUE "> "

typedef struct {
    int keyboard;
    char screen[64]; /* the name of the program's end */
    pid_t program;
    char shown[1 << 16];
} Terminal;

/* It is not kept open, so that reading fails once the program has ended. */
static int open_screen(const Terminal *terminal)
{
    int screen = open(terminal->screen, O_RDWR | O_NOCTTY | O_CLOEXEC);
    require(screen >= 0, "cannot open %s", terminal->screen);
    return screen;
}

static void set_flow(const Terminal *terminal, int action)
{
    int screen = open_screen(terminal);
    assert_int_equal(tcflow(screen, action), 0);
    close(screen);
}

static void start(Terminal *terminal, Command command)
{
    terminal->keyboard = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    require(terminal->keyboard >= 0 && unlockpt(terminal->keyboard) == 0, "no terminal");
    assert_int_equal(ptsname_r(terminal->keyboard, terminal->screen, sizeof terminal->screen), 0);
    int screen = open_screen(terminal);

    struct termios settings;
    assert_int_equal(tcgetattr(screen, &settings), 0);
    settings.c_lflag &= ~(tcflag_t)ECHO;
    tcsetattr(screen, TCSANOW, &settings);

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    for (int file = STDIN_FILENO; file <= STDERR_FILENO; file++)
        posix_spawn_file_actions_adddup2(&files, screen, file);
    Command whole = joined(COMMAND(BUILD_DIR "/sinew"), command);
    char *variables[] = {"HF_HUB_OFFLINE=1", "TERM=xterm", NULL};
    assert_int_equal(posix_spawn(&terminal->program, whole.words[0], &files, NULL,
                                 (char **)whole.words, variables),
                     0);
    posix_spawn_file_actions_destroy(&files);
    close(screen);
}

static void type(const Terminal *terminal, const char *line)
{
    assert_true(dprintf(terminal->keyboard, "%s\n", line) > 0);
}

/* All that is shown up to the next cue, which starts a line. */
static const char *read_to_cue(Terminal *terminal)
{
    terminal->shown[0] = '\0';
    for (size_t length = 0; !ends_with(terminal->shown, "\n" CUE); length++) {
        require(length + 1 < sizeof terminal->shown &&
                    read(terminal->keyboard, terminal->shown + length, 1) == 1,
                "no cue came after: %s", terminal->shown);
        terminal->shown[length + 1] = '\0';
    }
    return terminal->shown;
}

static void expect_clean_exit(const Terminal *terminal)
{
    type(terminal, "/exit");
    int status;
    assert_int_equal(waitpid(terminal->program, &status, 0), terminal->program);
    assert_int_equal(status, 0);
    close(terminal->keyboard);
}

static void start_conversation(Terminal *terminal, const LanguageFixture *fixture)
{
    start(terminal, COMMAND("ask", fixture->folder.text, "--max-tokens", "20", "--threads", "1"));
    assert_non_null(strstr(read_to_cue(terminal), "Ctrl-C stops an answer"));
}

static void a_mistake_does_not_end_a_conversation(void **state)
{
    static Terminal terminal;
    start_conversation(&terminal, *state);
    type(&terminal, "/result 3");
    assert_non_null(strstr(read_to_cue(&terminal), "sinew: no call of a tool waits"));

    type(&terminal, "Hi");
    assert_null(strstr(read_to_cue(&terminal), "sinew:"));
    expect_clean_exit(&terminal);
}

/* It catches the signal only while it answers, and then only a stopped screen makes it sleep. */
static bool is_stuck_in_an_answer(const Terminal *terminal)
{
    char status[8192] = "";
    int file = open(path_format("/proc/%d/status", terminal->program).text, O_RDONLY);
    require(file >= 0 && read(file, status, sizeof status - 1) > 0, "the program has no status");
    close(file);

    const char *caught = strstr(status, "SigCgt:");
    require(caught && !strstr(status, "State:\tZ"), "the program has ended");
    return strstr(status, "State:\tS") &&
           (strtoull(caught + strlen("SigCgt:"), NULL, 16) >> (SIGINT - 1) & 1);
}

static void an_interrupt_stops_only_the_answer(void **state)
{
    static Terminal terminal;
    start_conversation(&terminal, *state);
    set_flow(&terminal, TCOOFF);
    type(&terminal, "Hi");
    while (!is_stuck_in_an_answer(&terminal))
        usleep(1000);
    kill(terminal.program, SIGINT);
    set_flow(&terminal, TCOON);
    size_t stopped = strlen(read_to_cue(&terminal));

    type(&terminal, "/reset\nHi");
    assert_true(strlen(read_to_cue(&terminal)) > stopped + strlen(CUE));
    expect_clean_exit(&terminal);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LANGUAGE_TEST(a_mistake_does_not_end_a_conversation, "qwen2"),
        LANGUAGE_TEST(an_interrupt_stops_only_the_answer, "qwen2"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
