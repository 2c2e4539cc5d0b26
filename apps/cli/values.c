#include "cli/values.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "cli/numbers.h"
#include "cli/text_file.h"

/* Python prints a float that is whole as 16.0. Other zeros may be thousands, as in 16.000. */
static bool parse_whole(const char *text, uint64_t most, uint64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoull(text, &end, 10);
    return isdigit((unsigned char)text[0]) && (!*end || strcmp(end, ".0") == 0) && !errno &&
           *value <= most;
}

static bool parse_finite(Arguments *arguments, const char *text, double *number)
{
    bool is_number = take_number(&text, number);
    if (is_number && *text == ',')
        arguments->cause = "write a point for a decimal comma, and nothing between thousands";
    return is_number && !*text && isfinite(*number);
}

bool parse_numbers(Arguments *arguments, char *value, void *field)
{
    Numbers *numbers = field;
    numbers->values =
        region_allocate(arguments->region, strlen(value), sizeof(float), arguments->error);
    if (numbers->values)
        arguments->cause = read_number_list(value, numbers->values, &numbers->count);
    return numbers->values && !arguments->cause;
}

/* The choices are as in "on|off", and stand for the values of an enum from `first` on. */
static bool parse_choice(const char *text, const char *choices, unsigned first, unsigned *value)
{
    for (*value = first;; ++*value) {
        size_t length = strcspn(choices, "|");
        if (strlen(text) == length && strncmp(text, choices, length) == 0)
            return true;
        if (!choices[length])
            return false;
        choices += length + 1;
    }
}

bool parse_path(Arguments *arguments, char *value, void *field)
{
    *(const char **)field = with_home(value, arguments->region, arguments->error);
    return value[0] && *(const char **)field;
}

bool parse_image(Arguments *arguments, char *value, void *field)
{
    (void)field;
    ImageArgument *image = &arguments->images[arguments->image_count++];
    const char *equals = strchr(value, '=');
    image->whole = value;
    if (equals && equals != value && equals[1]) {
        int length = (int)(equals - value);
        image->camera = region_format(arguments->region, arguments->error, "%.*s", length, value);
        image->path = with_home(equals + 1, arguments->region, arguments->error);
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
    const char *ending = strrchr(value, '.');
    return ending && strcasecmp(ending, ".png") == 0 && parse_path(arguments, value, field);
}

bool parse_seed(Arguments *arguments, char *value, void *field)
{
    arguments->has_seed = true;
    return parse_whole(value, UINT64_MAX, field);
}

bool parse_count(Arguments *arguments, char *value, void *field)
{
    (void)arguments;
    uint64_t count;
    bool is_valid = parse_whole(value, INT32_MAX, &count);
    *(size_t *)field = (size_t)count;
    return is_valid;
}

bool parse_positive(Arguments *arguments, char *value, void *field)
{
    return parse_count(arguments, value, field) && *(size_t *)field > 0;
}

bool parse_real(Arguments *arguments, char *value, void *field)
{
    double number;
    bool is_valid = parse_finite(arguments, value, &number);
    *(float *)field = (float)number;
    return is_valid && isfinite(*(float *)field);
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
    return parse_choice(value, PRECISION_CHOICES, SINEW_PRECISION_F32, field);
}

bool parse_device(Arguments *arguments, char *value, void *field)
{
    (void)arguments;
    return parse_choice(value, DEVICE_CHOICES, SINEW_DEVICE_AUTO, field);
}

bool parse_thinking(Arguments *arguments, char *value, void *field)
{
    (void)arguments;
    return parse_choice(value, THINKING_CHOICES, SINEW_THINKING_ON, field);
}

bool parse_isa(Arguments *arguments, char *value, void *field)
{
    (void)arguments;
    return parse_choice(value, ISA_CHOICES, SINEW_ISA_PORTABLE, field);
}

bool parse_protocol(Arguments *arguments, char *value, void *field)
{
    (void)arguments;
    return parse_choice(value, PROTOCOL_CHOICES, PROTOCOL_VLA, field);
}

bool parse_modality_form(Arguments *arguments, char *value, void *field)
{
    (void)arguments;
    return parse_choice(value, MODALITY_CHOICES, MODALITIES_FLAT, field);
}

bool parse_schedule(Arguments *arguments, char *value, void *field)
{
    (void)arguments;
    return parse_choice(value, SCHEDULE_CHOICES, SINEW_SCHEDULE_LINEAR, field);
}

bool parse_cache(Arguments *arguments, char *value, void *field)
{
    (void)arguments;
    unsigned index;
    bool is_valid = parse_choice(value, CACHE_CHOICES, 0, &index);
    *(bool *)field = index == 1;
    return is_valid;
}

bool parse_size(Arguments *arguments, char *value, void *field)
{
    (void)arguments;
    char *end;
    unsigned unit;
    errno = 0;
    uint64_t count = strtoull(value, &end, 10);
    if (!isdigit((unsigned char)value[0]) || errno || !parse_choice(end, "|K|M|G", 0, &unit))
        return false;

    *(size_t *)field = (size_t)count << 10 * unit;
    return count > 0 && count <= SIZE_MAX >> 10 * unit;
}

bool parse_positive_double(Arguments *arguments, char *value, void *field)
{
    return parse_finite(arguments, value, field) && *(double *)field > 0;
}

bool parse_port(Arguments *arguments, char *value, void *field)
{
    uint64_t port;
    (void)arguments;
    bool is_port = parse_whole(value, UINT16_MAX, &port);
    *(int *)field = is_port ? (int)port : USUAL_PORT;
    return is_port;
}
