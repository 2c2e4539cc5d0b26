#include "cli/options.h"

#include <stdio.h>
#include <string.h>

#include "base/sizes.h"

enum {
    LANGUAGE = COMMAND_ASK | COMMAND_INFO | COMMAND_CHECK | COMMAND_BENCH | COMMAND_SERVE,
    POLICY = COMMAND_ACT | COMMAND_INFO | COMMAND_CHECK | COMMAND_BENCH | COMMAND_SERVE,
    RUNNING = LANGUAGE | POLICY,
    OBSERVING = COMMAND_ACT | COMMAND_CHECK,
    PROMPTING = COMMAND_ASK | COMMAND_CHECK,
    FINDING = COMMAND_TOKENIZE | COMMAND_PULL,
    EVERY = RUNNING | FINDING,
    SETTING = COMMAND_SERVE << 1
};

/* A file is read only later, but any other mistake is wrong usage. */
static bool parse_versus(Arguments *arguments, char *value, void *field)
{
    Changes *versus = field;
    int length = (int)strcspn(value, "=");
    Change change = {region_format(arguments->region, arguments->error, "%.*s", length, value),
                     value[length] ? value + length + 1 : NULL};
    if (!change.name)
        return false;

    versus->items[versus->count++] = change;
    if (strcmp(change.name, "config") == 0)
        return change.value && change.value[0];

    Arguments trial = *arguments;
    Error cause = {0};
    return change_setting(&trial, change, &cause) ||
           fail(arguments->error, cause.status, "--versus: %s", cause.message);
}

#define FIELD(name) offsetof(Arguments, name)

