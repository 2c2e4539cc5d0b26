/* What torch.save writes. An input that starts as a pickle does is put into an archive with a few
 * storages, so that it can grow and shrink. Any other is a whole file. */
#include "fuzz/support/fuzz.h"

#include "base/strings.h"
#include "format/json_write.h"
#include "format/torch.h"
#include "format/zip.h"
#include "fuzz/support/tensors.h"
#include "support/temporary.h"
#include "support/zip_draft.h"

enum {
    PICKLE_START = 0x80,
    STORAGES = 12,
    STORAGE_BYTES = 256
};

static Path write_archive(const uint8_t *pickle, size_t size, bool is_wide)
{
    static const uint8_t storage[STORAGE_BYTES];
    Path path = path_format("%s/packed.pt", scratch_folder());
    remove(path.text);

    ZipDraft zip;
    zip_begin(&zip, path.text, is_wide);
    zip_add(&zip, "a/data.pkl", pickle, size);
    for (int i = 0; i < STORAGES; i++)
        zip_add(&zip, path_format("a/data/%d", i).text, storage, sizeof storage);
    zip_end(&zip);
    return path;
}

/* Its pickle alone, and again in the layout of an archive of over 4 GB. */
static void seed_parts(const char *path)
{
    Error error = {0};
    Region region = {0};
    MappedFile file;
    Zip zip = {0};
    require(file_map(&file, path, &error) && zip_read(&zip, file, path, &region, &error), "%s",
            error.message);

    for (size_t i = 0; i < zip.count; i++) {
        const ZipEntry *entry = &zip.entries[i];
        if (!ends_with(entry->name, "/data.pkl"))
            continue;

        size_t size;
        char *wide = read_whole_file(write_archive(entry->bytes, entry->size, true).text, &size);
        seed_bytes(entry->bytes, entry->size);
        seed_bytes(wide, size);
        free(wide);
    }
    region_free(&region);
    file_unmap(&file);
}

static void write_seeds(void)
{
    seed_files("pickle/*.pt");
    seed_files("pickle/values_2.pkl");
    for_each_fixture_file("pickle/{training,repeated,twice,lone_tensor}.pt", seed_parts);
}

const FuzzPlan FUZZ_PLAN = {
    .longest_input = 12000,
    .short_runs = 9000,
    .words =
        (const char *const[]){"ctorch\nSize\n", "ctorch\nDoubleStorage\n", "ctorch\nBoolStorage\n",
                              "cargparse\nNamespace\n", "cbuiltins\nset\n", "J\xff\xff\xff\x7f",
                              "\x8a\x08\xff\xff\xff\xff\xff\xff\xff\x7f", "\xff\xff\xff\xff",
                              "byteorder", NULL},
    .write_seeds = write_seeds};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Path path = size > 0 && data[0] == PICKLE_START ? write_archive(data, size, false)
                                                    : scratch_file("whole.pt", data, size);
    Error error = {0};
    TorchFile file;
    if (check_outcome(torch_open(&file, path.text, &error), &error)) {
        require(json_spelling(torch_contents(&file, &error)), "%s", error.message);
        use_tensors(&file.set);
    }
    torch_close(&file);
    return 0;
}
