/* The openpi protocol, from a WebSocket's messages to the replies. */
#include "fuzz/server/rig.h"

#include <string.h>

#include "server/clients/socket_client.h"

#define CAMERAS                                                                                    \
    "'a/camera1': " ARRAY("<f2", "3, 1, 2", 12) ", 'camera2': " ARRAY(">f4", "1, 1, 1, 3", 12)

static Answer play(Rig *rig, const Messages *messages)
{
    SocketClient *client = socket_upgrade(rig_connect(rig), "");
    require(client->status == 101 && socket_read(client) == FRAME_BINARY, "there is no greeting");

    Answer answer = {0};
    for (size_t i = 0; i < messages->count; i++) {
        socket_send_frame(client, FRAME_FINAL | FRAME_BINARY, messages->items[i].bytes,
                          messages->items[i].size);
        RobotReply reply = OPENPI_CLIENT.receive(client);
        if (reply.rows == 0) {
            check_text(reply.error, strlen(reply.error));
            break;
        }
        answer = answer_of_actions(reply.chunk.values, reply.rows * rig->info->action_size);
    }
    socket_close(client);
    return answer;
}

static void write_good(const Rig *rig, Script *script)
{
    PackedWriter writer;
    pack_observation(packed_begin(&writer), pack_text_as_bytes, "prompt", &rig->observation, 0);
    script_add_and_free(script, (PackedBytes){writer.bytes, writer.size});
}

static void write_seeds(const Rig *rig)
{
    static const float zeros[LONGEST_SCRIPT / 2 / sizeof(float)];
    PackedWriter writer;
    msgpack_packer *packer = packed_begin(&writer);
    size_t width = larger(rig->info->noise_width, 1);
    size_t rows = smaller(rig->info->noise_rows, COUNT_OF(zeros) / width);
    pack_observation(packer, pack_text_as_bytes, "prompt", &rig->observation, 1);
    pack_text(packer, "noise");
    pack_sent_array(packer, pack_text, (SentArray){"<f4", zeros, {rows, width}});

    Script script = rig->good;
    script_add_and_free(&script, (PackedBytes){writer.bytes, writer.size});
    seed_bytes(script.bytes, script.size);

    seed_packed(rig, "{" CAMERAS ", 'state': [1, -2, 3, 4, 5, {'__npgeneric__': 1, 'data': '6'}]}");
    seed_packed(rig, "{" CAMERAS ", 'seed': 1, 'observation/gripper_position': 1,"
                     " 'observation/joint_position': " ARRAY(
                         "<f8", "1, 5",
                         40) ","
                             " 'prompt': {'dtype': '<U1', 'data': 'a\\u0000\\u0000\\u0000'}}");
}

static const RigPlan PLANS[] = {{PROTOCOL_OPENPI, .model = POLICY("smolvla_few_expert_layers")},
                                {PROTOCOL_OPENPI, .model = POLICY("octo_early")},
                                {PROTOCOL_OPENPI, .model = POLICY("act_ensemble_no_images")}};

static const char *const WORDS[] = {SEPARATOR,           NUMPY_WORDS,     "observation/state",
                                    "observation.state", "__npgeneric__", NULL};

const WireTarget WIRE_TARGET = {PLANS, COUNT_OF(PLANS), write_good, write_seeds, .play = play};
const FuzzPlan FUZZ_PLAN = {LONGEST_SCRIPT, 60, WORDS, write_wire_seeds, open_rigs};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_wire(data, size);
}
