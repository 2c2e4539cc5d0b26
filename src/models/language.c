#include "models/language.h"

#include <string.h>

void *keep_with_model(const LanguageSource *source, const void *bytes, size_t size)
{
    void *copy = region_allocate(source->region, 1, size, source->config.error);
    return copy ? memcpy(copy, bytes, size) : NULL;
}

int32_t markup_token(const LanguageSource *source, const char *spelling, Json declared)
{
    Json settings = source->mmproj.value ? source->mmproj : source->config;
    int32_t token = 0;
    if (!tokenizer_find(source->tokenizer, spelling, &token))
        error_set(settings.error, SINEW_BAD_FILE,
                  "%s does not match the language model, whose tokenizer lacks %s, one of the "
                  "tower's tokens for pictures",
                  settings.file, spelling);
    else if (declared.value && json_integer(declared, token, 0, INT32_MAX) != token)
        error_set(settings.error, SINEW_BAD_FILE,
                  "%s: %s is %d, but the tokenizer has another id for %s", declared.file,
                  declared.key, json_object_get_int(declared.value), spelling);
    return token;
}
