/* The mappings of a YAML file as JSON. */
#include "support/refusal.h"

#include "base/sizes.h"
#include "format/yaml.h"

static void mappings_and_scalars_are_read(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "{}"},
        {"\xef\xbb\xbfkey: 1\r\n", "{'key':1}"},
        {"---\n# note\na:\n  b:\n    c: 1\n\n  d: -20\r\ne: x",
         "{'a':{'b':{'c':1},'d':-20},'e':'x'}"},
        {"a: true\nb: False\nc: null\nd:\ne: ~", "{'a':true,'b':false,'c':null,'d':null,'e':null}"},
        {"a: 0.5\nb: 1.0e-08\nc: 010\nd: 1st", "{'a':0.5,'b':1.0e-08,'c':'010','d':'1st'}"},
        {"a: 3  # three\nb: # none\n  c: x#y", "{'a':3,'b':{'c':'x#y'}}"},
        {"a: '0.1'\n'b: c': \"x # y\" # z\nd: ''", "{'a':'0.1','b: c':'x # y','d':''}"},
        {"a: 'it''s'\nb: ${oc.env:HOME}", "{\"a\":\"it's\",'b':'${oc.env:HOME}'}"},
        {"a : 1\n'b ' : 2", "{'a':1,'b ':2}"},
        {"a: one\n  two\nb: 1", "{'a':'one two','b':1}"},
        {"a:\n- 1\n- k: 2\n  l: 3\nb: [1, 2]", "{'a':'- 1 - k: 2 l: 3','b':'[1, 2]'}"},
        {"a:\n  - 1\nb: &id\n  c: 2\nd: {e: 1}", "{'a':'- 1','b':'&id c: 2','d':'{e: 1}'}"}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error error = {0};
        Json found = yaml_parse(cases[i][0], strlen(cases[i][0]), "config.yaml", &error);
        Json expected = json_parse(cases[i][1], strlen(cases[i][1]), "expected", &error);
        require(!failed(&error), "%s", error.message);
        require(json_object_equal(found.value, expected.value), "got %s for %s",
                json_object_to_json_string(found.value), cases[i][1]);
        json_close(found);
        json_close(expected);
    }
}

static void expect_refusal(const char *text, size_t length, const char *cause)
{
    Error error = {0};
    assert_null(yaml_parse(text, length, "config.yaml", &error).value);
    assert_refusal(&error, SINEW_BAD_FILE, cause);
}

static void other_structures_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"- 1", "line 1"},
                                           {"{a: 1}", "line 1"},
                                           {"a: 1\nwords", "line 2"},
                                           {"  a: 1\nb: 2", "line 2"},
                                           {"a:\n    b: 1\n  c: 2", "line 3"},
                                           {"a:\n  <<: *base", "line 2"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_refusal(cases[i][0], strlen(cases[i][0]), cases[i][1]);
    expect_refusal("a\0b", 3, "not the text");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mappings_and_scalars_are_read),
        cmocka_unit_test(other_structures_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
