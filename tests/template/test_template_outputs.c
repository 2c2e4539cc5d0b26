/* Rendering against recordings of transformers. An argument names another file of them. */
#include <stdio.h>
#include <string.h>

#include "support/fixture_test.h"
#include "support/temporary.h"

#include "template/find.h"

#define FIXTURES SOURCE_DIR "/tests/fixtures/template/"

/* The recorded inputs have the first only in typed strings, and the second only in trusted ones. */
#define TYPED_SIGN "\u00a4"
#define TRUSTED_SIGN "\u00ac"

typedef struct {
    size_t equal, raised, refused, wrong;
} Tally;

static TemplateInput input_from(Json variables)
{
    struct tm date = {3, 5, 9, .tm_mday = 7, .tm_mon = 2, .tm_year = 2025 - 1900, .tm_isdst = -1};
    return (TemplateInput){json_field(variables, "trusted").value,
                           json_field(variables, "typed").value, .now = mktime(&date)};
}

static bool is_marked_rightly(const Rendering *rendering)
{
    for (size_t i = 0; i + 1 < rendering->length; i++) {
        bool is_typed = memcmp(rendering->text + i, TYPED_SIGN, 2) == 0;
        bool is_trusted = memcmp(rendering->text + i, TRUSTED_SIGN, 2) == 0;
        if ((is_typed || is_trusted) &&
            (rendering->is_typed[i] != is_typed || rendering->is_typed[i + 1] != is_typed))
            return false;
    }
    return true;
}

static bool is_equal(const Rendering *rendering, json_object *expected)
{
    return expected && rendering->length == (size_t)json_object_get_string_len(expected) &&
           memcmp(rendering->text, json_object_get_string(expected), rendering->length + 1) == 0;
}

static void check_template(Json recorded, Json inputs, Tally *tally)
{
    const char *name = json_text(json_required(recorded, "name"), "");
    const char *source = json_text(json_required(recorded, "source"), "");
    bool may_refuse = json_flag(json_required(recorded, "may_refuse"), false);
    Error parse_error = {0};
    Template *template = template_parse(source, strlen(source), name, &parse_error);

    for (size_t i = 0; i < json_length(inputs); i++) {
        json_object *expected = json_item(json_required(recorded, "outputs"), i).value;
        TemplateInput input = input_from(json_item(inputs, i));
        Error error = parse_error;
        Rendering rendering = {0};
        bool is_rendered = template && template_render(template, &input, &rendering, &error);

        if (is_rendered && is_equal(&rendering, expected) && is_marked_rightly(&rendering)) {
            tally->equal++;
        } else if (!is_rendered && !expected) {
            tally->raised++;
        } else if (!is_rendered && may_refuse) {
            tally->refused++;
            printf("refused: %s\n", error.message);
        } else {
            tally->wrong++;
            printf("%s, input %zu: %.300s\n  expected: %s\n  got:      %s\n", name, i, source,
                   expected ? json_object_get_string(expected) : "an error",
                   is_rendered ? rendering.text : error.message);
        }
        rendering_free(&rendering);
    }
    template_free(template);
}

static void outputs_are_those_of_transformers(void **state)
{
    Error error = {0};
    Json root = json_open(*state, &error);
    Json templates = json_required(root, "templates");
    Tally tally = {0};
    for (size_t i = 0; i < json_length(templates); i++)
        check_template(json_item(templates, i), json_required(root, "inputs"), &tally);

    printf("%zu templates: %zu outputs equal, %zu errors in both, %zu refused, %zu wrong\n",
           json_length(templates), tally.equal, tally.raised, tally.refused, tally.wrong);
    json_close(root);
    assert_string_equal(error.message, "");
    assert_int_equal(tally.wrong, 0);
    assert_true(tally.equal > 20 * tally.refused);
}

static void a_file_may_be_saved_on_windows(void **state)
{
    (void)state;
    static const char source[] =
        "\xef\xbb\xbf  {% if 1 %}\r\na{{ 'b\r\nc' }}\r\n{% endif %}\r\nd\r\n";
    Path folder = temporary_folder();
    write_whole_file(path_format("%s/chat_template.jinja", folder.text).text, source,
                     strlen(source));

    Error error = {0};
    Rendering rendering;
    Template *template = template_find(folder.text, folder.text, &error, &error);
    require(template && template_render(template, &(TemplateInput){0}, &rendering, &error), "%s",
            error.message);
    assert_string_equal(rendering.text, "ab\nc\nd");
    rendering_free(&rendering);
    template_free(template);
    remove_folder(folder.text);
}

int main(int count, char **arguments)
{
    const struct CMUnitTest given[] = {
        cmocka_unit_test_prestate(outputs_are_those_of_transformers, arguments[count - 1]),
    };
    const struct CMUnitTest fixtures[] = {
        cmocka_unit_test_prestate(outputs_are_those_of_transformers, FIXTURES "written.json"),
        cmocka_unit_test_prestate(outputs_are_those_of_transformers, FIXTURES "random.json"),
        cmocka_unit_test(a_file_may_be_saved_on_windows),
    };
    return count > 1 ? cmocka_run_group_tests(given, NULL, NULL)
                     : cmocka_run_group_tests(fixtures, NULL, NULL);
}
