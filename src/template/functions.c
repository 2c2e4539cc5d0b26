/* Global functions, and the methods of lists and dicts. */
#include "template/builtins.h"
#include "template/containers.h"
#include "template/strings.h"

enum {
    MAX_DATE_FIELD = 64,
    STEPS_PER_DATE = 64
};

static Value function_range(Call *call)
{
    Render *render = call->render;
    bool has_start = call->positional.length > 1;
    int64_t start = has_start ? expect_integer(render, call->arguments[0], 0) : 0;
    int64_t stop = expect_integer(render, call->arguments[has_start], 0);
    int64_t step = expect_integer(render, call->arguments[2], 1);
    if (step == 0)
        return render_raise(render, "a range's step cannot be zero");
    if (step > 0 ? start >= stop : start <= stop)
        return of_kind(KIND_RANGE);

    /* Unsigned, as the distance may not fit otherwise. */
    uint64_t distance = (uint64_t)stop - (uint64_t)start;
    uint64_t last = step > 0 ? (distance - 1) / (uint64_t)step : (-distance - 1) / -(uint64_t)step;
    if (last >= MAX_RANGE)
        return render_raise(render, "a range has over %d items", MAX_RANGE);

    Value range = list_create(render, KIND_RANGE, last + 1);
    for (size_t i = 0; i < range.length; i++)
        range.items[i] = of_integer((int64_t)((uint64_t)start + i * (uint64_t)step));
    return range;
}

static Value function_dict(Call *call)
{
    Render *render = call->render;
    Value dict = of_kind(KIND_DICT);
    if (call->positional.length > 1)
        return render_raise(render, "a dict or namespace takes at most one positional argument");

    Value source = call->positional.length > 0 ? call->positional.items[0] : dict;
    if (source.kind == KIND_UNDEFINED)
        return value_reject(render, source, "a dict");

    Value pairs = source.kind == KIND_DICT ? dict_view(render, source, KIND_PAIRS)
                                           : list_from(render, source);
    for (size_t i = 0; i < pairs.length; i++) {
        Value pair = list_from(render, pairs.items[i]);
        if (pair.length != 2)
            return render_raise(render, "a dict is made from pairs");
        dict_put(render, &dict, pair.items[0], pair.items[1]);
    }

    for (size_t i = 0; i < call->keywords.length; i += 2)
        dict_put(render, &dict, call->keywords.items[i], call->keywords.items[i + 1]);
    return call->variant == KIND_DICT ? dict : list_of(render, KIND_NAMESPACE, &dict, 1);
}

static Value function_raise(Call *call)
{
    Value message = value_text(call->render, call->arguments[0]);
    if (message.length == 0 || !message.bytes[0])
        return render_raise(call->render, "the template raises an exception with no message");

    error_set(call->render->error, SINEW_BAD_INPUT, "%.*s", (int)message.length, message.bytes);
    return of_kind(KIND_UNDEFINED);
}

/* Writes the directive at the start of `format`, and returns its length. */
static size_t write_date_field(Render *render, Value *result, Value format, const struct tm *date)
{
    char directive[4] = "%";
    size_t length = 1;
    if (length < format.length && format.bytes[length] && strchr("-_0^", format.bytes[length]))
        length++;
    if (length < format.length)
        length++;
    memcpy(directive, format.bytes, length);

    /* transformers' time has no zone, and ours has no microseconds. */
    char field[MAX_DATE_FIELD] = "";
    char letter = directive[length - 1];
    if (length == 2 && letter == 'f')
        memset(field, '0', 6);
    else if (length > 1 && letter && strchr("aAbBcCdDeFgGhHIjklmMnpPrRsStTuUVwWxXyY%", letter))
        strftime(field, sizeof field, directive, date);
    else if (length != 2 || (letter != 'z' && letter != 'Z'))
        render_refuse(render, "the date format \"%.*s\"", QUOTED(format));

    string_write(render, result, field, string_mark(format, length - 1));
    return length;
}

static Value function_strftime(Call *call)
{
    Render *render = call->render;
    Value format = expect_string(render, call->arguments[0]);
    struct tm date;
    if (!localtime_r(&render->now, &date))
        return render_raise(render, "the time is out of range");

    Value result = of_text("");
    for (size_t offset = 0; offset < format.length && spend(render, STEPS_PER_DATE);) {
        size_t sign = string_find(render, format, of_text("%"), offset);
        size_t end = sign == NOT_FOUND ? format.length : sign;
        string_append(render, &result, string_part(format, offset, end));
        offset = end;
        if (sign != NOT_FOUND)
            offset +=
                write_date_field(render, &result, string_part(format, end, format.length), &date);
    }
    return result;
}

const Builtin GLOBAL_FUNCTIONS[] = {
    {"range", function_range, "? ? ?", 1, 0},
    {"dict", function_dict, "**", 0, KIND_DICT},
    {"namespace", function_dict, "**", 0, KIND_NAMESPACE},
    {"raise_exception", function_raise, "message", 1, 0},
    {"strftime_now", function_strftime, "format", 1, 0},
    {.name = "cycler"},
    {.name = "joiner"},
    {.name = "lipsum"},
    {0},
};

static Value method_get(Call *call)
{
    const Value *found = dict_find(call->render, call->subject, call->arguments[0]);
    if (found)
        return *found;
    return call->arguments[1].kind == KIND_ABSENT ? of_kind(KIND_NONE) : call->arguments[1];
}

static Value method_view(Call *call)
{
    return dict_view(call->render, call->subject, (Kind)call->variant);
}

/* Nothing can change the original, so it serves. */
static Value method_copy(Call *call)
{
    return call->subject;
}

static Value method_search(Call *call)
{
    bool wants_place = call->variant;
    int64_t count = 0;
    for (uint32_t i = 0; i < call->subject.length && spend(call->render, 1); i++) {
        count += value_equal(call->render, call->subject.items[i], call->arguments[0]);
        if (count > 0 && wants_place)
            return of_integer(i);
    }
    return wants_place ? render_raise(call->render, "the item is not in the list")
                       : of_integer(count);
}

const Builtin CONTAINER_METHODS[] = {
    {"get", method_get, "? ?", 1, 0},        {"items", method_view, "", 0, KIND_PAIRS},
    {"keys", method_view, "", 0, KIND_KEYS}, {"values", method_view, "", 0, KIND_VALUES},
    {"copy", method_copy, "", 0, 0},         {"count", method_search, "?", 1, false},
    {"index", method_search, "?", 1, true},  {0},
};
