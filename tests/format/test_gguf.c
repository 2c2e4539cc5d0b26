/* GGUF files from gguf-py, and damaged ones built by hand. */
#include "support/gguf_draft.h"
#include "support/refusal.h"

#include "base/sizes.h"

#define TYPES_FILE SOURCE_DIR "/tests/fixtures/gguf/types.gguf"

enum {
    F32 = 0,
    Q4_0 = 2,
    Q2_K = 10,
    Q6_K = 14,
    MUTATIONS = 20000
};

static Draft sound_draft(void)
{
    Draft draft = draft_begin();
    draft_text(&draft, "general.architecture", "llama");
    draft_u32(&draft, "general.alignment", 8);
    draft_list(&draft, "names", GGUF_STRING, 2);
    draft_string(&draft, "one");
    draft_string(&draft, "two");
    draft_list(&draft, "sizes", GGUF_I16, 2);
    draft_number(&draft, 0xFFFF0007, 4);

    draft_tensor(&draft, "weight", SHAPE(32, 2), Q4_0, 24);
    draft_tensor(&draft, "bias", SHAPE(3, 1, 2), F32, 0);
    draft_data(&draft, 8, 24 + 2 * 18);
    return draft;
}

static void assert_refused(Draft draft, sinew_status status, const char *cause)
{
    Gguf file;
    Error error;
    draft_open(&draft, &file, &error);
    gguf_close(&file);
    assert_refusal(&error, status, cause);
}

static void tensors_are_sorted_reversed_and_placed(void **state)
{
    (void)state;
    Draft draft = sound_draft();
    for (uint8_t version = 2; version <= 3; version++) {
        draft.bytes[4] = version;
        Gguf file;
        Error error;
        assert_true(draft_open(&draft, &file, &error));
        assert_int_equal(file.set.count, 2);

        const Tensor *tensors = file.set.tensors;
        assert_string_equal(tensors[0].name, "bias");
        assert_true(shapes_equal(tensors[0].shape, SHAPE(2, 1, 3)));
        assert_memory_equal(tensors[0].data, "\0\1\2", 3);
        assert_int_equal(tensors[1].type, ELEMENT_Q4_0);
        assert_true(shapes_equal(tensors[1].shape, SHAPE(2, 32)));
        assert_memory_equal(tensors[1].data, "\30\31\32", 3);
        gguf_close(&file);
    }
}

static void every_type_of_metadata_becomes_json(void **state)
{
    (void)state;
    static const char text[] =
        "{'general.architecture': 'llama', 'general.alignment': 1, 'u8': 255, 'i8': -128,"
        "'u16': 65535, 'i16': -32768, 'u32': 4294967295, 'i32': -2147483648,"
        "'u64': 18446744073709551615, 'i64': -9223372036854775808, 'f32': 0.375, 'f64': -0.1,"
        "'flag': true, 'text': 'caf\u00e9', 'texts': ['a', '', 'b'], 'wholes': [3, -4],"
        "'reals': [0.5, 2.0], 'flags': [false, true]}";

    Gguf file;
    Error error = {0};
    assert_true(gguf_open(&file, TYPES_FILE, &error));
    Json settings = gguf_settings(&file, &error);
    Json wanted = json_parse(text, strlen(text), "the test", &error);
    require(json_object_equal(settings.value, wanted.value), "%s",
            json_object_to_json_string(settings.value));
    json_close(wanted);

    assert_int_equal(gguf_list(&file, "long", GGUF_BOOL, &error)->count, 4097);
    json_size(json_field(settings, "text"), 0);
    assert_refusal(&error, SINEW_BAD_FILE, "types.gguf: text is");
    gguf_close(&file);
}

static Draft one_tensor(Shape shape, uint32_t type, uint64_t offset, size_t bytes)
{
    Draft draft = draft_begin();
    draft_tensor(&draft, "odd", shape, type, offset);
    draft_data(&draft, 32, bytes);
    return draft;
}

