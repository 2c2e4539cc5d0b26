/* A model's file that is cut short while the program has it mapped. */
#include "support/program.h"

#include <string.h>

#include "support/language_fixture.h"

static void the_program_names_the_cause(void **state)
{
    const LanguageFixture *fixture = *state;
    Path line = path_format("cd '%s'; { echo one; until [ -s answers ]; do sleep 0.05; done; "
                            ": >model.gguf; echo two; } | { \"$@\" >answers; s=$?; echo >answers; "
                            "exit $s; }",
                            fixture->files->folder.text);
    Outcome outcome =
        run_sinew_in_shell(line.text, COMMAND("ask", fixture->gguf.text, "--max-tokens", "4"));
    assert_int_equal(outcome.status, EXIT_REFUSED);
    require(strstr(outcome.errors, "a file was cut short"), "%s", outcome.errors);
    outcome_free(outcome);
}

int main(void)
{
    const struct CMUnitTest tests[] = {LANGUAGE_TEST(the_program_names_the_cause, "qwen3")};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
