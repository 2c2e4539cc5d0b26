/* docs/faults.md names only tests that exist and are run. */
#include "support/fixture_test.h"

#include <string.h>

#include "base/strings.h"
#include "support/temporary.h"

static char *read_source(const char *name)
{
    const char *slash = strchr(name, '/');
    Path path = starts_with(name, "tests/") ? path_format(SOURCE_DIR "/%s", name)
                                            : path_format(SOURCE_DIR "/tests/%.*s/test_%s.c",
                                                          (int)(slash - name), name, slash + 1);
    require(is_file(path.text), "there is no %s", path.text);
    return read_whole_file(path.text, NULL);
}

/* C warns of a static function that nothing uses, so one that is defined is also run. */
static bool defines(const char *source, const char *function)
{
    return strstr(source, path_format("\nstatic void %s(", function).text) ||
           strstr(source, path_format("def %s(", function).text);
}

/* Between its backquotes, a cell has files, each followed by any of its functions. */
static void check_cell(char *cell)
{
    char *source = NULL;
    for (strsep(&cell, "`"); cell; strsep(&cell, "`")) {
        const char *name = strsep(&cell, "`");
        if (strchr(name, '/')) {
            free(source);
            source = read_source(name);
        } else {
            require(source && defines(source, name), "there is no test %s", name);
        }
    }

    require(source, "a row names no test");
    free(source);
}

static void each_fault_has_a_test_that_exists(void **state)
{
    (void)state;
    size_t rows = 0;
    char *page = read_whole_file(SOURCE_DIR "/docs/faults.md", NULL);
    for (char *rest = page; rest;) {
        char *line = strsep(&rest, "\n");
        if (!starts_with(line, "| ") || starts_with(line, "| Fault |"))
            continue;

        *strrchr(line, '|') = '\0';
        check_cell(strrchr(line, '|'));
        rows++;
    }

    assert_true(rows > 0);
    free(page);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_fault_has_a_test_that_exists)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
