/* Damaged safetensors and .npy files, and the Hugging Face cache. */
#include "support/fixture_test.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/sizes.h"
#include "format/hub.h"
#include "format/npy.h"
#include "format/safetensors.h"
#include "support/refusal.h"
#include "support/temporary.h"

static const float BODY[] = {1.5f, -2, 3, 4};
static Path folder;

/* Writes `lead`, the header's length in `length_bytes`, the header and BODY. Returns the size. */
static size_t write_container(const char *path, const char *lead, size_t lead_size,
                              size_t length_bytes, const char *header)
{
    char bytes[512];
    uint64_t length = strlen(header);
    char *end = mempcpy(bytes, lead, lead_size);
    end = mempcpy(end, &length, length_bytes);
    end = mempcpy(end, header, length);
    end = mempcpy(end, BODY, sizeof BODY);
    write_whole_file(path, bytes, (size_t)(end - bytes));
    return (size_t)(end - bytes);
}

static Error try_safetensors(const char *path)
{
    Error error = {0};
    Safetensors file;
    bool is_open = safetensors_open(&file, path, &error);
    assert_int_equal(is_open, !failed(&error));
    safetensors_close(&file);
    return error;
}

static Error try_npy(const char *path)
{
    Error error = {0};
    Shape shape;
    float *values = npy_read(path, &shape, &error);
    if (values)
        assert_memory_equal(values, BODY, shape_elements(shape) * sizeof(float));
    free(values);
    return error;
}

static void expect_every_cut_refused(const char *path, size_t size, Error (*try_file)(const char *))
{
    assert_int_equal(try_file(path).status, SINEW_OK);
    char *bytes = read_whole_file(path, NULL);
    for (size_t cut = 0; cut < size; cut++) {
        write_whole_file(path, bytes, cut);
        Error error = try_file(path);
        require(error.status == SINEW_BAD_FILE && strstr(error.message, path), "cut at %zu", cut);
    }
    free(bytes);
}

#define ENTRY(name, type, shape, offsets)                                                          \
    "\"" name "\":{\"dtype\":\"" type "\",\"shape\":" shape ",\"data_offsets\":" offsets "}"

static void damaged_safetensors_are_refused(void **state)
{
    static const struct {
        const char *header, *cause;
    } cases[] = {{"{" ENTRY("a", "F32", "[5]", "[0,20]") "}", "truncated"},
                 {"{" ENTRY("a", "F32", "[3]", "[0,16]") "}", "offsets"},
                 {"{" ENTRY("a", "F32", "[0]", "[16,0]") "}", "offsets"},
                 {"{" ENTRY("a", "F32", "[4611686018427387905,4]", "[0,16]") "}", "offsets"},
                 {"{" ENTRY("a", "F32", "[-4]", "[0,16]") "}", "shape"},
                 {"{" ENTRY("a", "F32", "[4]", "[0]") "}", "data_offsets"},
                 {"{" ENTRY("a", "F32", "[1,1,1,1,1,1,4]", "[0,16]") "}", "axes"},
                 {"{" ENTRY("a", "F32", "[2]", "[0,8]") "}", "gap"},
                 {"{" ENTRY("a", "F32", "[4]", "[0,16]") "," ENTRY("b", "F32", "[2]", "[8,16]") "}",
                  "overlap"},
                 {"{\"a\":7}", "object"},
                 {"{\"a\":{]", "JSON"},
                 {"[]", "not a safetensors"}};
    (void)state;

    Path path = path_format("%s/damaged.safetensors", folder.text);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_container(path.text, "", 0, sizeof(uint64_t), cases[i].header);
        Error error = try_safetensors(path.text);
        require(strstr(error.message, cases[i].cause), "case %zu: %s", i, error.message);
    }

    const char *whole = "{" ENTRY("a", "F32", "[2,2]", "[0,16]") "} ";
    size_t size = write_container(path.text, "", 0, sizeof(uint64_t), whole);
    expect_every_cut_refused(path.text, size, try_safetensors);
}

static size_t write_npy(const char *path, const char *type, const char *is_fortran)
{
    char header[100];
    snprintf(header, sizeof header, "{'descr': '%s', 'fortran_order': %s, 'shape': (2, 2), }\n",
             type, is_fortran);
    return write_container(path, "\x93NUMPY\1", 8, sizeof(uint16_t), header);
}

static void expect_npy_refusal(const char *path, sinew_status status, const char *cause)
{
    Error error = try_npy(path);
    assert_refusal(&error, status, cause);
}

static void other_npy_layouts_are_refused(void **state)
{
    (void)state;
    Path path = path_format("%s/noise.npy", folder.text);
    expect_every_cut_refused(path.text, write_npy(path.text, "<f4", "False"), try_npy);

    write_npy(path.text, ">f4", "False");
    expect_npy_refusal(path.text, SINEW_UNSUPPORTED, "has the dtype \">f4\"");
    write_npy(path.text, "<i4", "False");
    expect_npy_refusal(path.text, SINEW_UNSUPPORTED, "has the dtype \"<i4\"");
    write_npy(path.text, "<f4", "Maybe");
    expect_npy_refusal(path.text, SINEW_BAD_FILE, "no fortran_order");
    write_container(path.text, "PK\3\4", 4, 0, "");
    expect_npy_refusal(path.text, SINEW_UNSUPPORTED, "numpy.savez");
}

/* As numpy.save writes asfortranarray(arange(24.0).reshape(2, 3, 4)). */
static void doubles_in_fortran_order_are_the_same_values(void **state)
{
    (void)state;
    struct {
        char header[128];
        double values[24];
    } file = {
        "\x93NUMPY\1\0\x76\0{'descr': '<f8', 'fortran_order': True, 'shape': (2, 3, 4), }",
        {0, 12, 4, 16, 8, 20, 1, 13, 5, 17, 9, 21, 2, 14, 6, 18, 10, 22, 3, 15, 7, 19, 11, 23}};
    Path path = path_format("%s/turned.npy", folder.text);
    write_whole_file(path.text, &file, sizeof file);

    Error error = {0};
    Shape shape;
    float *values = npy_read(path.text, &shape, &error);
    require(values, "%s", error.message);
    assert_true(shapes_equal(shape, SHAPE(2, 3, 4)));
    for (size_t i = 0; i < COUNT_OF(file.values); i++)
        assert_true(values[i] == (float)i);
    free(values);
}

static void the_cache_is_searched_by_name(void **state)
{
    static const char *const folders[] = {"", "/refs", "/snapshots", "/snapshots/ab12"};
    (void)state;
    Path model = path_format("%s/models--lab--arm", folder.text);
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        mkdir(path_format("%s%s", model.text, folders[i]).text, 0700);

    Path file = path_format("%s/snapshots/ab12/tokenizer.json", model.text);
    write_whole_file(file.text, "{}", 2);
    write_whole_file(path_format("%s/refs/main", model.text).text, "ab12", 4);
    setenv("HF_HUB_CACHE", folder.text, 1);

    Path found;
    assert_true(find_model_file(folder.text, "lab/arm", "tokenizer.json", &found));
    assert_string_equal(found.text, file.text);
    assert_false(find_model_file(folder.text, "lab/arm", "config.json", &found));
    assert_false(find_model_file(folder.text, "lab/leg", "tokenizer.json", &found));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damaged_safetensors_are_refused),
        cmocka_unit_test(other_npy_layouts_are_refused),
        cmocka_unit_test(doubles_in_fortran_order_are_the_same_values),
        cmocka_unit_test(the_cache_is_searched_by_name),
    };
    folder = temporary_folder();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    remove_folder(folder.text);
    return failures;
}
