/* Files at and past each limit of format/limits.h, read under a cap on memory and time. */
#include "support/refusal.h"

#include "base/strings.h"
#include "format/limits.h"
#include "format/onnx.h"
#include "format/weight_file.h"
#include "format/yaml.h"
#include "image/decode.h"
#include "support/capped.h"
#include "support/large_files.h"
#include "support/temporary.h"

static const Caps CAPS = {.megabytes = 512, .seconds = 10};
static Path folder;

static void read_file(const void *path, Error *error)
{
    /* The child ends next, so nothing need be released. */
    if (ends_with(path, ".onnx"))
        onnx_add_file(&(Onnx){0}, path, true, error);
    else if (ends_with(path, ".yaml"))
        yaml_open(path, error);
    else if (ends_with(path, ".png"))
        image_read(&(Image){0}, path, error);
    else
        weight_file_open(&(WeightFile){0}, path, error);
}

static void each_limit_is_reached_but_not_passed(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        void (*write)(const char *path, size_t count);
        size_t limit;
        const char *what;
    } cases[] = {
        {"a.safetensors", large_safetensors_count, MAX_TENSORS, " tensors"},
        {"a.safetensors", large_safetensors_side, MAX_TENSOR_SIDE, ""},
        {"a.safetensors", large_safetensors_header, MAX_SAFETENSORS_HEADER_BYTES, " bytes in its"},
        {"shards", large_sharded_tensors, MAX_TENSORS, " tensors"},
        {"shards", large_shard_count, MAX_WEIGHT_FILES, " shards"},
        {"a.gguf", large_gguf_tensors, MAX_TENSORS, " tensors"},
        {"a.gguf", large_gguf_keys, MAX_GGUF_KEYS, " keys"},
        {"a.gguf", large_gguf_items, MAX_GGUF_ITEMS, " values"},
        {"a.gguf", large_gguf_header, MAX_GGUF_HEADER_BYTES, " bytes in its header"},
        {"a.onnx", large_onnx_nodes, MAX_ONNX_ITEMS, " nodes"},
        {"a.onnx", large_onnx_inputs, MAX_ONNX_INPUTS, " inputs"},
        {"a.onnx", large_onnx_name, MAX_ONNX_NAME_BYTES, " bytes in a name"},
        {"a.onnx", large_onnx_nesting, MAX_ONNX_NESTING, " levels"},
        {"a.onnx", large_onnx_uses, MAX_TENSORS, " uses"},
        {"a.pt", large_torch_entries, MAX_ZIP_ENTRIES, " entries"},
        {"a.pt", large_torch_dictionaries, MAX_TORCH_DICTIONARIES, " dictionaries"},
        {"a.pt", large_torch_items, MAX_TORCH_ITEMS, " items"},
        {"a.pt", large_torch_nesting, MAX_TORCH_NESTING, " levels"},
        {"a.yaml", large_yaml_bytes, MAX_YAML_BYTES, " bytes"},
        {"a.yaml", large_yaml_nesting, MAX_YAML_NESTING, " levels"},
        {"a.png", large_png_width, UINT16_MAX, " pixels on a side"}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Path path = path_format("%s/%s", folder.text, cases[i].name);
        cases[i].write(path.text, cases[i].limit);
        Error error = run_capped(CAPS, read_file, path.text);
        require(!failed(&error), "at %zu%s: %s", cases[i].limit, cases[i].what, error.message);

        cases[i].write(path.text, cases[i].limit + 1);
        error = run_capped(CAPS, read_file, path.text);
        assert_refusal(&error, SINEW_UNSUPPORTED,
                       path_format(" %zu%s", cases[i].limit, cases[i].what).text);
    }
}

static void expect_refusal(const char *path, const char *cause)
{
    Error error = run_capped(CAPS, read_file, path);
    assert_refusal(&error, SINEW_UNSUPPORTED, cause);
}

static void a_small_file_cannot_ask_for_much_by_repeating(void **state)
{
    (void)state;
    Path path = path_format("%s/a.onnx", folder.text);
    large_onnx_long_uses(path.text, MAX_TENSORS);
    expect_refusal(path.text, "uses far more values than it stores");

    path = path_format("%s/a.pt", folder.text);
    large_torch_texts(path.text, 1 << 16);
    expect_refusal(path.text, "limit of 67108864 bytes of text");
    large_torch_tensors(path.text, MAX_TENSORS + 1);
    expect_refusal(path.text, "limit of 65536 tensors");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_limit_is_reached_but_not_passed),
        cmocka_unit_test(a_small_file_cannot_ask_for_much_by_repeating),
    };
    folder = temporary_folder();
    large_files_begin();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    large_files_end();
    remove_folder(folder.text);
    return failures;
}
