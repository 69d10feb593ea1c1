/*
 * SPDX-License-Identifier: MIT
 */

/* Just enough HTTP for Prometheus and keepalived, in a thread that answers even if the broker hangs. */

#include <err.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "metrics.h"
#include "server.h"
#include "thread.h"
#include "torpor/linux/system.h"

#define CLIENTS_MAX 16 /* a further one takes the place of the oldest */
#define REQUEST_MAX 4096
#define PAUSE_MS    100

typedef struct {
    char text[REQUEST_MAX + 1];
    size_t len;
} request_t;

/* The last one listens. */
static struct pollfd _sockets[CLIENTS_MAX + 1];
static request_t _requests[CLIENTS_MAX];

static bool _asks_for(const char *target, const char *path)
{
    return strcspn(target, " ?") == strlen(path) && strncmp(target, path, strlen(path)) == 0;
}

static const char *_write_body(FILE *body, const char *request)
{
    if (strncmp(request, "GET ", strlen("GET ")) != 0) {
        fputs("only GET is supported\n", body);
        return "501 Not Implemented";
    }
    const char *target = request + strlen("GET ");
    if (_asks_for(target, "/health")) {
        return metrics_write_health(body) ? "200 OK" : "503 Service Unavailable";
    }
    if (_asks_for(target, "/metrics")) {
        metrics_write(body);
        return "200 OK";
    }
    fputs("there are /health and /metrics\n", body);
    return "404 Not Found";
}

/* The answer fits into a new socket's buffer. */
static void _answer(int client, const char *request)
{
    char *text = NULL;
    size_t len = 0;
    FILE *body = open_memstream(&text, &len);

    if (body) {
        const char *status = _write_body(body, request);
        fclose(body);
        dprintf(client,
                "HTTP/1.1 %s\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
                "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
                status, len, text);
        free(text);
    }
}

static void _hang_up(size_t index)
{
    if (_sockets[index].fd >= 0) {
        close(_sockets[index].fd);
    }
    _sockets[index] = (struct pollfd){ -1, POLLIN, 0 };
    _requests[index].len = 0;
}

static void _read(size_t index)
{
    request_t *request = &_requests[index];
    ssize_t len =
        read(_sockets[index].fd, request->text + request->len, REQUEST_MAX - request->len);

    request->len += len > 0 ? (size_t)len : 0;
    request->text[request->len] = '\0';
    bool whole = strstr(request->text, "\r\n\r\n") || strstr(request->text, "\n\n");
    if (whole) {
        _answer(_sockets[index].fd, request->text);
    }
    if (whole || len <= 0 || request->len == REQUEST_MAX) {
        _hang_up(index);
    }
}

static void *_serve(void *unused)
{
    (void)unused;
    for (size_t next = 0;;) {
        poll(_sockets, TORPOR_COUNT(_sockets), -1);
        for (size_t i = 0; i < CLIENTS_MAX; i++) {
            if (_sockets[i].revents) {
                _read(i);
            }
        }
        if (_sockets[CLIENTS_MAX].revents) {
            _hang_up(next);
            _sockets[next].fd =
                accept4(_sockets[CLIENTS_MAX].fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
            /* Without a descriptor to spare, it would spin. */
            poll(NULL, 0, _sockets[next].fd < 0 ? PAUSE_MS : 0);
            next = (next + 1) % CLIENTS_MAX;
        }
    }
    return NULL;
}

void metrics_serve(const options_t *options)
{
    if (options->metrics_port == 0) {
        return;
    }
    coap_address_t address = server_resolve(options->metrics_listen, options->metrics_port);
    int listener = socket(address.addr.sa.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
        bind(listener, &address.addr.sa, address.size) != 0 || listen(listener, CLIENTS_MAX) != 0) {
        err(EXIT_FAILURE, "cannot serve metrics on %s port %u", options->metrics_listen,
            options->metrics_port);
    }
    for (size_t i = 0; i <= CLIENTS_MAX; i++) {
        _sockets[i] = (struct pollfd){ i < CLIENTS_MAX ? -1 : listener, POLLIN, 0 };
    }
    pthread_detach(thread_start(_serve));
}
