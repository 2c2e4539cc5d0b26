/* Text and paths as the user types them. What is read or joined lives in the region. */
#ifndef SINEW_CLI_TEXT_FILE_H
#define SINEW_CLI_TEXT_FILE_H

#include "cli/commands.h"

/* These two change the text in place. The second also takes off a pair of quotes. */
char *trimmed(char *text);
char *unquoted(char *text);

/* Shells leave a ~ as it is in quotes, after = and in a file. NULL after an error. */
const char *with_home(const char *path, Region *region, Error *error);

/* All of a file, or of standard input for "-", with a zero after it. NULL after an error. */
char *read_text(const Context *context, const char *path, size_t *length);

/* The same without a byte order mark. It refuses a file that cannot be UTF-8 text. */
char *read_typed_text(const Context *context, const char *path);

#endif
