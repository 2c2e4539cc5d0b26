/* An input of several texts, with a separator between them. */
#ifndef SINEW_TESTS_FUZZ_PARTS_H
#define SINEW_TESTS_FUZZ_PARTS_H

#include "fuzz/support/fuzz.h"

#include "text/text.h"

#define PART_SEPARATOR "\xfe|\xfe"

/* Each takes from the front of `rest`. Past its end, a part is empty and a byte is 0. */
Text take_part(Text *rest);
uint8_t take_byte(Text *rest);

/* A part, up to any zero. Release it with free(). */
char *take_string(Text *rest);

/* A seed of one byte and then the parts. */
void seed_parts(size_t first_byte, const Text *parts, size_t count);

#endif
