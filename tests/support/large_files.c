#include "support/fixture_test.h"

#include "support/large_files.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/sizes.h"
#include "format/gguf_values.h"
#include "support/temporary.h"
#include "support/zip_draft.h"

#define PUT(literal) fwrite(literal, 1, sizeof(literal) - 1, draft)

/* The bytes that a writer has put so far. */
static FILE *draft;
static char *drafted;
static size_t drafted_size;

void large_files_begin(void)
{
    draft = open_memstream(&drafted, &drafted_size);
    require(draft, "out of memory");
}

void large_files_end(void)
{
    fclose(draft);
    free(drafted);
}

static void put(uint64_t number, size_t size)
{
    fwrite(&number, size, 1, draft);
}

static void repeat(const char *bytes, size_t size, size_t count)
{
    while (count-- > 0)
        fwrite(bytes, 1, size, draft);
}

/* Empties the draft. Its bytes last until more are put. */
static size_t take_draft(void)
{
    fflush(draft);
    size_t size = drafted_size;
    rewind(draft);
    return size;
}

static void save(const char *path)
{
    size_t size = take_draft();
    write_whole_file(path, drafted, size);
}

/* With zeros that take no room on the disk. */
static void save_padded(const char *path, size_t size)
{
    save(path);
    require(truncate(path, (off_t)size) == 0, "cannot lengthen %s", path);
}

/* ---- safetensors ---- */

static void save_header(const char *path)
{
    size_t length = take_draft();
    FILE *file = fopen(path, "wb");
    require(file, "cannot create %s", path);
    fwrite(&length, sizeof(uint64_t), 1, file);
    fwrite(drafted, 1, length, file);
    fclose(file);
}

static void empty_tensors(const char *path, size_t count, size_t side)
{
    for (size_t i = 0; i < count; i++)
        fprintf(draft, "%c\"%s%zu\":{\"dtype\":\"U8\",\"shape\":[0,%zu],\"data_offsets\":[0,0]}",
                i ? ',' : '{', base_name(path), i, side);
    PUT("}");
    save_header(path);
}

void large_safetensors_count(const char *path, size_t count)
{
    empty_tensors(path, count, 1);
}

void large_safetensors_side(const char *path, size_t side)
{
    empty_tensors(path, 1, side);
}

void large_safetensors_header(const char *path, size_t size)
{
    fprintf(draft, "{}%*s", (int)size - 2, "");
    save_header(path);
}

static void write_shards(const char *path, size_t shards, size_t tensors)
{
    mkdir(path, S_IRWXU);
    for (size_t i = 0; i < shards; i++)
        empty_tensors(path_format("%s/%zu.", path, i).text, share_of(tensors, shards, i).count, 1);

    PUT("{\"weight_map\":");
    for (size_t i = 0; i < shards; i++)
        fprintf(draft, "%c\"%zu.0\":\"%zu.\"", i ? ',' : '{', i, i);
    PUT("}}");
    save(path_format("%s/model.safetensors.index.json", path).text);
}

void large_shard_count(const char *path, size_t count)
{
    write_shards(path, count, count);
}

void large_sharded_tensors(const char *path, size_t count)
{
    write_shards(path, 2, count);
}

/* ---- GGUF ---- */

static void begin_gguf(size_t tensors, size_t keys)
{
    PUT("GGUF\3\0\0\0");
    put(tensors, 8);
    put(keys, 8);
}

static void put_name(size_t number)
{
    put(8, 8);
    fprintf(draft, "%08zu", number);
}

static void put_list(size_t number, GgufType type, size_t count)
{
    put_name(number);
    put(GGUF_LIST, 4);
    put(type, 4);
    put(count, 8);
}

void large_gguf_tensors(const char *path, size_t count)
{
    begin_gguf(count, 0);
    for (size_t i = 0; i < count; i++) {
        put_name(i);
        put(0, 8); /* one float */
        put(32 * i, 8);
    }
    save_padded(path, 100 * count);
}

void large_gguf_keys(const char *path, size_t count)
{
    begin_gguf(0, count);
    for (size_t i = 0; i < count; i++)
        put_list(i, GGUF_U8, 0);
    save(path);
}

void large_gguf_items(const char *path, size_t count)
{
    const size_t lists = 1000;
    begin_gguf(0, lists);
    for (size_t i = 0; i < lists; i++) {
        put_list(i, GGUF_U8, share_of(count, lists, i).count);
        repeat("", 1, share_of(count, lists, i).count);
    }
    save(path);
}

void large_gguf_header(const char *path, size_t size)
{
    begin_gguf(0, 1);
    put_list(0, GGUF_U8, size - 56);
    save_padded(path, size);
}

/* ---- ONNX ---- */

/* Makes the draft the content of a field, and leaves that field as the draft. */
static void enclose(char tag)
{
    size_t size = take_draft();
    char *content = memcpy(malloc(size + 1), drafted, size);
    fputc(tag, draft);
    for (size_t rest = size, more = 1; more; rest = more)
        fputc((int)(rest & 0x7f) | ((more = rest >> 7) ? 0x80 : 0), draft);
    fwrite(content, 1, size, draft);
    free(content);
}

