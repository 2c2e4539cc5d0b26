/* Which files a hub name brings, and when the cache is enough. */
#include "support/mock_hub.h"

#include <string.h>
#include <unistd.h>

#include "support/fixture_edit.h"
#include "support/temporary.h"

#define SHARD(number) "model-0000" #number "-of-00002.safetensors"
#define INDEX "model.safetensors.index.json"
#define CACHED "home/hub/models--lab--tiny/"

static const char *const LANGUAGE_FILES[] = {
    "config.json",         "tokenizer.json",    "tokenizer_config.json",   "generation_config.json",
    "chat_template.jinja", "model.safetensors", "preprocessor_config.json"};

/* Each file holds its own name, so that no two share a blob. */
static void publish(const MockHub *hub, const char *model, Command files)
{
    for (const char **file = files.words; *file; file++)
        hub_put(hub, path_format("lab/%s/%s", model, *file).text,
                path_format("{\"name\": \"%s\"}", *file).text);
}

static MockHub *with_language_model(void **state)
{
    for (size_t i = 0; i < COUNT_OF(LANGUAGE_FILES); i++)
        publish(*state, "tiny", COMMAND(LANGUAGE_FILES[i]));
    return *state;
}

static void expect_language_model(const MockHub *hub)
{
    expect_pull("lab/tiny", cached_file(hub, "tiny", ""));
    for (size_t i = 0; i < COUNT_OF(LANGUAGE_FILES); i++)
        expect_cached(hub, "tiny", COMMAND(LANGUAGE_FILES[i]), true);
}

static void only_what_is_read_is_downloaded(void **state)
{
    Command others =
        COMMAND("README.md", "pytorch_model.bin", "onnx/model.onnx", "onnx/config.json", "runs/log",
                "consolidated.safetensors", "tiny-Q4_0.gguf");
    MockHub *hub = with_language_model(state);
    publish(hub, "tiny", others);
    expect_language_model(hub);
    expect_cached(hub, "tiny", others, false);
    assert_true(
        is_file(cache_path(hub, "tiny", ".no_exist/" FIRST_COMMIT "/chat_template.json").text));

    json_object *result = expect_json(COMMAND("pull", "lab/tiny", "--json"));
    assert_string_equal(json_object_get_string(required_field(result, "path")),
                        cached_file(hub, "tiny", "").text);
    json_object_put(result);
}

static void the_template_for_tools_comes_too(void **state)
{
    const char *file = "additional_chat_templates/tool_use.jinja";
    MockHub *hub = with_language_model(state);
    publish(hub, "tiny", COMMAND(file));
    expect_language_model(hub);
    expect_cached(hub, "tiny", COMMAND(file), true);

    assert_int_equal(unlink(cached_file(hub, "tiny", file).text), 0);
    expect_output(COMMAND("pull", "lab/tiny"), COMMAND("tiny"));
    expect_cached(hub, "tiny", COMMAND(file), true);
}

static void a_mirror_may_list_only_some_files_or_none(void **state)
{
    MockHub *hub = with_language_model(state);
    hub->is_mirror = true;
    hub->unlisted = "chat_template.jinja";
    expect_language_model(hub);

    remove_folder(hub_path(hub, "home").text);
    hub->lacks_listing = true;
    expect_language_model(hub);
    expect_refusal(COMMAND("pull", "lab/none"), COMMAND("neither a local path nor"));

    publish(hub, "eye-GGUF", COMMAND("eye-Q8_0.gguf", "mmproj-eye-f16.gguf"));
    expect_pull("lab/eye-GGUF:Q8_0", cached_file(hub, "eye-GGUF", "eye-Q8_0.gguf"));
    expect_cached(hub, "eye-GGUF", COMMAND("mmproj-eye-f16.gguf"), true);
}

