/* The DSP's end of FastRPC: a thread for each handle, which passes calls to the program. */
#include "protocol.h"
#include "shell/system.h"
#include "wire/call.h"

enum {
    STACK_BYTES = 16 * 1024 /* FastRPC's default */
};

typedef struct {
    int descriptor;
    Parcel parcel;
} Channel;

static Channel channels[CHANNEL_COUNT];

static int32_t open_program(Parcel *parcel)
{
    char *name = parcel->input;
    while (*name++)
        continue;

    EntryPoint *entry;
    int32_t code = system_load(parcel->input, name, &entry);
    if (code)
        return code;

    RemoteArgument arguments[] = {{.buffer = {&parcel->input_size, sizeof parcel->input_size}},
                                  {.buffer = {parcel->input, parcel->input_size}},
                                  {.handle = 0}};
    code = entry(0, parcel->scalars, arguments);
    parcel->entry = (uintptr_t)entry;
    parcel->handle = arguments[2].handle;
    return code;
}

static int32_t deliver(Parcel *parcel)
{
    uint32_t method = parcel->scalars >> METHOD_SHIFT;
    if (method == METHOD_OPEN)
        return open_program(parcel);

    RemoteArgument arguments[] = {{.buffer = {parcel->input, parcel->input_size}},
                                  {.buffer = {parcel->output, parcel->output_size}}};
    if (method == METHOD_CLOSE)
        arguments[0].handle = parcel->handle;

    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    EntryPoint *entry = (EntryPoint *)(uintptr_t)parcel->entry;
    return entry(parcel->handle, parcel->scalars, arguments);
}

static void serve_channel(void *argument)
{
    Channel *channel = argument;
    while (system_receive(channel->descriptor, &channel->parcel, sizeof channel->parcel)) {
        channel->parcel.code = deliver(&channel->parcel);
        system_send(channel->descriptor, &channel->parcel, sizeof channel->parcel);
    }
    system_exit(0);
}

void shell_serve(void)
{
    for (uint8_t index; system_receive(LIFELINE, &index, 1) && index < CHANNEL_COUNT;) {
        channels[index].descriptor = FIRST_CHANNEL + index;
        void *stack = malloc(STACK_BYTES);
        if (!stack || !system_start_thread(serve_channel, &channels[index], stack, STACK_BYTES))
            system_exit(1);
    }
    system_exit(0);
}
