#ifndef SINEW_SIM_IMPORTS_H
#define SINEW_SIM_IMPORTS_H

#include <stdbool.h>
#include <stdint.h>

/* The address of what the firmware exports under this name, or 0. */
uintptr_t find_import(const char *name);

bool is_same_name(const char *a, const char *b);

#endif