static void shards_come_from_the_index(void **state)
{
    MockHub *hub = *state;
    Command pull = COMMAND("pull", "lab/big");
    publish(hub, "big", COMMAND("config.json", "tokenizer.json", "pytorch_model.bin"));
    expect_refusal(pull, COMMAND("has no model.safetensors or GGUF file"));

    hub_put(hub, "lab/big/" INDEX, "{\"weight_map\": {\"a\": \"../../out.safetensors\"}}");
    expect_refusal(pull, COMMAND("../../out.safetensors", "not a path within it"));

    hub_put(hub, "lab/big/" INDEX,
            "{\"weight_map\": {\"a\": \"" SHARD(1) "\", \"b\": \"" SHARD(2) "\", \"c\": \"" SHARD(
                1) "\"}}");
    publish(hub, "big", COMMAND(SHARD(1), SHARD(3)));
    expect_refusal(pull, COMMAND("has no " SHARD(2)));

    publish(hub, "big", COMMAND(SHARD(2)));
    expect_pull("lab/big", cached_file(hub, "big", ""));
    expect_cached(hub, "big", COMMAND(SHARD(1), SHARD(2)), true);
    expect_cached(hub, "big", COMMAND(SHARD(3)), false);

    setenv("HF_HUB_OFFLINE", "1", 1);
    unlink(cached_file(hub, "big", SHARD(2)).text);
    expect_refusal(pull, COMMAND("has no " SHARD(2), "HF_HUB_OFFLINE"));
}

static void a_tokenizer_model_comes_only_in_place_of_the_json(void **state)
{
    MockHub *hub = with_language_model(state);
    publish(hub, "tiny", COMMAND("tokenizer.model"));
    expect_language_model(hub);
    expect_cached(hub, "tiny", COMMAND("tokenizer.model"), false);

    /* The ids are those of `sentencepiece`. */
    Path text = hub_path(hub, "text");
    hub_put(hub, "text", "up\n\n");
    copy_folder(SOURCE_DIR "/tests/fixtures/sentencepiece/gemma", hub_path(hub, "lab/bare").text);
    Path file = cached_file(hub, "bare", "tokenizer.model");
    const char *const names[] = {"lab/bare", file.text};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        json_object *result =
            expect_json(COMMAND("tokenize", names[i], "--file", text.text, "--json"));
        assert_string_equal(json_object_to_json_string(required_field(result, "ids")), "[ 10, 6 ]");
        json_object_put(result);
    }
}

static void a_gguf_file_is_chosen_with_its_mmproj(void **state)
{
    Command others = COMMAND("q-BF16.gguf", "q-Q4_K_S.gguf", "mmproj-Q8_0.gguf", "mmproj-BF16.gguf",
                             "mmproj-F16-4x.gguf");
    MockHub *hub = *state;
    publish(hub, "q", others);
    publish(hub, "q",
            COMMAND("config.json", "q-F16.gguf", "q-Q4_K_M.gguf", "mmproj-F16.gguf", "old/a b.gguf",
                    "q-Q6_K-00001-of-00002.gguf", "q-Q6_K-00002-of-00002.gguf"));
    expect_refusal(COMMAND("pull", "lab/q"), COMMAND("several", "q-F16.gguf, q-Q4_K_M.gguf"));
    expect_refusal(COMMAND("pull", "lab/q:Q4_K"), COMMAND("no file for Q4_K", "q-Q4_K_S.gguf"));
    expect_refusal(COMMAND("pull", "lab/q:Q6_K"), COMMAND("split"));

    expect_pull("lab/q:q4_k_m", cached_file(hub, "q", "q-Q4_K_M.gguf"));
    expect_pull("lab/q:F16", cached_file(hub, "q", "q-F16.gguf"));
    expect_pull("hf.co/lab/q/blob/main/old/a%20b.gguf", cached_file(hub, "q", "old/a b.gguf"));
    expect_cached(hub, "q", COMMAND("mmproj-F16.gguf", "old/a b.gguf"), true);
    expect_cached(hub, "q", others, false);

    setenv("HF_HUB_OFFLINE", "1", 1);
    expect_pull("lab/q:Q4_K_M", cached_file(hub, "q", "q-Q4_K_M.gguf"));
    expect_refusal(COMMAND("pull", "lab/q"), COMMAND("several"));
    unlink(cached_file(hub, "q", "mmproj-F16.gguf").text);
    expect_refusal(COMMAND("pull", "lab/q:Q4_K_M"), COMMAND("has no mmproj-F16.gguf"));
}

static void many_choices_are_listed_by_their_endings(void **state)
{
    for (int i = 10; i < 40; i++)
        publish(*state, "q", COMMAND(path_format("A-Long-Name-3B-Instruct-Q%d_K.gguf", i).text));
    expect_refusal(COMMAND("pull", "lab/q"), COMMAND(": Q10_K, Q11_K", "Q39_K\n"));
}

