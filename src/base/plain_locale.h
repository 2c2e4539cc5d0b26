/* Numbers and dates in files must not follow the program's locale. */
#ifndef SINEW_BASE_PLAIN_LOCALE_H
#define SINEW_BASE_PLAIN_LOCALE_H

#include <locale.h>

#include "base/error.h"

/* Returns the thread's own locale, or NULL after an error. */
static inline locale_t enter_plain_locale(Error *error)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain)
        error_set(error, SINEW_OUT_OF_MEMORY, "out of memory for the C locale");
    return plain ? uselocale(plain) : NULL;
}

static inline void leave_plain_locale(locale_t own)
{
    if (own)
        freelocale(uselocale(own));
}

#endif
