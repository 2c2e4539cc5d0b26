#include "template/find.h"

#include <string.h>

#include "base/file.h"
#include "base/sizes.h"
#include "base/strings.h"
#include "format/hub.h"

Template *template_from_file(const char *path, Error *error, Error *fault)
{
    MappedFile file;
    Template *template = NULL;
    if (file_map(&file, path, error)) {
        size_t mark = byte_order_mark_size(file.bytes, file.size);
        template = template_parse((const char *)file.bytes + mark, file.size - mark, path, fault);
    }
    file_unmap(&file);
    return template;
}

static Template *template_from_text(Json field, Error *fault)
{
    const char *text = json_text(field, NULL);
    if (!text)
        return NULL;
    return template_parse(text, strlen(text),
                          path_format("the chat template of %s", field.file).text, fault);
}

static Template *template_from_list(Json list, const char *name, Error *fault)
{
    Json text = {0};
    for (size_t i = 0; i < json_length(list); i++)
        if (strcmp(json_text(json_field(json_item(list, i), "name"), ""), name) == 0)
            text = json_field(json_item(list, i), "template");
    return template_from_text(text, fault);
}

Template *template_from_field(Json field, Error *fault)
{
    return json_object_is_type(field.value, json_type_array)
               ? template_from_list(field, "default", fault)
               : template_from_text(field, fault);
}

Template *template_for_tools(const char *folder, Json settings, Error *fault)
{
    Path path = path_format("%s/" TOOL_TEMPLATE_FILE, folder);
    if (is_file(path.text))
        return template_from_file(path.text, settings.error, fault);

    Json field = json_field(settings, "chat_template");
    return json_object_is_type(field.value, json_type_array)
               ? template_from_list(field, "tool_use", fault)
               : NULL;
}

Template *template_find(const char *folder, const char *tokenizer_folder, Error *error,
                        Error *fault)
{
    const char *const folders[] = {folder, tokenizer_folder};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        Path path = path_format("%s/chat_template.jinja", folders[i]);
        if (is_file(path.text))
            return template_from_file(path.text, error, fault);
    }

    const Path holders[] = {path_format("%s/chat_template.json", folder),
                            path_format("%s/processor_config.json", folder),
                            path_format("%s/tokenizer_config.json", tokenizer_folder)};
    Template *template = NULL;
    bool is_found = false;
    for (size_t i = 0; i < COUNT_OF(holders) && !is_found; i++) {
        Json holder = json_open_if_present(holders[i].text, error);
        Json field = json_field(holder, "chat_template");
        is_found = field.value != NULL;
        template = template_from_field(field, fault);
        json_close(holder);
    }
    return template;
}
