/* A language model or a question that cannot be run right gets one line, and no answer. */
#include "support/language_fixture.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "support/fixture_edit.h"
#include "support/program.h"
#include "support/temporary.h"

#define GGUF_OF(name) LANGUAGE_CASES "/" name "/model.gguf"
#define MMPROJ_OF(name) LANGUAGE_CASES "/" name "/mmproj.gguf"
#define PICTURE LANGUAGE_CASES "/idefics3/picture.0.png"

static void refuses(Command arguments, Command mentions)
{
    expect_refusal(joined(COMMAND("ask", "--prompt", "Hi"), arguments), mentions);
}

static void wrong_questions_are_refused(void **state)
{
    const char *folder = ((LanguageFixture *)*state)->folder.text;
    char long_text[8000] = "";
    for (size_t i = 0; i + 1 < sizeof long_text; i++)
        long_text[i] = (char)('0' + i % 7);

    refuses(COMMAND(folder, "--system", long_text),
            COMMAND("tokens", "model's context holds 1024"));
    refuses(COMMAND(folder, "--context", "5"), COMMAND("context holds 5", "--context"));
    refuses(COMMAND(folder, "--context", "2000"), COMMAND("2000", "1024"));
    refuses(COMMAND(folder, "--image", PICTURE), COMMAND("text-only"));
    refuses(COMMAND(GGUF_OF("llama"), "--image", PICTURE), COMMAND("text-only"));
    refuses(COMMAND(GGUF_OF("idefics3"), "--image", PICTURE), COMMAND("--mmproj"));
    refuses(COMMAND(folder, "--image", "absent.png"), COMMAND("absent.png"));
    refuses(COMMAND(SOURCE_DIR "/examples/tabletop/policy"), COMMAND("sinew act"));
    expect_refusal(COMMAND("ask", folder, "--image", PICTURE), COMMAND("no question"));
    expect_refusal(COMMAND("act", folder), COMMAND("sinew ask"));
}

static void mismatched_files_are_refused(void **state)
{
    const char *folder = ((LanguageFixture *)*state)->folder.text;
    refuses(COMMAND(GGUF_OF("smolvlm"), "--mmproj", MMPROJ_OF("idefics3")),
            COMMAND("does not match", "72", "60"));

    /* The widths agree here, as those of SmolLM2 and SmolVLM do. */
    refuses(COMMAND(GGUF_OF("llama"), "--mmproj", MMPROJ_OF("idefics3")),
            COMMAND("does not match", "tokenizer"));
    refuses(COMMAND(GGUF_OF("idefics3"), "--mmproj", GGUF_OF("llama")), COMMAND("not an mmproj"));
    refuses(COMMAND(GGUF_OF("idefics3"), "--mmproj", "absent.gguf"), COMMAND("absent.gguf"));
    refuses(COMMAND(MMPROJ_OF("idefics3")), COMMAND("only a vision tower"));
    refuses(COMMAND(folder, "--mmproj", MMPROJ_OF("idefics3")), COMMAND("only with a GGUF"));
    refuses(COMMAND(REFUSED_GGUF), COMMAND("Q3_K"));
}

typedef struct {
    const char *file, *where, *change, *mention;
} Edit;

static void expect_edits_refused(const LanguageFixture *fixture, const Edit *edits, size_t count)
{
    for (const Edit *edit = edits; edit < edits + count; edit++) {
        size_t size;
        Path path = fixture_path(fixture->files, edit->file);
        char *original = read_whole_file(path.text, &size);

        bool is_gguf = strstr(edit->file, ".gguf") != NULL;
        (is_gguf ? edit_bytes : edit_json)(fixture->files, edit->file, edit->where, edit->change);
        Command model = COMMAND(is_gguf ? fixture->gguf.text : fixture->folder.text);
        if (is_gguf && fixture->mmproj.text[0])
            model = joined(model, COMMAND("--mmproj", fixture->mmproj.text));
        refuses(model, COMMAND(edit->mention));

        write_whole_file(path.text, original, size);
        free(original);
    }
}

static void options_that_sinew_lacks_are_refused(void **state)
{
    static const Edit edits[] = {
        {"config.json", "/model_type", "\"mamba\"", "mamba"},
        {"config.json", "/rope_scaling", "{\"rope_type\": \"yarn\", \"factor\": 4}", "yarn"},
        {"config.json", "/rope_scaling", "{\"rope_type\": \"llama3\"}", "factor"},
        {"config.json", "/rope_theta", "0", "rope_theta"},
        {"config.json", "/rms_norm_eps", "-1", "rms_norm_eps"},
        {"config.json", "/partial_rotary_factor", "0.5", "partial_rotary_factor"},
        {"config.json", "/use_sliding_window", "true", "sliding"},
        {"config.json", "/layer_types", "[\"full_attention\", \"sliding_attention\"]", "sliding"},
        {"config.json", "/quantization_config", "{\"quant_method\": \"awq\"}", "awq"},
        {"config.json", "/hidden_act", "\"relu2\"", "relu2"},
        {"config.json", "/num_hidden_layers", "1", "model.layers.1"},
        {"config.json", "/intermediate_size", "108", "shape"},
        {"generation_config.json", "/eos_token_id", "\"end\"", "eos_token_id"},
        {"model.gguf", "GGUF", "GGUX", "GGUF"},
        {"model.gguf", "qwen2", "gemma", "gemma"},
        {"model.gguf", "qwen2.block_count", "other.block_count", "qwen2.block_count is missing"},
        {"model.gguf", "qwen2.rope.freq_base", "qwen2.residual_scale", "qwen2.residual_scale"},
        {"model.gguf", "blk.1.ffn_up", "blk.1.ffn_xx", "blk.1.ffn_up.weight is missing"}};
    expect_edits_refused(*state, edits, COUNT_OF(edits));
}

