/* The vla protocol, from a PredictRequest's bytes to its reply. */
#include "fuzz/server/rig.h"

#include <string.h>

#include "server/clients/vla.h"
#include "support/temporary.h"

static Answer judge(const Rig *rig, ZeromqReply reply)
{
    Vla__PredictResponse *parsed = vla__predict_response__unpack(NULL, reply.size, reply.bytes);
    require(parsed, "the reply does not parse");

    Answer answer = {0};
    size_t rows = parsed->error[0] ? 0 : rig->info->chunk_size;
    require(parsed->chunk_size == rows && parsed->n_action_chunk == rows * parsed->action_dim,
            "the reply has %zu values in %u rows", parsed->n_action_chunk, parsed->chunk_size);
    if (parsed->error[0])
        check_text(parsed->error, strlen(parsed->error));
    else
        answer = answer_of_actions(parsed->action_chunk, parsed->n_action_chunk);
    vla__predict_response__free_unpacked(parsed, NULL);
    return answer;
}

static Answer play(Rig *rig, const Messages *messages)
{
    return play_over_zeromq(rig, messages, judge);
}

static void add_request(Script *script, const Vla__PredictRequest *message)
{
    uint8_t *bytes = malloc(vla__predict_request__get_packed_size(message));
    require(bytes, "out of memory");
    script_add_and_free(script, (PackedBytes){bytes, vla__predict_request__pack(message, bytes)});
}

static void write_good(const Rig *rig, Script *script)
{
    VlaConnection *client = vla_prepare(rig->model, rig->folder.text);
    add_request(script, vla_draft(client, &rig->observation));
    VLA_CLIENT.close(client);
}

static void seed_request(const Rig *rig, const Vla__PredictRequest *message, size_t times)
{
    Script script = script_begin(rig);
    for (size_t i = 0; i < times; i++)
        add_request(&script, message);
    seed_bytes(script.bytes, script.size);
}

static void write_seeds(const Rig *rig)
{
    static float zeros[LONGEST_SCRIPT / 2 / sizeof(float)];
    VlaConnection *client = vla_prepare(rig->model, rig->folder.text);
    Vla__PredictRequest *message = vla_draft(client, &rig->observation);
    message->n_attention_mask = smaller(message->n_attention_mask, message->n_lang_tokens + 2);
    seed_request(rig, message, 2);

    Vla__Image *image = message->images[0];
    image->encoding = VLA__IMAGE__ENCODING__F32_RGB_01;
    image->data = (ProtobufCBinaryData){image->data.len * sizeof(float), (uint8_t *)zeros};
    seed_request(rig, message, 1);

    char *file = read_whole_file(SMALL_WEBP, &image->data.len);
    image->encoding = VLA__IMAGE__ENCODING__JPEG;
    image->data.data = (uint8_t *)file;
    seed_request(rig, message, 1);

    message->noise = zeros;
    message->n_noise = smaller(rig->info->noise_rows * rig->info->noise_width, COUNT_OF(zeros));
    seed_request(rig, message, 1);
    free(file);
    VLA_CLIENT.close(client);
}

static const RigPlan PLANS[] = {{PROTOCOL_VLA, .model = POLICY("smolvla_few_expert_layers")},
                                {PROTOCOL_VLA, .model = POLICY("evo1_basic")},
                                {PROTOCOL_VLA, .model = POLICY("octo_early")}};

static const char *const WORDS[] = {SEPARATOR, "\x7f\x7f\x7f\x7f", "\xff\xff\xff\x7f",
                                    "\xff\xff\xff\xff\x0f", NULL};

const WireTarget WIRE_TARGET = {PLANS, COUNT_OF(PLANS), write_good, write_seeds, .play = play};
const FuzzPlan FUZZ_PLAN = {LONGEST_SCRIPT, 60, WORDS, write_wire_seeds, open_rigs};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_wire(data, size);
}