static void save_graph(const char *path)
{
    enclose(':');
    save(path);
}

void large_onnx_nodes(const char *path, size_t count)
{
    repeat("\n", 2, count);
    save_graph(path);
}

void large_onnx_inputs(const char *path, size_t count)
{
    repeat("\n\1x", 3, count);
    enclose('\n');
    save_graph(path);
}

void large_onnx_name(const char *path, size_t size)
{
    repeat("a", 1, size);
    enclose('\n');
    enclose('\n');
    save_graph(path);
}

void large_onnx_nesting(const char *path, size_t depth)
{
    while (depth-- > 0)
        for (const char *tag = "2*\n"; *tag; tag++) /* a graph in an attribute of a node */
            enclose(*tag);
    save_graph(path);
}

/* An initialiser of so many floats, and a node for each use of it. */
static void write_uses(const char *path, size_t floats, size_t uses)
{
    repeat("\0\0\x80?", 4, floats);
    enclose('J');
    fprintf(draft, "\x08%c%c\x10\1B\3a.b", (int)(floats & 0x7f) | 0x80, (int)(floats >> 7));
    enclose('*');
    repeat("\n\5\n\3a.b", 7, uses);
    save_graph(path);
}

void large_onnx_uses(const char *path, size_t count)
{
    write_uses(path, 1, count);
}

void large_onnx_long_uses(const char *path, size_t count)
{
    write_uses(path, 16000, count);
}

/* ---- PyTorch's archives ---- */

static void save_archive(const char *path, size_t entries)
{
    ZipDraft zip;
    size_t size = take_draft();
    zip_begin(&zip, path, true);
    zip_add(&zip, "a/data.pkl", drafted, size);
    for (size_t i = 1; i < entries; i++)
        zip_add(&zip, "a/data/0", "four", 4);
    zip_end(&zip);
}

/* A dictionary with one list, of a value that the pickle spells once and then recalls. */
static void write_repeated(const char *path, size_t count)
{
    PUT("q\1");
    repeat("h\1", 2, count - 1);
    PUT("es.");
    save_archive(path, 2);
}

#define LIST_START "\x80\2}U\0]("

void large_torch_texts(const char *path, size_t count)
{
    PUT(LIST_START "X\0\0\1\0");
    repeat("a", 1, 1 << 16);
    write_repeated(path, count);
}

void large_torch_tensors(const char *path, size_t count)
{
    PUT(LIST_START "ctorch._utils\n_rebuild_tensor_v2\n((Nctorch\nFloatStorage\nU\0010tQK\0))tR");
    write_repeated(path, count);
}

void large_torch_entries(const char *path, size_t count)
{
    PUT("\x80\2}.");
    save_archive(path, count);
}

void large_torch_dictionaries(const char *path, size_t count)
{
    PUT(LIST_START "}");
    write_repeated(path, count - 1);
}

void large_torch_items(const char *path, size_t count)
{
    PUT(LIST_START);
    repeat("]", 1, count - 4);
    PUT("es.");
    save_archive(path, 1);
}

void large_torch_nesting(const char *path, size_t depth)
{
    PUT("\x80\2}U\0N");
    repeat("\x85", 1, depth - 1);
    PUT("s.");
    save_archive(path, 1);
}

/* ---- YAML and pictures ---- */

void large_yaml_bytes(const char *path, size_t size)
{
    for (size_t i = 0; i < size / 16; i++)
        fprintf(draft, "k%08zu:\n a: \n", i);
    repeat("\n", 1, size % 16);
    save(path);
}

void large_yaml_nesting(const char *path, size_t depth)
{
    for (size_t i = 0; i < depth; i++)
        fprintf(draft, "%*sa:\n", (int)i, "");
    save(path);
}

static void put_chunk(const void *name_and_body, size_t size)
{
    put(__builtin_bswap32((uint32_t)size - 4), 4);
    fwrite(name_and_body, 1, size, draft);
    put(__builtin_bswap32((uint32_t)crc32_z(0, name_and_body, size)), 4);
}

void large_png_width(const char *path, size_t width)
{
    uint8_t header[] = "IHDRwide\0\0\0\1\1\0\0\0"; /* one row, of a bit for each pixel */
    memcpy(header + 4, &(uint32_t){__builtin_bswap32((uint32_t)width)}, 4);

    static const uint8_t row[1 << 14];
    uint8_t pixels[1000] = "IDAT";
    uLongf size = sizeof pixels - 4;
    compress(pixels + 4, &size, row, 1 + divide_up(width, 8));

    PUT("\x89PNG\r\n\x1a\n");
    put_chunk(header, sizeof header);
    put_chunk(pixels, 4 + size);
    put_chunk("IEND", 4);
    save(path);
}
