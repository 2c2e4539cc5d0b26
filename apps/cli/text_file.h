/* Text that the user names by a path. It lives in the context's region. */
#ifndef SINEW_CLI_TEXT_FILE_H
#define SINEW_CLI_TEXT_FILE_H

#include "cli/commands.h"

/* All of a file, or of standard input for "-", with a zero after it. NULL after an error. */
char *read_text(const Context *context, const char *path, size_t *length);

#endif
