/* Its pickles are built as Python's are, but for the memo. */
#include "server/clients/lerobot.h"

#include <stdio.h>
#include <string.h>

#define MODULE "lerobot.async_inference.helpers"
#define CAMERA_PREFIX "observation.images."
#define PUT(draft, opcodes) put(draft, opcodes, sizeof(opcodes) - 1)

enum {
    PIECE_BYTES = 2 << 20,
    PIECE_HEADER_BYTES = 12,
    FIRST_TIMESTAMP = 1000
};

static const uint8_t EMPTY_MESSAGE[GRPC_PREFIX_BYTES];

/* A pickle, written straight into the robot's body, with room for a header before each piece. */
typedef struct {
    Lerobot *robot;
    size_t size;
} Draft;

static void put(Draft *draft, const void *bytes, size_t size)
{
    Lerobot *robot = draft->robot;
    Error error = {0};
    for (size_t done = 0, part; done < size; done += part) {
        size_t start = draft->size + (draft->size / PIECE_BYTES + 1) * PIECE_HEADER_BYTES;
        part = smaller(size - done, PIECE_BYTES - draft->size % PIECE_BYTES);
        robot->body = grow(robot->body, &robot->capacity, start + part, 1, &error);
        require(robot->body, "out of memory");
        memcpy(robot->body + start, (const uint8_t *)bytes + done, part);
        draft->size += part;
    }
}

static void put_counted(Draft *draft, char opcode, size_t number)
{
    put(draft, &opcode, 1);
    put(draft, &number, sizeof(uint32_t));
}

static void put_text(Draft *draft, const char *text)
{
    put_counted(draft, 'X', strlen(text));
    put(draft, text, strlen(text));
}

static void put_float(Draft *draft, const char *key, double value)
{
    put_text(draft, key);
    PUT(draft, "G");
    for (size_t i = sizeof value; i > 0; i--)
        put(draft, (const uint8_t *)&value + i - 1, 1);
}

static void put_pair(Draft *draft, const char *key, const char *value)
{
    put_text(draft, key);
    put_text(draft, value);
}

int lerobot_call(Lerobot *robot, const char *method, const void *body, size_t size)
{
    char path[100];
    snprintf(path, sizeof path, LEROBOT_SERVICE "%s", method);
    robot->outcome = (Call){0};
    call_begin(&robot->channel, &robot->outcome, path, body, size);
    call_await(&robot->channel, &robot->outcome);
    free(robot->outcome.reply);
    return robot->outcome.status;
}

/* A piece's length always takes four bytes. Instructions have a spare field in place of a state. */
static int send_draft(Draft draft, bool is_observation)
{
    uint8_t *end = draft.robot->body;
    for (size_t done = 0, size; done < draft.size; done += size) {
        size = smaller(PIECE_BYTES, draft.size - done);
        size_t length = size + PIECE_HEADER_BYTES - GRPC_PREFIX_BYTES;
        *end++ = 0;
        for (int shift = 24; shift >= 0; shift -= 8)
            *end++ = (uint8_t)(length >> shift);
        *end++ = is_observation ? 0x08 : 0x18;
        *end++ = done + size == draft.size ? 3 : done == 0 ? 1 : 2;
        *end++ = is_observation ? 0x12 : 0x0a;
        for (int shift = 0; shift <= 21; shift += 7)
            *end++ = (uint8_t)((size >> shift & 0x7f) | (shift < 21 ? 0x80 : 0));
        end += size;
    }
    return lerobot_call(draft.robot, is_observation ? "SendObservations" : "SendPolicyInstructions",
                        draft.robot->body, (size_t)(end - draft.robot->body));
}

int lerobot_send_pickle(Lerobot *robot, bool is_observation, const void *bytes, size_t size)
{
    Draft draft = {robot, 0};
    put(&draft, bytes, size);
    return send_draft(draft, is_observation);
}

static const char *camera_key(const sinew_frame *frame)
{
    return strrchr(frame->camera, '.') ? strrchr(frame->camera, '.') + 1 : frame->camera;
}

static Listing joint_name(const char *kind, size_t index)
{
    Listing name = {0};
    listing_add(&name, "%s_%zu.pos", kind, index);
    return name;
}

