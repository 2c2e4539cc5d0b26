/* The table of every option. */
#ifndef SINEW_CLI_OPTIONS_H
#define SINEW_CLI_OPTIONS_H

#include "cli/values.h"

/* Without a parser, the field at `offset` is a bool if the option has no value, and else text. */
typedef struct {
    const char *name, *value;
    unsigned commands;
    OptionParser *parse;
    size_t offset;
    const char *help;
} Option;

/* By the first `length` bytes of the word. NULL if the command has no such option. */
const Option *find_option(CommandKind command, const char *word, size_t length);

/* Without its dashes. */
const char *bare_name(const Option *option);

/* Settings say how a model runs, and can also come from --config and --versus. */
bool is_setting(const Option *option);

/* `value` is NULL for a switch. */
bool set_option(Arguments *arguments, const Option *option, char *value, Error *error);

/* Here a switch also takes "true" or "false". */
bool change_setting(Arguments *arguments, Change change, Error *error);

void print_options(CommandKind command);

#endif
