/* Messages between the stand-in's driver, in the host's process, and its shell, which plays the
 * DSP's firmware in a child. Both may be built for different processors. */
#ifndef SINEW_SIM_PROTOCOL_H
#define SINEW_SIM_PROTOCOL_H

#include <stdint.h>

/* The shell's descriptors. */
enum {
    LIFELINE = 3, /* each byte names a channel to serve from now on; at its end, the shell exits */
    SERVICE,      /* for the shell's questions */
    DSP_VIEW,     /* a file with the DSP's view of every mapping */
    FIRST_CHANNEL,
    CHANNEL_COUNT = 16 /* one for each handle */
};

enum {
    PARCEL_BYTES = 4352,
    VIEW_ALIGNMENT = 64 * 1024 /* QEMU's page */
};

/* What one DSP process can map: 3 GiB and a little. */
#define DSP_VIEW_BYTES (UINT32_C(3104) << 20)

/* FastRPC's codes. The DSP's own have FROM_DSP added. */
enum {
    CODE_NO_MEMORY = 0x02,
    CODE_CANNOT_LOAD = 0x06,
    CODE_BAD_ARGUMENT = 0x0e,
    CODE_UNSUPPORTED = 0x14,
    CODE_ALREADY = 0x1a,
    CODE_PROCESS_ENDED = 0x27,
    CODE_VOID_HANDLE = 0x2c,
    CODE_NO_HANDLES = 0x2d,
    CODE_NO_DEVICE = 0x3b,
    CODE_NO_SYMBOL = 0x42,
    CODE_NO_MAPPING = 0x48,
    CODE_UNSIGNED = 0x81,
    FROM_DSP = INT32_MIN + 0x400
};

/* A call on a channel, which comes back with its result. To open, the input is the program's path
 * and the name of its entry point, each with a zero after it. */
typedef struct {
    uint64_t entry, handle;
    uint32_t scalars;
    int32_t code;
    uint32_t input_size, output_size;
    _Alignas(8) char input[PARCEL_BYTES];
    _Alignas(8) char output[256];
} Parcel;

typedef enum {
    ASK_WHERE,  /* the descriptor's offset in DSP_VIEW; negative if there is none */
    ASK_PLACED, /* the descriptor is now at this address */
    ASK_GONE,
    ASK_FLUSH,
    ASK_INVALIDATE,
    ASK_POWER,
    ASK_HARDWARE_THREADS,
    ASK_VECTOR_UNITS
} QuestionKind;

typedef struct {
    uint64_t address;
    uint32_t kind, size;
    int32_t descriptor, unused;
} Question;

/* An answer is one int64_t. With this one, the thread that asked never runs again. */
#define ANSWER_HANG INT64_MIN

#endif