static void wrong_processors_are_refused(void **state)
{
    static const Edit edits[] = {
        {"config.json", "/image_token_id", "1", "image_token_id"},
        {"config.json", "/text_config/model_type", "\"qwen2\"", "llama"},
        {"config.json", "/vision_config/layer_norm_eps", "-1", "layer_norm_eps"},
        {"processor_config.json", "/image_seq_len", "81", "image_seq_len"},
        {"preprocessor_config.json", "/size", "{\"height\": 9, \"width\": 9}", "longest_edge"},
        {"preprocessor_config.json", "/max_image_size/longest_edge", "40", "scale factor"},
        {"preprocessor_config.json", "/image_std", "[1, 0, 1]", "image_std"},
        {"preprocessor_config.json", "/resample", "9", "resample"},
        {"mmproj.gguf", "idefics3", "internvl", "internvl"}};
    expect_edits_refused(*state, edits, COUNT_OF(edits));
}

static void what_qwen3_vl_cannot_honour_is_refused(void **state)
{
    static const Edit edits[] = {
        {"config.json", "/model_type", "\"qwen3_vl_moe\"", "mixture of experts"},
        {"config.json", "/image_token_id", "1", "image_token_id"},
        {"config.json", "/text_config/rope_scaling/mrope_section", "[4, 4]", "mrope_section"},
        {"config.json", "/vision_config/out_hidden_size", "45", "out_hidden_size"},
        {"config.json", "/vision_config/deepstack_visual_indexes", "[1]", "merger_list.1"},
        {"config.json", "/vision_config/rope_parameters", "{\"rope_type\": \"yarn\"}", "yarn"},
        {"config.json", "/vision_config/head_dim", "8", "head_dim"},
        {"preprocessor_config.json", "/merge_size", "3", "merge_size"},
        {"model.gguf", "rope.dimension_sections", "rope.dimension_sectionz", "sections is missing"},
        {"mmproj.gguf", "qwen3vl_merger", "qwen2vl_merger", "qwen2vl_merger"},
        {"mmproj.gguf", "spatial_merge_size", "spatial_merge_sizz", "spatial_merge_sizz"},
        {"mmproj.gguf", "vision.is_deepstack", "other_.is_deepstack", "has 0 deepstack layers"}};
    expect_edits_refused(*state, edits, COUNT_OF(edits));

    refuses(COMMAND(GGUF_OF("qwen3_vl"), "--image", PICTURE), COMMAND("--mmproj"));
    refuses(COMMAND(GGUF_OF("qwen3_vl"), "--mmproj", MMPROJ_OF("idefics3")),
            COMMAND("idefics3", "qwen3vl_merger"));
}

static void gemma_4s_other_options_are_refused(void **state)
{
    static const Edit edits[] = {
        {"config.json", "/text_config/enable_moe_block", "true", "enable_moe_block"},
        {"config.json", "/text_config/use_bidirectional_attention", "\"vision\"", "bidirectional"},
        {"config.json", "/text_config/use_bidirectional_attention", "\"all\"", "bidirectional"},
        {"config.json", "/text_config/num_kv_shared_layers", "5", "num_kv_shared_layers"},
        {"config.json", "/text_config/num_kv_shared_layers", "6", "num_kv_shared_layers"},
        {"config.json", "/text_config/layer_types/0", "\"linear_attention\"", "layer_types"},
        {"config.json", "/text_config/num_hidden_layers", "7", "layer_types"},
        {"config.json", "/text_config/per_layer_config/1/head_dim", "12", "per_layer_config"},
        {"config.json", "/text_config/per_layer_config/1/sliding_window", "3", "sliding_window"},
        {"config.json", "/text_config/rope_parameters/full_attention/rope_type", "\"yarn\"",
         "yarn"},
        {"config.json", "/text_config/rope_parameters/sliding_attention/partial_rotary_factor",
         "0.5", "partial_rotary_factor"},
        {"config.json", "/text_config/attention_k_eq_v", "true", "v_proj"},
        {"config.json", "/vision_config/rope_parameters/rope_type", "\"linear\"", "linear"},
        {"config.json", "/vision_config/use_clipped_linears", "false", "input_max"},
        {"config.json", "/vision_config/standardize", "false", "std_bias"},
        {"config.json", "/eoi_token_id", "1", "eoi_token_id"},
        {"processor_config.json", "/image_processor/max_soft_tokens", "2240", "max_soft_tokens"},
        {"processor_config.json", "/image_processor/pooling_kernel_size", "2",
         "pooling_kernel_size"},
        {"processor_config.json", "/image_processor/patch_size", "16", "patch_size"},
        {"processor_config.json", "/image_processor/do_resize", "false", "do_resize"},
        {"model.gguf", "gemma4.rope.freq_base_swa", "gemma4.expert_group_count",
         "expert_group_count"},
        {"model.gguf", "gemma4.attention.key_length_swa", "others.attention.key_length_swa",
         "key_length_swa is missing"},
        {"mmproj.gguf", "gemma4v", "gemma3v", "gemma3v"}};
    expect_edits_refused(*state, edits, COUNT_OF(edits));
}

