#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "net/sock/tcp.h"
#include "net/sock/util.h"
#include "shell.h"
#include "ztimer.h"

#if IS_USED(MODULE_TORPOR_TCP)
#  include "torpor/tcp/sock.h"
#endif

#define STREAM_MAX 32768

static sock_tcp_t sock;
static uint8_t stream[STREAM_MAX];
static uint8_t received[STREAM_MAX];

static int write_all(sock_tcp_t *to, const uint8_t *data, size_t len)
{
    for (size_t done = 0; done < len;) {
        ssize_t taken = sock_tcp_write(to, data + done, len - done);
        if (taken < 0) {
            return taken;
        }
        done += taken;
    }
    return 0;
}

static int read_all(size_t len)
{
    for (size_t done = 0; done < len;) {
        ssize_t got = sock_tcp_read(&sock, received + done, len - done, SOCK_NO_TIMEOUT);
        if (got <= 0) {
            return got < 0 ? got : -EPIPE;
        }
        done += got;
    }
    return 0;
}

/* Not memcmp: the host's uses vector registers, which native's interrupts do not preserve. */
static int check_received(size_t len)
{
    for (size_t i = 0; i < len; i++) {
        if (received[i] != stream[i]) {
            printf("byte %u is wrong; from there on:", (unsigned)i);
            for (size_t at = i; at < MIN(len, i + 64); at++) {
                printf(" %02x", received[at]);
            }
            puts("");
            return -EBADMSG;
        }
    }
    return 0;
}

static int report(int result, uint32_t since)
{
    printf("result %d after %" PRIu32 " ms\n", result, ztimer_now(ZTIMER_MSEC) - since);
    return result != 0;
}

/* Sends COUNT requests, and expects the start of each back. */
static int exchange(int argc, char **argv)
{
    sock_tcp_ep_t remote;

    if (argc != 5 || sock_tl_str2ep(&remote, argv[1]) < 0) {
        puts("usage: exchange [ADDRESS]:PORT COUNT REQUEST_SIZE REPLY_SIZE");
        return 1;
    }
    size_t request_len = MIN(atoi(argv[3]), STREAM_MAX);
    size_t reply_len = MIN(atoi(argv[4]), STREAM_MAX);
    int result = sock_tcp_connect(&sock, &remote, 0, 0);
    uint32_t start = ztimer_now(ZTIMER_MSEC);
    for (int left = atoi(argv[2]); left > 0 && result == 0; left--) {
        result = write_all(&sock, stream, request_len);
        result = result ? result : read_all(reply_len);
        result = result ? result : check_received(reply_len);
    }
    return report(result, start);
}
SHELL_COMMAND(exchange, "send requests and read replies", exchange);

static int disconnect(int argc, char **argv)
{
    (void)argc;
    (void)argv;
    uint32_t start = ztimer_now(ZTIMER_MSEC);
    sock_tcp_disconnect(&sock);
    return report(0, start);
}
SHELL_COMMAND(disconnect, "close the connection of the last exchange", disconnect);

/* Serves one connection of `exchange`. */
static int serve(int argc, char **argv)
{
    sock_tcp_ep_t local = SOCK_IPV6_EP_ANY;
    sock_tcp_queue_t queue;
    sock_tcp_t *accepted;

    if (argc != 4) {
        puts("usage: serve PORT REQUEST_SIZE REPLY_SIZE");
        return 1;
    }
    local.port = atoi(argv[1]);
    int result = sock_tcp_listen(&queue, &local, &sock, 1, 0);
    puts("listening");
    result = result ? result : sock_tcp_accept(&queue, &accepted, SOCK_NO_TIMEOUT);
    uint32_t start = ztimer_now(ZTIMER_MSEC);
    size_t request_len = MIN(atoi(argv[2]), STREAM_MAX);
    while (result == 0 && read_all(request_len) == 0) {
        result = check_received(request_len);
        result = result ? result : write_all(&sock, received, atoi(argv[3]));
    }
    sock_tcp_stop_listen(&queue);
    return report(result, start);
}
SHELL_COMMAND(serve, "answer one client's requests", serve);

#if IS_USED(MODULE_TORPOR_TCP)
static int fast(int argc, char **argv)
{
    sock_tcp_ep_t remote;
    uint32_t start = ztimer_now(ZTIMER_MSEC);

    if (argc != 3 || sock_tl_str2ep(&remote, argv[1]) < 0) {
        puts("usage: fast [ADDRESS]:PORT SIZE");
        return 1;
    }
    size_t len = MIN(atoi(argv[2]), STREAM_MAX);
    int result = torpor_tcp_sock_connect(&sock, &remote, stream, len, SOCK_NO_TIMEOUT);
    result = result ? result : read_all(len);
    sock_tcp_disconnect(&sock);
    return report(result ? result : torpor_tcp_sock_drain(SOCK_NO_TIMEOUT), start);
}
SHELL_COMMAND(fast, "one exchange with Fast Open", fast);
#endif

int main(void)
{
    char line[SHELL_DEFAULT_BUFSIZE];

    for (size_t i = 0; i < sizeof(stream); i++) {
        stream[i] = i % 251;
    }
    puts("ready");
    shell_run(NULL, line, sizeof(line));
    return 0;
}
