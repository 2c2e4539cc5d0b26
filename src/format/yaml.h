/* The part of YAML that a training run's config needs: indented mappings of scalars. Any other
 * value, such as a list, is kept as its text, which a reader of numbers or of objects refuses. */
#ifndef SINEW_FORMAT_YAML_H
#define SINEW_FORMAT_YAML_H

#include "format/json.h"

/* As json_open and json_parse. */
Json yaml_open(const char *path, Error *error);
Json yaml_parse(const char *text, size_t length, const char *file, Error *error);

#endif
