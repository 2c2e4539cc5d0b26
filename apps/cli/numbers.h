/* Numbers as people type them, and as Python prints them. */
#ifndef SINEW_CLI_NUMBERS_H
#define SINEW_CLI_NUMBERS_H

#include <stdbool.h>
#include <stddef.h>

/* Moves past a number if there is one. A typographic minus counts as a plain one. */
bool take_number(const char **text, double *number);

/* Reads "1,2", "1 2", "[1, 2]", "tensor([[1., 2.]], device='cuda:0')" and their like. `values` has
 * room for one in each byte of the text. Returns NULL, or why the text is no such list. */
const char *read_number_list(const char *text, float *values, size_t *count);

#endif
