#include "server/protocols/lerobot_pickles.h"

#include <stdio.h>
#include <string.h>

#include "base/strings.h"
#include "server/limits.h"
#include "server/wire/memory_file.h"

#define MODULE "lerobot.async_inference.helpers"
#define MODULE_BEFORE_0_4 "lerobot.scripts.server.helpers"

/* NumPy 2 renamed `core`. An array is one of two calls, by the pickle's protocol. */
static const char *const GLOBALS[] = {(MODULE ".RemotePolicyConfig"),
                                      (MODULE ".TimedObservation"),
                                      (MODULE_BEFORE_0_4 ".RemotePolicyConfig"),
                                      (MODULE_BEFORE_0_4 ".TimedObservation"),
                                      "collections.OrderedDict",
                                      "numpy.dtype",
                                      "numpy.ndarray",
                                      "numpy._core.multiarray._reconstruct",
                                      "numpy._core.multiarray.scalar",
                                      "numpy._core.numeric._frombuffer",
                                      "numpy.core.multiarray._reconstruct",
                                      "numpy.core.multiarray.scalar",
                                      "numpy.core.numeric._frombuffer",
                                      NULL};

static bool is_call_of(const Pickle *value, const char *name)
{
    return pickle_is(value, PICKLE_OBJECT) && strcmp(strrchr(value->text, '.') + 1, name) == 0;
}

static bool refuse_kind(Request *request, const Pickle *value, const char *what, const char *wanted)
{
    if (!value)
        return fail(&request->error, SINEW_BAD_INPUT, "%.200s is missing", what);
    return fail(&request->error, SINEW_BAD_INPUT, "%.200s is %s, but must be %s", what,
                pickle_describe(value), wanted);
}

const Pickle *read_dataclass(Request *request, ProtobufBytes bytes, const char *class,
                             const char **module)
{
    PickleRules rules = {"the message", GLOBALS, MAX_PICKLED_ITEMS, MAX_NESTING, MAX_PICKLED_ITEMS};
    const Pickle *root =
        pickle_read(bytes.bytes, bytes.size, NULL, &rules, &request->region, &request->error);
    if (!is_call_of(root, class)) {
        refuse_kind(request, root, "the message", class);
        return NULL;
    }

    *module = starts_with(root->text, MODULE) ? MODULE : MODULE_BEFORE_0_4;
    return expect_kind(request, root->state, PICKLE_DICT, "the message's content");
}

const Pickle *expect_kind(Request *request, const Pickle *value, PickleKind kind, const char *what)
{
    bool fits = pickle_is(value, kind) || (kind == PICKLE_DICT && value && value->is_keyed) ||
                (kind == PICKLE_LIST && pickle_is(value, PICKLE_TUPLE));
    if (!fits)
        refuse_kind(request, value, what, pickle_describe(&(Pickle){.kind = kind}));
    return fits ? value : NULL;
}

const char *expect_text(Request *request, const Pickle *value, const char *what)
{
    if (!expect_kind(request, value, PICKLE_TEXT, what))
        return "";
    if (strlen(value->text) != value->size)
        error_set(&request->error, SINEW_BAD_INPUT, "%.200s holds a zero byte", what);
    return value->text;
}

const char *expect_name(Request *request, const Pickle *value, const char *what)
{
    if (!pickle_is(value, PICKLE_TEXT) || value->size <= MAX_PICKLED_NAME_BYTES)
        return expect_text(request, value, what);

    error_set(&request->error, SINEW_BAD_INPUT, "%.200s has %zu bytes, but the most is %d", what,
              value->size, MAX_PICKLED_NAME_BYTES);
    return "";
}

static bool read_shape(NumpyArray *array, const Pickle *shape)
{
    if (!pickle_is(shape, PICKLE_TUPLE) || shape->count > MAX_NUMPY_RANK)
        return false;

    for (; array->rank < shape->count; array->rank++) {
        const Pickle *side = shape->items[array->rank];
        if (side->kind != PICKLE_INTEGER || side->integer < 0)
            return false;
        array->shape[array->rank] = (size_t)side->integer;
    }
    return true;
}

typedef struct {
    const Pickle *shape, *dtype, *data;
    bool is_by_rows;
} ArrayParts;

static ArrayParts array_parts(const Pickle *value)
{
    static const Pickle no_axes = {.kind = PICKLE_TUPLE};
    if (is_call_of(value, "scalar"))
        return (ArrayParts){&no_axes, pickle_item(value->arguments, 0),
                            pickle_item(value->arguments, 1), true};
    if (is_call_of(value, "_frombuffer"))
        return (ArrayParts){pickle_item(value->arguments, 2), pickle_item(value->arguments, 1),
                            pickle_item(value->arguments, 0),
                            pickle_is_text(pickle_item(value->arguments, 3), "C")};

    const Pickle *state = is_call_of(value, "_reconstruct") ? value->state : NULL;
    const Pickle *is_fortran = pickle_item(state, 3);
    return (ArrayParts){pickle_item(state, 1), pickle_item(state, 2), pickle_item(state, 4),
                        pickle_is(is_fortran, PICKLE_BOOL) && !is_fortran->integer};
}

