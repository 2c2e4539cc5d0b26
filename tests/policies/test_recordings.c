/* References change from version to version, so each recording must say which one made it. */
#include "support/fixture.h"

#include <glob.h>
#include <regex.h>

#include "base/strings.h"

/* A release such as "lerobot 0.6.1", or a commit. */
#define VERSION "[[:alpha:]] ([0-9]+\\.[0-9]+\\.[0-9]+|[0-9a-f]{7,}), "

static void expect_known_origin(const char *path, const regex_t *version)
{
    Error error = {0};
    Safetensors file;
    require(safetensors_open(&file, path, &error), "%s", error.message);

    const char *framework = safetensors_metadata(&file, "framework");
    require(framework && regexec(version, framework, 0, NULL, 0) == 0, "%s names no version", path);
    for (const Tensor *t = file.set.tensors; t < file.set.tensors + file.set.count; t++)
        require(!starts_with(t->name, "stage.") || t->type == ELEMENT_F32, "%s: %s is not in f32",
                path, t->name);
    safetensors_close(&file);
}

static void every_recording_is_in_f32_and_names_its_references_version(void **state)
{
    (void)state;
    glob_t found;
    regex_t version;
    assert_int_equal(regcomp(&version, VERSION, REG_EXTENDED | REG_NOSUB), 0);
    assert_int_equal(glob(SOURCE_DIR "/tests/fixtures/*/*/recording.safetensors", 0, NULL, &found),
                     0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        expect_known_origin(found.gl_pathv[i], &version);
    globfree(&found);
    regfree(&version);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_recording_is_in_f32_and_names_its_references_version)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
