/* The keys of the program's JSON, with their types, and the server's routes and metrics, are those
 * of keys.txt. Each robot protocol is another project's, and has its own test. */
#include <stdio.h>
#include <string.h>

#include "base/strings.h"
#include "server/clients/served.h"
#include "support/language_fixture.h"
#include "support/program_inputs.h"
#include "support/scripted.h"
#include "support/stand_in.h"
#include "support/temporary.h"

#define HERE SOURCE_DIR "/tests/promises"
#define ON_STAND_IN "--device", "hexagon"
#define BRIEF "--runs", "1", "--warm-up", "0", "--profile"

static const char POLICY[] = DEMO_POLICY;

static void list_keys(FILE *list, const char *path, json_object *value);

/* NOLINTBEGIN(misc-no-recursion): the depth is that of our own output */
static void list_fields(FILE *list, const char *path, json_object *object)
{
    for (struct lh_entry *field = json_object_get_object(object)->head; field; field = field->next)
        list_keys(list, path_format("%s.%s", path, (const char *)lh_entry_k(field)).text,
                  lh_entry_v(field));
}

static void list_keys(FILE *list, const char *path, json_object *value)
{
    json_type type = json_object_get_type(value);
    if (ends_with(path, "per_packet"))
        type = json_type_double; /* it is null unless QEMU counts them */

    /* The keys within these two depend on the machine and on the tool. */
    if (type == json_type_object && !ends_with(path, ".system") && !ends_with(path, ".arguments"))
        list_fields(list, path, value);
    else if (type == json_type_array)
        for (size_t i = 0; i < json_object_array_length(value); i++)
            list_keys(list, path_format("%s[]", path).text, json_object_array_get_idx(value, i));
    else if (type != json_type_null)
        fprintf(list, "%s %s\n", path,
                type == json_type_int || type == json_type_double ? "number"
                                                                  : json_type_to_name(type));
}
/* NOLINTEND(misc-no-recursion) */

static void list_text(FILE *list, const char *name, const char *text)
{
    json_object *value = json_tokener_parse(text);
    require(value, "%s gave no JSON: %s", name, text);
    list_keys(list, path_format("%s ", name).text, value);
    json_object_put(value);
}

static void list_output(FILE *list, Command command)
{
    Outcome outcome = run_sinew(joined(command, COMMAND("--json")));
    require(*outcome.output, "%s printed nothing: %s", command.words[0], outcome.errors);
    list_text(list, command.words[0], outcome.output);
    outcome_free(outcome);
}

static void list_policy_commands(FILE *list)
{
    Fixture *fixture = fixture_open("smolvla_basic");
    const char *folder = fixture->folder.text;
    Path recording = fixture_path(fixture, "recording.safetensors");
    list_output(list, joined(act_command(fixture, &fixture->observation), COMMAND(ON_STAND_IN)));
    list_output(list, COMMAND("info", POLICY, "--rename", "front=top", ON_STAND_IN));
    list_output(list, COMMAND("info", POLICY, "--fps", "1e9", "--steps", "1", "--device", "cpu"));
    list_output(list, COMMAND("check", folder, "--reference", recording.text, "--steps", "3",
                              "--actions", "4", "--precision", "i8", "--device", "cpu"));
    list_output(list, COMMAND("check", POLICY, ON_STAND_IN));
    list_output(list, COMMAND("bench", POLICY, BRIEF, ON_STAND_IN, "--versus", "steps=1"));
    list_output(list, COMMAND("pull", POLICY, "--if-missing", "--tokenizer", "nobody/nothing"));
    fixture_close(fixture);

    stand_in_start((StandIn){.dies_at = 1});
    list_output(list, COMMAND("check", POLICY, ON_STAND_IN));
    stand_in_start((StandIn){0});
}

