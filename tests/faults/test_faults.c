/* Allocations, threads and file operations fail in turn, for every architecture and format.
 * `--every [PATTERN]` fails each of them, and `--sample [PATTERN]` one for each chain of callers.
 * Without arguments, it is `--every "small*"`, or under a sanitizer a sample of that. */
#include "support/journey.h"

#include "support/converted.h"
#include "support/failing_calls.h"
#include "support/stand_in.h"
#include "support/temporary.h"

#define FIXTURES SOURCE_DIR "/tests/fixtures"

static const char TOOLS[] = "[{\"name\": \"lift\", \"parameters\": {\"properties\": {\"mm\": "
                            "{\"$ref\": \"#/L\"}}, \"L\": {\"type\": \"number\"}}}]";

static const char TEMPLATE[] =
    "{{ tools | tojson if tools }}{% for m in messages %}<|im_start|>{{ m.role }}\n"
    "{% for part in ([{'text': m.content}] if m.content is string else m.content) %}"
    "{{ part.text if 'text' in part else '<|vision_start|><|image_pad|><|vision_end|>' }}"
    "{% endfor %}{% for call in m.tool_calls %}<tool_call>{{ call.function | tojson }}</tool_call>"
    "{% endfor %}<|im_end|>{% endfor %}{{ '<|im_start|>assistant\n' if add_generation_prompt }}";

#ifdef HAS_SANITIZER
#define IS_SLOW true
#else
#define IS_SLOW false
#endif

static bool is_sample;

static void sweep_everything(Journey journey, Scenario (*scenario_of)(const Journey *))
{
    Scenario scenario = scenario_of(&journey);
    scenario.is_sample = is_sample;
    assert_true(sweep_memory(scenario) > 0);
    if (!journey.model)
        assert_true(sweep_files(scenario) > 0);

    journey.threads = 3;
    if (scenario_of != tokenizer_scenario)
        assert_true(sweep_threads(scenario) > 0);
}

static void a_language_folder_survives(void **state)
{
    sweep_everything(journey_of(*state), session_scenario);
}

static void a_policy_survives(void **state)
{
    sweep_everything(journey_of(&(Subject){.files = *state}), session_scenario);
}

static void a_stream_survives(void **state)
{
    Journey journey = journey_of(*state);
    sinew_model *model = subject_load(*state, (sinew_load_options){0});
    journey.model = model;
    sweep_everything(journey, stream_scenario);
    sinew_model_free(model);
}

static Journey gguf_journey(const Subject *subject)
{
    const LanguageFixture *language = subject->language;
    Journey journey = journey_of(subject);
    journey.path = language->gguf.text;
    journey.load.mmproj = *language->mmproj.text ? language->mmproj.text : NULL;
    return journey;
}

static void its_gguf_files_survive(void **state)
{
    sweep_everything(gguf_journey(*state), session_scenario);
}

static void a_conversation_with_pictures_and_tools_survives(void **state)
{
    const Subject *subject = *state;
    Path template = fixture_path(subject->files, "tools.jinja");
    write_whole_file(template.text, TEMPLATE, strlen(TEMPLATE));

    const sinew_part picture = {.picture = &subject->asking->pictures[0]};
    const sinew_tool_call call = {.name = "lift", .arguments = "{\"mm\": 2.5}"};
    const sinew_message messages[] = {
        {sizeof(sinew_message), "user", &picture, 1, .text = "Up"},
        {sizeof(sinew_message), "assistant", .tool_calls = &call, .tool_call_count = 1},
        {sizeof(sinew_message), "tool", .text = "done"}};

    sinew_request request = subject->asking->request;
    request.messages = messages;
    request.message_count = COUNT_OF(messages);
    request.tools = TOOLS;
    request.max_picture_tokens = 4;
    request.max_tokens = 2;

    Journey journey = gguf_journey(subject);
    journey.load.chat_template = template.text;
    journey.request = &request;
    sweep_everything(journey, session_scenario);
}

static void the_tokenizer_survives(void **state)
{
    static const char *const names[] = {"tokenizer.json", "tokenizer.gguf", "tokenizer.model",
                                        "spiece.model", "vocab.txt"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Path path = path_format(FIXTURES "/%s/%s", (const char *)*state, names[i]);
        if (is_file(path.text))
            sweep_everything((Journey){.path = path.text}, tokenizer_scenario);
    }
}

static void a_converted_policy_survives(void **state)
{
    const Converted *converted = *state;
    const Fixture *fixture = converted->fixture;
    sweep_everything((Journey){fixture->model.text, converted->options, .threads = 1,
                               .observation = &fixture->observation},
                     session_scenario);
}

