/* The form of an input. */
#include "fuzz/server/rig.h"

#include <string.h>

#include "server/clients/groot.h"

enum {
    SEPARATOR_BYTES = sizeof SEPARATOR - 1
};

Script script_begin(const Rig *rig)
{
    return (Script){{rig->number}, 1};
}

void script_extend(Script *script, const void *bytes, size_t size)
{
    require(size <= LONGEST_SCRIPT - script->size, "a script is too long");
    memcpy(script->bytes + script->size, bytes, size);
    script->size += size;
}

void script_add(Script *script, const void *bytes, size_t size)
{
    if (script->size > 1)
        script_extend(script, SEPARATOR, SEPARATOR_BYTES);
    script_extend(script, bytes, size);
}

void script_add_and_free(Script *script, PackedBytes message)
{
    script_add(script, message.bytes, message.size);
    free((void *)message.bytes);
}

void seed_packed(const Rig *rig, const char *json)
{
    Script script = script_begin(rig);
    script_add_and_free(&script, packed_of_json(json));
    seed_bytes(script.bytes, script.size);
}

Messages messages_of(const uint8_t *input, size_t size)
{
    Messages messages = {0};
    const uint8_t *end = input + size;
    for (const uint8_t *at = input + 1; at && messages.count < MOST_MESSAGES;) {
        const uint8_t *stop = memmem(at, (size_t)(end - at), SEPARATOR, SEPARATOR_BYTES);
        messages.items[messages.count++] = (PackedBytes){at, (size_t)((stop ? stop : end) - at)};
        at = stop ? stop + SEPARATOR_BYTES : NULL;
    }
    return messages;
}
