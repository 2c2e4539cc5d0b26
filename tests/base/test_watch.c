/* What a load takes for absent, and what it may not. */
#include "support/refusal.h"

#include <errno.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/memory.h"
#include "base/watch.h"
#include "support/temporary.h"

static Error ask_under_watch(const char *folder, const char *name)
{
    Error error = {0};
    Watch watch = {&error, folder};
    assert_true(watch_begin(&watch));
    assert_false(has_file(folder, name));
    watch_end();
    return error;
}

static void only_what_is_not_there_is_absent(void **state)
{
    (void)state;
    Path folder = temporary_folder();
    write_whole_file(path_format("%s/file", folder.text).text, "x", 1);
    assert_int_equal(symlink("../blobs/ab12", path_format("%s/broken", folder.text).text), 0);
    assert_int_equal(symlink("circle", path_format("%s/circle", folder.text).text), 0);

    assert_int_equal(ask_under_watch(folder.text, "nothing").status, SINEW_OK);
    assert_int_equal(ask_under_watch(folder.text, "file/below").status, SINEW_OK);
    assert_int_equal(ask_under_watch(folder.text, "broken/below").status, SINEW_OK);

    Error error = ask_under_watch(folder.text, "broken");
    assert_refusal(&error, SINEW_BAD_FILE, "broken is a link to a file that is missing");
    error = ask_under_watch(folder.text, "circle");
    assert_refusal(&error, SINEW_BAD_FILE, strerror(ELOOP));
    remove_folder(folder.text);
}

static void a_closed_folder_is_absent_only_outside_the_checkpoint(void **state)
{
    (void)state;
    Error error = {0};
    Watch watch = {&error, "/absent/arm"};
    assert_true(watch_begin(&watch));
    errno = EACCES;
    note_unreadable("/absent/arm2/config.json");
    assert_false(failed(&error));

    note_unreadable("/absent/arm/processor/config.json");
    watch_end();
    assert_refusal(&error, SINEW_BAD_FILE, "processor/config.json: Permission denied");
}

static void a_lack_of_memory_cannot_be_ignored(void **state)
{
    (void)state;
    Error error = {0};
    Watch watch = {&error, ""};
    assert_true(watch_begin(&watch));
    error_set(&(Error){0}, SINEW_BAD_FILE, "not of this kind");
    assert_false(failed(&error));

    assert_null(allocate(SIZE_MAX, 1, &(Error){0}));
    watch_end();
    assert_refusal(&error, SINEW_OUT_OF_MEMORY, "out of memory");
    assert_null(current_watch());
}

static void a_folder_lists_no_files_of_macos(void **state)
{
    (void)state;
    Path folder = temporary_folder();
    write_whole_file(path_format("%s/model.gguf", folder.text).text, "x", 1);
    write_whole_file(path_format("%s/._model.gguf", folder.text).text, "x", 1);

    Listing names = {0};
    for (FolderCursor entry = folder_entries(folder.text); folder_next(&entry);)
        listing_add(&names, "%s", entry.name);
    assert_string_equal(names.text, "model.gguf");

    remove_folder(folder.text);
    FolderCursor none = folder_entries(folder.text);
    assert_false(folder_next(&none));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_is_not_there_is_absent),
        cmocka_unit_test(a_closed_folder_is_absent_only_outside_the_checkpoint),
        cmocka_unit_test(a_lack_of_memory_cannot_be_ignored),
        cmocka_unit_test(a_folder_lists_no_files_of_macos),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