static void names_have_many_spellings(void **state)
{
    static const char *const names[] = {
        "lab/q",
        "lab/q/",
        "lab/q@main",
        "lab/q@refs/pr/1",
        ("lab/q@" FIRST_COMMIT),
        "lab/q/q-Q8_0.gguf",
        "lab/q/q-Q8_0.gguf@main",
        "lab/q@refs/pr/1/q-Q8_0.gguf",
        "lab/q:Q8_0@main",
        "lab/q@main:Q8_0",
        "hf.co/lab/q:Q8_0",
        "https://huggingface.co/lab/q#usage",
        "https://huggingface.co/lab/q/tree/refs%2Fpr%2F1",
        "huggingface.co/lab/q/blob/main/README.md",
        "https://hf.co/lab/q/resolve/main/q-Q8_0.gguf?download=true"};
    MockHub *hub = *state;
    publish(hub, "q", COMMAND("q-Q8_0.gguf"));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        expect_pull(names[i], cached_file(hub, "q", "q-Q8_0.gguf"));
    assert_true(is_file(cache_path(hub, "q", "refs/refs/pr/1").text));
}

static void what_is_no_hub_name_stays_off_the_network(void **state)
{
    static const char *const names[] = {"./lab/q",
                                        "../no-such-model",
                                        "/lab/q",
                                        "~robot/q",
                                        "q",
                                        "outputs/train/last",
                                        "lab/..",
                                        "lab/a--b",
                                        "lab/q@../x",
                                        "lab/q@",
                                        "lab/q:",
                                        "lab/q:*",
                                        "lab/q/../x.gguf",
                                        "hf.co/lab/q/tree/main/%2e%2e/x",
                                        "hf.co/datasets/lab/q",
                                        "home/typo"};
    MockHub *hub = *state;
    expect_refusal(COMMAND("info", "~/no-such-model"), COMMAND("/no-such-model", "neither"));
    hub_put(hub, "home/file", "");
    assert_int_equal(chdir(hub->folder.text), 0);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        expect_refusal(COMMAND("info", names[i]), COMMAND(names[i], "local path"));
        expect_refusal(COMMAND("pull", names[i]), COMMAND(names[i], "local path"));
    }
    assert_int_equal(chdir(BUILD_DIR), 0);
    assert_int_equal(hub->requests, 0);
}

static bool warns_of(const char *file)
{
    Outcome outcome = run_sinew(COMMAND("pull", "lab/tiny"));
    assert_int_equal(outcome.status, 0);
    bool warns = strstr(outcome.errors, file);
    outcome_free(outcome);
    return warns;
}

static void another_tools_cache_is_judged_by_its_files(void **state)
{
    MockHub *hub = *state;
    setenv("HF_HUB_OFFLINE", "1", 1);
    hub_put(hub, CACHED "refs/main", FIRST_COMMIT);
    hub_put(hub, CACHED "snapshots/" FIRST_COMMIT "/config.json", "{}");
    hub_put(hub, CACHED "snapshots/" FIRST_COMMIT "/model.safetensors", "weights");
    expect_refusal(COMMAND("pull", "lab/tiny"), COMMAND("has no tokenizer.json"));

    hub_put(hub, CACHED "snapshots/" FIRST_COMMIT "/tokenizer.json", "{}");
    assert_true(warns_of("chat_template.jinja"));
    hub_put(hub, CACHED ".no_exist/" FIRST_COMMIT "/chat_template.jinja", "");
    assert_false(warns_of("chat_template.jinja"));

    hub_put(hub, CACHED "trees/" FIRST_COMMIT ".json", "{\"files\": {\"README.md\": {}}}");
    assert_false(warns_of("warning"));
    hub_put(hub, CACHED "trees/" FIRST_COMMIT ".json",
            "{\"files\": {\"tokenizer_config.json\": {}}}");
    expect_refusal(COMMAND("pull", "lab/tiny"), COMMAND("has no tokenizer_config.json"));
    assert_int_equal(hub->requests, 0);
}

