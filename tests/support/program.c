#include "support/program.h"

#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/temporary.h"

#define PROGRAM BUILD_DIR "/sinew"

Command joined(Command first, Command second)
{
    size_t count = 0;
    while (first.words[count])
        count++;

    for (const char **word = second.words; *word; word++) {
        require(count + 1 < MAX_ARGUMENTS, "too many arguments");
        first.words[count++] = *word;
    }
    return first;
}

static int run_redirected(Command whole, const char *input, const char *output, const char *errors)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, input, O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output, O_WRONLY | O_CREAT, S_IRWXU);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, errors, O_WRONLY | O_CREAT, S_IRWXU);

    pid_t child;
    int problem = posix_spawn(&child, whole.words[0], &files, NULL, (char **)whole.words, environ);
    posix_spawn_file_actions_destroy(&files);
    require(!problem, "cannot run " PROGRAM ": %s", strerror(problem));

    int status;
    require(waitpid(child, &status, 0) == child, "cannot wait for " PROGRAM);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/* No test may reach a real hub, whatever endpoint its user has set. */
static void stay_offline_without_a_mock(void)
{
    const char *endpoint = getenv("HF_ENDPOINT");
    const char *mock = getenv(MOCK_ENDPOINT_VARIABLE);
    if (!endpoint || !mock || strcmp(endpoint, mock) != 0)
        setenv("HF_HUB_OFFLINE", "1", 1);
}

static Outcome run_whole(Command command, const char *text)
{
    stay_offline_without_a_mock();
    Path folder = temporary_folder();
    Path output = path_format("%s/output", folder.text);
    Path errors = path_format("%s/errors", folder.text);
    Path input = path_format("%s/input", folder.text);
    write_whole_file(input.text, text, strlen(text));

    Outcome outcome = {.status = run_redirected(command, input.text, output.text, errors.text)};
    outcome.output = read_whole_file(output.text, NULL);
    outcome.errors = read_whole_file(errors.text, NULL);
    remove_folder(folder.text);
    return outcome;
}

Outcome run_sinew(Command command)
{
    return run_sinew_with_input(command, "");
}

Outcome run_sinew_with_input(Command command, const char *text)
{
    return run_whole(joined(COMMAND(PROGRAM), command), text);
}

Outcome run_sinew_in_shell(const char *line, Command command)
{
    const char *program = PROGRAM;
    return run_whole(joined(COMMAND("/bin/sh", "-c", line, "sh", program), command), "");
}

void outcome_free(Outcome outcome)
{
    free(outcome.output);
    free(outcome.errors);
}

static Outcome expect_status(Outcome outcome, int status)
{
    require(outcome.status == status, "exit %d, expected %d: %s%s", outcome.status, status,
            outcome.errors, outcome.output);
    return outcome;
}

static void expect_mentions(const char *text, Command mentions)
{
    for (const char **word = mentions.words; *word; word++)
        require(strstr(text, *word), "'%s' is missing from: %s", *word, text);
}

void expect_output(Command command, Command mentions)
{
    Outcome outcome = expect_status(run_sinew(command), EXIT_SUCCESS);
    expect_mentions(outcome.output, mentions);
    outcome_free(outcome);
}

json_object *expect_json(Command command)
{
    Outcome outcome = expect_status(run_sinew(command), EXIT_SUCCESS);
    json_tokener *parser = json_tokener_new();
    json_tokener_set_flags(parser, JSON_TOKENER_STRICT);
    json_object *object = json_tokener_parse_ex(parser, outcome.output, -1);
    require(json_object_is_type(object, json_type_object), "not one object: %s", outcome.output);

    json_tokener_free(parser);
    outcome_free(outcome);
    return object;
}

json_object *required_field(json_object *object, const char *key)
{
    json_object *field = json_object_object_get(object, key);
    require(field, "no %s in %s", key, json_object_to_json_string(object));
    return field;
}

static json_object *field_at(json_object *object, const char *pointer)
{
    json_object *field = NULL;
    json_pointer_get(object, pointer, &field);
    require(field, "no %s in %s", pointer, json_object_to_json_string(object));
    return field;
}

double number_at(json_object *object, const char *pointer)
{
    return json_object_get_double(field_at(object, pointer));
}

const char *text_at(json_object *object, const char *pointer)
{
    return json_object_get_string(field_at(object, pointer));
}

void expect_refusal(Command command, Command mentions)
{
    expect_refused_outcome(run_sinew(command), mentions);
}

void expect_refused_outcome(Outcome outcome, Command mentions)
{
    expect_status(outcome, EXIT_REFUSED);
    const char *line_end = strchr(outcome.errors, '\n');
    require(line_end && !line_end[1], "not one line: %s", outcome.errors);
    assert_string_equal(outcome.output, "");
    expect_mentions(outcome.errors, mentions);
    outcome_free(outcome);
}
