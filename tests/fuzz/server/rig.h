/* Servers in the fuzzer's own process, which listen on no port.
 *
 * An input's first byte chooses a server, and the rest is the messages of one connection, parted by
 * SEPARATOR. Afterwards the server must be at rest, its monitor must work, its log must be clean,
 * and a good request must get the very answer that it got at the start. That is asked after each
 * input that reaches the model, and after some of the others. */
#ifndef SINEW_TESTS_FUZZ_RIG_H
#define SINEW_TESTS_FUZZ_RIG_H

#include <pthread.h>

#include "fuzz/support/fuzz.h"

#include "server/protocol.h"
#include "server/wire/packed.h"
#include "support/fixture.h"

#define SEPARATOR "\xf7|\xf7"
#define POLICY(name) "tests/fixtures/policies/" name

/* It has no checksum, so a changed one is still decoded. */
#define SMALL_WEBP SOURCE_DIR "/tests/fixtures/image/photos/turned_3_exif.webp"

/* For a dictionary: a huge float, a NaN, two such numbers in msgpack, and dtypes. */
#define NUMPY_WORDS                                                                                \
    "\x7f\x7f\x7f\x7f", "\xff\xff\xff\x7f", "\xcf\xff\xff\xff\xff\xff\xff\xff\xff",                \
        "\xcb\x7f\xf8\x01\x01\x01\x01\x01\x01", "<f2", ">f8", "<i8", "|b1", "<U1"

enum {
    LONGEST_SCRIPT = 6000,
    MOST_MESSAGES = 8
};

/* An input that is being written. */
typedef struct {
    uint8_t bytes[LONGEST_SCRIPT];
    size_t size;
} Script;

typedef struct {
    PackedBytes items[MOST_MESSAGES];
    size_t count;
} Messages;

/* The start of a connection's last actions or text. It is empty if there were none. */
typedef struct {
    uint8_t bytes[256];
    size_t size;
} Answer;

typedef struct {
    ProtocolKind protocol;
    bool guides_seams;
    const char *model; /* a folder below the source's root */
    const char *api_key;
} RigPlan;

typedef struct {
    Path folder;
    sinew_model *model;
    const sinew_model_info *info;
    Server *server;
    sinew_observation observation; /* a good one, with tiny frames */

    /* The rig's own. */
    uint8_t number;
    Fixture *fixture;
    sinew_frame frames[MAX_FRAMES];
    Script good;
    Answer expected;
    size_t input_count;
    Client *grpc_client;
    pthread_t grpc_thread;
} Rig;

typedef struct {
    const RigPlan *plans;
    size_t plan_count;
    void (*write_good)(const Rig *rig, Script *script);
    void (*write_seeds)(const Rig *rig); /* beyond the good one */

    /* Sends the messages on a new connection, judges the replies, and closes it. */
    Answer (*play)(Rig *rig, const Messages *messages);

    /* Optional: the good request, where it cannot be played. */
    Answer (*ask)(Rig *rig);
} WireTarget;

/* A fuzzer defines this, and these are its FUZZ_PLAN's functions and its way with an input. */
extern const WireTarget WIRE_TARGET;
void write_wire_seeds(void);
void open_rigs(void);
int fuzz_wire(const uint8_t *data, size_t size);

/* ---- Scripts ---- */

Messages messages_of(const uint8_t *input, size_t size);

Script script_begin(const Rig *rig);
void script_add(Script *script, const void *bytes, size_t size);
void script_add_and_free(Script *script, PackedBytes message);

/* Adds to the last message. */
void script_extend(Script *script, const void *bytes, size_t size);

/* `json` is as for packed_of_json. */
void seed_packed(const Rig *rig, const char *json);

/* An array of zeros in such JSON, for openpi and vla-eval. */
#define ARRAY(dtype, shape, bytes)                                                                 \
    "{'__ndarray__': 1, 'dtype': '" dtype "', 'shape': [" shape "], 'data': " #bytes "}"

/* ---- Connections, one at a time ---- */

/* Over HTTP or gRPC. The caller closes the socket. */
int rig_connect(Rig *rig);

/* Over ZeroMQ, from behind libzmq: `judge` sees each reply, and gives its answer, if any. */
Answer play_over_zeromq(Rig *rig, const Messages *messages,
                        Answer (*judge)(const Rig *rig, ZeromqReply reply));

/* Waits until every connection has ended on the server's side too. */
void rig_await_rest(Rig *rig);

/* ---- Replies ---- */

Answer answer_of(const void *bytes, size_t size);

/* Requires some, and that all are finite. */
Answer answer_of_actions(const float *values, size_t count);

/* Requires that it is UTF-8, and not empty. */
void check_text(const void *bytes, size_t size);

#endif