/* Publishes lab/arm. Its backbone is lab/eye, or else a folder of its own. */
static void publish_policy(const MockHub *hub, bool names_backbone)
{
    Fixture *fixture = fixture_open("smolvla_basic");
    if (names_backbone) {
        edit_json(fixture, "config.json", "/vlm_model_name", "\"lab/eye\"");
        edit_json(fixture, "policy_preprocessor.json", "/steps/3/config/tokenizer_name",
                  "\"lab/eye\"");
        copy_folder(fixture_path(fixture, "backbone").text, hub_path(hub, "lab/eye").text);
        remove_folder(fixture_path(fixture, "backbone").text);
        publish(hub, "eye", COMMAND("model.safetensors"));
    }
    copy_folder(fixture->folder.text, hub_path(hub, "lab/arm").text);
    fixture_close(fixture);
}

static void expect_policy(const char *name)
{
    expect_output(COMMAND("info", name), COMMAND("smolvla"));
}

static void a_policy_brings_its_backbones_files(void **state)
{
    MockHub *hub = *state;
    publish_policy(hub, true);
    expect_pull("lab/arm", cached_file(hub, "arm", ""));
    expect_cached(hub, "arm", COMMAND("recording.safetensors"), false);
    expect_cached(hub, "eye", COMMAND("tokenizer.json", "tokenizer_config.json", "config.json"),
                  true);
    expect_cached(hub, "eye", COMMAND("model.safetensors"), false);

    hub->requests = 0;
    expect_policy("lab/arm");
    assert_int_equal(hub->requests, 0);

    setenv("HF_HUB_OFFLINE", "1", 1);
    expect_refusal(COMMAND("pull", "lab/eye"), COMMAND("copy of lab/eye has no"));
}

static void a_policy_brings_its_backbones_processor(void **state)
{
    MockHub *hub = *state;
    Fixture *fixture = fixture_open("vla_jepa_options");
    copy_folder(fixture->folder.text, hub_path(hub, "lab/whole").text);
    edit_json(fixture, "config.json", "/qwen_model_name", "\"lab/eye\"");
    publish_apart(hub, fixture, "backbone", "lab/eye");
    copy_folder(fixture->folder.text, hub_path(hub, "lab/arm").text);
    fixture_close(fixture);

    expect_output(COMMAND("info", "lab/whole"), COMMAND("vla_jepa"));
    expect_pull("lab/arm", cached_file(hub, "arm", ""));
    expect_cached(hub, "eye", COMMAND("chat_template.json", "preprocessor_config.json"), true);
    hub->requests = 0;
    expect_output(COMMAND("info", "lab/arm"), COMMAND("vla_jepa"));
    assert_int_equal(hub->requests, 0);
}

static void a_policy_without_a_tokenizer_step_takes_its_backbones(void **state)
{
    MockHub *hub = *state;
    Fixture *fixture = fixture_open("evo1_single");
    edit_json(fixture, "config.json", "/vlm_model_name", "\"lab/eye\"");
    publish_apart(hub, fixture, "backbone", "lab/eye");
    copy_folder(fixture->folder.text, hub_path(hub, "lab/arm").text);
    fixture_close(fixture);

    expect_pull("lab/arm", cached_file(hub, "arm", ""));
    hub->requests = 0;
    expect_output(COMMAND("info", "lab/arm"), COMMAND("evo1"));
    assert_int_equal(hub->requests, 0);
}

static void a_groot_fine_tune_brings_its_bases_config(void **state)
{
    MockHub *hub = *state;
    Fixture *fixture = fixture_open("groot_n17_flat");
    copy_folder(fixture->folder.text, hub_path(hub, "lab/whole").text);
    edit_json(fixture, "config.json", "/base_model_path", "\"lab/root\"");
    edit_json(fixture, "base/config.json", "/model_name", "\"lab/eye\"");
    edit_json(fixture, "policy_preprocessor.json", "/steps/3/config/model_name", "\"lab/eye\"");
    publish_apart(hub, fixture, "base", "lab/root");
    publish_apart(hub, fixture, "backbone", "lab/eye");
    copy_folder(fixture->folder.text, hub_path(hub, "lab/arm").text);
    fixture_close(fixture);

    expect_output(COMMAND("info", "lab/whole"), COMMAND("groot"));
    expect_output(COMMAND("info", "lab/arm"), COMMAND("groot"));
    expect_cached(hub, "root", COMMAND("processor_config.json"), false);
}

