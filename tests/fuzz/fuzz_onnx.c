/* An .onnx file, beside a file of external data, up to the tensors that a model would get. */
#include <string.h>

#include "fuzz/support/fuzz.h"

#include "format/onnx.h"
#include "fuzz/support/tensors.h"
#include "models/import/onnx_weights.h"
#include "support/temporary.h"

#define BUILT "language/onnx_built/"

static const char CONFIG[] =
    "{\"model_type\": \"qwen3_5\", \"num_attention_heads\": 4, \"num_key_value_heads\": 2}";

static void write_seeds(void)
{
    seed_files("onnx/*.onnx");
    seed_files(BUILT "model.onnx");
    seed_files("language/onnx_hybrid/model.onnx");
    seed_files("language/onnx_exported/onnx/{embed,vision}*.onnx");
}

static void copy_data(const char *path)
{
    size_t size;
    char *bytes = read_whole_file(path, &size);
    scratch_file(base_name(path), bytes, size);
    free(bytes);
}

static void set_up(void)
{
    for_each_fixture_file(BUILT "model.onnx.data", copy_data);
}

const FuzzPlan FUZZ_PLAN = {.longest_input = 40000,
                            .short_runs = 6000,
                            .words = (const char *const[]){"MatMulNBits", "GatherBlockQuantized",
                                                           "Gather",      "Gemm",
                                                           "MatMul",      "Constant",
                                                           "Identity",    "Transpose",
                                                           "Reshape",     "Cast",
                                                           "Mul",         "Add",
                                                           "perm",        "transB",
                                                           "bits",        "block_size",
                                                           "location",    "offset",
                                                           "length",      "../",
                                                           ".weight",     ".bias",
                                                           "qkv_proj",    "gate_up_proj",
                                                           "neg_exp_A",   "cos_cache",
                                                           NULL},
                            .write_seeds = write_seeds,
                            .set_up = set_up};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Error error = {0};
    Onnx onnx = {0};
    Path path = scratch_file("model.onnx", data, size);
    if (check_outcome(onnx_add_file(&onnx, path.text, size % 2, &error), &error)) {
        for (size_t i = 0; i < onnx.count; i++)
            use_tensor(&onnx.weights[i].tensor);

        Json config = json_parse(CONFIG, strlen(CONFIG), "config.json", &error);
        TensorSet set = {.source = path.text};
        if (check_outcome(restore_checkpoint(&onnx, config, &set), &error))
            use_tensors(&set);
        json_close(config);
    }
    onnx_close(&onnx);
    return 0;
}
