/* The sinew program. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "cli/commands.h"
#include "cli/hub/pull.h"
#include "cli/json_writer.h"
#include "cli/options.h"
#include "cli/process.h"
#include "cli/settings.h"

enum {
    EXIT_USAGE = 2
};

typedef struct {
    const char *name;
    CommandKind kind;
    bool (*run)(const Context *context);
    const char *help;
} Command;

/* The library says what is missing of other repositories, and `download` why it was not fetched. */
static bool find_files(const Context *context, PullScope scope, Path *path, Error *download)
{
    const Arguments *arguments = context->arguments;
    if (!resolve_model(arguments->model, scope, path, context->error))
        return false;

    if (scope == PULL_TOKENIZER || pull_adapter_base(path->text, &arguments->load, download))
        pull_policy_files(path->text, &arguments->load, download);
    return true;
}

static bool run_pull(const Context *context)
{
    const Arguments *arguments = context->arguments;
    PullScope scope = arguments->no_weights ? PULL_TOKENIZER : PULL_EVERYTHING;
    Path path;
    Error download = {0};
    if (arguments->if_missing || arguments->no_weights
            ? !find_files(context, scope, &path, &download)
            : !pull_model(arguments->model, &path, context->error))
        return false;

    if (!arguments->json) {
        if (failed(&download))
            fprintf(stderr, "sinew: warning: %s\n", download.message);
        puts(path.text);
        return true;
    }

    JsonWriter writer = {0};
    write_open(&writer, NULL, '{');
    write_text(&writer, "path", path.text);
    if (failed(&download))
        write_text(&writer, "problem", download.message);
    end_result(&writer);
    return true;
}

static const Command COMMANDS[] = {
    {"act", COMMAND_ACT, run_act, "one observation in, one action chunk out, in the robot's units"},
    {"ask", COMMAND_ASK, run_ask,
     "an answer about text and pictures; with no prompt, a conversation"},
    {"tokenize", COMMAND_TOKENIZE, run_tokenize, "the token ids of a file's exact text"},
    {"info", COMMAND_INFO, run_info,
     "inputs, sizes, memory, kernels and stages; whether it keeps up"},
    {"check", COMMAND_CHECK, run_check,
     "compares each stage with f32, or with upstream's recording"},
    {"bench", COMMAND_BENCH, run_bench, "warm timings, from raw inputs"},
    {"serve", COMMAND_SERVE, run_serve, "a server for existing robot and chat clients"},
    {"pull", COMMAND_PULL, run_pull, "downloads a model into the Hugging Face cache"}};

static bool finish_output(Error *error)
{
    int cause = fflush(stdout) != 0 ? errno : 0;
    if (!cause && !ferror(stdout))
        return true;

    /* An answer that cannot be shown is cancelled, which is not the cause. */
    if (error->status == SINEW_CANCELLED)
        *error = (Error){0};
    return fail(error, SINEW_BAD_FILE, "cannot write to standard output%s%s", cause ? ": " : "",
                cause ? strerror(cause) : "");
}

static int conclude(bool succeeded, Error *error)
{
    if (finish_output(error) && succeeded)
        return EXIT_SUCCESS;

    fprintf(stderr, "sinew: %s\n", error->message);
    return EXIT_FAILURE;
}

static int print_help(const Command *only)
{
    printf("Usage: sinew %s MODEL [OPTION]...\n\n", only ? only->name : "COMMAND");
    for (const Command *command = COMMANDS; command < COMMANDS + COUNT_OF(COMMANDS); command++)
        if (!only || command == only)
            printf("  %-9s %s\n", command->name, command->help);

    printf("\nMODEL is a checkpoint's folder or file, or a Hugging Face name.\n\n");
    if (only)
        print_options(only->kind);
    else
        printf("`sinew COMMAND --help` lists a command's options.\n");
    return conclude(true, &(Error){0});
}

static int wrong_usage(const Command *command, const Error *error)
{
    fprintf(stderr, "sinew: %s; see `sinew %s%s--help`\n", error->message,
            command ? command->name : "", command ? " " : "");
    return EXIT_USAGE;
}

static bool load_and_run(const Command *command, Context context)
{
    sinew_model *model;
    if (!load_model(&context, &model)) {
        if (command->kind == COMMAND_CHECK)
            report_check_without_model(&context);
        return false;
    }

    bool succeeded = command->run(&context);

    /* A refusal is one line, but a warning may be just why a check fails. */
    if (succeeded || command->kind == COMMAND_CHECK)
        release_model(&context);
    else
        sinew_model_free(model);
    return succeeded;
}

static bool find_and_run(const Command *command, Context context)
{
    bool needs_model = command->kind != COMMAND_TOKENIZE;
    Path path;
    Error download = {0};
    if (!find_files(&context, needs_model ? PULL_EVERYTHING : PULL_TOKENIZER, &path, &download))
        return false;

    context.path = path.text;
    bool is_given_model = needs_model && command->kind != COMMAND_SERVE;
    if (is_given_model ? load_and_run(command, context) : command->run(&context))
        return true;

    if (failed(&download) && strstr(context.error->message, "Hugging Face cache")) {
        Error both = {0};
        error_set(&both, context.error->status, "%s (%s)", context.error->message,
                  download.message);
        *context.error = both;
    }
    return false;
}

static bool run(const Command *command, Arguments *arguments, Error *error)
{
    Context context = {.arguments = arguments, .region = arguments->region, .error = error};
    if (!settle_settings(&context, arguments))
        return false;

    return command->kind == COMMAND_PULL ? command->run(&context) : find_and_run(command, context);
}

static int run_command(const Command *command, size_t count, char **words)
{
    Error error = {0};
    Region region = {0};
    Arguments arguments;
    bool is_parsed = parse_arguments(&arguments, command->kind, count, words, &region, &error);
    int status = arguments.help ? print_help(command)
                 : is_parsed    ? conclude(run(command, &arguments, &error), &error)
                                : wrong_usage(command, &error);
    region_free(&region);
    return status;
}

int main(int argc, char **argv)
{
    prepare_process(argc, argv);
    const char *name = argc > 1 ? argv[1] : "";
    if (asks_for_help(name) || strcmp(name, "help") == 0)
        return print_help(NULL);
    if (strcmp(name, "--version") == 0) {
        printf("sinew %s\n", sinew_version());
        return conclude(true, &(Error){0});
    }

    Listing known = {0};
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++) {
        if (strcmp(name, COMMANDS[i].name) == 0)
            return run_command(&COMMANDS[i], (size_t)argc - 2, argv + 2);
        listing_add(&known, "%s", COMMANDS[i].name);
    }

    Error error = {0};
    error_set(&error, SINEW_BAD_INPUT, "the command must be one of %s, not \"%.100s\"", known.text,
              name);
    return wrong_usage(NULL, &error);
}
