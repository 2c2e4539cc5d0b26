/* The forms that an option's value can take. */
#ifndef SINEW_CLI_VALUES_H
#define SINEW_CLI_VALUES_H

#include "cli/arguments.h"

/* Returns false if the value is not of the option's form. */
typedef bool OptionParser(Arguments *arguments, char *value, void *field);

OptionParser parse_count, parse_positive, parse_seed;
OptionParser parse_size; /* bytes, or with K, M or G for powers of 1024 */
OptionParser parse_real, parse_unsigned_real, parse_positive_real, parse_share; /* floats */
OptionParser parse_positive_double, parse_numbers;
OptionParser parse_precision, parse_device, parse_isa, parse_cache, parse_thinking;
OptionParser parse_protocol, parse_port, parse_modality_form, parse_schedule;
OptionParser parse_image, parse_camera_image, parse_stop, parse_png_path;

#endif
