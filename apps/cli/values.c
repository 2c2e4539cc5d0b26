#include "cli/values.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"

static bool parse_whole(const char *text, uint64_t least, uint64_t most, uint64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoull(text, &end, 10);
    return isdigit((unsigned char)text[0]) && !*end && !errno && *value >= least && *value <= most;
}

/* Takes "1,2", and also "[1, 2]" as Python prints it. */
bool parse_numbers(Arguments *arguments, char *text, void *field)
{
    Numbers *numbers = field;
    numbers->count = 0;
    numbers->values =
        region_allocate(&arguments->region, strlen(text) + 1, sizeof(float), arguments->error);
    bool is_bracketed = text[0] == '[';
    text += is_bracketed;
    if (!numbers->values || !*text)
        return numbers->values && !is_bracketed;

    for (;; text++) {
        char *start = text;
        numbers->values[numbers->count++] = (float)strtod(start, &text);
        if (text == start)
            return false;

        text += strspn(text, " ");
        if (*text != ',')
            return strcmp(text, is_bracketed ? "]" : "") == 0;
    }
}

static bool parse_choice(const char *text, const char *const *choices, size_t *index)
{
    for (*index = 0; choices[*index]; ++*index)
        if (strcmp(text, choices[*index]) == 0)
            return true;
    return false;
}

bool parse_image(Arguments *arguments, char *value, void *field)
{
    (void)field;
    ImageArgument *image = &arguments->images[arguments->image_count++];
    const char *equals = strchr(value, '=');
    image->whole = value;
    if (equals && equals != value && equals[1]) {
        int length = (int)(equals - value);
        image->camera = region_format(&arguments->region, arguments->error, "%.*s", length, value);
        image->path = equals + 1;
    }
    return value[0];
}

bool parse_camera_image(Arguments *arguments, char *value, void *field)
{
    return parse_image(arguments, value, field) &&
           arguments->images[arguments->image_count - 1].camera;
}

bool parse_stop(Arguments *arguments, char *value, void *field)
{
    arguments->stop_texts[(*(size_t *)field)++] = value;
    return value[0];
}

bool parse_png_path(Arguments *arguments, char *value, void *field)
{
    (void)arguments;
    const char *ending = strrchr(value, '.');
    *(const char **)field = value;
    return ending && strcasecmp(ending, ".png") == 0;
}

bool parse_seed(Arguments *arguments, char *value, void *field)
{
    arguments->has_seed = true;
    return parse_whole(value, 0, UINT64_MAX, field);
}

bool parse_count(Arguments *arguments, char *value, void *field)
{
    (void)arguments;
    uint64_t count;
    bool is_valid = parse_whole(value, 0, INT32_MAX, &count);
    *(size_t *)field = (size_t)count;
    return is_valid;
}

bool parse_positive(Arguments *arguments, char *value, void *field)
{
    return parse_count(arguments, value, field) && *(size_t *)field > 0;
}

bool parse_real(Arguments *arguments, char *value, void *field)
{
    (void)arguments;
    char *end;
    *(float *)field = strtof(value, &end);
    return end != value && !*end && isfinite(*(float *)field);
}

bool parse_unsigned_real(Arguments *arguments, char *value, void *field)
{
    return parse_real(arguments, value, field) && *(float *)field >= 0;
}

bool parse_positive_real(Arguments *arguments, char *value, void *field)
{
    return parse_real(arguments, value, field) && *(float *)field > 0;
}

bool parse_share(Arguments *arguments, char *value, void *field)
{
    return parse_unsigned_real(arguments, value, field) && *(float *)field <= 1;
}

bool parse_precision(Arguments *arguments, char *value, void *field)
{
    (void)arguments;
    size_t index;
    bool is_valid = parse_choice(value, (const char *[]){"f32", "i16", "i8", NULL}, &index);
    *(sinew_precision *)field = (sinew_precision)(SINEW_PRECISION_F32 + index);
    return is_valid;
}

bool parse_device(Arguments *arguments, char *value, void *field)
{
    (void)arguments;
    size_t index;
    bool is_valid = parse_choice(value, (const char *[]){"auto", "cpu", "hexagon", NULL}, &index);
    *(sinew_device *)field = (sinew_device)index;
    return is_valid;
}

bool parse_thinking(Arguments *arguments, char *value, void *field)
{
    (void)arguments;
    size_t index;
    bool is_valid = parse_choice(value, (const char *[]){"on", "off", NULL}, &index);
    *(sinew_thinking *)field = index == 0 ? SINEW_THINKING_ON : SINEW_THINKING_OFF;
    return is_valid;
}

bool parse_isa(Arguments *arguments, char *value, void *field)
{
    (void)field;
    static const char *const names[] = {"portable", "avx2", "avx512", "neon", NULL};
    size_t index;
    bool is_valid = parse_choice(value, names, &index);
    arguments->load.isa = (sinew_isa)(SINEW_ISA_PORTABLE + index);
    return is_valid;
}

bool parse_cache(Arguments *arguments, char *value, void *field)
{
    (void)arguments;
    size_t index;
    bool is_valid = parse_choice(value, (const char *[]){"by-role", "everything", NULL}, &index);
    *(bool *)field = index == 1;
    return is_valid;
}

bool parse_size(Arguments *arguments, char *value, void *field)
{
    (void)arguments;
    char *end;
    size_t unit;
    errno = 0;
    uint64_t count = strtoull(value, &end, 10);
    if (!isdigit((unsigned char)value[0]) || errno ||
        !parse_choice(end, (const char *[]){"", "K", "M", "G", NULL}, &unit))
        return false;

    *(size_t *)field = (size_t)count << 10 * unit;
    return count > 0 && count <= SIZE_MAX >> 10 * unit;
}

bool parse_positive_double(Arguments *arguments, char *value, void *field)
{
    (void)arguments;
    char *end;
    double number = strtod(value, &end);
    *(double *)field = number;
    return !*end && isfinite(number) && number > 0;
}

bool parse_protocol(Arguments *arguments, char *value, void *field)
{
    static const char *const choices[] = {"vla",      "openpi", "groot", "lerobot",
                                          "vla-eval", "openai", NULL};
    size_t index;
    (void)arguments;
    bool is_known = parse_choice(value, choices, &index);
    *(ProtocolKind *)field = is_known ? (ProtocolKind)(PROTOCOL_VLA + index) : PROTOCOL_NONE;
    return is_known;
}

bool parse_modality_form(Arguments *arguments, char *value, void *field)
{
    static const char *const choices[] = {"flat", "nested", NULL};
    size_t index;
    (void)arguments;
    bool is_known = parse_choice(value, choices, &index);
    *(ModalityForm *)field = is_known && index == 0 ? MODALITIES_FLAT : MODALITIES_NESTED;
    return is_known;
}

bool parse_schedule(Arguments *arguments, char *value, void *field)
{
    static const char *const choices[] = {"linear", "exp", "zeros", "ones", NULL};
    size_t index;
    (void)arguments;
    bool is_known = parse_choice(value, choices, &index);
    *(sinew_schedule *)field = (sinew_schedule)(SINEW_SCHEDULE_LINEAR + index);
    return is_known;
}

bool parse_port(Arguments *arguments, char *value, void *field)
{
    uint64_t port;
    (void)arguments;
    bool is_port = parse_whole(value, 0, UINT16_MAX, &port);
    *(int *)field = is_port ? (int)port : USUAL_PORT;
    return is_port;
}
