#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/sizes.h"
#include "base/watch.h"

void make_printable(char *text)
{
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || *text == '\x7f')
            *text = '?';
}

void error_set(Error *error, sinew_status status, const char *format, ...)
{
    const Watch *watch = status == SINEW_OUT_OF_MEMORY ? current_watch() : NULL;
    Error *const targets[] = {error, watch ? watch->error : error};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        Error *target = targets[i];
        if (failed(target))
            continue;

        va_list arguments;
        va_start(arguments, format);
        vsnprintf(target->message, sizeof target->message, format, arguments);
        va_end(arguments);
        make_printable(target->message);
        target->status = status;
    }
}

void listing_add(Listing *listing, const char *format, ...)
{
    if (listing->text[0]) {
        size_t end = strlen(listing->text);
        snprintf(listing->text + end, sizeof listing->text - end, ", ");
    }

    size_t used = strlen(listing->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(listing->text + used, sizeof listing->text - used, format, arguments);
    va_end(arguments);
}
