#include "base/warnings.h"

#include <stdarg.h>
#include <stdio.h>

void add_warning(Warnings *warnings, Error *error, const char *format, ...)
{
    char *text = region_allocate(warnings->region, sizeof error->message, 1, error);
    if (!text || warnings->count == MAX_WARNINGS)
        return;

    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof error->message, format, arguments);
    va_end(arguments);

    make_printable(text);
    warnings->texts[warnings->count++] = text;
}
