/* What every public call does on its way in and out. */
#ifndef SINEW_API_BOUNDARY_H
#define SINEW_API_BOUNDARY_H

#include "base/error.h"

/* Of the `size` that a caller's struct starts with. */
bool check_struct_size(size_t size, const char *name, Error *error);

/* Copies a caller's struct that starts with its size, so that one from an older or a newer header
 * works: missing fields are zero, and fields that this library lacks must be. `given` may be NULL.
 */
bool adopt_struct(void *own, size_t own_size, const void *given, const char *name, Error *error);

/* Of a caller's buffer of floats. */
bool check_capacity(size_t capacity, size_t needed, Error *error);

/* Hands the outcome to a caller, who may not want the message. */
sinew_status report(const Error *outcome, sinew_error *error);

#endif
