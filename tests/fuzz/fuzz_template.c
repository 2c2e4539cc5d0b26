/* Jinja. The parts are a template and its variables, without which it gets the recordings'. */
#include "fuzz/support/parts.h"
#include "support/temporary.h"

#include "template/template.h"

#define FIXTURES SOURCE_DIR "/tests/fixtures/template/"

enum {
    FEW_STEPS = 30000, /* far below the real limit, at which a runaway takes seconds here */
    RANDOM_SEEDS_APART = 10
};

static Json recording;
static json_object *usual_variables;

static void seed_recorded(const char *path, size_t apart)
{
    Error error = {0};
    Json root = json_open(path, &error);
    Json templates = json_required(root, "templates");
    for (size_t i = 0; i < json_length(templates); i += apart)
        seed_text(json_text(json_required(json_item(templates, i), "source"), ""));
    require(!failed(&error), "%s", error.message);
    json_close(root);
}

static void seed_with_tools(const char *path)
{
    char *source = read_whole_file(path, NULL);
    seed_text(path_format("%s" PART_SEPARATOR "%s", source,
                          "{'tools': [{'function': {'name': 'f', 'description': '', 'parameters': "
                          "{'properties': {'n': {'type': 'integer'}}}}}], 'messages': [{'role': "
                          "'assistant', 'content': 'a', 'tool_calls': [{'function': {'name': 'f', "
                          "'arguments': {'n': 1.5}}}]}, {'role': 'tool', 'content': 'b'}]}")
                  .text);
    free(source);
}

static void write_seeds(void)
{
    seed_recorded(FIXTURES "written.json", 1);
    seed_recorded(FIXTURES "random.json", RANDOM_SEEDS_APART);
    for_each_fixture_file("tools/*.jinja", seed_with_tools);
}

static void set_up(void)
{
    static Error error;
    recording = json_open(FIXTURES "written.json", &error);
    usual_variables = json_required(json_item(json_field(recording, "inputs"), 0), "typed").value;
    require(usual_variables, "%s", error.message);
}

const FuzzPlan FUZZ_PLAN = {.longest_input = 4096,
                            .short_runs = 5000,
                            .words = (const char *const[]){PART_SEPARATOR,
                                                           "{{ ",
                                                           " }}",
                                                           "{%- ",
                                                           " -%}",
                                                           "{#",
                                                           "#}",
                                                           "{% for x in words %}",
                                                           "{% endfor %}",
                                                           "{% macro m(a=1) %}",
                                                           "{% endmacro %}",
                                                           "{% call m() %}",
                                                           "{% endcall %}",
                                                           "{% set n = namespace(x=[]) %}",
                                                           "{% set n.x = ",
                                                           "n.x",
                                                           "m()",
                                                           "caller()",
                                                           "loop",
                                                           "varargs",
                                                           "**kwargs",
                                                           "messages",
                                                           "record",
                                                           "text",
                                                           "missing",
                                                           "|safe",
                                                           "|map(",
                                                           "|list",
                                                           "[::-1]",
                                                           "[]",
                                                           "''",
                                                           "9223372036854775807",
                                                           "1e308",
                                                           "\u03a3",
                                                           "\r\n",
                                                           NULL},
                            .write_seeds = write_seeds,
                            .set_up = set_up};

static bool render(const Template *template, TemplateInput input, Rendering *rendering)
{
    Error error = {0};
    input.max_steps = FEW_STEPS;
    if (!check_outcome(template_render(template, &input, rendering, &error), &error)) {
        require(!rendering->text, "a failure has a text");
        return false;
    }

    Text text = {rendering->text, rendering->length};
    require(text_valid_length(text) == text.length && !text.bytes[text.length],
            "the text is broken");
    for (size_t i = 0; i < text.length; i++)
        require(rendering->is_typed[i] <= (input.typed != NULL), "byte %zu is marked wrongly", i);
    return true;
}

/* Who gave a variable changes the marks, and never the text. */
static void render_both_ways(const Template *template, json_object *variables)
{
    Rendering typed = {0};
    Rendering trusted = {0};
    if (render(template, (TemplateInput){.typed = variables}, &typed) &&
        render(template, (TemplateInput){.trusted = variables}, &trusted))
        require(texts_equal((Text){typed.text, typed.length}, (Text){trusted.text, trusted.length}),
                "the marks change the text");
    rendering_free(&typed);
    rendering_free(&trusted);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Text rest = {(const char *)data, size};
    Text source = take_part(&rest);
    Json own = json_parse(rest.bytes, rest.length, "variables", &(Error){0});

    Error error = {0};
    Template *template = template_parse(source.bytes, source.length, "chat", &error);
    if (check_outcome(template, &error))
        render_both_ways(template, own.value ? own.value : usual_variables);
    template_free(template);
    json_close(own);
    return 0;
}