static void put_state_feature(Draft *draft, const char *key, const char *kind, size_t count)
{
    if (count == 0)
        return;

    put_text(draft, key);
    PUT(draft, "}(");
    put_pair(draft, "dtype", "float32");
    put_text(draft, "names");
    PUT(draft, "](");
    for (size_t i = 0; i < count; i++)
        put_text(draft, joint_name(kind, i).text);
    PUT(draft, "eu");
}

static Draft draft_instructions(Lerobot *robot, const sinew_observation *observation)
{
    Draft draft = {robot, 0};
    PUT(&draft, "\x80\4c" MODULE "\nRemotePolicyConfig\n)\x81}(");
    put_pair(&draft, "policy_type", sinew_model_describe(robot->model)->architecture);
    put_pair(&draft, "pretrained_name_or_path", robot->folder);
    put_text(&draft, "actions_per_chunk");
    put_counted(&draft, 'J', robot->actions_per_chunk);
    put_text(&draft, "rename_map");
    PUT(&draft, "}(");
    if (robot->rename[0])
        put_pair(&draft, robot->rename[0], robot->rename[1]);
    PUT(&draft, "u");

    put_text(&draft, "lerobot_features");
    PUT(&draft, "}(");
    put_state_feature(&draft, "observation.state", "joint", observation->state_size);
    put_state_feature(&draft, "observation.environment_state", "thing",
                      observation->environment_state_size);
    for (size_t i = 0; i < observation->frame_count; i++) {
        put_text(&draft, path_format(CAMERA_PREFIX "%s", camera_key(&observation->frames[i])).text);
        PUT(&draft, "}(");
        put_pair(&draft, "dtype", "image");
        PUT(&draft, "u");
    }
    PUT(&draft, "uub.");
    return draft;
}

static void put_frame(Draft *draft, const sinew_frame *frame)
{
    size_t size = frame->width * frame->height * 3;
    put_text(draft, camera_key(frame));
    PUT(draft, "cnumpy._core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\0\x85"
               "C\1b\x87R(K\1");
    put_counted(draft, 'J', frame->height);
    put_counted(draft, 'J', frame->width);
    PUT(draft, "K\3\x87"
               "cnumpy\ndtype\n\x8c\2u1\x89\x88\x87R(K\3\x8c\1|NNNtb\x89");
    put_counted(draft, 'B', size);
    put(draft, frame->pixels, size);
    PUT(draft, "tb");
}

static Draft draft_observation(Lerobot *robot, const sinew_observation *observation)
{
    Draft draft = {robot, 0};
    PUT(&draft, "\x80\4c" MODULE "\nTimedObservation\n)\x81}(");
    put_float(&draft, "timestamp", FIRST_TIMESTAMP);
    put_text(&draft, "timestep");
    put_counted(&draft, 'J', robot->timestep);
    put_text(&draft, "must_go");
    put(&draft, robot->must_go ? "\x88" : "\x89", 1);
    put_text(&draft, "observation");
    PUT(&draft, "}(");

    /* Backwards, as only the instructions may decide the order. */
    for (size_t i = observation->state_size; i-- > 0;)
        put_float(&draft, joint_name("joint", i).text, observation->state[i]);
    for (size_t i = observation->environment_state_size; i-- > 0;)
        put_float(&draft, joint_name("thing", i).text, observation->environment_state[i]);
    for (size_t i = 0; i < observation->frame_count; i++)
        put_frame(&draft, &observation->frames[i]);
    put_pair(&draft, "task", observation->task ? observation->task : "");
    PUT(&draft, "uub.");
    return draft;
}

ProtobufBytes lerobot_pickle(Lerobot *robot, bool is_observation,
                             const sinew_observation *observation)
{
    Draft draft = (is_observation ? draft_observation : draft_instructions)(robot, observation);
    require(draft.size <= PIECE_BYTES, "the pickle has several pieces");
    return (ProtobufBytes){robot->body + PIECE_HEADER_BYTES, draft.size};
}