static void groot_n15_brings_eagles_files(void **state)
{
    static const char *const cases[][3] = {
        {"groot_n15_basic", "/tokenizer_assets_repo", "lab/arm"},
        {"groot_n15_nvidia", "/backbone_cfg/tokenizer_assets_repo", "lab/leg"}};
    MockHub *hub = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Fixture *fixture = fixture_open(cases[i][0]);
        Path eagle = path_format("lab/eye%zu", i);
        edit_json(fixture, "config.json", cases[i][1], path_format("\"%s\"", eagle.text).text);
        publish_apart(hub, fixture, "eagle", eagle.text);
        copy_folder(fixture->folder.text, hub_path(hub, cases[i][2]).text);
        fixture_close(fixture);

        expect_pull(cases[i][2], cached_file(hub, base_name(cases[i][2]), ""));
        hub->requests = 0;
        expect_output(COMMAND("info", cases[i][2]), COMMAND("groot"));
        assert_int_equal(hub->requests, 0);
    }
}

static void nvidias_folder_brings_its_statistics_and_shards(void **state)
{
    MockHub *hub = *state;
    Fixture *fixture = fixture_open("groot_n17_nvidia");
    edit_json(fixture, "config.json", "/model_name", "\"lab/eye\"");
    publish_apart(hub, fixture, "backbone", "lab/eye");
    copy_folder(fixture->folder.text, hub_path(hub, "lab/arm").text);
    fixture_close(fixture);

    expect_pull("lab/arm", cached_file(hub, "arm", ""));
    expect_cached(hub, "arm", COMMAND("embodiment_id.json"), true);
    hub->requests = 0;
    expect_output(COMMAND("info", "lab/arm"), COMMAND("groot"));
    assert_int_equal(hub->requests, 0);
}

static void an_old_pi0_asks_for_paligemmas_tokenizer(void **state)
{
    MockHub *hub = *state;
    Fixture *fixture = fixture_open_folder(SOURCE_DIR "/tests/fixtures/older_policies/pi0_0_3");
    remove_folder(fixture_path(fixture, "tokenizer").text);

    hub->refusal = "403 No\r\nX-Error-Code: GatedRepo";
    expect_refusal(COMMAND("info", fixture->folder.text),
                   COMMAND("paligemma-3b-pt-224 is gated: ask for access", "--tokenizer"));
    fixture_close(fixture);
}

static void a_local_policy_gets_its_tokenizer(void **state)
{
    MockHub *hub = *state;
    publish_policy(hub, true);
    Path policy = hub_path(hub, "lab/arm");
    expect_output(COMMAND("info", policy.text, "--backbone", hub_path(hub, "lab/eye").text),
                  COMMAND("smolvla"));
    assert_int_equal(hub->requests, 0);

    hub->refusal = "403 No\r\nX-Error-Code: GatedRepo";
    expect_refusal(COMMAND("info", policy.text), COMMAND("tokenizer", "lab/eye is gated"));
    hub->refusal = NULL;
    expect_policy(policy.text);
}

static void pull_can_fetch_only_what_is_missing(void **state)
{
    MockHub *hub = *state;
    publish_policy(hub, true);
    Path policy = hub_path(hub, "lab/arm");
    Command pull = COMMAND("pull", policy.text, "--if-missing", "--json");
    hub->refusal = "403 No\r\nX-Error-Code: GatedRepo";
    expect_output(pull, COMMAND(policy.text, "problem", "lab/eye is gated"));

    hub->refusal = NULL;
    expect_output(pull, COMMAND(policy.text));
    expect_cached(hub, "eye", COMMAND("tokenizer.json"), true);
    hub->requests = 0;
    expect_output(pull, COMMAND(policy.text));
    assert_int_equal(hub->requests, 0);

    expect_output(COMMAND("pull", "lab/arm", "--no-weights"), COMMAND(FIRST_COMMIT));
    expect_cached(hub, "arm", COMMAND("model.safetensors"), false);
}

static void a_partial_cache_is_completed(void **state)
{
    MockHub *hub = *state;
    publish_policy(hub, true);
    expect_policy("lab/arm");

    const char *state_file = "policy_postprocessor_step_0_unnormalizer_processor.safetensors";
    assert_int_equal(unlink(cached_file(hub, "arm", state_file).text), 0);
    assert_int_equal(unlink(cached_file(hub, "eye", "tokenizer_config.json").text), 0);
    expect_policy("lab/arm");
    expect_cached(hub, "eye", COMMAND("tokenizer_config.json"), true);

    /* The hub no longer has the commit that the cache began. */
    hub->commit = SECOND_COMMIT;
    assert_int_equal(unlink(cached_file(hub, "arm", state_file).text), 0);
    expect_policy("lab/arm");
    assert_true(is_folder(cache_path(hub, "arm", "snapshots/" SECOND_COMMIT).text));
}

