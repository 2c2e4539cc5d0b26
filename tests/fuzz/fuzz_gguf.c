/* GGUF files: the metadata, the list of tensors, and the numbers of every quantised type. */
#include "fuzz/support/fuzz.h"

#include "format/json_write.h"
#include "fuzz/support/tensors.h"
#include "support/gguf_draft.h"

static void write_seeds(void)
{
    /* By ggml's numbers: all that sinew reads, and one that it does not. */
    static const uint32_t types[] = {0, 1, 2, 3, 6, 7, 8, 12, 13, 14, 20, 30, 10};
    const size_t row = 256;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        Draft draft = draft_begin();
        draft_u32(&draft, "general.alignment", 8);
        draft_list(&draft, "tokenizer.ggml.tokens", GGUF_STRING, 1);
        draft_string(&draft, "a");
        draft_tensor(&draft, "bias", SHAPE(2), 0, 0);
        draft_tensor(&draft, "weight", SHAPE(row, 1), types[i], 8);
        draft_data(&draft, 8, 8 + row * sizeof(float));
        seed_bytes(draft.bytes, draft.size);
    }
    seed_files("gguf/types.gguf");
}

const FuzzPlan FUZZ_PLAN = {
    .longest_input = 20000,
    .short_runs = 8000,
    .words = (const char *const[]){"split.count", "general.alignment", "lmgg", NULL},
    .write_seeds = write_seeds};

static void use_list(const Gguf *file, const GgufValue *value)
{
    Error error = {0};
    bool is_list = check_outcome(gguf_list(file, value->key, value->type, &error), &error);
    require(is_list == value->is_list, "%s is not found", value->key);

    const uint8_t *item = value->items;
    for (size_t i = 0, length; i < value->count; i++) {
        if (value->type == GGUF_STRING)
            gguf_next_string(&item, &length);
        else
            gguf_next_integer(&item, value->type);
    }
    require(item <= file->file.bytes + file->file.size, "%s leaves the file", value->key);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Error error = {0};
    Gguf file;
    Path path = scratch_file("model.gguf", data, size);
    if (check_outcome(gguf_open(&file, path.text, &error), &error)) {
        require(is_gguf_file(path.text), "an accepted file is not recognised");
        require(json_spelling(gguf_settings(&file, &error)), "%s", error.message);
        for (size_t i = 0; i < file.metadata.count; i++)
            use_list(&file, &file.metadata.values[i]);
        use_tensors(&file.set);
    }
    gguf_close(&file);
    return 0;
}
