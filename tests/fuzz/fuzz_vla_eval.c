/* The vla-eval protocol, from a WebSocket's messages to the replies. */
#include "fuzz/server/rig.h"

#include "server/clients/groot.h"
#include "server/clients/socket_client.h"
#include "support/temporary.h"

#define MESSAGE(type, fields) "{'type': '" type "', 'seq': 1, 'payload': {" fields "}}"

/* Some messages get no reply, so the refusal of a text, which no input can send, marks the end. */
static Answer play(Rig *rig, const Messages *messages)
{
    SocketClient *client = socket_upgrade(rig_connect(rig), "");
    for (size_t i = 0; i < messages->count; i++)
        socket_send_frame(client, FRAME_FINAL | FRAME_BINARY, messages->items[i].bytes,
                          messages->items[i].size);
    socket_send_frame(client, FRAME_FINAL | FRAME_TEXT, "", 0);

    Answer answer = {0};
    for (size_t replies = 0;; replies++) {
        require(replies <= messages->count && socket_read(client) == FRAME_BINARY, "a wrong reply");
        const Packed *type = packed_find(&client->map.data, "type");
        const Packed *payload = packed_find(&client->map.data, "payload");
        const Packed *error = packed_find(payload, "error");
        if (packed_equals(error, "the message is text, and not binary msgpack"))
            break;

        if (packed_equals(type, "action")) {
            RobotReply reply = reply_of_actions(payload, 1);
            answer = answer_of_actions(reply.chunk.values, rig->info->action_size);
        } else if (!packed_equals(type, "hello")) {
            check_text(packed_bytes(error).bytes, packed_bytes(error).size);
        }
    }
    socket_close(client);
    return answer;
}

static void write_good(const Rig *rig, Script *script)
{
    SocketClient draft = {0};
    packed_begin(&draft.writer);
    pack_observation(vla_eval_begin(&draft, "observation"), pack_text, "task_description",
                     &rig->observation, 0);
    script_add_and_free(script, (PackedBytes){draft.writer.bytes, draft.writer.size});
}

static void seed_encoded_pictures(const Rig *rig)
{
    size_t size;
    char *file = read_whole_file(SMALL_WEBP, &size);
    sinew_observation blind = rig->observation;
    blind.frame_count = 0;

    /* Of two maps of images, the later counts. */
    SocketClient draft = {0};
    packed_begin(&draft.writer);
    msgpack_packer *packer = vla_eval_begin(&draft, "observation");
    pack_observation(packer, pack_text, "task_description", &blind, 1);
    pack_text(packer, "images");
    msgpack_pack_map(packer, rig->observation.frame_count);
    for (size_t i = 0; i < rig->observation.frame_count; i++) {
        pack_text(packer, rig->observation.frames[i].camera);
        pack_sent_file(packer, (SentFile){"png", file, size, {1, 1, 3}});
    }

    Script script = script_begin(rig);
    script_add_and_free(&script, (PackedBytes){draft.writer.bytes, draft.writer.size});
    seed_bytes(script.bytes, script.size);
    free(file);
}

static void write_seeds(const Rig *rig)
{
    Script script = rig->good;
    write_good(rig, &script);
    script_add_and_free(&script, packed_of_json(MESSAGE("episode_start", "")));
    write_good(rig, &script);
    seed_bytes(script.bytes, script.size);

    seed_encoded_pictures(rig);
    seed_packed(rig, MESSAGE("hello", "'protocol_version': 1"));
    seed_packed(rig, MESSAGE("error", "'error': 'a'"));
    seed_packed(rig, MESSAGE("observation", "'joint_state': [1, 2, 3, 4, 5, 6], 'seed': 2, "
                                            "'noise': " ARRAY("<f4", "1, 2", 8)));
}

static const RigPlan PLANS[] = {{PROTOCOL_VLA_EVAL, .model = POLICY("smolvla_few_expert_layers")},
                                {PROTOCOL_VLA_EVAL, .model = POLICY("octo_early")},
                                {PROTOCOL_VLA_EVAL, .model = POLICY("act_ensemble_no_images")}};

static const char *const WORDS[] = {SEPARATOR, NUMPY_WORDS, "episode_end", "states",
                                    "raw",     "jpeg",      NULL};

const WireTarget WIRE_TARGET = {PLANS, COUNT_OF(PLANS), write_good, write_seeds, .play = play};
const FuzzPlan FUZZ_PLAN = {LONGEST_SCRIPT, 60, WORDS, write_wire_seeds, open_rigs};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_wire(data, size);
}
