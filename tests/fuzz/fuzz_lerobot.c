/* The lerobot protocol, from the bodies of gRPC calls and their pickles to the replies. A message's
 * first byte says what to do with the rest. */
#include "fuzz/server/rig.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/strings.h"
#include "server/clients/lerobot.h"
#include "support/temporary.h"

#define RECORDED SOURCE_DIR "/tests/fixtures/lerobot/"

typedef enum {
    READY_BODY,
    INSTRUCTIONS_BODY,
    OBSERVATION_BODY,
    INSTRUCTIONS_PICKLE,
    OBSERVATION_PICKLE,
    POLL,
    POLL_AND_WAIT,
    CANCEL_POLL,
    STEP_COUNT
} Step;

static void check_status(const Call *call)
{
    require(call->status == GRPC_OK || call->status == GRPC_INVALID_ARGUMENT ||
                call->status == GRPC_CANCELLED || call->status == GRPC_INTERNAL,
            "a call ended with %d: %s", call->status, call->message);
    require(call->status == GRPC_OK || call->message[0], "a failure has no message");
}

/* A refused call is answered after all that came before it has been attended to. */
static void await_prediction(const Rig *rig, Lerobot *robot)
{
    lerobot_call(robot, "Nothing", "", 0);
    for (JobCounts jobs = {1, 1}; jobs.waiting + jobs.running > 0; usleep(20))
        jobs = engine_job_counts(rig->server->engine);
    lerobot_call(robot, "Nothing", "", 0);
}

static void take_actions(const Rig *rig, const Call *poll, Answer *answer)
{
    check_status(poll);
    if (poll->size <= GRPC_PREFIX_BYTES)
        return;

    Region region = {0};
    const Pickle *list = lerobot_actions(poll, &region);
    require(list && list->count > 0 && list->count <= rig->info->chunk_size, "a wrong chunk");
    Chunk chunk;
    size_t count = 0;
    for (size_t row = 0; row < list->count; row++) {
        const Pickle *fields = list->items[row]->state;
        const Pickle *values = pickle_item(pickle_field(fields, "action")->arguments, 0);
        require(isfinite(pickle_field(fields, "timestamp")->real), "a timestamp is not finite");
        require(values->count == rig->info->action_size, "an action has the wrong width");
        for (size_t i = 0; i < values->count; i++)
            chunk.values[count++] = (float)values->items[i]->real;
    }
    *answer = answer_of_actions(chunk.values, count);
    region_free(&region);
}

static Answer play(Rig *rig, const Messages *messages)
{
    static const char *const methods[] = {"Ready", "SendPolicyInstructions", "SendObservations"};
    Lerobot robot = {.channel = channel_over(rig_connect(rig))};
    Call polls[MOST_MESSAGES] = {0};
    size_t poll_count = 0;
    for (size_t i = 0; i < messages->count && messages->items[i].size > 0; i++) {
        Step step = messages->items[i].bytes[0] % STEP_COUNT;
        PackedBytes rest = {messages->items[i].bytes + 1, messages->items[i].size - 1};
        if (step <= OBSERVATION_BODY)
            lerobot_call(&robot, methods[step], rest.bytes, rest.size);
        else if (step <= OBSERVATION_PICKLE && rest.size > 0)
            lerobot_send_pickle(&robot, step == OBSERVATION_PICKLE, rest.bytes, rest.size);
        else if (step == POLL || step == POLL_AND_WAIT)
            call_begin(&robot.channel, &polls[poll_count++], LEROBOT_SERVICE "GetActions",
                       rest.bytes, rest.size);
        else if (poll_count > 0)
            call_cancel(&robot.channel, &polls[poll_count - 1]);

        check_status(&robot.outcome);
        if (step == POLL_AND_WAIT)
            await_prediction(rig, &robot);
        robot.outcome = (Call){0};
    }

    Answer answer = {0};
    for (size_t i = 0; i < poll_count; i++) {
        if (polls[i].status >= 0)
            take_actions(rig, &polls[i], &answer);
        free(polls[i].reply);
    }
    channel_close(&robot.channel);
    free(robot.body);
    return answer;
}

