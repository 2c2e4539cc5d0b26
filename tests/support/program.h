/* Running the sinew program as a user would. */
#ifndef SINEW_TESTS_PROGRAM_H
#define SINEW_TESTS_PROGRAM_H

#include <json-c/json.h>

#include "support/fixture.h"

enum {
    MAX_ARGUMENTS = 32,
    EXIT_REFUSED = 1,
    EXIT_USAGE = 2
};

/* The arguments after the program's name, up to the first NULL. They are borrowed. */
typedef struct {
    const char *words[MAX_ARGUMENTS];
} Command;

#define COMMAND(...) ((Command){{__VA_ARGS__}})

Command joined(Command first, Command second);

typedef struct {
    int status; /* the exit status, or -1 after a signal */
    char *output, *errors;
} Outcome;

/* The program runs offline, unless this variable shows that HF_ENDPOINT is a test's own server. */
#define MOCK_ENDPOINT_VARIABLE "SINEW_MOCK_ENDPOINT"

Outcome run_sinew(Command command);
Outcome run_sinew_with_input(Command command, const char *text);

/* The shell's line runs the program as "$@", such as `ulimit -t 5; exec "$@" >&-`. */
Outcome run_sinew_in_shell(const char *line, Command command);
void outcome_free(Outcome outcome);

/* Requires exit 0, and each of `mentions` on standard output. */
void expect_output(Command command, Command mentions);

/* Requires exit 0 and nothing but one JSON object. Release it with json_object_put. */
json_object *expect_json(Command command);
json_object *required_field(json_object *object, const char *key);

/* By a JSON pointer, such as "/npu/threads". True is 1. */
double number_at(json_object *object, const char *pointer);
const char *text_at(json_object *object, const char *pointer);

/* Requires exit 1, no output, and one line on standard error with each of `mentions`. */
void expect_refusal(Command command, Command mentions);

/* The same of a run that is over. It frees the outcome. */
void expect_refused_outcome(Outcome outcome, Command mentions);

#endif
