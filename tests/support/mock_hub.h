/* A hub on 127.0.0.1, and a second port that stores its large files, as the real one has. Starting
 * it points the program at it and at an empty cache. */
#ifndef SINEW_TESTS_MOCK_HUB_H
#define SINEW_TESTS_MOCK_HUB_H

#include <pthread.h>
#include <stdatomic.h>

#include "support/fixture.h"
#include "support/program.h"

#define MOCK_TOKEN "hf_letmein"
#define FIRST_COMMIT "1111111111111111111111111111111111111111"
#define SECOND_COMMIT "2222222222222222222222222222222222222222"

typedef struct {
    struct MockHub *hub;
    int socket, number;
    pthread_t thread;
} MockPort;

/* Atomic fields may be changed between runs of the program. Texts are borrowed. */
typedef struct MockHub {
    Path folder; /* with owner/model/FILE for each file that is served, and the cache */
    MockPort front, store;

    const char *_Atomic commit;
    atomic_bool is_mirror; /* serves every file itself, and gives no error codes */
    atomic_bool lacks_listing, ignores_ranges, is_private;
    const char *_Atomic unlisted; /* a file that the listing leaves out */
    const char *_Atomic refusal;  /* a status and headers, in place of every answer */
    atomic_int outages;           /* how many requests get a 503 first */

    /* These act on large files. */
    atomic_int cuts, corruptions; /* how many answers stop early, or have a wrong byte */
    atomic_long cut_size;
    atomic_long extra_size; /* claimed beyond the true one */
    const char *_Atomic false_hash;
    atomic_int awaited_queries; /* no bytes are sent until so many have come */

    atomic_int requests, large_queries, stray_tokens;
    atomic_long large_bytes;
} MockHub;

/* A cmocka test that finds a MockHub in its state. */
#define HUB_TEST(test) cmocka_unit_test_setup_teardown(test, mock_hub_set_up, mock_hub_tear_down)

int mock_hub_set_up(void **state);
int mock_hub_tear_down(void **state);

/* Closes the ports, so that connections are refused. */
void mock_hub_stop(MockHub *hub);

/* Where a file such as "lab/tiny/config.json" is served from. Its folders are made. */
Path hub_path(const MockHub *hub, const char *file);
void hub_put(const MockHub *hub, const char *file, const char *text);

/* A path under the cache's folder for lab/`model`. */
Path cache_path(const MockHub *hub, const char *model, const char *path);

/* A file of that model's first commit, in the cache. */
Path cached_file(const MockHub *hub, const char *model, const char *file);

/* Requires that `sinew pull` succeeds and prints the path. */
void expect_pull(const char *name, Path path);

void expect_cached(const MockHub *hub, const char *model, Command files, bool are_there);

/* Moves a folder of the fixture to a repository of its own. */
void publish_apart(MockHub *hub, const Fixture *fixture, const char *part, const char *name);

/* Answers one connection. */
void mock_hub_answer(MockPort *port, int connection);

#endif