static const Option OPTIONS[] = {
    {"--image", "NAME=FILE", COMMAND_ACT, parse_camera_image, 0,
     "a camera's frame, as JPEG, PNG or WebP; once for each camera"},
    {"--image", "[NAME=]FILE", COMMAND_CHECK, parse_image, 0, "a camera's frame, or a picture"},
    {"--image", "FILE", COMMAND_ASK, parse_image, 0, "a picture, as JPEG, PNG or WebP; may repeat"},
    {"--state", "V,V,...", OBSERVING, parse_numbers, FIELD(state),
     "the robot's state, in its units"},
    {"--environment-state", "V,V,...", OBSERVING, parse_numbers, FIELD(environment),
     "for a policy that has one"},
    {"--task", "TEXT", OBSERVING, NULL, FIELD(task), "the instruction"},
    {"--noise", "FILE.npy", OBSERVING, parse_path, FIELD(noise_path),
     "the sampler's starting point"},
    {"--seed", "N", OBSERVING | COMMAND_ASK, parse_seed, FIELD(seed),
     "for the sampler (default 0)"},
    {"--allow-missing-cameras", NULL, OBSERVING | COMMAND_SERVE, NULL, FIELD(allow_missing_cameras),
     "runs without a camera that it was trained on, if the policy can"},
    {"--plot", "FILE.png", COMMAND_ACT, parse_png_path, FIELD(plot_path),
     "draws the cameras as the policy sees them, beside the chunk"},

    {"--prompt", "TEXT", PROMPTING, NULL, FIELD(prompt), "what to ask a language model"},
    {"--prompt-file", "FILE", COMMAND_ASK, parse_path, FIELD(prompt_path),
     "the same, from a file or -"},
    {"--system", "TEXT", PROMPTING, NULL, FIELD(system), "the system message"},
    {"--raw", NULL, COMMAND_ASK, NULL, FIELD(raw), "continues the prompt, with no chat template"},
    {"--max-tokens", "N", PROMPTING, parse_positive, FIELD(request.max_tokens),
     "of the answer, at least 1"},
    {"--stop", "TEXT", COMMAND_ASK, parse_stop, FIELD(request.stop_text_count),
     "ends the answer; may repeat"},
    {"--temperature", "T", COMMAND_ASK, parse_unsigned_real, FIELD(request.temperature),
     "0 is greedy (sampling defaults to the model's own)"},
    {"--top-k", "N", COMMAND_ASK, parse_count, FIELD(request.top_k),
     "draws from the N likeliest; 0 for all"},
    {"--top-p", "0..1", COMMAND_ASK, parse_share, FIELD(request.top_p),
     "draws from the likeliest that make up this chance"},
    {"--min-p", "0..1", COMMAND_ASK, parse_share, FIELD(request.min_p),
     "drops those below this share of the best chance"},
    {"--repetition-penalty", "X", COMMAND_ASK, parse_unsigned_real,
     FIELD(request.repetition_penalty), "divides the logits of tokens seen so far"},
    {"--presence-penalty", "X", COMMAND_ASK, parse_real, FIELD(request.presence_penalty),
     "subtracted for a token in the answer"},
    {"--frequency-penalty", "X", COMMAND_ASK, parse_real, FIELD(request.frequency_penalty),
     "subtracted for each use in the answer"},
    {"--picture-tokens", "N", PROMPTING | COMMAND_SERVE, parse_positive,
     FIELD(request.max_picture_tokens), "the most for each picture (usually 1536)"},
    {"--tools", "FILE", COMMAND_ASK, parse_path, FIELD(tools_path),
     "a JSON list of functions that the model may call"},
    {"--thinking", THINKING_CHOICES, COMMAND_ASK, parse_thinking, FIELD(request.thinking),
     "whether the model reasons first (default: its template's choice)"},
    {"--template-variables", "JSON", COMMAND_ASK, NULL, FIELD(request.template_variables),
     "such as {\"date_string\": \"1 May\"}"},
    {"--logits", "FILE.npy", COMMAND_ASK, parse_path, FIELD(logits_path),
     "writes those of each choice"},
    {"--file", "FILE", COMMAND_TOKENIZE, parse_path, FIELD(text_path),
     "the text, or - for standard input"},
    {"--if-missing", NULL, COMMAND_PULL, NULL, FIELD(if_missing),
     "fetches only what other commands would, for a name or a local path"},
    {"--no-weights", NULL, COMMAND_PULL, NULL, FIELD(no_weights),
     "likewise, but only what `sinew tokenize` would"},

    {"--fps", "HZ", COMMAND_INFO, parse_positive_double, FIELD(fps),
     "a control rate above 0: measures whether the policy keeps up, and what would make it"},
    {"--reference", "FILE", COMMAND_CHECK, parse_path, FIELD(reference),
     "a recording from upstream, which holds its own inputs"},
    {"--runs", "N", COMMAND_BENCH, parse_positive, FIELD(runs),
     "timed runs (default 10; 3 for a language model)"},
    {"--warm-up", "N", COMMAND_BENCH, parse_count, FIELD(warm_up),
     "untimed runs first (default 1)"},
    {"--versus", "SETTING=VALUE", COMMAND_BENCH, parse_versus, FIELD(versus),
     "compares with this changed, or with config=FILE; may repeat"},
    {"--prompt-tokens", "N", COMMAND_BENCH, parse_positive, FIELD(prompt_tokens),
     "to prefill (default 512)"},
    {"--new-tokens", "N", COMMAND_BENCH, parse_positive, FIELD(new_tokens),
     "to decode (default 32)"},
    {"--depth", "N", COMMAND_BENCH, parse_count, FIELD(depth),
     "tokens in the context before decoding"},
    {"--profile", NULL, COMMAND_BENCH, NULL, FIELD(profile), "time and GOP/s for each operation"},

    {"--protocol", PROTOCOL_CHOICES, COMMAND_SERVE, parse_protocol, FIELD(server.protocol),
     "what the clients speak"},
    {"--host", "ADDRESS", COMMAND_SERVE, NULL, FIELD(server.host),
     "to listen on (default 127.0.0.1; 0.0.0.0 for every network)"},
    {"--port", "P", COMMAND_SERVE, parse_port, FIELD(server.port),
     "up to 65535 (default: the protocol's usual one; 0 for any free one)"},
    {"--monitor-port", "P", COMMAND_SERVE, parse_port, FIELD(server.monitor_port),
     "of health, metrics and the monitor (default: --port if HTTP, else 1000 above)"},
    {"--api-key", "KEY", COMMAND_SERVE, NULL, FIELD(server.api_key),
     "that clients must send (default: $SINEW_API_KEY, or none)"},
    {"--allow-host", "NAME,...", COMMAND_SERVE, NULL, FIELD(server.allowed_hosts),
     "further names by which clients reach this machine"},
    {"--allow-origin", "URL,...", COMMAND_SERVE, NULL, FIELD(server.allowed_origins),
     "web pages that may call the server, such as http://localhost:3000"},
    {"--max-connections", "N", COMMAND_SERVE, parse_positive, FIELD(server.max_connections),
     "open at once (default 128)"},
    {"--max-queue", "N", COMMAND_SERVE, parse_positive, FIELD(server.max_queue),
     "requests that wait for their turn (default 64)"},
    {"--task", "TEXT", COMMAND_SERVE, NULL, FIELD(task), "for requests that bring no instruction"},
    {"--seed", "N", COMMAND_SERVE, parse_seed, FIELD(seed),
     "for every request (default: an episode's count from 0)"},
    {"--fps", "N", COMMAND_SERVE, parse_positive, FIELD(server.fps),
     "the robot's control rate (default 30)"},
    {"--rtc", NULL, COMMAND_SERVE, NULL, FIELD(server.guides_seams),
     "lerobot: real-time chunking, so that a chunk starts like the last"},
    {"--rtc-horizon", "N", COMMAND_SERVE, parse_positive, FIELD(server.guidance.horizon),
     "rows that are pulled (default: the checkpoint's, or 10, or twice the delay)"},
    {"--rtc-schedule", SCHEDULE_CHOICES, COMMAND_SERVE, parse_schedule,
     FIELD(server.guidance.schedule), "how the pull fades (default: the checkpoint's, or linear)"},
    {"--rtc-weight", "X", COMMAND_SERVE, parse_positive_real, FIELD(server.guidance.max_weight),
     "the strongest pull, above 0 (default: the checkpoint's, or the solver's steps up to 10)"},
    {"--groups", "NAME=SIZE,...", COMMAND_SERVE, NULL, FIELD(server.groups),
     "groot: the state's groups in order (default: the checkpoint's)"},
    {"--action-groups", "NAME=SIZE,...", COMMAND_SERVE, NULL, FIELD(server.action_groups),
     "groot: an action's, if they differ"},
    {"--modality-keys", MODALITY_CHOICES, COMMAND_SERVE, parse_modality_form,
     FIELD(server.modality_form), "groot: describe the policy to N1.5's clients, or to later ones"},
    {"--allow-kill", NULL, COMMAND_SERVE, NULL, FIELD(server.allows_kill),
     "groot: lets any client stop the server"},

    {"--mmproj", "FILE", SETTING | RUNNING | COMMAND_TOKENIZE, parse_path, FIELD(load.mmproj),
     "the vision tower of a GGUF file"},
    {"--chat-template", "FILE", SETTING | LANGUAGE, parse_path, FIELD(load.chat_template),
     "Jinja, in place of the model's"},
    {"--context", "N", SETTING | LANGUAGE, parse_positive, FIELD(context_length),
     "the most tokens (default: the model's, up to 32768; 4096 on the NPU)"},
    {"--prefill-chunk", "N", SETTING | LANGUAGE, parse_positive, FIELD(prefill_chunk),
     "tokens that run together; the same bytes"},
    {"--threads", "N", SETTING | RUNNING, parse_positive, FIELD(load.threads),
     "at least 1 (default: one a processor, within any CPU quota)"},
    {"--precision", PRECISION_CHOICES, SETTING | RUNNING, parse_precision, FIELD(load.precision),
     "of products (default i16; i8 for a quantised decoder)"},
    {"--steps", "N", SETTING | POLICY, parse_positive, FIELD(load.solver_steps),
     "of a policy's solver, 1 to 200; changes results (default: its own)"},
    {"--actions", "K", SETTING | POLICY, parse_positive, FIELD(load.action_rows),
     "only the chunk's first K rows, at least 1; the same bytes"},
    {"--device", DEVICE_CHOICES, SETTING | RUNNING, parse_device, FIELD(load.device),
     "where to run (default auto)"},
    {"--isa", ISA_CHOICES, SETTING | RUNNING, parse_isa, FIELD(load.isa),
     "default: the best there is"},
    {"--no-fusion", NULL, SETTING | RUNNING, NULL, FIELD(diagnostics.no_fusion),
     "runs each operation on its own; the same bytes, slower"},
    {"--no-reordering", NULL, SETTING | RUNNING, NULL, FIELD(diagnostics.no_reordering),
     "leaves projections of one input apart; the same bytes"},
    {"--npu-threads", "N", SETTING | RUNNING, parse_positive, FIELD(load.npu_threads),
     "default: the NPU's hardware threads less two"},
    {"--npu-pool", "SIZE", SETTING | RUNNING, parse_size, FIELD(load.npu_pool_bytes),
     "the most memory to share, in bytes or with K, M or G"},
    {"--npu-cache", CACHE_CHOICES, SETTING | RUNNING, parse_cache, FIELD(load.npu_flush_everything),
     "what each call flushes (default by-role)"},
    {"--npu-timeout", "SECONDS", SETTING | RUNNING, parse_positive_double,
     FIELD(load.npu_timeout_seconds),
     "for one operation, before the NPU counts as hung (default 10; emulated, 600)"},
    {"--npu-programs", "FOLDER", SETTING | RUNNING, parse_path, FIELD(load.npu_program_folder),
     "holds libsinew_v68_skel.so and libsinew_v69_skel.so"},
    {"--tokenizer", "PATH", SETTING | RUNNING | FINDING, parse_path, FIELD(load.tokenizer),
     "a tokenizer.json or tokenizer.model, or its folder"},
    {"--backbone", "FOLDER", SETTING | POLICY | FINDING, parse_path, FIELD(load.backbone),
     "holds the config.json of a policy's backbone"},
    {"--base", "MODEL", SETTING | POLICY | FINDING, parse_path, FIELD(load.base),
     "what a LoRA adapter, a GR00T fine-tune or a policy's GGUF file started from"},
    {"--embodiment", "NAME", SETTING | POLICY | FINDING, NULL, FIELD(load.embodiment),
     "the robot, where a checkpoint serves several"},
    {"--statistics", "NAME", SETTING | POLICY | FINDING, NULL, FIELD(load.statistics),
     "the set to normalise with, where a checkpoint has several"},
    {"--rename", "ROBOT=POLICY,...", SETTING | POLICY, NULL, FIELD(load.rename),
     "the robot's names for the cameras, in place of the saved ones"},
    {"--trained-with", "VERSION", SETTING | POLICY | FINDING, NULL, FIELD(load.trained_with),
     "of LeRobot, such as 0.4, whose pi0 and pi0.5 had other inputs"},
    {"--config", "FILE", RUNNING, parse_path, FIELD(config_path),
     "settings, as lines such as `device = cpu`; flags win"},
    {"--json", NULL, EVERY, NULL, FIELD(json), "prints one JSON object"}};

