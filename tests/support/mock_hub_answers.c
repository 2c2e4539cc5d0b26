/* The mock hub's side of the protocol. */
#include "support/mock_hub.h"

#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/digest.h"
#include "support/temporary.h"

enum {
    WAIT_STEPS = 10000,
    STEP_MICROSECONDS = 1000
};

typedef struct {
    MockHub *hub;
    int connection;
    bool is_head, has_token;
    size_t offset;
    Path target;
} Question;

typedef struct {
    char *bytes;
    size_t size;
    bool is_large;
    Path hash;
} Served;

/* Counts down to zero, and says whether there was any left. */
static bool take_one(atomic_int *count)
{
    return *count > 0 && (*count)-- > 0;
}

static void send_bytes(const Question *question, const char *bytes, size_t size)
{
    send(question->connection, bytes, size, MSG_NOSIGNAL);
}

static void send_head(const Question *question, const char *status_and_headers, size_t length)
{
    Path head = path_format("HTTP/1.1 %s\r\nContent-Length: %zu\r\nConnection: close\r\n\r\n",
                            status_and_headers, length);
    send_bytes(question, head.text, strlen(head.text));
}

static void send_text(const Question *question, const char *status_and_headers, const char *text)
{
    send_head(question, status_and_headers, strlen(text));
    if (!question->is_head)
        send_bytes(question, text, strlen(text));
}

static void send_error(const Question *question, const char *status, const char *code)
{
    Path head = path_format("%s\r\nX-Error-Code: %s", status, code);
    send_text(question, question->hub->is_mirror ? status : head.text, "no");
}

static void send_listing(const Question *question, const char *repository)
{
    static const char *const depths[] = {"*", "*/*"};
    const MockHub *hub = question->hub;
    Path folder = path_format("%s/%s/", hub->folder.text, repository);
    Path names = {""};
    for (size_t depth = 0; depth < COUNT_OF(depths); depth++) {
        glob_t found = {0};
        glob(path_format("%s%s", folder.text, depths[depth]).text, 0, NULL, &found);
        for (size_t i = 0; i < found.gl_pathc; i++) {
            const char *name = found.gl_pathv[i] + strlen(folder.text);
            if (is_file(found.gl_pathv[i]) && !(hub->unlisted && strcmp(hub->unlisted, name) == 0))
                names = path_format("%s, {\"rfilename\": \"%s\"}", names.text, name);
        }
        globfree(&found);
    }

    Path text = path_format("{\"sha\": \"%s\", \"siblings\": [{\"rfilename\": \"../out.gguf\"}%s]}",
                            hub->commit, names.text);
    send_text(question, "200 OK", text.text);
}

static Served read_served(const MockHub *hub, const char *path)
{
    Served served = {.is_large = strstr(path, ".gguf") ||
                                 (strstr(path, ".safetensors") && !strstr(path, ".json"))};
    served.bytes = read_whole_file(path, &served.size);

    Hash hash = hash_begin(served.is_large ? HASH_SHA256 : HASH_SHA1);
    Path preface = path_format("blob %zu", served.size);
    hash_add(&hash, preface.text, served.is_large ? 0 : strlen(preface.text) + 1);
    hash_add(&hash, served.bytes, served.size);
    Digest digest = hash_end(&hash);
    served.hash =
        path_format("%s", served.is_large && hub->false_hash ? hub->false_hash : digest.text);
    return served;
}

static void send_content(const Question *question, const Served *served)
{
    MockHub *hub = question->hub;
    size_t first = hub->ignores_ranges ? 0 : smaller(question->offset, served->size);
    Path status = first ? path_format("206 Partial\r\nContent-Range: bytes %zu-%zu/%zu", first,
                                      served->size - 1, served->size)
                        : path_format("200 OK");

    /* The real store's own tag is another kind of hash. */
    Path head = hub->is_mirror ? path_format("%s\r\nETag: \"%s\"\r\nX-Repo-Commit: %s", status.text,
                                             served->hash.text, hub->commit)
                               : path_format("%s\r\nETag: \"%064d\"", status.text, 0);
    size_t size = served->size - first;
    send_head(question, head.text, size);
    if (question->is_head)
        return;

    if (served->is_large) {
        for (int i = 0; i < WAIT_STEPS && hub->large_queries < hub->awaited_queries; i++)
            usleep(STEP_MICROSECONDS);
        if (take_one(&hub->corruptions))
            served->bytes[served->size - 1] ^= 1;
        if (take_one(&hub->cuts))
            size = smaller(size, (size_t)hub->cut_size);
        hub->large_bytes += (long)size;
    }
    send_bytes(question, served->bytes + first, size);
}