static void add_step(Script *script, Step step, const void *bytes, size_t size)
{
    script_add(script, &(uint8_t){(uint8_t)step}, 1);
    script_extend(script, bytes, size);
}

static void add_pickle(const Rig *rig, Script *script, Step step, size_t timestep)
{
    Lerobot robot = {.model = rig->model,
                     .folder = "a/b/",
                     .actions_per_chunk = 5,
                     .timestep = timestep,
                     .rename = {"observation.images.a", "observation.images.b"}};
    ProtobufBytes pickle = lerobot_pickle(&robot, step == OBSERVATION_PICKLE, &rig->observation);
    add_step(script, step, pickle.bytes, pickle.size);
    free(robot.body);
}

static void write_good(const Rig *rig, Script *script)
{
    add_pickle(rig, script, INSTRUCTIONS_PICKLE, 0);
    add_pickle(rig, script, OBSERVATION_PICKLE, 0);
    add_step(script, POLL_AND_WAIT, "", 0);
}

static void add_recorded(Script *script, Step step, const char *name)
{
    size_t size;
    char *bytes = read_whole_file(path_format(RECORDED "%s.pkl", name).text, &size);
    add_step(script, step, bytes, size);
    free(bytes);
}

static void write_seeds(const Rig *rig)
{
    static const char pieces[] = "\0\0\0\0\6\x08\1\x12\2\x80\4\0\0\0\0\6\x08\3\x12\2N.";
    static const char instructions[] = "\0\0\0\0\6\x0a\4\x80\4N.";
    for (size_t timestep = 1; timestep <= 4; timestep += 3) {
        Script script = rig->good;
        add_pickle(rig, &script, OBSERVATION_PICKLE, timestep);
        add_step(&script, timestep == 1 ? POLL_AND_WAIT : POLL, "", 0);
        add_step(&script, CANCEL_POLL, "", 0);
        add_step(&script, OBSERVATION_BODY, pieces, sizeof pieces - 1);
        add_step(&script, INSTRUCTIONS_BODY, instructions, sizeof instructions - 1);
        seed_bytes(script.bytes, script.size);
    }

    /* LeRobot's own are for the demo's robot. */
    static const char *const recorded[] = {"observation_4", "observation_5", "observation_0.3",
                                           "wide_joint"};
    for (size_t i = 0; !rig->fixture && i < COUNT_OF(recorded); i++) {
        Script script = script_begin(rig);
        add_recorded(&script, INSTRUCTIONS_PICKLE,
                     ends_with(recorded[i], "0.3") ? "instructions_0.3" : "instructions");
        add_recorded(&script, OBSERVATION_PICKLE, recorded[i]);
        seed_bytes(script.bytes, script.size);
    }
}

static const RigPlan PLANS[] = {
    {PROTOCOL_LEROBOT, .model = POLICY("smolvla_few_expert_layers"), .guides_seams = true},
    {PROTOCOL_LEROBOT, .model = POLICY("octo_early")},
    {PROTOCOL_LEROBOT, .model = POLICY("diffusion_no_images")},
    {PROTOCOL_LEROBOT, .model = "examples/tabletop/policy"}};

static const char *const WORDS[] = {SEPARATOR,
                                    "G\x7f\xf8\x01\x01\x01\x01\x01\x01",
                                    "G\x7e\x7e\x01\x01\x01\x01\x01\x01",
                                    "J\xff\xff\xff\x7f",
                                    "\x94",
                                    "video",
                                    NULL};

const WireTarget WIRE_TARGET = {PLANS, COUNT_OF(PLANS), write_good, write_seeds, .play = play};
const FuzzPlan FUZZ_PLAN = {LONGEST_SCRIPT, 60, WORDS, write_wire_seeds, open_rigs};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_wire(data, size);
}
