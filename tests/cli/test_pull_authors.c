/* Downloads of the policies that LeRobot lacks, and of vla.cpp's files. */
#include "support/mock_hub.h"

#include <string.h>

#include "base/folder.h"
#include "format/published.h"
#include "support/converted.h"
#include "support/fixture_edit.h"
#include "support/temporary.h"

static void publish_fixture(const MockHub *hub, Fixture *fixture, const char *name)
{
    copy_folder(fixture->folder.text, hub_path(hub, name).text);
    fixture_close(fixture);
}

/* After a pull, a robot needs no network. */
static void expect_whole_after_pull(MockHub *hub, const char *name, const char *architecture)
{
    expect_output(COMMAND("pull", name), COMMAND("snapshots"));
    hub->requests = 0;
    expect_output(COMMAND("info", name), COMMAND(architecture));
    assert_int_equal(hub->requests, 0);
}

static void expect_tokens(const char *model)
{
    const char *file = SOURCE_DIR "/.gitignore";
    expect_output(COMMAND("tokenize", model, "--file", file, "--json"), COMMAND("ids"));
}

static void a_folder_that_holds_everything_comes_whole(void **state)
{
    static const char *const cases[][2] = {{"openvla_oft_film", "openvla_oft"},
                                           {"vla_adapter_pro", "vla_adapter"},
                                           {"bitvla_options", "bitvla"},
                                           {"octo_basic", "octo"}};
    MockHub *hub = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Path name = path_format("lab/%s", cases[i][1]);
        publish_fixture(hub, fixture_open(cases[i][0]), name.text);
        hub_put(hub, path_format("%s/lora_adapter/adapter_model.safetensors", name.text).text, "x");
        expect_whole_after_pull(hub, name.text, cases[i][1]);
        expect_cached(hub, cases[i][1],
                      COMMAND("recording.safetensors", "lora_adapter/adapter_model.safetensors"),
                      false);
    }
}

static void octo_in_jax_is_explained_without_its_weights(void **state)
{
    hub_put(*state, "lab/jax/config.json", "{\"model\": {\"observation_tokenizers\": {}}}");
    hub_put(*state, "lab/jax/300000/default/checkpoint", "x");
    expect_refusal(COMMAND("info", "lab/jax"), COMMAND("export_octo.py"));
    expect_cached(*state, "jax", COMMAND("300000/default/checkpoint"), false);
}

static void evo1_brings_its_backbones_files(void **state)
{
    Fixture *fixture = fixture_open("evo1_original");
    edit_json(fixture, "config.json", "/vlm_name", "\"lab/eye\"");
    publish_apart(*state, fixture, "backbone", "lab/eye");
    publish_fixture(*state, fixture, "lab/arm");
    hub_put(*state, "lab/arm/bf16_zero_pp_rank_0_mp_rank_00_optim_states.pt", "x");
    hub_put(*state, "lab/arm/evo1.gguf", "x");

    expect_whole_after_pull(*state, "lab/arm", "evo1");
    expect_cached(*state, "arm",
                  COMMAND("bf16_zero_pp_rank_0_mp_rank_00_optim_states.pt", "evo1.gguf"), false);
}

static void groot_n16_brings_its_statistics_and_an_older_tokenizer(void **state)
{
    Fixture *fixture = fixture_open("groot_n16_basic");
    publish_apart(*state, fixture, EAGLE3_NAME, GROOT_N15_BACKBONE);
    publish_fixture(*state, fixture, "lab/arm");

    expect_pull("lab/arm", cached_file(*state, "arm", ""));
    expect_cached(*state, "arm", COMMAND("statistics.json", "embodiment_id.json"), true);
    setenv("HF_HUB_OFFLINE", "1", 1);
    expect_tokens("lab/arm");
}

static void turbovla_brings_berts_tokenizer(void **state)
{
    MockHub *hub = *state;
    Fixture *fixture = fixture_open("turbovla_robotwin");
    Path folder = fixture->folder;
    expect_tokens(folder.text);
    assert_int_equal(hub->requests, 0);

    size_t size;
    char *config = read_whole_file(fixture_path(fixture, "config.yaml").text, &size);
    const char *name = strstr(config, "bert_path: bert");
    Path edited = path_format("%.*sbert_path: " USUAL_BERT "%s", (int)(name - config), config,
                              name + strlen("bert_path: bert"));
    write_whole_file(fixture_path(fixture, "config.yaml").text, edited.text, strlen(edited.text));
    free(config);
    publish_apart(hub, fixture, "bert", BERT_NAME);
    expect_tokens(folder.text);

    remove_folder(hub_path(hub, "home").text);
    publish_fixture(hub, fixture, "lab/arm");
    hub_put(hub, "lab/arm/config.json", "{\"name\": \"TurboVLA\"}");
    expect_pull("lab/arm", cached_file(hub, "arm", ""));
    expect_cached(hub, "arm", COMMAND("dataset_statistics.json"), true);
    setenv("HF_HUB_OFFLINE", "1", 1);
    expect_tokens("lab/arm");
}

