/* The groot protocol, from msgpack and both encodings of an array to the reply. */
#include "fuzz/server/rig.h"

#include <string.h>

#include "server/clients/groot.h"

static Answer judge(const Rig *rig, ZeromqReply reply)
{
    GrootReply read = groot_read_reply(reply.bytes, reply.size);
    if (read.robot.error[0])
        check_text(read.robot.error, strlen(read.robot.error));
    if (!read.arrays.text[0])
        return (Answer){0};
    return answer_of_actions(read.robot.chunk.values, read.robot.rows * rig->info->action_size);
}

static Answer play(Rig *rig, const Messages *messages)
{
    return play_over_zeromq(rig, messages, judge);
}

static void add_request(const Rig *rig, Script *script, GrootForm form)
{
    sinew_observation all[] = {rig->observation, rig->observation};
    form.groups = rig->info->state_groups;
    form.group_count = rig->info->state_group_count;
    script_add_and_free(script, groot_request(form, all));
}

static void write_good(const Rig *rig, Script *script)
{
    add_request(rig, script, (GrootForm){0});
}

static void write_seeds(const Rig *rig)
{
    static const GrootForm forms[] = {{.is_flat = true, .is_unwrapped = true, .as_npy = true},
                                      {.is_flat = true, .lacks_batch_axis = true},
                                      {.batch = 2},
                                      {.moments = 2, .as_npy = true}};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        Script script = script_begin(rig);
        add_request(rig, &script, forms[i]);
        seed_bytes(script.bytes, script.size);
    }

    seed_packed(rig, "{'endpoint': 'ping', 'api_token': 'a'}");
    seed_packed(rig, "{'endpoint': 'kill'}");
    seed_packed(rig, "{'endpoint': 'get_modality_config'}");
    seed_packed(rig, "{'endpoint': 'reset', 'data': {'options': {'a': 1}}}");
    seed_packed(
        rig, "{'data': {'state.single_arm': {'nd': 1, 'type': '<f8', 'shape': [1, 5], 'data': 40},"
             " 'state.gripper': {'nd': 1, 'type': '<i2', 'shape': [1, 1], 'data': 2},"
             " 'video.camera1': {'nd': 1, 'type': '|u1', 'shape': [1, 3, 1, 2], 'data': 6},"
             " 'video.camera2': {'nd': 1, 'type': '|u1', 'shape': [1, 1, 1, 3], 'data': 3},"
             " 'task': 'a', 'annotation.b':"
             " {'nd': 1, 'type': '<U1', 'data': 'a\\u0000\\u0000\\u0000'}}}");
}

static const RigPlan PLANS[] = {{PROTOCOL_GROOT, .model = POLICY("smolvla_few_expert_layers")},
                                {PROTOCOL_GROOT, .model = POLICY("groot_n15_nvidia")},
                                {PROTOCOL_GROOT, .model = POLICY("octo_early")},
                                {PROTOCOL_GROOT, .model = POLICY("diffusion_no_images")}};

static const char *const WORDS[] = {SEPARATOR,           NUMPY_WORDS, "language.",
                                    "environment_state", "kind",      NULL};

const WireTarget WIRE_TARGET = {PLANS, COUNT_OF(PLANS), write_good, write_seeds, .play = play};
const FuzzPlan FUZZ_PLAN = {LONGEST_SCRIPT, 60, WORDS, write_wire_seeds, open_rigs};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_wire(data, size);
}