int lerobot_observe(Lerobot *robot, const sinew_observation *observation)
{
    Listing described = {0};
    listing_add(&described, "%zu %zu", observation->state_size,
                observation->environment_state_size);
    for (size_t i = 0; i < observation->frame_count; i++)
        listing_add(&described, "%s", observation->frames[i].camera);
    if (strcmp(described.text, robot->described.text) != 0) {
        robot->described =
            send_draft(draft_instructions(robot, observation), false) ? (Listing){0} : described;
        if (robot->outcome.status != GRPC_OK)
            return robot->outcome.status;
    }

    return send_draft(draft_observation(robot, observation), true);
}

void lerobot_poll(Lerobot *robot)
{
    robot->poll = (Call){0};
    call_begin(&robot->channel, &robot->poll, LEROBOT_SERVICE "GetActions", EMPTY_MESSAGE,
               sizeof EMPTY_MESSAGE);
}

static void *connect_robot(const Served *served, const sinew_model *model, const char *folder)
{
    Lerobot *robot = malloc(sizeof *robot);
    require(robot, "out of memory");
    *robot = (Lerobot){channel_open(served->port), model, folder,
                       .actions_per_chunk = CHUNK_CAPACITY, .must_go = true};
    return robot;
}

static void send_observation(void *connection, const sinew_observation *observation)
{
    if (lerobot_observe(connection, observation) == GRPC_OK)
        lerobot_poll(connection);
}

static void send_malformed(void *connection)
{
    lerobot_send_pickle(connection, true, "\x80\4(K", 4);
}

static void read_actions(const Lerobot *robot, const Pickle *list, RobotReply *reply)
{
    size_t width = sinew_model_describe(robot->model)->action_size;
    require(list->count * width <= CHUNK_CAPACITY, "there are %zu actions", list->count);
    for (; reply->rows < list->count; reply->rows++) {
        const Pickle *fields = list->items[reply->rows]->state;
        const Pickle *values = pickle_item(pickle_field(fields, "action")->arguments, 0);
        require(values->count == width && (size_t)pickle_field(fields, "timestep")->integer ==
                                              robot->timestep + reply->rows,
                "action %zu has the wrong width or timestep", reply->rows);
        for (size_t i = 0; i < width; i++)
            reply->chunk.values[reply->rows * width + i] = (float)values->items[i]->real;
    }
}

const Pickle *lerobot_actions(const Call *poll, Region *region)
{
    static const char *const globals[] = {(MODULE ".TimedAction"),
                                          "lerobot.scripts.server.helpers.TimedAction",
                                          "torch.tensor", NULL};
    Error error = {0};
    ProtobufCursor field = {0};
    require(grpc_next_message(&(ProtobufBytes){poll->reply, poll->size}, &field.rest, &error),
            "there is no reply");
    if (!protobuf_next(&field))
        return NULL;

    PickleRules rules = {"the reply", globals, 16 * CHUNK_CAPACITY, 8, 8};
    const Pickle *list =
        pickle_read(field.content.bytes, field.content.size, NULL, &rules, region, &error);
    require(list, "%s", error.message);
    return list;
}

static RobotReply receive_actions(void *connection)
{
    Lerobot *robot = connection;
    RobotReply reply = {0};
    Call *call = robot->poll.id ? &robot->poll : &robot->outcome;
    call_await(&robot->channel, call);
    robot->poll.id = 0;
    if (call->status != GRPC_OK) {
        memcpy(reply.error, call->message, sizeof reply.error);
        return reply;
    }

    require(call == &robot->poll, "there is no reply");
    Region region = {0};
    const Pickle *list = lerobot_actions(call, &region);
    if (list)
        read_actions(robot, list, &reply);

    region_free(&region);
    free(call->reply);
    call->reply = NULL;
    return reply;
}

static void close_robot(void *connection)
{
    Lerobot *robot = connection;
    channel_close(&robot->channel);
    free(robot->poll.reply);
    free(robot->body);
    free(robot);
}

const RobotClient LEROBOT_CLIENT = {"lerobot",           connect_robot,           send_observation,
                                    receive_actions,     send_malformed,          close_robot,
                                    .skips_ticks = true, .stretches_frames = true};