static void a_gguf_file_brings_the_tokenizer_of_its_architecture(void **state)
{
    MockHub *hub = *state;
    Converted *converted = converted_open("vla_adapter_pro");
    copy_folder(converted->fixture->folder.text, hub_path(hub, VLA_ADAPTER_NAME).text);
    copy_folder(converted->folder.text, hub_path(hub, "lab/arm").text);
    converted_close(converted);
    hub_put(hub, "lab/arm/libero_all4_stats.json", "{}");

    expect_whole_after_pull(hub, "lab/arm", "vla_adapter");
    expect_cached(hub, "arm", COMMAND("libero_all4_stats.json"), true);
}

/* The program says what it could not fetch, in brackets after the library's own refusal. Returns
 * whether the library asked for a model of the hub. */
static bool expect_same_request(const char *name)
{
    Converted *converted = converted_open(name);
    Outcome outcome = run_sinew(COMMAND("tokenize", converted->fixture->model.text, "--file", "-"));
    const char *advice = strstr(outcome.errors, "hf download ");
    const char *wanted = advice ? advice + strlen("hf download ") : "";
    bool is_asked = memchr(wanted, '/', strcspn(wanted, " ")) != NULL;
    if (is_asked) {
        const char *fetched = strstr(outcome.errors, "(\"");
        require(fetched, "%s: %s", name, outcome.errors);
        Path model = path_format("%.*s", (int)strcspn(fetched + 2, "\""), fetched + 2);
        require(strstr(outcome.errors, model.text) < fetched, "%s: %s", name, outcome.errors);
    }

    outcome_free(outcome);
    converted_close(converted);
    return is_asked;
}

/* It takes every case, so that an architecture which the program's table lacks is noticed. */
static void the_program_fetches_the_tokenizer_that_the_library_asks_for(void **state)
{
    (void)state;
    static const char *const asking[] = {"bitvla_packed", "evo1_original", "groot_n15",
                                         "groot_n16",     "groot_n17",     "openvla_oft_plain",
                                         "pi05_q5_1",     "smolvla_basic", "vla_adapter_pro"};
    setenv("HF_HUB_OFFLINE", "1", 1);
    for (FolderCursor entry = folder_entries(CONVERTED_CASES); folder_next(&entry);)
        if (is_folder(path_format(CONVERTED_CASES "/%s", entry.name).text))
            expect_same_request(entry.name);
    for (size_t i = 0; i < COUNT_OF(asking); i++)
        require(expect_same_request(asking[i]), "%s asks for no model", asking[i]);
}

/* As newer versions of transformers save it. */
static void move_template_to_its_file(Fixture *fixture)
{
    Error error = {0};
    Path path = fixture_path(fixture, "tokenizer_config.json");
    Json settings = json_open(path.text, &error);
    const char *text = json_text(json_required(settings, "chat_template"), "");
    require(!failed(&error), "%s", error.message);

    write_whole_file(fixture_path(fixture, "chat_template.jinja").text, text, strlen(text));
    json_close(settings);
    edit_json(fixture, "tokenizer_config.json", "/chat_template", "null");
}

static void bitvla_brings_its_chat_template(void **state)
{
    MockHub *hub = *state;
    Converted *converted = converted_open("bitvla_unpacked");
    move_template_to_its_file(converted->fixture);
    copy_folder(converted->fixture->folder.text, hub_path(hub, "lab/folder").text);
    copy_folder(converted->fixture->folder.text, hub_path(hub, BITVLA_NAME).text);
    copy_folder(converted->folder.text, hub_path(hub, "lab/file").text);
    converted_close(converted);

    expect_whole_after_pull(hub, "lab/folder", "bitvla");
    expect_whole_after_pull(hub, "lab/file", "bitvla");
}

static void a_gguf_files_base_comes_without_its_weights(void **state)
{
    Converted *converted = converted_open("vla_jepa_basic");
    edit_json(converted->fixture, "config.json", "/qwen_model_name", "\"lab/eye\"");
    publish_apart(*state, converted->fixture, "backbone", "lab/eye");
    copy_folder(converted->fixture->folder.text, hub_path(*state, "lab/base").text);

    expect_output(COMMAND("info", converted->fixture->model.text, "--base", "lab/base"),
                  COMMAND("vla_jepa"));
    expect_cached(*state, "base", COMMAND("model.safetensors"), false);
    converted_close(converted);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HUB_TEST(a_folder_that_holds_everything_comes_whole),
        HUB_TEST(octo_in_jax_is_explained_without_its_weights),
        HUB_TEST(evo1_brings_its_backbones_files),
        HUB_TEST(groot_n16_brings_its_statistics_and_an_older_tokenizer),
        HUB_TEST(turbovla_brings_berts_tokenizer),
        HUB_TEST(bitvla_brings_its_chat_template),
        HUB_TEST(the_program_fetches_the_tokenizer_that_the_library_asks_for),
        HUB_TEST(a_gguf_files_base_comes_without_its_weights),
        HUB_TEST(a_gguf_file_brings_the_tokenizer_of_its_architecture)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
