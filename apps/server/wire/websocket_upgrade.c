#include <microhttpd.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <nettle/base64.h>
#include <nettle/sha1.h>
#include <string.h>

#include "server/wire/websocket.h"

enum {
    KEY_LENGTH = BASE64_ENCODE_RAW_LENGTH(16)
};

typedef struct {
    char text[BASE64_ENCODE_RAW_LENGTH(SHA1_DIGEST_SIZE) + 1];
} Acceptance;

/* RFC 6455, section 4.2.2. */
static Acceptance acceptance_of(const char *key)
{
    static const char suffix[] = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
    struct sha1_ctx hash;
    uint8_t digest[SHA1_DIGEST_SIZE];
    sha1_init(&hash);
    sha1_update(&hash, strlen(key), (const uint8_t *)key);
    sha1_update(&hash, strlen(suffix), (const uint8_t *)suffix);
    sha1_digest(&hash, sizeof digest, digest);

    Acceptance acceptance = {""};
    base64_encode_raw(acceptance.text, sizeof digest, digest);
    return acceptance;
}

static void take_over(void *context, struct MHD_Connection *connection, void *state,
                      const char *early, size_t early_size, MHD_socket socket,
                      struct MHD_UpgradeResponseHandle *handle)
{
    const HttpRequest *request = state;
    (void)context, (void)connection;

    /* libmicrohttpd turns this off as it hands a socket over. */
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    websocket_run(request->client, (WebSocketMessage){(const uint8_t *)early, early_size});
    MHD_upgrade_action(handle, MHD_UPGRADE_ACTION_CLOSE);
}

bool websocket_route(HttpRequest *request)
{
    const char *upgrade = http_header(request, "Upgrade");
    if (strcmp(request->method, "GET") != 0 || !upgrade || strcasecmp(upgrade, "websocket") != 0)
        return false;

    const char *key = http_header(request, "Sec-WebSocket-Key");
    const char *version = http_header(request, "Sec-WebSocket-Version");
    if (!key || strlen(key) != KEY_LENGTH || !version || strcmp(version, "13") != 0) {
        http_refuse(request, HTTP_BAD_REQUEST,
                    "a WebSocket needs a Sec-WebSocket-Key, and a Sec-WebSocket-Version of 13");
        return true;
    }

    struct MHD_Response *response = MHD_create_response_for_upgrade(take_over, NULL);
    if (response) {
        MHD_add_response_header(response, "Upgrade", "websocket");
        MHD_add_response_header(response, "Sec-WebSocket-Accept", acceptance_of(key).text);
    }
    http_respond(request, HTTP_SWITCHING, response);
    return true;
}
