#include "fuzz/support/fuzz.h"

#include <ctype.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>

#include "support/temporary.h"

static const char *plan_folder;
static size_t seed_count;
static Path scratch;

void seed_bytes(const void *bytes, size_t size)
{
    if (size <= FUZZ_PLAN.longest_input)
        write_whole_file(path_format("%s/seeds/%04zu", plan_folder, seed_count++).text, bytes,
                         size);
}

void seed_text(const char *text)
{
    seed_bytes(text, strlen(text));
}

void for_each_fixture_file(const char *pattern, void (*visit)(const char *path))
{
    glob_t found;
    Path whole = path_format(SOURCE_DIR "/tests/fixtures/%s", pattern);
    require(glob(whole.text, GLOB_BRACE, NULL, &found) == 0, "nothing matches %s", whole.text);
    for (size_t i = 0; i < found.gl_pathc; i++)
        visit(found.gl_pathv[i]);
    globfree(&found);
}

static void seed_file(const char *path)
{
    size_t size;
    char *bytes = read_whole_file(path, &size);
    seed_bytes(bytes, size);
    free(bytes);
}

void seed_files(const char *pattern)
{
    for_each_fixture_file(pattern, seed_file);
}

static void remove_scratch(void)
{
    remove_folder(scratch.text);
}

const char *scratch_folder(void)
{
    if (!scratch.text[0]) {
        scratch = temporary_folder();
        atexit(remove_scratch);
    }
    return scratch.text;
}

Path scratch_file(const char *name, const void *bytes, size_t size)
{
    /* File systems rush a file to the disk if it was truncated and written again. */
    Path path = path_format("%s/%s", scratch_folder(), name);
    remove(path.text);
    write_whole_file(path.text, bytes, size);
    return path;
}

bool check_outcome(bool succeeded, const Error *error)
{
    require(succeeded || failed(error), "a failure has no status");
    require(!succeeded || !failed(error), "a success has an error: %s", error->message);
    require(succeeded || error->message[0], "a failure has no message");
    for (const char *letter = error->message; *letter; letter++)
        require(!iscntrl((unsigned char)*letter), "a control code is in: %s", error->message);
    return succeeded;
}

static void write_dictionary(void)
{
    FILE *file = fopen(path_format("%s/dictionary", plan_folder).text, "w");
    require(file, "cannot write in %s", plan_folder);

    /* libFuzzer refuses an empty file. */
    fputs("# One word on each line.\n", file);
    for (const char *const *word = FUZZ_PLAN.words; word && *word; word++) {
        fputc('"', file);
        for (const char *letter = *word; *letter; letter++)
            fprintf(file, "\\x%02x", (unsigned char)*letter);
        fputs("\"\n", file);
    }
    fclose(file);
}

/* `fuzz_NAME --plan FOLDER` writes FOLDER/dictionary, fills FOLDER/seeds, and prints the longest
 * input and the number of runs for CI. */
int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    if (*count == 3 && strcmp((*arguments)[1], "--plan") == 0) {
        plan_folder = (*arguments)[2];
        write_dictionary();
        FUZZ_PLAN.write_seeds();
        require(seed_count > 0, "no seed is short enough");
        printf("%zu %zu\n", FUZZ_PLAN.longest_input, seed_count + FUZZ_PLAN.short_runs);
        exit(EXIT_SUCCESS);
    }

    if (FUZZ_PLAN.set_up)
        FUZZ_PLAN.set_up();
    return 0;
}
