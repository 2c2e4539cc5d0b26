/* WebSockets: libmicrohttpd's upgrade, and then wslay's frames on the connection's own thread. */
#ifndef SINEW_SERVER_WIRE_WEBSOCKET_H
#define SINEW_SERVER_WIRE_WEBSOCKET_H

#include "server/request.h"
#include "server/wire/http.h"

typedef struct WebSocket WebSocket;

/* False unless the request asks for a WebSocket. While its client waits, pings are answered. */
bool websocket_route(HttpRequest *request);

typedef struct {
    const uint8_t *bytes; /* until the next message is asked for */
    size_t size;
} WebSocketMessage;

/* Waits for a message, and begins its request, which has an error if it is not binary. False, and
 * with no request, once the connection is over or the server is stopping. */
bool websocket_receive(WebSocket *socket, WebSocketMessage *message, Request *request);

/* A failure ends the connection. */
void websocket_send(WebSocket *socket, const void *bytes, size_t size);
void websocket_send_text(WebSocket *socket, const char *utf8);

/* Ends the connection with the close code 1011. The reason is at most 123 bytes of UTF-8. */
void websocket_fail(WebSocket *socket, const char *reason);

/* Serves a connection whose handshake is done, and which began with the bytes of `early`. */
void websocket_run(Client *client, WebSocketMessage early);

#endif
