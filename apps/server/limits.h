/* The most that one client may ask for. docs/serving.md states them. */
#ifndef SINEW_SERVER_LIMITS_H
#define SINEW_SERVER_LIMITS_H

enum {
    MAX_MESSAGE_BYTES = 64 << 20,
    MAX_HEADER_BYTES = 256 << 10, /* of HTTP, with libmicrohttpd's own use of that room */
    MAX_NESTING = 32,
    MAX_PACKED_VALUES = 1 << 18, /* in a msgpack message, where a NumPy array is about ten */
    MAX_PICKLED_ITEMS = 1 << 14,
    MAX_JSON_ITEMS = 1 << 19,
    MAX_JSON_BRACKETS = 1 << 16,
    MAX_ARRAY_NUMBERS = 1 << 20, /* in a NumPy array that is not a picture */
    MAX_GROOT_BATCH = 64,
    MAX_KEYS = 256, /* of one of GR00T's modalities, or of LeRobot's features or renamings */

    /* A pickle can repeat a text at the cost of two bytes, so its names are kept short. */
    MAX_PICKLED_NAME_BYTES = 1024,

    MAX_PROMPT_BYTES = 4 << 20, /* of text, which is about a million tokens */
    MAX_STOP_TEXTS = 64,
    MAX_STOP_BYTES = 1024,

    /* Unanswered ones of a gRPC or ZeroMQ connection. Together they have at most one message's
     * bytes. */
    MAX_OPEN_REQUESTS = 16,

    MAX_REQUEST_FRAMES = 32,
    MAX_REQUEST_PIXELS = 64 << 20,
    MAX_SERVED_SIDE = 8192,

    /* Of all requests together, as a file of a few kilobytes can fill one request's share. */
    MAX_DECODED_PIXELS = 4 * MAX_REQUEST_PIXELS,

    /* A policy that does not resize needs memory for every pixel. Its declared size may be more. */
    MAX_UNRESIZED_SIDE = 2048,

    /* Beyond --max-connections, so that those clients can be told, and health still answers. */
    SPARE_CONNECTIONS = 16,

    /* In the middle of a message, or of an HTTP connection's life. */
    MAX_SILENT_SECONDS = 60,

    /* Before a connection's first request, as until then it holds a spare place. */
    MAX_MUTE_SECONDS = 5,

    /* While it acknowledges nothing, or has no room for what it is sent. */
    MAX_DEAF_SECONDS = 30
};

#endif