/* Small files are redirected within the hub, and large ones to the store. */
static void send_redirect(const Question *question, const Served *served, const char *file)
{
    MockHub *hub = question->hub;
    Path escaped = {""};
    for (const char *c = file; *c; c++)
        escaped = path_format("%s%%%02x", escaped.text, (unsigned char)*c);

    Path way = path_format("307 Moved\r\nLocation: /content/%s", escaped.text);
    if (served->is_large)
        way = path_format("302 Found\r\nLocation: http://127.0.0.1:%d/content/%s\r\n"
                          "X-Linked-Size: %ld",
                          hub->store.number, escaped.text, (long)served->size + hub->extra_size);

    hub->large_queries += served->is_large && question->is_head;
    Path head = path_format("%s\r\nx-linked-etag: \"%s\"\r\nx-repo-commit: %s", way.text,
                            served->hash.text, hub->commit);
    send_text(question, head.text, "Redirecting");
}

static void send_file(const Question *question, const char *file, bool redirects)
{
    Path path = path_format("%s/%s", question->hub->folder.text, file);
    if (!is_file(path.text)) {
        send_error(question, "404 Not Found", "EntryNotFound");
        return;
    }

    Served served = read_served(question->hub, path.text);
    if (redirects)
        send_redirect(question, &served, file);
    else
        send_content(question, &served);
    free(served.bytes);
}

static Path unescaped(const char *text)
{
    Path plain = {""};
    for (char *end = plain.text; *text; text += *text == '%' ? 3 : 1)
        *end++ = (char)(*text == '%' ? strtol((char[]){text[1], text[2], '\0'}, NULL, 16) : *text);
    return plain;
}

static void answer_for_repository(const Question *question)
{
    const MockHub *hub = question->hub;
    char owner[100] = "";
    char model[100] = "";
    char revision[100] = "";
    char file[200] = "";
    const char *target = question->target.text;
    bool is_listing =
        sscanf(target, "/api/models/%99[^/]/%99[^/]/revision/%99s", owner, model, revision) == 3;
    if (!is_listing)
        sscanf(target, "/%99[^/]/%99[^/]/resolve/%99[^/]/%199s", owner, model, revision, file);

    Path repository = path_format("%s/%s", owner, model);
    if (is_listing && hub->lacks_listing)
        send_text(question, "404 Not Found", "");
    else if (!is_folder(path_format("%s/%s", hub->folder.text, repository.text).text))
        send_error(question, hub->is_mirror ? "404 Not Found" : "401 No", "RepoNotFound");
    else if (strcmp(revision, "main") != 0 && strcmp(revision, "refs%2Fpr%2F1") != 0 &&
             strcmp(revision, hub->commit) != 0)
        send_error(question, "404 Not Found", "RevisionNotFound");
    else if (is_listing)
        send_listing(question, repository.text);
    else
        send_file(question, path_format("%s/%s", repository.text, unescaped(file).text).text,
                  !hub->is_mirror);
}

static Path read_request(int connection)
{
    Path request = {""};
    for (size_t size = 0; !strstr(request.text, "\r\n\r\n");) {
        ssize_t count = read(connection, request.text + size, sizeof request.text - 1 - size);
        if (count <= 0)
            break;
        size += (size_t)count;
    }
    return request;
}

void mock_hub_answer(MockPort *port, int connection)
{
    MockHub *hub = port->hub;
    Path request = read_request(connection);
    const char *range = strstr(request.text, "Range: bytes=");
    Question question = {.hub = hub,
                         .connection = connection,
                         .is_head = request.text[0] == 'H',
                         .has_token =
                             strstr(request.text, "Authorization: Bearer " MOCK_TOKEN "\r"),
                         .offset = range ? strtoul(strchr(range, '=') + 1, NULL, 10) : 0};
    sscanf(request.text, "%*s %4000s", question.target.text);

    bool is_store = port == &hub->store;
    hub->requests++;
    hub->stray_tokens += is_store && strstr(request.text, "Authorization");
    if (hub->refusal)
        send_text(&question, hub->refusal, "no");
    else if (take_one(&hub->outages))
        send_text(&question, "503 Unavailable", "later");
    else if (hub->is_private && !is_store && !question.has_token)
        send_error(&question, "401 No", "RepoNotFound");
    else if (strncmp(question.target.text, "/content/", strlen("/content/")) == 0)
        send_file(&question, unescaped(question.target.text + strlen("/content/")).text, false);
    else
        answer_for_repository(&question);
}
