/* A model's file that is cut short while the server has it mapped. */
#include "server/clients/served.h"

#include <sys/wait.h>
#include <unistd.h>

#include "support/language_fixture.h"
#include "support/temporary.h"

static void the_server_names_the_cause(void **state)
{
    const LanguageFixture *fixture = *state;
    Served served = serve(fixture->gguf.text, "openai", COMMAND("--threads", "1"));
    assert_int_equal(truncate(fixture->gguf.text, 0), 0);
    http_reply_free(
        http_call(served.port, "/v1/completions", COMMAND(NULL), "{\"prompt\": \"two\"}"));
    expect_logged(&served, "a file was cut short");

    int status;
    assert_int_equal(waitpid(served.process, &status, 0), served.process);
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) == EXIT_REFUSED);
    remove_folder(served.folder.text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {LANGUAGE_TEST(the_server_names_the_cause, "qwen3")};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