/* The fixture names each tensor by its type's number and name. */
static void every_ggml_type_has_its_name_and_size(void **state)
{
    (void)state;
    Gguf file;
    Error error = {0};
    assert_true(gguf_open(&file, TYPES_FILE, &error));
    assert_int_equal(file.set.count, 35);

    size_t readable = 0;
    const uint8_t *end = file.file.bytes + file.file.size;
    for (size_t i = file.set.count; i > 0; i--) {
        const Tensor *tensor = &file.set.tensors[i - 1];
        char *name;
        uint32_t type = (uint32_t)strtoul(tensor->name, &name, 10);
        assert_string_equal(tensor->type_name, name + 1);
        readable += tensor->type != ELEMENT_OTHER;

        size_t size = (size_t)(end - (const uint8_t *)tensor->data);
        assert_refused(one_tensor(SHAPE(256), type, 0, size - 1), SINEW_BAD_FILE, "truncated");
        end = tensor->data;
    }
    assert_int_equal(readable, 12);
    gguf_close(&file);

    Draft draft = one_tensor(SHAPE(5), 99, 0, 1);
    assert_true(draft_open(&draft, &file, &error));
    assert_int_equal(file.set.tensors[0].type, ELEMENT_OTHER);
    assert_string_equal(file.set.tensors[0].type_name, "type 99");
    gguf_close(&file);
}

static void the_magic_tells_a_gguf_file(void **state)
{
    (void)state;
    assert_true(is_gguf_file(TYPES_FILE));
    assert_false(is_gguf_file(SOURCE_DIR "/LICENSE"));
    assert_false(is_gguf_file(SOURCE_DIR));
    assert_false(is_gguf_file(SOURCE_DIR "/absent.gguf"));
}

static Draft patched(size_t place, const char *bytes, size_t size)
{
    Draft draft = sound_draft();
    memcpy(draft.bytes + place, bytes, size);
    return draft;
}

static void bad_headers_are_named(void **state)
{
    (void)state;
    assert_refused(patched(0, "<htm", 4), SINEW_BAD_FILE, "is not a GGUF file");
    assert_refused(patched(0, "lmgg", 4), SINEW_UNSUPPORTED, "old GGML format");
    assert_refused(patched(0, "tjgg", 4), SINEW_UNSUPPORTED, "old GGJT format");
    assert_refused(patched(4, "\1", 1), SINEW_UNSUPPORTED, "version 1,");
    assert_refused(patched(4, "\4", 1), SINEW_UNSUPPORTED, "version 4,");
    assert_refused(patched(4, "\0\0\0\3", 4), SINEW_UNSUPPORTED, "big-endian");
    assert_refused(patched(12, "\1", 1), SINEW_BAD_FILE,
                   "damaged: it has no room for its 4294967298 tensors");
    assert_refused(patched(20, "\1", 1), SINEW_BAD_FILE,
                   "damaged: it has no room for its 4294967300 keys");
    assert_refused(patched(17, "\1", 1), SINEW_BAD_FILE, "no room for its 260 keys");
    assert_refused(patched(31, "\1", 1), SINEW_BAD_FILE, "no valid name at byte 24");
    assert_refused(patched(33, "\0", 1), SINEW_BAD_FILE, "no valid name at byte 24");
    assert_refused(patched(52, "\15", 1), SINEW_BAD_FILE, "architecture has the unknown type 13");
    assert_refused(patched(63, "\1", 1), SINEW_BAD_FILE, "architecture claims a string of");
}

static Draft one_key(const char *key, uint32_t number)
{
    Draft draft = draft_begin();
    draft_u32(&draft, key, number);
    return draft;
}

static void bad_metadata_is_named(void **state)
{
    (void)state;
    assert_refused(one_key("general.alignment", 0), SINEW_BAD_FILE, "general.alignment is 0");
    assert_refused(one_key("general.alignment", 24), SINEW_BAD_FILE, "power of two");
    assert_refused(one_key("split.count", 3), SINEW_UNSUPPORTED,
                   "llama-gguf-split --merge NAME-00001-of-00003.gguf");

    Draft draft = one_key("size", 1);
    draft_text(&draft, "general.alignment", "32");
    assert_refused(draft, SINEW_BAD_FILE, "general.alignment is \"32\", but it must be a whole");
    draft_u32(&draft, "size", 1);
    assert_refused(draft, SINEW_BAD_FILE, "key size twice");

    draft = draft_begin();
    draft_list(&draft, "deep", GGUF_LIST, 1);
    assert_refused(draft, SINEW_UNSUPPORTED, "deep is a list of lists");

    draft = draft_begin();
    draft_list(&draft, "wide", GGUF_U64, UINT64_C(1) << 61);
    assert_refused(draft, SINEW_BAD_FILE, "wide claims 2305843009213693952 items");
}

