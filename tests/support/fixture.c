#include "support/fixture.h"

#include <dirent.h>
#include <string.h>

#include "support/fixture_weights.h"
#include "support/temporary.h"

#define CASES SOURCE_DIR "/tests/fixtures/policies"
#define FRAME_PREFIX "frame."

enum {
    MAX_CASES = 128
};

Path fixture_path(const Fixture *fixture, const char *file)
{
    return path_format("%s/%s", fixture->folder.text, file);
}

void *fixture_allocate(Fixture *fixture, size_t count, size_t size)
{
    Error error = {0};
    void *memory = region_allocate(&fixture->region, count, size, &error);
    require(memory, "%s", error.message);
    return memory;
}

static void open_tensors(const Fixture *fixture, const char *name, Safetensors *file)
{
    Error error = {0};
    Path path = fixture_path(fixture, name);
    require(safetensors_open(file, path.text, &error), "%s", error.message);
}

static Rows read_rows(Fixture *fixture, const TensorSet *set, const char *name)
{
    const Tensor *tensor = tensor_set_find(set, name);
    if (!tensor)
        return (Rows){0};

    size_t count = shape_elements(tensor->shape);
    size_t width = tensor->shape.sides[tensor->shape.rank - 1];
    Rows rows = {fixture_allocate(fixture, count, sizeof(float)), count / width, width};
    tensor_read(tensor, rows.values);
    return rows;
}

Rows recorded_rows(Fixture *fixture, const char *name)
{
    return read_rows(fixture, &fixture->recording.set, name);
}

Rows stored_rows(Fixture *fixture, const char *file, const char *name)
{
    Safetensors stored;
    open_tensors(fixture, file, &stored);
    Rows rows = read_rows(fixture, &stored.set, name);
    safetensors_close(&stored);
    return rows;
}

static size_t read_frames(const TensorSet *set, sinew_frame *frames)
{
    size_t count = 0;
    for (const Tensor *tensor = set->tensors; tensor < set->tensors + set->count; tensor++) {
        if (strncmp(tensor->name, FRAME_PREFIX, strlen(FRAME_PREFIX)) != 0)
            continue;

        require(count < MAX_FRAMES, "the recording has too many frames");
        frames[count++] = (sinew_frame){.camera = tensor->name + strlen(FRAME_PREFIX),
                                        .pixels = tensor->data,
                                        .height = tensor->shape.sides[0],
                                        .width = tensor->shape.sides[1]};
    }
    return count;
}

static sinew_observation read_observation(Fixture *fixture)
{
    Rows state = recorded_rows(fixture, "state");
    Rows environment = recorded_rows(fixture, "environment_state");
    Rows noise = recorded_rows(fixture, "noise");
    return (sinew_observation){.size = sizeof(sinew_observation),
                               .frames = fixture->frames,
                               .frame_count = read_frames(&fixture->recording.set, fixture->frames),
                               .state = state.values,
                               .state_size = state.width,
                               .environment_state = environment.values,
                               .environment_state_size = environment.width,
                               .task = safetensors_metadata(&fixture->recording, "task"),
                               .noise = noise.values,
                               .noise_size = noise.rows * noise.width};
}

Fixture *fixture_open_folder(const char *source)
{
    Fixture *fixture = calloc(1, sizeof *fixture);
    require(fixture, "out of memory");

    fixture->model = fixture->folder = temporary_folder();
    copy_folder(source, fixture->folder.text);
    Path manifest = fixture_path(fixture, "weights.txt");
    if (is_file(manifest.text))
        write_seeded_weights(fixture->folder.text);
    write_named_weights(fixture->folder.text);
    if (has_file(fixture->folder.text, "base/weights.txt"))
        write_seeded_weights(fixture_path(fixture, "base").text);

    open_tensors(fixture, "recording.safetensors", &fixture->recording);
    fixture->observation = read_observation(fixture);
    return fixture;
}

Fixture *fixture_open(const char *name)
{
    Path source = path_format(CASES "/%s", name);
    return fixture_open_folder(source.text);
}

void fixture_close(Fixture *fixture)
{
    safetensors_close(&fixture->recording);
    region_free(&fixture->region);
    remove_folder(fixture->folder.text);
    free(fixture);
}

int fixture_set_up(void **state)
{
    *state = fixture_open(*state);
    return 0;
}

int fixture_tear_down(void **state)
{
    fixture_close(*state);
    return 0;
}

static bool is_wanted(const char *name)
{
    const char *word = getenv("SINEW_CASES");
    while (word) {
        size_t length = strcspn(word, ",");
        if (strncmp(name, word, length) == 0)
            return true;
        if (!word[length])
            return false;
        word += length + 1;
    }
    return true;
}

/* Files have extensions, and cases do not. */
static int is_case(const struct dirent *entry)
{
    return !strchr(entry->d_name, '.') && is_wanted(entry->d_name);
}

int run_on_every_case(const char *folder, CMUnitTestFunction test, CMFixtureFunction set_up,
                      CMFixtureFunction tear_down)
{
    struct dirent **cases;
    int count = scandir(folder, &cases, is_case, alphasort);
    require(count > 0 && count <= MAX_CASES, "found no cases, or too many, in %s", folder);

    struct CMUnitTest tests[MAX_CASES];
    for (int i = 0; i < count; i++) {
        char *name = cases[i]->d_name;
        tests[i] = (struct CMUnitTest){name, test, set_up, tear_down, name};
    }
    int failures = _cmocka_run_group_tests("cases", tests, (size_t)count, NULL, NULL);

    for (int i = 0; i < count; i++)
        free(cases[i]);
    free(cases);
    return failures;
}

int run_on_every_fixture(CMUnitTestFunction test)
{
    return run_on_every_case(CASES, test, fixture_set_up, fixture_tear_down);
}
