/* A folder on this machine is run without a word to the hub, though one would answer. */
#include "support/mock_hub.h"

#include "support/fixture_edit.h"
#include "support/program_inputs.h"

static void a_local_folder_needs_no_network(void **state)
{
    MockHub *hub = *state;
    Fixture *fixture = fixture_open("pi05_openpi");
    Command act = joined(act_command(fixture, &fixture->observation), COMMAND("--json"));
    edit_json(fixture, "policy_preprocessor.json", "/steps/5/config/tokenizer_name", "\"lab/eye\"");
    publish_apart(hub, fixture, "backbone", "lab/eye");

    setenv("HF_HUB_OFFLINE", "1", 1);
    expect_refusal(act, COMMAND("lab/eye", "tokenizer", "--tokenizer"));
    unsetenv("HF_HUB_OFFLINE");

    Path tokenizer = hub_path(hub, "lab/eye/tokenizer.json");
    expect_output(joined(act, COMMAND("--tokenizer", tokenizer.text)), COMMAND("actions"));
    assert_int_equal(hub->requests, 0);

    /* The tokenizer is fetched once, and the cache serves from then on. */
    expect_output(act, COMMAND("actions"));
    assert_true(atomic_exchange(&hub->requests, 0) > 0);
    expect_output(act, COMMAND("actions"));
    assert_int_equal(hub->requests, 0);
    fixture_close(fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {HUB_TEST(a_local_folder_needs_no_network)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
