#include "cli/check/discretion.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "base/strings.h"

#define OPENERS " \"'`(=;"
#define CLOSERS " \"'`),;:"

static const char *const SYSTEM_FOLDERS[] = {"/dev/", "/sys/", "/lib/", "/usr/lib/", "/vendor/"};

/* The length of the user's own argument at the start of the text. That may hold spaces. */
static size_t given_path_at(const Context *context, const char *text)
{
    const sinew_load_options *load = &context->arguments->load;
    const char *given[] = {context->path,
                           context->arguments->model,
                           load->npu_program_folder,
                           load->tokenizer,
                           load->backbone,
                           load->base,
                           load->mmproj,
                           load->chat_template,
                           getenv("DSP_LIBRARY_PATH")};
    size_t longest = 0;
    for (size_t i = 0; i < COUNT_OF(given); i++)
        if (given[i] && strchr(given[i], '/') && starts_with(text, given[i]))
            longest = larger(longest, strlen(given[i]));
    return longest;
}

/* The length of the private path at the start of the text, or 0. */
static size_t private_path_at(const Context *context, const char *text)
{
    size_t given = given_path_at(context, text);
    bool is_private =
        given > 0 || text[0] == '/' || starts_with(text, "./") || starts_with(text, "../");
    for (size_t i = 0; i < COUNT_OF(SYSTEM_FOLDERS); i++)
        is_private &= !starts_with(text, SYSTEM_FOLDERS[i]);
    return is_private ? given + strcspn(text + given, CLOSERS) : 0;
}

/* A file's name is worth keeping, but a last part with no ending may be a person's folder. */
static size_t start_of_file_name(const char *path, size_t length)
{
    const char *slash = memrchr(path, '/', length);
    size_t start = slash ? (size_t)(slash - path) : length;
    static const char *const endings[] = {".so", ".json", ".safetensors"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (memmem(path + start, length - start, endings[i], strlen(endings[i])))
            return start;
    return length;
}

Error public_error(const Context *context)
{
    Error shown = {.status = context->error->status};
    const char *message = context->error->message;
    size_t used = 0;
    for (const char *next = message; *next && used + sizeof "..." < sizeof shown.message;) {
        bool starts_word = next == message || strchr(OPENERS, next[-1]);
        size_t length = starts_word ? private_path_at(context, next) : 0;
        size_t hidden = start_of_file_name(next, length);
        if (hidden > 0)
            used += (size_t)snprintf(shown.message + used, sizeof "...", "...");
        else
            shown.message[used++] = *next++;
        next += hidden;
    }
    return shown;
}