static void list_language_commands(FILE *list)
{
    LanguageFixture *fixture = language_fixture_open("smolvlm_unsplit");
    const char *folder = fixture->folder.text;
    list_output(list, COMMAND("info", folder, ON_STAND_IN));
    list_output(list, COMMAND("check", folder, "--max-tokens", "2", ON_STAND_IN));
    list_output(list, COMMAND("bench", folder, BRIEF, ON_STAND_IN, "--prompt-tokens", "8",
                              "--new-tokens", "2", "--versus", "no-fusion=true"));
    list_output(list, COMMAND("tokenize", folder, "--file", HERE "/compare"));
    language_fixture_close(fixture);
}

static void list_metrics(FILE *list, char *page)
{
    for (char *line = strsep(&page, "\n"); line; line = strsep(&page, "\n"))
        if (starts_with(line, "# TYPE "))
            fprintf(list, "metric %s\n", line + strlen("# TYPE "));
        else if (starts_with(line, "sinew_requests_total{"))
            fprintf(list, "metric %.*s\n", (int)strcspn(line, " "), line);
}

static void list_route(FILE *list, const Served *served, const char *path, const char *body)
{
    HttpReply reply = http_call(served->port, path, COMMAND(NULL), body);
    Path name = path_format("%s %s", body ? "POST" : "GET", path);
    fprintf(list, "%s gives %ld\n", name.text, reply.status);
    if (reply.body[0] == '{')
        list_text(list, name.text, reply.body);
    if (strcmp(path, "/metrics") == 0)
        list_metrics(list, reply.body);
    http_reply_free(reply);
}

static void list_routes(FILE *list, const char *model)
{
    Served served = serve(model, "openai", COMMAND("--device", "cpu"));
    list_route(list, &served, "/v1/chat/completions",
               "{\"messages\": [{\"role\": \"user\", \"content\": \"Up\"}], \"logprobs\": true, "
               "\"top_logprobs\": 1, \"tools\": [{\"type\": \"function\", \"function\": "
               "{\"name\": \"lift\"}}]}");
    list_route(list, &served, "/v1/chat/completions", "{}");
    list_route(list, &served, "/v1/completions", "{\"prompt\": \"<asked>\"}");

    static const char *const pages[] = {"/", "/health", "/healthz", "/metrics", "/v1/models"};
    for (size_t i = 0; i < COUNT_OF(pages); i++)
        list_route(list, &served, pages[i], NULL);
    stop_serving(served);

    served = begin_serving(model, "openai", COMMAND("--device", "cpu"));
    await_metric(&served, "sinew_ready", 1);
    char *log = stop_and_read_log(served);
    list_text(list, "serve", strchr(log, '{'));
    free(log);
}

static void list_tool_calls(FILE *list)
{
    static const char call[] =
        "\n<tool_call>{\"name\": \"lift\", \"arguments\": {\"mm\": 5}}</tool_call>";
    static const char *const script[] = {"<asked>", "<think>\nLow\n</think>\n\n", "Wait", call, "",
                                         NULL};
    char *own = read_whole_file(TOOL_FIXTURES "envelope.jinja", NULL);
    Path template = path_format("%s{{ '<asked>' if add_generation_prompt and tools }}", own);
    free(own);

    static const char lift[] = "[{\"name\": \"lift\"}]";
    Path folder = write_scripted_model(template.text, script);
    Path tools = path_format("%s/tools.json", folder.text);
    write_whole_file(tools.text, lift, strlen(lift));
    list_output(list,
                COMMAND("ask", folder.text, "--tools", tools.text, "--prompt", "Up", ON_STAND_IN));
    list_routes(list, folder.text);
    remove_folder(folder.text);
}

static void every_key_is_kept(void **state)
{
    (void)state;
    Path folder = temporary_folder();
    Path actual = path_format("%s/keys.txt", folder.text);
    FILE *list = fopen(actual.text, "w");
    require(list, "cannot write %s", actual.text);

    stand_in_start((StandIn){0});
    list_policy_commands(list);
    list_language_commands(list);
    list_tool_calls(list);
    assert_int_equal(fclose(list), 0);

    Path compare = path_format("'%s/compare' '%s/keys.txt' '%s'", HERE, HERE, actual.text);
    assert_int_equal(system(compare.text), 0);
    remove_folder(folder.text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_key_is_kept)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
