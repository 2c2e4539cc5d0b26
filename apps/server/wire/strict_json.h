/* JSON that comes from a client, and strings that go to one. */
#ifndef SINEW_SERVER_WIRE_STRICT_JSON_H
#define SINEW_SERVER_WIRE_STRICT_JSON_H

#include <stdio.h>

#include "format/json.h"
#include "text/text.h"

/* One object in valid UTF-8, within the server's limits, and with no zero byte in any string.
 * `body` is terminated. Release the result with json_close. */
Json read_strict_json(Text body, Error *error);

/* With its quotes. What is not UTF-8 becomes U+FFFD. */
void put_json_string(FILE *file, Text text);

/* The same, or null for NULL, after `before`, which is JSON such as a comma and a key. */
void put_json_text(FILE *file, const char *before, const char *text);

#endif
