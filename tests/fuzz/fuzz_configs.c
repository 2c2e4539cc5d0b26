/* Loads and runs tiny policies and language models whose settings have been changed. An input is
 * JSON that names a case and lists edits, which configs/edits.h describes:
 *
 *     {"case": "policies/pi0_basic", "edits": [["config.json", "chunk_size", 0]]}                */
#include "fuzz/support/fuzz.h"

#include "base/strings.h"
#include "fuzz/configs/edits.h"
#include "fuzz/configs/inference.h"
#include "fuzz/configs/mutations.h"
#include "support/converted.h"

/* Every architecture in each of its layouts. "gguf/" is the GGUF form of a language model. */
static const char *const NAMES[] = {"policies/act_basic",
                                    "policies/act_ensemble_no_images",
                                    "policies/bitvla_basic",
                                    "policies/diffusion_group_norm",
                                    "policies/diffusion_lora",
                                    "policies/diffusion_no_images",
                                    "policies/evo1_basic",
                                    "policies/evo1_original",
                                    "policies/groot_n15_basic",
                                    "policies/groot_n15_nvidia",
                                    "policies/groot_n16_basic",
                                    "policies/groot_n17_grouped",
                                    "policies/groot_n17_nvidia",
                                    "policies/octo_early",
                                    "policies/openvla_oft_basic",
                                    "policies/pi05_openpi",
                                    "policies/pi0_basic",
                                    "policies/smolvla_aloha",
                                    "policies/smolvla_dora",
                                    "policies/turbovla_libero",
                                    "policies/turbovla_robotwin",
                                    "policies/vla_adapter_pro",
                                    "policies/vla_jepa_basic",
                                    "older_policies/smolvla_0_3",

                                    "vla_cpp/act_q8_0",
                                    "vla_cpp/bitvla_packed",
                                    "vla_cpp/evo1_original",
                                    "vla_cpp/groot_n15",
                                    "vla_cpp/groot_n16",
                                    "vla_cpp/groot_n17",
                                    "vla_cpp/octo_plain",
                                    "vla_cpp/openvla_oft_plain",
                                    "vla_cpp/pi05_plain",
                                    "vla_cpp/pi0_with_mmproj",
                                    "vla_cpp/smolvla_q4_0",
                                    "vla_cpp/turbovla",
                                    "vla_cpp/vla_adapter_pro",
                                    "vla_cpp/vla_jepa_basic",

                                    "language/gemma4",
                                    "language/idefics3",
                                    "language/llama3",
                                    "language/minicpm5",
                                    "language/minicpmv4_6",
                                    "language/minicpmv4_7",
                                    "language/nanbeige",
                                    "language/onnx_built",
                                    "language/onnx_exported",
                                    "language/onnx_hybrid",
                                    "language/qwen2",
                                    "language/qwen3",
                                    "language/qwen35",
                                    "language/qwen3_vl",
                                    "language/smolvlm",

                                    "gguf/gemma4",
                                    "gguf/llama3",
                                    "gguf/minicpmv4_7",
                                    "gguf/nanbeige",
                                    "gguf/qwen3",
                                    "gguf/qwen35",
                                    "gguf/qwen3_vl",
                                    "gguf/smolvlm"};

typedef struct {
    const void *owner; /* of its files, which last as long as the program */
    Path path, mmproj;
    sinew_load_options options;
} Case;

static Case cases[COUNT_OF(NAMES)];
static json_object *seen; /* by case: the files that it reads when it has no edits */

static void open_case(Case *opened, const char *name)
{
    if (starts_with(name, "vla_cpp/")) {
        const Converted *converted = converted_open(base_name(name));
        *opened = (Case){converted, converted->fixture->model, .options = converted->options};
        return;
    }

    bool is_gguf = starts_with(name, "gguf/");
    Path source = path_format(SOURCE_DIR "/tests/fixtures/%s%s", is_gguf ? "language/" : "",
                              is_gguf ? base_name(name) : name);
    const Fixture *fixture = fixture_open_folder(source.text);
    *opened = (Case){fixture, is_gguf ? fixture_path(fixture, "model.gguf") : fixture->model,
                     .mmproj = fixture_path(fixture, "mmproj.gguf")};
    if (is_gguf && is_file(opened->mmproj.text))
        opened->options.mmproj = opened->mmproj.text;
}

static Case *find_case(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        if (strcmp(name, NAMES[i]) != 0)
            continue;
        if (!cases[i].owner)
            open_case(&cases[i], name);
        return &cases[i];
    }
    return NULL;
}

static void write_seeds(void)
{
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        seed_text(path_format("{\"case\":\"%s\",\"edits\":[]}", NAMES[i]).text);
}

/* The fixtures go into the scratch folder, and no model is found in the user's cache. */
static void set_up(void)
{
    setenv("TMPDIR", scratch_folder(), true);
    setenv("HF_HUB_CACHE", scratch_folder(), true);
    seen = json_object_new_object();
}

const FuzzPlan FUZZ_PLAN = {
    .longest_input = 16384, .short_runs = 40, .write_seeds = write_seeds, .set_up = set_up};

typedef struct {
    json_object *root, *edits;
    const char *name;
    const Case *found; /* NULL unless the input is well formed */
} Input;

static Input parse_input(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    require(text, "out of memory");
    Input input = {.root = json_tokener_parse(text)};
    free(text);

    input.edits = json_object_object_get(input.root, "edits");
    input.name = json_object_get_string(json_object_object_get(input.root, "case"));
    if (input.name && json_object_is_type(input.edits, json_type_array))
        input.found = find_case(input.name);
    return input;
}

/* Returns what a case reads when it has no edits. It must then run. */
static json_object *files_of(const Case *intact, const char *name)
{
    json_object *files = json_object_object_get(seen, name);
    if (files)
        return files;

    files = json_object_new_object();
    json_object_object_add(seen, name, files);
    json_object *none = json_object_new_array();
    edits_begin(scratch_folder(), none, files);
    Error error = load_and_run(intact->path.text, intact->options);
    edits_end();
    json_object_put(none);
    require(!failed(&error), "%s does not run: %s", name, error.message);
    return files;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    Input input = parse_input(data, size);
    if (input.found) {
        mutate_edits(input.edits, files_of(input.found, input.name), seen, seed);
        size_t length;
        int flags = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE;
        const char *text = json_object_to_json_string_length(input.root, flags, &length);
        if (length <= capacity) {
            memcpy(data, text, length);
            size = length;
        }
    }
    json_object_put(input.root);
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Input input = parse_input(data, size);
    if (input.found && json_object_array_length(input.edits) == 0) {
        files_of(input.found, input.name);
    } else if (input.found) {
        edits_begin(scratch_folder(), input.edits, NULL);
        load_and_run(input.found->path.text, input.found->options);
        edits_end();
    }
    json_object_put(input.root);
    return 0;
}
