/* Archives that torch.save wrote, whole and damaged. */
#include "support/refusal.h"

#include <unistd.h>

#include "format/torch.h"
#include "format/zip.h"
#include "support/temporary.h"
#include "support/zip_draft.h"

#define FIXTURES SOURCE_DIR "/tests/fixtures/pickle/"

static void expect_tensor(const TorchFile *file, const char *name, Shape shape, const float *start,
                          size_t count)
{
    const Tensor *tensor = tensor_set_find(&file->set, name);
    require(tensor, "there is no tensor %s", name);
    assert_true(shapes_equal(tensor->shape, shape));

    float values[24];
    tensor_read(tensor, values);
    assert_memory_equal(values, start, count * sizeof *start);
}

static void expect_training_state(const char *path)
{
    Error error = {0};
    TorchFile file;
    require(torch_open(&file, path, &error), "%s", error.message);

    const float counting[] = {0, 1, 2, 3, 4, 5};
    expect_tensor(&file, "module.weight", SHAPE(2, 3, 4), counting, 6);
    expect_tensor(&file, "module.tied", SHAPE(2, 3, 4), counting, 6);
    expect_tensor(&file, "views.0", SHAPE(2, 4), (float[]){16, 17, 18, 19, 20, 21, 22, 23}, 8);
    expect_tensor(&file, "views.1", SHAPE(4, 2, 3), (float[]){0, 4, 8, 12, 16, 20, 1, 5}, 8);
    expect_tensor(&file, "views.2", SHAPE(2, 3), (float[]){1, 5, 9, 1, 5, 9}, 6);
    expect_tensor(&file, "types.torch.bfloat16", SHAPE(3), counting + 1, 3);
    expect_tensor(&file, "types.torch.float16", SHAPE(3), counting + 1, 3);
    expect_tensor(&file, "types.torch.float64", SHAPE(3), counting + 1, 3);
    expect_tensor(&file, "types.torch.int64", SHAPE(3), counting + 1, 3);
    expect_tensor(&file, "optimizer.7.step", (Shape){0}, counting + 5, 1);
    assert_int_equal(file.set.count, 12);

    assert_string_equal(
        json_object_to_json_string_ext(file.contents, JSON_C_TO_STRING_PLAIN),
        "{\"module\":{},\"views\":[],\"types\":{},\"optimizer\":{\"7\":{}},\"args\":{\"rate\":0.5,"
        "\"name\":\"é\",\"sides\":[2,3],\"on\":true,\"tags\":[1]},"
        "\"others\":[null,null,null,null,null]}");
    torch_close(&file);
}

static Error try_opening(const char *path)
{
    Error error = {0};
    TorchFile file;
    if (torch_open(&file, path, &error)) {
        for (size_t i = 0; i < file.set.count; i++) {
            const Tensor *tensor = &file.set.tensors[i];
            size_t count = shape_elements(tensor->shape);
            float *values =
                element_is_real(tensor->type) ? calloc(count + 1, sizeof *values) : NULL;
            if (values)
                tensor_read(tensor, values);
            free(values);
        }
    }
    torch_close(&file);
    return error;
}

static void expect_refused(const char *path, const char *words)
{
    Error error = try_opening(path);
    require(strstr(error.message, words) && strstr(error.message, base_name(path)),
            "expected \"%s\", found \"%s\"", words, error.message);
}

/* Writes training.pt's entries again, but that called `shortened` loses its last byte. */
static Path repacked(const char *folder, bool is_wide, const char *shortened)
{
    Error error = {0};
    Region region = {0};
    MappedFile file;
    Zip zip = {0};
    require(file_map(&file, FIXTURES "training.pt", &error) &&
                zip_read(&zip, file, "training.pt", &region, &error),
            "%s", error.message);

    Path path = path_format("%s/repacked.pth", folder);
    ZipDraft draft;
    zip_begin(&draft, path.text, is_wide);
    for (const ZipEntry *entry = zip.entries; entry < zip.entries + zip.count; entry++)
        zip_add(&draft, entry->name, entry->bytes,
                entry->size - (strcmp(entry->name, shortened) == 0));
    zip_end(&draft);

    file_unmap(&file);
    region_free(&region);
    return path;
}

