#include "support/converted.h"

#include <string.h>

#include "format/json.h"
#include "support/temporary.h"
#include "support/thin_file.h"

static const char *kept_text(Fixture *fixture, const char *text)
{
    if (!text)
        return NULL;

    size_t size = strlen(text) + 1;
    return memcpy(fixture_allocate(fixture, size, 1), text, size);
}

static const char *read_text(Fixture *fixture, Json settings, const char *key)
{
    return kept_text(fixture, json_text(json_field(settings, key), NULL));
}

/* A choice that names a file or folder of the source becomes its path. */
static const char *read_choice(Fixture *fixture, Json settings, const char *key)
{
    const char *text = read_text(fixture, settings, key);
    Path path = fixture_path(fixture, text ? text : "");
    return text && (is_file(path.text) || is_folder(path.text)) ? kept_text(fixture, path.text)
                                                                : text;
}

static sinew_load_options read_options(Fixture *fixture, Json settings)
{
    return (sinew_load_options){.tokenizer = read_choice(fixture, settings, "tokenizer"),
                                .backbone = read_choice(fixture, settings, "backbone"),
                                .base = read_choice(fixture, settings, "base"),
                                .statistics = read_choice(fixture, settings, "statistics"),
                                .embodiment = read_text(fixture, settings, "embodiment"),
                                .rename = read_text(fixture, settings, "rename"),
                                .trained_with = read_text(fixture, settings, "trained_with")};
}

static Path restore(const Converted *converted, const char *name, const char *file)
{
    Path thin = path_format(CONVERTED_CASES "/%s/%s", name, file);
    Path target = path_format("%s/%s", converted->folder.text, file);
    restore_thin_file(thin.text, converted->fixture->folder.text, target.text);
    return target;
}

Converted *converted_open(const char *name)
{
    Converted *converted = calloc(1, sizeof *converted);
    require(converted, "out of memory");

    Error error = {0};
    Path path = path_format(CONVERTED_CASES "/%s/case.json", name);
    Json settings = json_open(path.text, &error);
    const char *source = json_text(json_required(settings, "source"), "");
    require(!failed(&error), "%s", error.message);

    Fixture *fixture =
        fixture_open_folder(path_format(SOURCE_DIR "/tests/fixtures/%s", source).text);
    *converted = (Converted){fixture, read_options(fixture, settings), temporary_folder()};
    require(!failed(&error), "%s", error.message);
    json_close(settings);

    fixture->model = restore(converted, name, "model.gguf");
    if (is_file(path_format(CONVERTED_CASES "/%s/mmproj.gguf.cuts", name).text))
        converted->options.mmproj =
            kept_text(fixture, restore(converted, name, "mmproj.gguf").text);
    return converted;
}

void converted_close(Converted *converted)
{
    remove_folder(converted->folder.text);
    fixture_close(converted->fixture);
    free(converted);
}

int converted_set_up(void **state)
{
    *state = converted_open(*state);
    return 0;
}

int converted_tear_down(void **state)
{
    converted_close(*state);
    return 0;
}

void edit_converted(const Converted *converted, const char *old, const char *new)
{
    size_t size;
    const char *path = converted->fixture->model.text;
    char *bytes = read_whole_file(path, &size);
    char *found = memmem(bytes, size, old, strlen(old));
    require(found && strlen(new) == strlen(old), "cannot replace %s in %s", old, path);

    for (size_t i = 0; new[i]; i++)
        found[i] = new[i];
    write_whole_file(path, bytes, size);
    free(bytes);
}
