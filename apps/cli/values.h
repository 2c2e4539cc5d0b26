/* The forms that an option's value can take. */
#ifndef SINEW_CLI_VALUES_H
#define SINEW_CLI_VALUES_H

#include "cli/arguments.h"

/* Each in the order of its enum. */
#define PRECISION_CHOICES "f32|i16|i8"
#define DEVICE_CHOICES "auto|cpu|hexagon"
#define ISA_CHOICES "portable|avx2|avx512|neon"
#define CACHE_CHOICES "by-role|everything"
#define THINKING_CHOICES "on|off"
#define MODALITY_CHOICES "flat|nested"
#define SCHEDULE_CHOICES "linear|exp|zeros|ones"

/* Returns false if the value is not of the option's form. It may say why in `arguments->cause`. */
typedef bool OptionParser(Arguments *arguments, char *value, void *field);

OptionParser parse_count, parse_positive, parse_seed;
OptionParser parse_size; /* bytes, or with K, M or G for powers of 1024 */
OptionParser parse_real, parse_unsigned_real, parse_positive_real, parse_share; /* floats */
OptionParser parse_positive_double, parse_numbers;
OptionParser parse_precision, parse_device, parse_isa, parse_cache, parse_thinking;
OptionParser parse_protocol, parse_port, parse_modality_form, parse_schedule;
OptionParser parse_image, parse_camera_image, parse_stop, parse_path, parse_png_path;

#endif