static void damaged_weights_give_no_answer(void **state)
{
    const LanguageFixture *fixture = *state;
    assert_int_equal(truncate(fixture->gguf.text, 30000), 0);
    refuses(COMMAND(fixture->gguf.text), COMMAND("truncated"));

    edit_weight(fixture->files, "model.layers.0.self_attn.v_proj.weight", NAN);
    static const char *const precisions[] = {"f32", "i16", "i8"};
    for (size_t i = 0; i < COUNT_OF(precisions); i++)
        refuses(COMMAND(fixture->folder.text, "--precision", precisions[i]), COMMAND("not finite"));
}

/* The published SmolVLM towers have the MLP's two names the other way round. */
static void an_older_mmproj_is_not_refused(void **state)
{
    const LanguageFixture *fixture = *state;
    size_t size;
    char *bytes = read_whole_file(fixture->mmproj.text, &size);
    char *swapped = fixture_allocate(fixture->files, size, 1);
    size_t length = 0;
    for (size_t i = 0; i < size;) {
        /* A name follows its length, and these all start "v.blk.N.". */
        bool is_up = size - i > 8 && memcmp(bytes + i, "ffn_up.", 7) == 0;
        bool is_down = size - i > 10 && memcmp(bytes + i, "ffn_down.", 9) == 0;
        if (!is_up && !is_down) {
            swapped[length++] = bytes[i++];
            continue;
        }

        char *name_length = &swapped[length - strlen("v.blk.0.") - sizeof(uint64_t)];
        *name_length = (char)(*name_length + (is_up ? 2 : -2));
        length = (size_t)(stpcpy(swapped + length, is_up ? "ffn_down" : "ffn_up") - swapped);
        i += strlen(is_up ? "ffn_up" : "ffn_down");
    }
    write_whole_file(fixture->mmproj.text, swapped, length);
    free(bytes);

    Path recording = fixture_path(fixture->files, "recording.safetensors");
    expect_output(COMMAND("check", fixture->gguf.text, "--mmproj", fixture->mmproj.text,
                          "--reference", recording.text),
                  COMMAND("tower"));
}

static void harmless_differences_are_not_refused(void **state)
{
    const LanguageFixture *fixture = *state;
    const Fixture *files = fixture->files;
    edit_json(files, "config.json", "/use_sliding_window", "true");
    edit_json(files, "config.json", "/sliding_window", "1024");
    edit_json(files, "config.json", "/rope_parameters", "{\"rope_theta\": 1e6}");
    edit_json(files, "config.json", "/rope_theta", "null");
    edit_json(files, "config.json", "/rope_scaling", "{}");
    edit_bytes(files, "model.gguf", "tokenizer.ggml.pre", "tokenizer.ggml.old");

    Path recording = fixture_path(files, "recording.safetensors");
    expect_output(COMMAND("check", fixture->folder.text, "--reference", recording.text),
                  COMMAND("logits"));
    expect_output(COMMAND("check", fixture->gguf.text, "--reference", recording.text),
                  COMMAND("logits"));
}

static void the_trained_context_beside_the_rotary_settings_wins(void **state)
{
    const LanguageFixture *fixture = *state;
    const Fixture *files = fixture->files;
    edit_json(files, "config.json", "/rope_parameters/original_max_position_embeddings", "8");
    edit_json(files, "config.json", "/original_max_position_embeddings", "72");

    Path recording = fixture_path(files, "recording.safetensors");
    expect_output(COMMAND("check", fixture->folder.text, "--reference", recording.text),
                  COMMAND("logits"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LANGUAGE_TEST(wrong_questions_are_refused, "llama"),
        LANGUAGE_TEST(mismatched_files_are_refused, "llama"),
        LANGUAGE_TEST(options_that_sinew_lacks_are_refused, "qwen2"),
        LANGUAGE_TEST(wrong_processors_are_refused, "idefics3"),
        LANGUAGE_TEST(what_qwen3_vl_cannot_honour_is_refused, "qwen3_vl"),
        LANGUAGE_TEST(gemma_4s_other_options_are_refused, "gemma4"),
        LANGUAGE_TEST(damaged_weights_give_no_answer, "llama_biases"),
        LANGUAGE_TEST(harmless_differences_are_not_refused, "qwen2"),
        LANGUAGE_TEST(the_trained_context_beside_the_rotary_settings_wins, "llama3"),
        LANGUAGE_TEST(an_older_mmproj_is_not_refused, "idefics3"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