void print_options(CommandKind command)
{
    for (const Option *option = OPTIONS; option < OPTIONS + COUNT_OF(OPTIONS); option++) {
        char usage[64];
        snprintf(usage, sizeof usage, "%s %s", option->name, option->value ? option->value : "");
        if (option->commands & command)
            printf("  %-31s %s\n", usage, option->help);
    }
}

const Option *find_option(CommandKind command, const char *word, size_t length)
{
    for (const Option *option = OPTIONS; option < OPTIONS + COUNT_OF(OPTIONS); option++)
        if ((option->commands & command) && strlen(option->name) == length &&
            strncmp(option->name, word, length) == 0)
            return option;
    return NULL;
}

const char *bare_name(const Option *option)
{
    return option->name + strlen("--");
}

bool is_setting(const Option *option)
{
    return option->commands & SETTING;
}

static bool store(Arguments *arguments, const Option *option, const char *name, char *value,
                  Error *error)
{
    void *field = (char *)arguments + option->offset;
    if (!option->value) {
        bool is_on = !value || strcmp(value, "true") == 0;
        *(bool *)field = is_on;
        return is_on || strcmp(value, "false") == 0 ||
               fail(error, SINEW_BAD_INPUT, "%s takes true or false, not \"%.200s\"", name, value);
    }

    if (!value)
        return fail(error, SINEW_BAD_INPUT, "%s takes %s", name, option->value);
    if (!option->parse) {
        *(const char **)field = value;
        return true;
    }

    arguments->cause = NULL;
    return option->parse(arguments, value, field) ||
           fail(error, SINEW_BAD_INPUT, "%s takes %s, not \"%.200s\" (%s)", name, option->value,
                value, arguments->cause ? arguments->cause : option->help);
}

bool set_option(Arguments *arguments, const Option *option, char *value, Error *error)
{
    return store(arguments, option, option->name, value, error);
}

bool change_setting(Arguments *arguments, Change change, Error *error)
{
    Listing known = {0};
    for (const Option *option = OPTIONS; option < OPTIONS + COUNT_OF(OPTIONS); option++) {
        if (!is_setting(option))
            continue;
        if (strcmp(change.name, bare_name(option)) == 0)
            return store(arguments, option, change.name, change.value, error);
        listing_add(&known, "%s", bare_name(option));
    }
    return fail(error, SINEW_BAD_INPUT, "\"%.100s\" is not a setting; those are %s", change.name,
                known.text);
}