static void a_policy_may_hold_its_backbone(void **state)
{
    MockHub *hub = *state;
    publish_policy(hub, false);
    expect_policy("lab/arm");
    mock_hub_stop(hub);
    expect_policy("lab/arm");
}

static void an_adapter_brings_its_base(void **state)
{
    MockHub *hub = *state;
    Fixture *fixture = fixture_open("smolvla_lora");
    edit_json(fixture, "adapter_config.json", "/base_model_name_or_path", "\"lab/base\"");
    edit_json(fixture, "adapter_config.json", "/revision", "\"refs/pr/1\"");
    copy_folder(fixture_path(fixture, "base").text, hub_path(hub, "lab/base").text);
    remove_folder(fixture_path(fixture, "base").text);
    copy_folder(fixture->folder.text, hub_path(hub, "lab/arm").text);
    fixture_close(fixture);

    hub_put(hub, "text", "up");
    expect_output(
        COMMAND("tokenize", hub_path(hub, "lab/arm").text, "--file", hub_path(hub, "text").text),
        COMMAND(" "));
    assert_int_equal(hub->requests, 0);

    expect_pull("lab/arm", cached_file(hub, "arm", ""));
    expect_cached(hub, "base", COMMAND("model.safetensors"), true);
    assert_true(is_file(cache_path(hub, "base", "refs/refs/pr/1").text));
    hub->requests = 0;
    expect_policy("lab/arm");
    assert_int_equal(hub->requests, 0);

    remove_folder(cache_path(hub, "base", "").text);
    expect_policy(hub_path(hub, "lab/arm").text);
}

static void an_old_policy_brings_its_tokenizer(void **state)
{
    MockHub *hub = *state;
    Fixture *fixture = fixture_open_folder(SOURCE_DIR "/tests/fixtures/older_policies/smolvla_0_3");
    edit_json(fixture, "config.json", "/vlm_model_name", "\"lab/eye\"");
    copy_folder(fixture_path(fixture, "backbone").text, hub_path(hub, "lab/eye").text);
    copy_folder(fixture->folder.text, hub_path(hub, "lab/arm").text);
    fixture_close(fixture);

    expect_policy("lab/arm");
    mock_hub_stop(hub);
    expect_policy("lab/arm");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HUB_TEST(only_what_is_read_is_downloaded),
        HUB_TEST(the_template_for_tools_comes_too),
        HUB_TEST(a_mirror_may_list_only_some_files_or_none),
        HUB_TEST(shards_come_from_the_index),
        HUB_TEST(a_tokenizer_model_comes_only_in_place_of_the_json),
        HUB_TEST(a_gguf_file_is_chosen_with_its_mmproj),
        HUB_TEST(many_choices_are_listed_by_their_endings),
        HUB_TEST(names_have_many_spellings),
        HUB_TEST(what_is_no_hub_name_stays_off_the_network),
        HUB_TEST(another_tools_cache_is_judged_by_its_files),
        HUB_TEST(a_policy_brings_its_backbones_files),
        HUB_TEST(a_policy_brings_its_backbones_processor),
        HUB_TEST(a_policy_without_a_tokenizer_step_takes_its_backbones),
        HUB_TEST(a_groot_fine_tune_brings_its_bases_config),
        HUB_TEST(groot_n15_brings_eagles_files),
        HUB_TEST(nvidias_folder_brings_its_statistics_and_shards),
        HUB_TEST(a_local_policy_gets_its_tokenizer),
        HUB_TEST(an_old_pi0_asks_for_paligemmas_tokenizer),
        HUB_TEST(pull_can_fetch_only_what_is_missing),
        HUB_TEST(a_partial_cache_is_completed),
        HUB_TEST(an_old_policy_brings_its_tokenizer),
        HUB_TEST(an_adapter_brings_its_base),
        HUB_TEST(a_policy_may_hold_its_backbone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
