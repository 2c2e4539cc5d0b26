#include "cli/arguments.h"

#include <ctype.h>

#include "base/sizes.h"
#include "base/strings.h"
#include "cli/options.h"
#include "cli/text_file.h"
#include "server/sampling.h"

static bool apply_option(Arguments *arguments, const Option *option, char *value, Error *error)
{
    if (!option->value != !value)
        return fail(error, SINEW_BAD_INPUT, "%s takes %s", option->name,
                    option->value ? option->value : "no value");

    if (is_setting(option))
        arguments->flags.items[arguments->flags.count++] = (Change){bare_name(option), value};
    return set_option(arguments, option, value, error);
}

bool asks_for_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static Arguments defaults(Region *region, Error *error)
{
    return (Arguments){.region = region,
                       .error = error,
                       .load = {.size = sizeof(sinew_load_options)},
                       .warm_up = 1,
                       .server = default_server_settings(),
                       .request = unsettled_request()};
}

static bool check_combination(const Arguments *a, CommandKind command, Error *error)
{
    bool has_prompt = a->prompt || a->prompt_path;
    bool shapes_chat =
        a->system || a->request.template_variables || a->tools_path || a->request.thinking;
    bool has_groot_options = a->server.groups || a->server.action_groups ||
                             a->server.modality_form || a->server.allows_kill;
    const sinew_guidance *guidance = &a->server.guidance;
    bool has_guidance = guidance->horizon > 0 || guidance->schedule || guidance->max_weight > 0;
    bool reads_input = !has_prompt || (a->prompt_path && strcmp(a->prompt_path, "-") == 0);
    const sinew_load_options *load = &a->load;
    bool chooses_files = load->tokenizer || load->backbone || load->base || load->embodiment ||
                         load->statistics || load->trained_with;
    const struct {
        bool is_wrong;
        const char *message;
    } rules[] = {
        {!a->model, "MODEL is missing: name a folder, a GGUF file or a Hugging Face model"},
        {a->noise_path && a->has_seed, "give --noise or --seed, not both"},
        {a->reference && gives_inputs(a), "--reference brings its own inputs; give no others"},
        {a->prompt && a->prompt_path, "give --prompt or --prompt-file, not both"},
        {a->raw && (!has_prompt || shapes_chat),
         "--raw needs a prompt, and takes no --system, --tools, --thinking or "
         "--template-variables"},
        {a->tools_path && strcmp(a->tools_path, "-") == 0 && reads_input,
         "standard input cannot hold both the tools and the prompt"},
        {a->logits_path && !has_prompt, "--logits needs a prompt"},
        {command == COMMAND_PULL && chooses_files && !a->if_missing && !a->no_weights,
         "choices about the checkpoint need --if-missing or --no-weights"},
        {command == COMMAND_SERVE && a->server.protocol == PROTOCOL_NONE,
         "serve needs --protocol " PROTOCOL_CHOICES},
        {has_groot_options && a->server.protocol != PROTOCOL_GROOT,
         "--groups, --action-groups, --modality-keys and --allow-kill are for --protocol groot"},
        {a->server.guides_seams && a->server.protocol != PROTOCOL_LEROBOT,
         "--rtc is for --protocol lerobot, whose observations say which actions were executed"},
        {has_guidance && !a->server.guides_seams,
         "--rtc-horizon, --rtc-schedule and --rtc-weight need --rtc"},
        {command == COMMAND_TOKENIZE && !a->text_path, "tokenize needs --file FILE"}};

    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (rules[i].is_wrong)
            return fail(error, SINEW_BAD_INPUT, "%s", rules[i].message);
    return !failed(error);
}

/* Word processors turn two hyphens into an en dash or an em dash. */
static bool starts_with_dash(const char *word)
{
    return starts_with(word, "\u2013") || starts_with(word, "\u2014");
}

/* `last` is the latest option if it took a value, and else NULL. */
static void take_other_word(Arguments *arguments, const char *word, const Option *last)
{
    Error *error = arguments->error;
    bool is_option =
        word[0] == '-' && !(last && (isdigit((unsigned char)word[1]) || word[1] == '.'));
    if (asks_for_help(word))
        arguments->help = true;
    else if (is_option)
        error_set(error, SINEW_BAD_INPUT, "this command has no option %.200s", word);
    else if (starts_with_dash(word))
        error_set(error, SINEW_BAD_INPUT, "\"%.200s\" starts with a dash; type two hyphens", word);
    else if (strcmp(word, "\r") == 0)
        error_set(error, SINEW_BAD_INPUT,
                  "an argument is a carriage return; save the script with LF, and not CRLF");
    else if (!arguments->model && word[0] != '-')
        arguments->model = with_home(word, arguments->region, error);
    else if (last)
        error_set(error, SINEW_BAD_INPUT,
                  "unexpected argument \"%.200s\"; if the value of %s has spaces, put it in quotes",
                  word, last->name);
    else
        error_set(error, SINEW_BAD_INPUT, "unexpected argument \"%.200s\"", word);
}

bool parse_arguments(Arguments *arguments, CommandKind command, size_t count, char **words,
                     Region *region, Error *error)
{
    *arguments = defaults(region, error);
    arguments->images = region_allocate(region, count, sizeof(ImageArgument), error);
    arguments->stop_texts = region_allocate(region, count, sizeof(char *), error);
    arguments->flags.items = region_allocate(region, count, sizeof(Change), error);
    arguments->versus.items = region_allocate(region, count, sizeof(Change), error);
    arguments->request.stop_texts = arguments->stop_texts;

    const Option *last = NULL;
    for (size_t i = 0; i < count && !failed(error); i++) {
        char *word = words[i];
        size_t length = strcspn(word, "=");
        const Option *option = find_option(command, word, length);
        if (!option) {
            take_other_word(arguments, word, last);
            continue;
        }

        char *value = word[length] ? word + length + 1 : NULL;
        if (!value && option->value && i + 1 < count)
            value = words[++i];
        apply_option(arguments, option, value, error);
        last = value ? option : NULL;
    }

    return check_combination(arguments, command, error);
}
