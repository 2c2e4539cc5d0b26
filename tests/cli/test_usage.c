/* Wrong usage is exit 2, and is found before any file is opened. */
#include "support/program.h"

#include <string.h>

static const struct {
    Command command;
    const char *mention;
} MISTAKES[] = {
    {{{NULL}}, "act"},
    {{{"dance"}}, "dance"},
    {{{"act"}}, "MODEL"},
    {{{"info", "policy", "another"}}, "another"},
    {{{"act", "policy", "--colour"}}, "--colour"},
    {{{"act", "policy", "--state"}}, "--state"},
    {{{"act", "policy", "--state", "1,two,3"}}, "--state"},
    {{{"act", "policy", "--state", "0,5 1,5"}}, "decimal"},
    {{{"act", "policy", "--state", "[0,5, -1,5]"}}, "decimal"},
    {{{"act", "policy", "--state", "0,5;1,5"}}, "decimal"},
    {{{"act", "policy", "--state", "1,,2"}}, "missing"},
    {{{"act", "policy", "--state", "1-2"}}, "nothing between"},
    {{{"act", "policy", "--state", "1.2.3"}}, "nothing between"},
    {{{"act", "policy", "--state", "1,2]"}}, "never opened"},
    {{{"act", "policy", "--state", "[[1, 2], [3, 4]]"}}, "several rows"},
    {{{"act", "policy", "--state", "[array([1], dtype=int8), array([2], dtype=int8)]"}},
     "several rows"},
    {{{"act", "policy", "--state", "array([1], dtype=int8"}}, "stays open"},
    {{{"act", "policy", "--state", "tensor([1., ..., 4.])"}}, "shortened"},
    {{{"act", "policy", "--state", "[1,", "2]"}}, "quotes"},
    {{{"act", "policy", "--state", "1", "-2"}}, "--state has spaces"},
    {{{"act", "policy", "--task", "pick", "it", "up"}}, "--task has spaces"},
    {{{"act", "policy", "\u2014state", "1"}}, "two hyphens"},
    {{{"act", "policy", "\r"}}, "CRLF"},
    {{{"act", "policy", "--threads", "2.5"}}, "--threads"},
    {{{"ask", "model", "--context", "2.000"}}, "--context"},
    {{{"ask", "model", "--temperature", "0,7"}}, "decimal comma"},
    {{{"act", "policy", "--image", "a.png"}}, "--image"},
    {{{"act", "policy", "--seed", "1", "--noise", "a.npy"}}, "--seed"},
    {{{"act", "policy", "--threads", "-1"}}, "--threads"},
    {{{"act", "policy", "--threads", "2x"}}, "--threads"},
    {{{"act", "policy", "--precision", "f64"}}, "--precision"},
    {{{"act", "policy", "--isa", "mmx"}}, "--isa"},
    {{{"act", "policy", "--steps", "0"}}, "1 to 200"},
    {{{"act", "policy", "--actions", "0"}}, "--actions"},
    {{{"act", "policy", "--plot", "chunk.svg"}}, "FILE.png"},
    {{{"act", "policy", "--plot", "png"}}, "FILE.png"},
    {{{"info", "policy", "--fps", "0"}}, "--fps"},
    {{{"info", "policy", "--fps", "inf"}}, "--fps"},
    {{{"info", "policy", "--fps", "30Hz"}}, "--fps"},
    {{{"pull", "policy", "--base", "other"}}, "--if-missing"},
    {{{"ask", "model", "--steps", "2"}}, "--steps"},
    {{{"ask", "model", "--temperature", "-1"}}, "--temperature"},
    {{{"ask", "model", "--top-p", "2"}}, "--top-p"},
    {{{"ask", "model", "--raw"}}, "--raw"},
    {{{"ask", "model", "--raw", "--prompt", "Hi", "--tools", "a.json"}}, "--tools"},
    {{{"ask", "model", "--tools", "-"}}, "standard input"},
    {{{"ask", "model", "--thinking", "hard"}}, "on|off"},
    {{{"serve", "policy"}}, "--protocol"},
    {{{"serve", "policy", "--protocol", "ros"}}, "openpi"},
    {{{"serve", "policy", "--protocol", "vla", "--port", "65536"}}, "--port"},
    {{{"tokenize", "model"}}, "--file"},
    {{{"bench", "policy", "--runs", "0"}}, "--runs"},
    {{{"info", "policy", "--device", "gpu"}}, "auto|cpu|hexagon"},
    {{{"info", "policy", "--npu-pool", "0"}}, "--npu-pool"},
    {{{"info", "policy", "--npu-pool", "17179869184G"}}, "--npu-pool"},
    {{{"info", "policy", "--npu-cache", "none"}}, "by-role|everything"},
    {{{"info", "policy", "--npu-timeout", "0"}}, "--npu-timeout"},
    {{{"bench", "policy", "--versus", "runs=2"}}, "not a setting"},
    {{{"bench", "policy", "--versus", "device"}}, "auto|cpu|hexagon"},
    {{{"bench", "policy", "--versus", "config"}}, "config=FILE"},
};

static void wrong_usage_is_explained(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(MISTAKES); i++) {
        Outcome outcome = run_sinew(MISTAKES[i].command);
        require(outcome.status == EXIT_USAGE && strstr(outcome.errors, MISTAKES[i].mention),
                "case %zu: exit %d, expected 2 and '%s': %s", i, outcome.status,
                MISTAKES[i].mention, outcome.errors);
        assert_string_equal(outcome.output, "");
        outcome_free(outcome);
    }
}

static void a_mistake_leads_to_the_help_that_covers_it(void **state)
{
    (void)state;
    const Outcome outcomes[] = {run_sinew(COMMAND("act", "--stat")), run_sinew(COMMAND("akt"))};
    assert_non_null(strstr(outcomes[0].errors, "; see `sinew act --help`"));
    assert_non_null(strstr(outcomes[1].errors, "; see `sinew --help`"));
    outcome_free(outcomes[0]);
    outcome_free(outcomes[1]);
}

static void help_lists_the_commands(void **state)
{
    (void)state;
    expect_output(COMMAND("--help"),
                  COMMAND("act", "ask", "tokenize", "info", "check", "bench", "serve", "pull"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wrong_usage_is_explained),
        cmocka_unit_test(a_mistake_leads_to_the_help_that_covers_it),
        cmocka_unit_test(help_lists_the_commands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
