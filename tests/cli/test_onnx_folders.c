/* Which files of an ONNX folder are read, which are downloaded, and what is refused. */
#include "support/parity_answer.h"

#include <string.h>
#include <unistd.h>

#include "support/fixture_edit.h"
#include "support/mock_hub.h"
#include "support/temporary.h"

#define DECODER "onnx/decoder_model_merged_q4.onnx"
#define TOWER "onnx/vision_encoder_q4.onnx"
#define DATA "model.onnx.data"

static void expect_refused_with(const LanguageFixture *fixture, Command mentions)
{
    expect_refusal(COMMAND("info", fixture->folder.text), mentions);
}

static void put_junk(const LanguageFixture *fixture, const char *file)
{
    write_whole_file(fixture_path(fixture->files, file).text, "junk", strlen("junk"));
}

static void a_variant_is_chosen_with_its_own_parts(void **state)
{
    const LanguageFixture *fixture = *state;
    Command others = COMMAND("onnx/decoder_model_merged.onnx",
                             "onnx/decoder_model_merged_q4f16.onnx", "onnx/embed_tokens.onnx",
                             "onnx/vision_encoder_fp16.onnx", "onnx/audio_encoder_q4.onnx");
    for (const char **file = others.words; *file; file++)
        put_junk(fixture, *file);

    Outcome outcome = run_sinew(COMMAND("info", fixture->folder.text));
    assert_int_equal(outcome.status, 0);
    assert_true(strstr(outcome.errors, DECODER " is used") ||
                strstr(outcome.output, DECODER " is used"));
    outcome_free(outcome);

    Path named = fixture_path(fixture->files, DECODER);
    expect_answer_parity(fixture, COMMAND(named.text), SINEW_PRECISION_F32);
    named = fixture_path(fixture->files, others.words[0]);
    expect_refusal(COMMAND("info", named.text), COMMAND("merged.onnx", "not an ONNX file"));
    named = fixture_path(fixture->files, TOWER);
    expect_refusal(COMMAND("info", named.text), COMMAND("only a part"));

    move_file(fixture->files, DECODER, "onnx/decoder_model_merged_int8.onnx");
    move_file(fixture->files, others.words[1], "onnx/decoder_model_merged_bnb4.onnx");
    expect_refused_with(fixture, COMMAND("several", "merged_int8.onnx", "merged_bnb4.onnx"));
}

static void without_its_tower_a_pack_reads_text(void **state)
{
    const LanguageFixture *fixture = *state;
    move_file(fixture->files, TOWER, "tower");
    Command ask = COMMAND("ask", fixture->folder.text, "--prompt", "Hello", "--max-tokens", "2");
    expect_output(joined(ask, COMMAND("--json")), COMMAND("\"ids\""));
    expect_refusal(joined(ask, COMMAND("--image", fixture->pictures[0].file.text)),
                   COMMAND("only the text model", "vision_encoder.onnx"));
}

static void a_bias_that_the_graph_lacks_is_zero(void **state)
{
    const LanguageFixture *fixture = *state;
    edit_json(fixture->files, "config.json", "/text_config/attention_bias", "true");
    edit_json(fixture->files, "config.json", "/quantization_config", "{\"quant_method\": \"awq\"}");
    expect_answer_parity(fixture, COMMAND(fixture->folder.text), SINEW_PRECISION_F32);
}

static void graph_and_config_must_agree(void **state)
{
    const LanguageFixture *fixture = *state;
    bool has_tower = fixture->picture_count > 0;
    const char *theta = has_tower ? "/text_config/rope_theta" : "/rope_parameters/rope_theta";
    edit_json(fixture->files, "config.json", theta, "11000");
    expect_refused_with(fixture, COMMAND("other rotary positions", "rope_theta"));

    if (has_tower) {
        edit_bytes(fixture->files, DECODER, "k_proj/MatMul_Q4", "v_proj/MatMul_Q4");
        expect_refused_with(fixture, COMMAND("two different", "layers.0.self_attn.v_proj.weight"));
    } else {
        edit_json(fixture->files, "config.json", "/num_hidden_layers", "1");
        edit_json(fixture->files, "config.json", "/layer_types", "null");
        expect_refused_with(fixture, COMMAND("layers.1.", "has no place"));
    }
}

