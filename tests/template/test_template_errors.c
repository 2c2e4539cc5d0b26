/* What a template that fails says. */
#include "rendering.h"

#include "base/sizes.h"

typedef struct {
    const char *source, *cause;
} Failure;

static void assert_failures(const Failure *failures, size_t count, sinew_status status)
{
    for (size_t i = 0; i < count; i++)
        assert_not_rendered(failures[i].source, NULL, status, failures[i].cause);
}

static void bad_syntax_is_a_bad_file(void **state)
{
    static const Failure failures[] = {
        {"a\r\nb\r{{ 1 + }}", "chat, line 3: expected an expression, but found \"}}\""},
        {"{{ 'a\nb\\n' }}{# \n #}{% if 1 %}", "line 3: expected \"endif\", but found the end"},
        {"{% for x in y %}\n{% endif %}", "line 2: the tag \"endif\" is unknown or out of place"},
        {"\n{{ 'a\n }}", "line 2: a string is never closed"},
        {"\n\ncaf\xe9", "line 3: the template is not valid UTF-8"},
        {"{% continue %}", "\"continue\" is outside a loop"},
    };
    (void)state;
    assert_failures(failures, COUNT_OF(failures), SINEW_BAD_FILE);
}

static void what_is_unsupported_is_refused_by_name(void **state)
{
    static const Failure failures[] = {
        {"\n{% include 'a' %}", "chat, line 2: the tag \"include\" is not supported"},
        {"{% for x in y recursive %}{% endfor %}", "a recursive loop is not supported"},
        {"{% if true %}\n{{ 1 | from_json }}{% endif %}",
         "line 2: the filter \"from_json\" is not"},
        {"\n\n{{ 'a' | wordwrap }}", "line 3: the filter \"wordwrap\" is not supported"},
        {"{{ [1] | map('urlize') | list }}", "the filter \"urlize\""},
        {"{{ 1 is prime }}", "the test \"prime\""},
        {"{{ 'a'.casefold() }}", "the method \"casefold\""},
        {"{{ cycler(1) }}", "the function \"cycler\""},
        {"{{ (1).real }}", "the attribute \"real\""},
        {"{{ {}.items }}", "printing a method"},
        {"{{ 2 ** 63 }}", "an integer beyond 64 bits"},
        {"{{ 9223372036854775808 }}", "an integer beyond 64 bits"},
        {"{{ '{:,}'.format(1000) }}", "the format \"{:,}\""},
        {"{{ strftime_now('%Q') }}", "the date format \"%Q\""},
        {"{% set g = [1] | select %}{{ g | first }}{{ g | list }}", "reading a generator twice"},
        {"{% set n = namespace() %}{% with x = 1 %}{% macro m() %}{{ x }}{% endmacro %}"
         "{% set n.m = m %}{% endwith %}{{ n.m() }}",
         "reading \"x\" after its block has ended"},
    };
    (void)state;
    assert_failures(failures, COUNT_OF(failures), SINEW_UNSUPPORTED);
}

static void what_python_raises_is_bad_input(void **state)
{
    static const Failure failures[] = {
        {"\n{{ none + 'a' }}", "chat, line 2: cannot compute None + str"},
        {"{{ message.role }}", "\"message\" is undefined"},
        {"{% macro m(x) %}\n{{ 'a' + x }}{% endmacro %}\n{{ m({}['text']) }}",
         "line 2: \"text\" is undefined"},
        {"{% for x in none %}{% endfor %}", "expected something to iterate over, but got None"},
        {"{{ [].append(1) }}", "there is no method \"append\" that a template may call"},
    };
    (void)state;
    assert_failures(failures, COUNT_OF(failures), SINEW_BAD_INPUT);
}

static void a_template_raises_its_own_message(void **state)
{
    (void)state;
    Rendering rendering;
    Error error = render_source("a{{ raise_exception('No role ' ~ 7 ~ '.') }}", NULL, &rendering);
    assert_int_equal(error.status, SINEW_BAD_INPUT);
    assert_string_equal(error.message, "No role 7.");
    assert_null(rendering.text);
    assert_not_rendered("{{ raise_exception('') }}", NULL, SINEW_BAD_INPUT, "with no message");
}

static void bad_variables_are_refused(void **state)
{
    static const Failure failures[] = {
        {"[1]", "the conversation for chat must be an object"},
        {"{\"a\": [\"caf\xe9\"]}", "is not valid UTF-8"},
        {"{\"\xc0\x80\": 1}", "is not valid UTF-8"},
        {"{\"a\": 18446744073709551615}", "has an integer beyond 64 bits"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(failures); i++) {
        json_object *typed = json_tokener_parse(failures[i].source);
        assert_not_rendered("text", typed, SINEW_BAD_INPUT, failures[i].cause);
        json_object_put(typed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_syntax_is_a_bad_file),
        cmocka_unit_test(what_is_unsupported_is_refused_by_name),
        cmocka_unit_test(what_python_raises_is_bad_input),
        cmocka_unit_test(a_template_raises_its_own_message),
        cmocka_unit_test(bad_variables_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