static void tensors_and_plain_values_are_read(void **state)
{
    (void)state;
    expect_training_state(FIXTURES "training.pt");

    Path folder = temporary_folder();
    expect_training_state(repacked(folder.text, true, "").text);
    remove_folder(folder.text);
}

static void a_pickle_that_names_code_is_refused_and_not_run(void **state)
{
    (void)state;
    Path folder = temporary_folder();
    assert_int_equal(chdir(folder.text), 0);
    expect_refused(FIXTURES "command.pt", "posix.mkdir");
    expect_refused(FIXTURES "whole_module.pt", "torch.nn.modules.linear.Linear");
    assert_false(is_folder("the_pickle_ran"));
    assert_int_equal(chdir("/"), 0);
    remove_folder(folder.text);
}

static void other_files_are_refused_by_their_cause(void **state)
{
    (void)state;
    expect_refused(FIXTURES "legacy.pt", "before 1.6");
    expect_refused(FIXTURES "compressed.pt", "was compressed");
    expect_refused(FIXTURES "lone_tensor.pt", "no dictionary");
    expect_refused(FIXTURES "repeated.pt", "repeats far more values");
    expect_refused(FIXTURES "twice.pt", "a.b twice");
    expect_refused(SOURCE_DIR "/README.md", "not a file of torch.save's");

    Path folder = temporary_folder();
    expect_refused(repacked(folder.text, false, "training/data/0").text, "past the end");
    expect_refused(repacked(folder.text, false, "training/byteorder").text, "big-endian");
    remove_folder(folder.text);
}

/* {"aaa...": {"b": None}}, whose longest name has `length` bytes. */
static Path with_long_name(const char *folder, size_t length)
{
    static const char end[] = "}U\1bNss.";
    size_t outer = length - strlen(".b");
    char pickle[512] = {'\x80', 2, '}', 'X', (char)(outer % 256), (char)(outer / 256)};
    memset(pickle + 8, 'a', outer);
    memcpy(pickle + 8 + outer, end, sizeof end);

    Path path = path_format("%s/long.pt", folder);
    ZipDraft draft;
    zip_begin(&draft, path.text, false);
    zip_add(&draft, "long/data.pkl", pickle, 8 + outer + strlen(end));
    zip_end(&draft);
    return path;
}

static void a_name_ends_within_its_buffer(void **state)
{
    (void)state;
    Path folder = temporary_folder();
    assert_int_equal(try_opening(with_long_name(folder.text, 399).text).status, SINEW_OK);
    for (size_t length = 400; length <= 402; length++)
        expect_refused(with_long_name(folder.text, length).text, "400 bytes or more");
    remove_folder(folder.text);
}

static void no_damage_reads_outside_the_file(void **state)
{
    (void)state;
    size_t size;
    Path folder = temporary_folder();
    Path path = repacked(folder.text, true, "");
    char *bytes = read_whole_file(path.text, &size);

    size_t refusals = 0;
    for (size_t place = 0; place < size; place++) {
        char kept = bytes[place];
        bytes[place] = (char)(place % 2 ? ~kept : kept + 1);
        write_whole_file(path.text, bytes, size);
        refusals += try_opening(path.text).status != SINEW_OK;
        bytes[place] = kept;
    }
    assert_true(refusals > size / 4);

    write_whole_file(path.text, bytes, size / 2);
    expect_refused(path.text, "truncated");
    free(bytes);
    remove_folder(folder.text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tensors_and_plain_values_are_read),
        cmocka_unit_test(a_pickle_that_names_code_is_refused_and_not_run),
        cmocka_unit_test(other_files_are_refused_by_their_cause),
        cmocka_unit_test(a_name_ends_within_its_buffer),
        cmocka_unit_test(no_damage_reads_outside_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