static void external_data_stays_inside_the_folder(void **state)
{
    const LanguageFixture *fixture = *state;
    Path data = fixture_path(fixture->files, DATA);
    move_file(fixture->files, DATA, "kept");
    expect_refused_with(fixture, COMMAND(DATA, "missing"));

    assert_int_equal(symlink("kept", data.text), 0);
    expect_output(COMMAND("info", fixture->folder.text), COMMAND("qwen2"));
    assert_int_equal(truncate(data.text, 50000), 0);
    expect_refused_with(fixture, COMMAND(DATA, "truncated"));

    Path elsewhere = temporary_folder();
    copy_folder(LANGUAGE_CASES "/onnx_built", elsewhere.text);
    assert_int_equal(unlink(data.text), 0);
    assert_int_equal(symlink(path_format("%s/" DATA, elsewhere.text).text, data.text), 0);
    expect_refused_with(fixture, COMMAND(DATA, "outside its folder"));

    assert_int_equal(unlink(data.text), 0);
    assert_int_equal(link(path_format("%s/" DATA, elsewhere.text).text, data.text), 0);
    edit_bytes(fixture->files, "model.onnx", DATA, "../el.onnx.data");
    expect_refused_with(fixture, COMMAND("../el.onnx.data", "outside its folder"));
    remove_folder(elsewhere.text);
}

static void vendor_tiles_are_refused_by_name(void **state)
{
    const LanguageFixture *fixture = *state;
    put_junk(fixture, "dd_metastate_Token.fconst");
    expect_refused_with(fixture, COMMAND("dd_metastate_Token.fconst", "AMD"));

    move_file(fixture->files, "dd_metastate_Token.fconst", "model.q4nx");
    move_file(fixture->files, "model.onnx", "model");
    move_file(fixture->files, "genai_config.json", "settings");
    expect_refused_with(fixture, COMMAND("model.q4nx", "Q4NX"));
}

static void the_builders_folder_needs_the_config(void **state)
{
    const LanguageFixture *fixture = *state;
    move_file(fixture->files, "config.json", "kept");
    expect_refused_with(fixture, COMMAND("no config.json", "copy"));
}

static void expect_in_pack(const MockHub *hub, const char *file, bool is_there)
{
    require(is_file(cached_file(hub, "pack", file).text) == is_there, "%s is %s", file,
            is_there ? "missing" : "there");
}

static void one_variant_is_pulled_with_its_data(void **state)
{
    MockHub *hub = *state;
    LanguageFixture *fixture = language_fixture_open("onnx_exported");
    put_junk(fixture, "onnx/decoder_model_merged_fp16.onnx");
    put_junk(fixture, "onnx/embed_tokens.onnx");
    copy_folder(fixture->folder.text, hub_path(hub, "lab/pack/").text);

    expect_output(
        COMMAND("tokenize", "lab/pack", "--file", fixture_path(fixture->files, "config.json").text),
        COMMAND(NULL));
    expect_in_pack(hub, DECODER, false);
    expect_pull("lab/pack", cached_file(hub, "pack", DECODER));
    expect_in_pack(hub, DECODER "_data", true);
    expect_in_pack(hub, "onnx/decoder_model_merged_fp16.onnx", false);
    expect_in_pack(hub, "onnx/embed_tokens.onnx", false);
    expect_refusal(COMMAND("pull", "lab/pack:int8"), COMMAND("no file for int8", DECODER));

    /* Safetensors come first, unless a variant or a file is named. */
    hub_put(hub, "lab/pack/model.safetensors", "junk");
    expect_pull("lab/pack:Q4", cached_file(hub, "pack", DECODER));
    expect_pull("lab/pack/" DECODER, cached_file(hub, "pack", DECODER));
    expect_in_pack(hub, "model.safetensors", false);

    mock_hub_stop(hub);
    expect_answer_parity(fixture, COMMAND("lab/pack:q4"), SINEW_PRECISION_F32);
    language_fixture_close(fixture);
}

static void vendor_tiles_are_not_downloaded(void **state)
{
    MockHub *hub = *state;
    copy_folder(LANGUAGE_CASES "/onnx_built", hub_path(hub, "lab/pack/").text);
    hub_put(hub, "lab/pack/weights.fconst", "junk");
    expect_refusal(COMMAND("pull", "lab/pack"), COMMAND("weights.fconst"));
    expect_in_pack(hub, "model.onnx", false);

    assert_int_equal(unlink(hub_path(hub, "lab/pack/weights.fconst").text), 0);
    expect_pull("lab/pack", cached_file(hub, "pack", "model.onnx"));
    expect_in_pack(hub, DATA, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LANGUAGE_TEST(a_variant_is_chosen_with_its_own_parts, "onnx_exported"),
        LANGUAGE_TEST(without_its_tower_a_pack_reads_text, "onnx_exported"),
        LANGUAGE_TEST(a_bias_that_the_graph_lacks_is_zero, "onnx_exported"),
        LANGUAGE_TEST(graph_and_config_must_agree, "onnx_exported"),
        LANGUAGE_TEST(graph_and_config_must_agree, "onnx_built"),
        LANGUAGE_TEST(external_data_stays_inside_the_folder, "onnx_built"),
        LANGUAGE_TEST(vendor_tiles_are_refused_by_name, "onnx_built"),
        LANGUAGE_TEST(the_builders_folder_needs_the_config, "onnx_built"),
        HUB_TEST(one_variant_is_pulled_with_its_data),
        HUB_TEST(vendor_tiles_are_not_downloaded)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