static void bad_tensors_are_named(void **state)
{
    (void)state;
    const size_t huge = (size_t)1 << 32;
    const struct {
        Shape shape;
        uint32_t type;
        uint64_t offset;
        const char *cause;
    } cases[] = {
        {SHAPE(4, 0), F32, 0, "odd has a dimension of zero: [0, 4]"},
        {SHAPE(huge, huge, 0), F32, 0, "a dimension of zero"},
        {SHAPE(huge, huge), F32, 0, "odd has dimensions that overflow"},
        {SHAPE(huge, huge / 4), F32, 0, "overflow"},
        {SHAPE(SIZE_MAX), Q4_0, 0, "overflow"},
        {SHAPE(1, 1, 1, 1, 1), F32, 0, "odd has 5 dimensions"},
        {SHAPE(16, 2), Q4_0, 0, "rows of 16, but Q4_0 comes in blocks of 32"},
        {SHAPE(128, 2), Q6_K, 0, "Q6_K comes in blocks of 256"},
        {SHAPE(32, 8), Q2_K, 0, "Q2_K comes in blocks of 256"},
        {{0}, Q4_0, 0, "rows of 1"},
        {SHAPE(1), F32, 16, "the offset 16, but the alignment is 32"},
        {SHAPE(64), F32, UINT64_MAX - 31, "truncated"},
        {SHAPE(1), 99, 256, "truncated"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(one_tensor(cases[i].shape, cases[i].type, cases[i].offset, 256),
                       SINEW_BAD_FILE, cases[i].cause);
}

static Draft two_tensors(const char *second, uint64_t offset)
{
    Draft draft = draft_begin();
    draft_tensor(&draft, "a", SHAPE(9), F32, 0);
    draft_tensor(&draft, second, SHAPE(1), F32, offset);
    draft_data(&draft, 32, 96);
    return draft;
}

static void tensors_may_not_share_bytes_or_names(void **state)
{
    (void)state;
    assert_refused(two_tensors("b", 0), SINEW_BAD_FILE, "overlap");
    assert_refused(two_tensors("b", 32), SINEW_BAD_FILE, "tensors a and b overlap");
    assert_refused(two_tensors("a", 64), SINEW_BAD_FILE, "tensor a twice");
}

static void a_file_without_tensors_needs_no_padding(void **state)
{
    (void)state;
    Draft drafts[] = {draft_begin(), one_key("split.count", 0), one_key("split.count", 1)};
    for (size_t i = 0; i < COUNT_OF(drafts); i++) {
        Gguf file;
        Error error;
        assert_true(draft_open(&drafts[i], &file, &error));
        assert_null(tensor_set_find(&file.set, "weight"));
        gguf_close(&file);
    }
}

static void every_truncation_is_named(void **state)
{
    (void)state;
    for (Draft draft = sound_draft(); draft.size > 0;) {
        draft.size--;
        assert_refused(draft, SINEW_BAD_FILE, "is truncated");
    }
}

static void a_mutated_file_is_refused_or_stays_in_bounds(void **state)
{
    (void)state;
    size_t opened = 0;
    for (unsigned seed = 0; seed < MUTATIONS; seed++) {
        Draft draft = sound_draft();
        draft_mutate(&draft, seed);

        Gguf file;
        Error error;
        bool is_open = draft_open(&draft, &file, &error);
        assert_int_not_equal(error.status, SINEW_OUT_OF_MEMORY);
        for (size_t i = 0; is_open && i < file.set.count; i++) {
            const Tensor *tensor = &file.set.tensors[i];
            size_t start = (size_t)((const uint8_t *)tensor->data - file.file.bytes);
            size_t size = element_bytes(tensor->type, shape_elements(tensor->shape));
            assert_true(size_sum(start, size) <= draft.size);
        }
        opened += is_open;
        gguf_close(&file);
    }
    assert_in_range(opened, MUTATIONS / 10, MUTATIONS * 9 / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tensors_are_sorted_reversed_and_placed),
        cmocka_unit_test(every_type_of_metadata_becomes_json),
        cmocka_unit_test(every_ggml_type_has_its_name_and_size),
        cmocka_unit_test(the_magic_tells_a_gguf_file),
        cmocka_unit_test(bad_headers_are_named),
        cmocka_unit_test(bad_metadata_is_named),
        cmocka_unit_test(bad_tensors_are_named),
        cmocka_unit_test(tensors_may_not_share_bytes_or_names),
        cmocka_unit_test(a_file_without_tensors_needs_no_padding),
        cmocka_unit_test(every_truncation_is_named),
        cmocka_unit_test(a_mutated_file_is_refused_or_stays_in_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