/* With the default count of threads, which is read from files too. */
static void a_name_in_the_cache_survives(void **state)
{
    const Subject *subject = *state;
    Path cache = temporary_folder();
    Path model = path_format("%s/models--lab--arm", cache.text);
    static const char *const folders[] = {"", "/refs", "/snapshots", "/snapshots/ab12"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        assert_int_equal(mkdir(path_format("%s%s", model.text, folders[i]).text, S_IRWXU), 0);
    write_whole_file(path_format("%s/refs/main", model.text).text, "ab12", 4);
    copy_folder(subject->files->folder.text, path_format("%s/snapshots/ab12", model.text).text);
    setenv("HF_HUB_CACHE", cache.text, 1);

    Journey journey = journey_of(subject);
    journey.path = "lab/arm";
    journey.threads = 0;
    assert_true(sweep_files(session_scenario(&journey)) > 0);
    unsetenv("HF_HUB_CACHE");
    remove_folder(cache.text);
}

static void the_npu_survives(void **state)
{
    stand_in_start((StandIn){.engine = "native"});
    Journey journey = journey_of(*state);
    journey.load.device = SINEW_DEVICE_HEXAGON;
    journey.load.npu_threads = 2;
    sweep_everything(journey, session_scenario);
    stand_in_remove();
}

typedef struct {
    const char *kind;
    CMUnitTestFunction test;
    CMFixtureFunction set_up, tear_down;
    const char *cases[40];
} Series;

static const Series SERIES[] = {
    {"small/policy", a_policy_survives, fixture_set_up, fixture_tear_down, {"smolvla_aloha"}},
    {"small/stream", a_stream_survives, subject_set_up, subject_tear_down, {"smolvla_aloha"}},
    {"small/tools",
     a_conversation_with_pictures_and_tools_survives,
     subject_set_up,
     subject_tear_down,
     {"qwen3_vl"}},
    {"policy",
     a_policy_survives,
     fixture_set_up,
     fixture_tear_down,
     {"act_ensemble_no_images", "act_renamed_relative", "bitvla_options",
      "diffusion_lora",         "evo1_single",          "evo1_original_plain",
      "groot_n15_basic",        "groot_n15_nvidia",     "groot_n16_torchvision",
      "groot_n17_grouped",      "groot_n17_nvidia",     "octo_early",
      "openvla_oft_film",       "pi05_lora_on_openpi",  "pi0_basic",
      "smolvla_dora",           "turbovla_libero",      "turbovla_robotwin",
      "vla_adapter_original",   "vla_jepa_options",     "../older_policies/smolvla_0_3"}},
    {"language",
     a_language_folder_survives,
     subject_set_up,
     subject_tear_down,
     {"gemma4", "idefics3", "llama3", "minicpm5", "minicpmv4_6", "minicpmv4_7", "nanbeige",
      "onnx_built", "onnx_exported", "onnx_hybrid", "qwen2", "qwen3", "qwen35", "qwen3_vl",
      "smolvlm_unsplit"}},
    {"gguf",
     its_gguf_files_survive,
     subject_set_up,
     subject_tear_down,
     {"gemma4", "minicpmv4_6", "quantised_k", "quantised_vision", "qwen35", "qwen3_vl"}},
    {"vla_cpp",
     a_converted_policy_survives,
     converted_set_up,
     converted_tear_down,
     {"act_q8_0", "bitvla_packed", "evo1_original", "groot_n15", "groot_n16", "groot_n17",
      "octo_plain", "openvla_oft_plain", "pi05_plain", "pi0_with_mmproj", "smolvla_with_base",
      "turbovla", "vla_adapter_pro", "vla_jepa_basic"}},
    {"tokenizer",
     the_tokenizer_survives,
     NULL,
     NULL,
     {"gguf/minicpm5", "text/added", "text/nfkc", "sentencepiece/configured",
      "text_encoders/bert_auto", "text_encoders/bert_list", "text_encoders/t5",
      "text_encoders/t5_configured"}},
    {"cache", a_name_in_the_cache_survives, subject_set_up, subject_tear_down, {"smolvla_aloha"}},
    {"npu", the_npu_survives, subject_set_up, subject_tear_down, {"smolvla_aloha", "qwen35"}}};

/* The tests are named KIND/CASE. */
static int run_series(const Series *series)
{
    struct CMUnitTest tests[COUNT_OF(series->cases)];
    char names[COUNT_OF(series->cases)][64];
    size_t count = 0;
    for (const char *const *name = series->cases; *name; name++, count++) {
        snprintf(names[count], sizeof names[count], "%s/%s", series->kind, *name);
        tests[count] = (struct CMUnitTest){names[count], series->test, series->set_up,
                                           series->tear_down, (void *)*name};
    }
    return _cmocka_run_group_tests(series->kind, tests, count, NULL, NULL);
}

int main(int argc, char **argv)
{
    is_sample = argc > 1 ? strcmp(argv[1], "--sample") == 0 : IS_SLOW;
    if (argc > 1 && !is_sample && strcmp(argv[1], "--every") != 0) {
        fprintf(stderr, "usage: %s [(--every | --sample) [PATTERN]]\n", argv[0]);
        return EXIT_FAILURE;
    }

    int failures = 0;
    cmocka_set_test_filter(argc == 1 ? "small/*" : argv[2]);
    for (size_t i = 0; i < COUNT_OF(SERIES); i++)
        failures += run_series(&SERIES[i]);
    return failures > 0;
}
