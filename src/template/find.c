#include "template/find.h"

#include <string.h>

#include "base/file.h"
#include "base/sizes.h"

Template *template_from_file(const char *path, Error *error, Error *fault)
{
    MappedFile file;
    Template *template = NULL;
    if (file_map(&file, path, error))
        template = template_parse((const char *)file.bytes, file.size, path, fault);
    file_unmap(&file);
    return template;
}

Template *template_from_field(Json field, Error *fault)
{
    bool is_list = json_object_is_type(field.value, json_type_array);
    const char *text = is_list ? NULL : json_text(field, NULL);
    for (size_t i = 0; is_list && i < json_length(field); i++)
        if (strcmp(json_text(json_field(json_item(field, i), "name"), ""), "default") == 0)
            text = json_text(json_field(json_item(field, i), "template"), NULL);

    if (!text)
        return NULL;
    return template_parse(text, strlen(text),
                          path_format("the chat template of %s", field.file).text, fault);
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
