/* Large conversations render, and runaway templates stop. */
#include <pthread.h>

#include "rendering.h"
#include "support/capped.h"

#include "base/sizes.h"
#include "template/bounds.h"

enum {
    MESSAGES = 5000,
    MESSAGE_BYTES = 1000,

/* One sanitizer puts guards around every local, and the other keeps its own state on the stack. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    STACK_BYTES = 4096 * 1024
#else
    STACK_BYTES = 512 * 1024
#endif
};

static json_object *long_conversation(void)
{
    char content[MESSAGE_BYTES];
    memset(content, 'a', sizeof content);
    json_object *messages = json_object_new_array();
    for (size_t i = 0; i < MESSAGES; i++) {
        json_object *message = json_object_new_object();
        json_object_object_add(message, "content",
                               json_object_new_string_len(content, sizeof content));
        json_object_array_add(messages, message);
    }

    json_object *typed = json_object_new_object();
    json_object_object_add(typed, "messages", messages);
    return typed;
}

/* Copying the string at each turn would pass the limit on steps, and keeping the copies would pass
 * the limit on memory. */
static void a_prompt_grows_in_linear_time(void **state)
{
    (void)state;
    json_object *typed = long_conversation();
    Rendering rendering;
    Error error = render_source("{% set n = namespace(x='') %}{% for m in messages %}"
                                "{% set n.x = '<' + n.x + m.content ~ '>' %}"
                                "{% if n.x | length == 0 %}{% break %}{% endif %}"
                                "{% endfor %}{{ n.x }}",
                                typed, &rendering);
    assert_string_equal(error.message, "");
    assert_int_equal(rendering.length, MESSAGES * (MESSAGE_BYTES + 2));
    for (size_t i = 0; i < rendering.length; i++)
        require(rendering.is_typed[i] == (rendering.text[i] == 'a'), "byte %zu is marked wrongly",
                i);
    rendering_free(&rendering);
    json_object_put(typed);

    assert_renders("{% set n = namespace(x=[]) %}{% for i in range(100000) %}"
                   "{% set n.x = n.x + [i] %}{% endfor %}{{ n.x | sum }}",
                   NULL, "4999950000");
}

static void a_long_conversation_earns_more_steps(void **state)
{
    static const char source[] = "{% for i in range(5000) %}{% for j in range(i) %}"
                                 "{% endfor %}{% endfor %}done";
    (void)state;
    json_object *typed = long_conversation();
    assert_renders(source, typed, "done");
    assert_not_rendered(source, NULL, SINEW_BAD_INPUT, "takes over 20000000 steps");
    json_object_put(typed);
}

/* Together the lists are more than the limit. */
static void memory_is_given_back(void **state)
{
    (void)state;
    assert_renders("{% for i in range(30) %}{% set x = [[i] * 1000000] %}{% endfor %}done", NULL,
                   "done");
}

/* Each step of the path holds a value until the statement ends, and makes no object. */
static void held_values_count_as_memory(void **state)
{
    (void)state;
    json_object *typed = long_conversation();
    assert_not_rendered("{% set n = namespace() %}{% set n.x = n %}"
                        "{{ ([n] * 99999) | map(attribute='x' ~ '.x' * 999) | list | length }}",
                        typed, SINEW_BAD_INPUT, "needs over 512 MB");
    json_object_put(typed);
}

static void render_alone(const void *source, Error *error)
{
    Rendering rendering;
    *error = render_source(source, NULL, &rendering);
    rendering_free(&rendering);
}

static void runaway_templates_stop(void **state)
{
    static const struct {
        const char *source, *cause;
    } cases[] = {
        {"{% macro m(n) %}{{ m(n - 1) ~ m(n - 1) if n }}{% endmacro %}{{ m(60) }}", "steps"},
        {"{% set n = namespace(x=[]) %}{% for i in range(99) %}{% set n.x = [n.x, n.x] %}"
         "{% endfor %}{{ n.x == n.x }}",
         "steps"},
        {"{% set x = 'a' * 999999 %}{% for i in range(99999) %}{{ 'b' in x }}{% endfor %}",
         "steps"},
        {"{% set n = namespace(x='a') %}{% for i in range(99) %}{% set n.x = n.x ~ n.x %}"
         "{% endfor %}",
         "the text grows past 32 MB"},
        {"{{ 'a' * 9223372036854775807 }}", "the text grows past 32 MB"},
        {"{{ '%99999999999999999999s' % 1 }}", "the text grows past 32 MB"},
        {"{{ [1, 2] * 9223372036854775807 }}", "needs over 512 MB"},
        {"{{ range(-9223372036854775807, 9223372036854775807) }}", "over 100000 items"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Caps caps = {.megabytes = (MAX_HEAP_BYTES >> 20) + 100, .seconds = 20};
        Error error = run_capped(caps, render_alone, cases[i].source);
        assert_refusal(&error, SINEW_BAD_INPUT, cases[i].cause);
    }
}

typedef struct {
    const char *before, *opening, *middle, *closing, *after;
    size_t count;
    const char *cause; /* NULL if it renders */
} Nest;

static char *spell_nest(Nest nest)
{
    char *source = malloc(1000 + nest.count * (strlen(nest.opening) + strlen(nest.closing)));
    require(source, "out of memory");
    char *end = stpcpy(source, nest.before);
    for (size_t i = 0; i < nest.count; i++)
        end = stpcpy(end, nest.opening);
    end = stpcpy(end, nest.middle);
    for (size_t i = 0; i < nest.count; i++)
        end = stpcpy(end, nest.closing);
    stpcpy(end, nest.after);
    return source;
}

typedef struct {
    char *source;
    Error error;
} Attempt;

static void *attempt_render(void *argument)
{
    Attempt *attempt = argument;
    Rendering rendering;
    attempt->error = render_source(attempt->source, NULL, &rendering);
    rendering_free(&rendering);
    return NULL;
}

#define DEEP_LIST                                                                                  \
    "{% set n = namespace(x=1) %}{% for i in range(99999) %}{% set n.x = (n.x,) %}{% endfor %}"

static void depth_is_bounded_within_a_small_stack(void **state)
{
    static const char too_deep[] = "calls or values nest over";
    static const Nest nests[] = {
        {"{{ ", "[", "1", "]", " }}", MAX_NESTING - 1, NULL},
        {"{{ ", "(", "1", ")", " }}", 9999, "brackets or blocks nest over"},
        {"{{ ", "not -", "1", "", " }}", 1, NULL},
        {"{{ ", "not ", "1", "", " }}", 9999, "brackets or blocks nest over"},
        {"{{ ", "-", "1", "", " }}", 9999, "brackets or blocks nest over"},
        {"{% set ", "(", "a", ")", " = 1 %}", 9999, "brackets or blocks nest over"},
        {"", "{% for a in [1] %}", "", "{% endfor %}", "", MAX_NESTING - 2, NULL},
        {"", "{% if 1 %}", "", "{% endif %}", "", 9999, "brackets or blocks nest over"},
        {"{% if 0 %}", "{% elif 0 %}", "", "", "{% endif %}", 9999, NULL},
        {"{{ 1", " + 1", "", "", " }}", MAX_HEIGHT - 2, NULL},
        {"{{ 1", " + 1", "", "", " }}", 9999, "operations nest over"},
        {"{% macro m() %}{{ m()", "|trim", "", "", " }}{% endmacro %}{{ m() }}", 200, too_deep},
        {"{% macro m(a=m()) %}{% endmacro %}{{ m() }}", "", "", "", "", 0, too_deep},
        {"{% macro m() %}", "{% for a in [1] %}", "{{ m() }}", "{% endfor %}",
         "{% endmacro %}{{ m() }}", 50, too_deep},
        {"{% macro m() %}{% for a in [1] if m() %}{% endfor %}{% endmacro %}{{ m() }}", "", "", "",
         "", 0, too_deep},
        {"{{ 'a' | map(", "'map', ", "'trim'", "", ") }}", 999, too_deep},
        {DEEP_LIST, "", "", "", "", 0, NULL},
        {DEEP_LIST, "", "", "", "{{ n.x }}", 0, too_deep},
        {DEEP_LIST, "", "", "", "{{ n.x | tojson }}", 0, too_deep},
        {DEEP_LIST, "", "", "", "{{ n.x < n.x }}", 0, too_deep},
        {DEEP_LIST, "", "", "", "{{ {n.x: 1} }}", 0, too_deep},
        {"{% set n = namespace() %}{% set n.x = n %}{{ n }}", "", "", "", "", 0, too_deep},
        {"", "a", "", "", "", MAX_SOURCE_BYTES + 1, "but a template may have 1048576"},
        {"", "{% with a = 1 %}{% endwith %}", "", "", "", 9999, "over 2048 variables"},
        {"{{ [", "a,", "", "", "] }}", MAX_NODES - 3, NULL},
        {"{{ [", "a,", "", "", "] }}", MAX_NODES, "over 50000 names, values and operations"},
    };

    (void)state;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    assert_int_equal(pthread_attr_setstacksize(&attributes, STACK_BYTES), 0);
    for (size_t i = 0; i < COUNT_OF(nests); i++) {
        Attempt attempt = {.source = spell_nest(nests[i])};
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, &attributes, attempt_render, &attempt), 0);
        pthread_join(thread, NULL);
        free(attempt.source);

        const char *cause = nests[i].cause;
        require(cause ? strstr(attempt.error.message, cause) != NULL : !failed(&attempt.error),
                "case %zu gave \"%s\"", i, attempt.error.message);
    }
    pthread_attr_destroy(&attributes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_prompt_grows_in_linear_time),
        cmocka_unit_test(a_long_conversation_earns_more_steps),
        cmocka_unit_test(memory_is_given_back),
        cmocka_unit_test(held_values_count_as_memory),
        cmocka_unit_test(runaway_templates_stop),
        cmocka_unit_test(depth_is_bounded_within_a_small_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