NumpyArray expect_array(Request *request, const Pickle *value, const char *what)
{
    NumpyArray array = {.name = what};
    ArrayParts parts = array_parts(value);
    bool has_dtype = is_call_of(parts.dtype, "dtype");
    const Pickle *type = has_dtype ? pickle_item(parts.dtype->arguments, 0) : NULL;
    const Pickle *order = has_dtype ? pickle_item(parts.dtype->state, 1) : NULL;
    if (!pickle_is(type, PICKLE_TEXT) || !pickle_is(order, PICKLE_TEXT) ||
        !pickle_is(parts.data, PICKLE_BYTES) || !read_shape(&array, parts.shape)) {
        refuse_kind(request, value, what, "a NumPy array of numbers");
        return array;
    }
    if (!parts.is_by_rows)
        error_set(&request->error, SINEW_UNSUPPORTED,
                  "%.200s is not stored row by row; send numpy.ascontiguousarray of it", what);

    char dtype[40];
    snprintf(dtype, sizeof dtype, "%.1s%.30s", order->text, type->text);
    array.data = (PackedBytes){parts.data->bytes, parts.data->size};
    numpy_check(request, &array, dtype);
    return array;
}

double expect_number(Request *request, const Pickle *value, const char *what)
{
    if (pickle_is(value, PICKLE_FLOAT))
        return value->real;
    if (pickle_is(value, PICKLE_INTEGER) || pickle_is(value, PICKLE_BOOL))
        return (double)value->integer;
    if (!array_parts(value).data)
        return refuse_kind(request, value, what, "a number");

    NumpyArray array = expect_array(request, value, what);
    if (array.count != 1)
        return fail(&request->error, SINEW_BAD_INPUT,
                    "%.200s has the shape [%s], but must be one number", what,
                    numpy_shape(&array).text);

    return numpy_value(&array, 0);
}

/* The opcodes of a reply. Its two globals are the first places of the memo. */
#define BEGIN_LIST_FORMAT                                                                          \
    "\x80\x04"                                                                                     \
    "c%s\nTimedAction\n\x94"                                                                       \
    "0"                                                                                            \
    "ctorch\ntensor\n\x94"                                                                         \
    "0"                                                                                            \
    "]("
#define END_LIST "e."
#define BEGIN_ACTION "h\0)\x81}("
#define END_ACTION "ub"
#define BEGIN_TENSOR "h\1]("
#define END_TENSOR "e\x85R"
#define TIMESTAMP_KEY "\x8c\x09timestamp"
#define TIMESTEP_KEY "\x8c\x08timestep"
#define ACTION_KEY "\x8c\6action"
#define BEGIN_FLOAT "G"
#define BEGIN_INTEGER "\x8a\x08"
#define PUT(file, opcodes) fwrite(opcodes, 1, sizeof(opcodes) - 1, file)

static void put_float(FILE *file, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits = __builtin_bswap64(bits);
    PUT(file, BEGIN_FLOAT);
    fwrite(&bits, sizeof bits, 1, file);
}

/* The client does arithmetic on an action, so it is torch.tensor of a list. */
static void put_action(FILE *file, Moment moment, const float *values, size_t count)
{
    PUT(file, BEGIN_ACTION TIMESTAMP_KEY);
    put_float(file, moment.timestamp);
    PUT(file, TIMESTEP_KEY BEGIN_INTEGER);
    fwrite(&moment.timestep, sizeof moment.timestep, 1, file);
    PUT(file, ACTION_KEY BEGIN_TENSOR);
    for (size_t i = 0; i < count; i++)
        put_float(file, values[i]);
    PUT(file, END_TENSOR END_ACTION);
}

ProtobufBytes pickle_actions(Request *request, const char *module, Moment first,
                             const float *actions, size_t rows)
{
    const Server *server = request->client->server;
    size_t width = server->info->action_size;
    double tick = 1 / (double)server->settings.fps;
    MemoryFile list;
    if (memory_file_open(&list)) {
        fprintf(list.file, BEGIN_LIST_FORMAT, module);
        for (size_t i = 0; i < rows; i++)
            put_action(list.file,
                       (Moment){first.timestamp + (double)i * tick, first.timestep + (int64_t)i},
                       actions + i * width, width);
        PUT(list.file, END_LIST);
    }

    memory_file_close(&list, &request->error);
    region_adopt(&request->region, list.bytes, &request->error);
    return (ProtobufBytes){(const uint8_t *)list.bytes, list.size};
}
