#include "support/loading.h"

#include "support/fixture_edit.h"
#include "support/fixture_policy.h"
#include "support/refusal.h"
#include "support/temporary.h"

void expect_load_refusal(const Fixture *fixture, sinew_load_options options, sinew_status status,
                         const char *cause)
{
    sinew_error error = try_loading(fixture->model.text, options);
    assert_refusal(&error, status, cause);
}

bool load_warns(const Fixture *fixture, sinew_load_options options, const char *words)
{
    sinew_model *model = load_model(fixture, options);
    const sinew_model_info *info = sinew_model_describe(model);
    bool is_found = false;
    for (size_t i = 0; i < info->warning_count; i++)
        is_found |= strstr(info->warnings[i], words) != NULL;
    sinew_model_free(model);
    return is_found;
}

void expect_settings_refused(const Fixture *fixture, const BadSetting *settings, size_t count)
{
    for (const BadSetting *bad = settings; bad < settings + count; bad++) {
        size_t size;
        Path path = fixture_path(fixture, bad->file);
        char *original = read_whole_file(path.text, &size);
        edit_json(fixture, bad->file, bad->pointer, bad->value);
        expect_load_refusal(fixture, USUAL_OPTIONS, bad->status, bad->cause);
        write_whole_file(path.text, original, size);
        free(original);
    }
}
