#include "api/boundary.h"

#include <string.h>

#include "base/sizes.h"

enum {
    LARGEST_STRUCT = 4096 /* a size beyond this was never set */
};

/* A field added in padding would leave `size` as it was, so no growing struct may end in any. */
#define ENDS_WITH(type, field) (offsetof(type, field) + sizeof(((type *)0)->field) == sizeof(type))
/* NOLINTBEGIN(bugprone-sizeof-expression): it is the pointer's size that counts */
_Static_assert(ENDS_WITH(sinew_load_options, diagnostics), "tail padding");
_Static_assert(ENDS_WITH(sinew_session_options, diagnostics), "tail padding");
_Static_assert(ENDS_WITH(sinew_prepared, overlap), "tail padding");
/* NOLINTEND(bugprone-sizeof-expression) */
_Static_assert(ENDS_WITH(sinew_observation, token_count), "tail padding");
_Static_assert(ENDS_WITH(sinew_overlap, state), "tail padding");
_Static_assert(ENDS_WITH(sinew_stream_options, min_latency), "tail padding");
_Static_assert(ENDS_WITH(sinew_stream_status, limited_ticks), "tail padding");
_Static_assert(ENDS_WITH(sinew_message, tool_call_id), "tail padding");
_Static_assert(ENDS_WITH(sinew_request, context), "tail padding");

const char *sinew_version(void)
{
    return SINEW_VERSION;
}

/* A pointer's own sizeof would leave out every field, and an odd size would cut one. */
bool check_struct_size(size_t size, const char *name, Error *error)
{
    return (size > sizeof(void *) && size % sizeof(void *) == 0 && size <= LARGEST_STRUCT) ||
           fail(error, SINEW_BAD_INPUT, "set the `size` field to sizeof(%s)", name);
}

bool adopt_struct(void *own, size_t own_size, const void *given, const char *name, Error *error)
{
    memset(own, 0, own_size);
    if (!given)
        return true;

    size_t size = *(const size_t *)given;
    if (!check_struct_size(size, name, error))
        return false;

    for (size_t i = own_size; i < size; i++)
        if (((const uint8_t *)given)[i] != 0)
            return fail(error, SINEW_UNSUPPORTED,
                        "%s sets a field that is newer than this library, version %s", name,
                        SINEW_VERSION);

    memcpy(own, given, smaller(size, own_size));
    return true;
}

bool check_capacity(size_t capacity, size_t needed, Error *error)
{
    return capacity >= needed ||
           fail(error, SINEW_BAD_INPUT, "the buffer holds %zu floats, but %zu are needed", capacity,
                needed);
}

sinew_status report(const Error *outcome, sinew_error *error)
{
    if (error)
        *error = *outcome;
    return outcome->status;
}
