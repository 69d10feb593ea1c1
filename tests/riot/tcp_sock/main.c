#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "net/gnrc/tcp.h"
#include "test_utils/expect.h"
#include "thread.h"
#include "torpor/tcp/sock.h"

#ifdef CPU_NATIVE
#  include "native_internal.h"
#endif

#define PORT     7
#define BRIEF_US 20000

static sock_tcp_t client;
static sock_tcp_t other;
static sock_tcp_t served[1];
static sock_tcp_t *server;
static sock_tcp_queue_t queue;
static sock_tcp_ep_t peer;
static char buffer[CONFIG_TORPOR_TCP_MSS * 2];

static void expect_text(sock_tcp_t *sock, const char *text)
{
    expect(sock_tcp_read(sock, buffer, strlen(text), SOCK_NO_TIMEOUT) == (ssize_t)strlen(text));
    expect(memcmp(buffer, text, strlen(text)) == 0);
}

static void open_pair(void)
{
    expect(sock_tcp_connect(&client, &peer, 0, 0) == 0);
    expect(sock_tcp_accept(&queue, &server, SOCK_NO_TIMEOUT) == 0);
}

static void close_pair(void)
{
    sock_tcp_disconnect(&client);
    sock_tcp_disconnect(server);
    expect(torpor_tcp_sock_drain(SOCK_NO_TIMEOUT) == 0);
}

static void test_endpoints(void)
{
    expect(gnrc_tcp_ep_from_str(&peer, "[fe80::1%5]:80") == 0);
    expect(peer.family == AF_INET6 && peer.netif == 5 && peer.port == 80);
    expect(gnrc_tcp_ep_from_str(&peer, "::1") == -EINVAL);
    expect(gnrc_tcp_ep_from_str(&peer, "[nonsense]:80") == -EINVAL);
    expect(gnrc_tcp_ep_from_str(&peer, "[::1]:7") == 0);
}

static void test_entropy(void)
{
#ifdef CPU_NATIVE
    static const uint8_t secret[TORPOR_TCP_SECRET_SIZE] = "only for a test";

    /* As if started with --seed, which leaves the board without entropy. */
    _native_rng_mode = 1;
    expect(sock_tcp_connect(&client, &peer, 0, 0) == -EPERM);
    expect(sock_tcp_listen(&queue, &peer, served, 1, 0) == -EPERM);
    expect(torpor_tcp_sock_seed(secret) == 0);
    expect(torpor_tcp_sock_seed(secret) == -EALREADY);
#endif
}

static void test_errors_without_a_connection(void)
{
    sock_tcp_ep_t bad = peer;

    expect(sock_tcp_connect(&client, &peer, 0, 0) == -ECONNREFUSED);
    expect(sock_tcp_read(&client, buffer, 1, 0) == -ENOTCONN);
    expect(sock_tcp_write(&client, buffer, 1) == -ENOTCONN);
    expect(sock_tcp_get_local(&client, &bad) == -EADDRNOTAVAIL);
    expect(sock_tcp_get_remote(&client, &bad) == -ENOTCONN);
    expect(sock_tcp_accept(&queue, &server, 0) == -EINVAL);
    bad.netif = 30;
    expect(sock_tcp_connect(&client, &bad, 0, 0) == -EINVAL);
    bad.family = AF_INET;
    expect(sock_tcp_connect(&client, &bad, 0, 0) == -EAFNOSUPPORT);
    expect(gnrc_tcp_ep_from_str(&bad, "[ff02::1]:7") == 0);
    expect(sock_tcp_connect(&client, &bad, 0, 0) == -EINVAL);
    /* This node has no interface, so nothing leaves it. */
    expect(gnrc_tcp_ep_from_str(&bad, "[2001:db8::1]:7") == 0);
    expect(torpor_tcp_sock_connect(&client, &bad, NULL, 0, BRIEF_US) == -ETIMEDOUT);
}

static void test_listening(void)
{
    static sock_tcp_queue_t second;

    expect(sock_tcp_listen(&queue, &peer, served, 1, TORPOR_TCP_SOCK_FAST_OPEN) == 0);
    expect(sock_tcp_listen(&second, &peer, &other, 1, 0) == -EADDRINUSE);
    expect(sock_tcp_accept(&queue, &server, 0) == -EAGAIN);
    expect(sock_tcp_accept(&queue, &server, BRIEF_US) == -ETIMEDOUT);
}

static void test_stream(void)
{
    torpor_tcp_stats_t stats;

    open_pair();
    expect(sock_tcp_connect(&other, &peer, PORT, 0) == -EADDRINUSE);
    expect(sock_tcp_read(server, buffer, 1, 0) == -EAGAIN);
    expect(sock_tcp_read(server, buffer, 1, BRIEF_US) == -ETIMEDOUT);
    expect(sock_tcp_write(&client, "hello", 5) == 5);
    expect(torpor_tcp_sock_flush(&client, SOCK_NO_TIMEOUT) == 0);
    expect(torpor_tcp_sock_stats(&client, &stats) == 0 && stats.sent >= 3 && stats.rtt_ms > 0);
    expect(torpor_tcp_sock_shutdown(&client) == 0);
    expect(sock_tcp_write(&client, "!", 1) == -EPIPE);
    expect_text(server, "hello");
    expect(sock_tcp_read(server, buffer, 1, SOCK_NO_TIMEOUT) == 0);
    expect(sock_tcp_write(server, "bye", 3) == 3);
    expect_text(&client, "bye");
    close_pair();
}

static void test_close_does_not_wait_for_a_stalled_peer(void)
{
    size_t total = 0;

    open_pair();
    expect(sock_tcp_write(&client, buffer, sizeof(buffer)) == sizeof(buffer));
    expect(torpor_tcp_sock_flush(&client, BRIEF_US) == -ETIMEDOUT);
    sock_tcp_disconnect(&client);
    memset(&client, 0xa5, sizeof(client));
    expect(torpor_tcp_sock_drain(0) == -EAGAIN);
    for (ssize_t got; (got = sock_tcp_read(server, buffer, sizeof(buffer), SOCK_NO_TIMEOUT));) {
        expect(got > 0);
        total += got;
    }
    expect(total == sizeof(buffer));
    close_pair();
}

static void test_a_write_that_times_out_can_be_continued(void)
{
    static uint8_t sent[5 * CONFIG_TORPOR_TCP_MSS];
    torpor_bytes_t rest = { sent, sizeof(sent) };

    for (size_t i = 0; i < sizeof(sent); i++) {
        sent[i] = i % 251;
    }
    open_pair();
    expect(torpor_tcp_sock_queue(&client, &rest, BRIEF_US) == -ETIMEDOUT);
    expect(rest.data > sent && rest.data + rest.len == sent + sizeof(sent));
    for (size_t total = 0; total < sizeof(sent);) {
        ssize_t got = sock_tcp_read(server, buffer, sizeof(buffer), SOCK_NO_TIMEOUT);
        expect(got > 0 && memcmp(buffer, sent + total, got) == 0);
        total += got;
        int result = torpor_tcp_sock_queue(&client, &rest, 0);
        expect(result == (rest.len > 0 ? -EAGAIN : 0));
    }
    close_pair();
}

static void test_abort(void)
{
    open_pair();
    torpor_tcp_sock_abort(&client);
    expect(sock_tcp_read(server, buffer, 1, SOCK_NO_TIMEOUT) == -ECONNRESET);
    expect(sock_tcp_write(server, buffer, 1) == -ECONNRESET);
    close_pair();
}

static void test_forget_sends_nothing(void)
{
    open_pair();
    expect(torpor_tcp_sock_write(&client, buffer, sizeof(buffer), BRIEF_US * 500) == 0);
    expect(torpor_tcp_sock_write(&client, buffer, 1, BRIEF_US) == -ETIMEDOUT);
    torpor_tcp_sock_forget(server);
    expect(torpor_tcp_sock_flush(&client, 0) == -EAGAIN);
    /* The client finds out with its next probe. */
    expect(torpor_tcp_sock_flush(&client, SOCK_NO_TIMEOUT) == -ECONNRESET);
    close_pair();
}

static void test_heartbeat(void)
{
    open_pair();
    expect(torpor_tcp_sock_set_keepalive(&client, false) == 0);
    expect(torpor_tcp_sock_set_no_delay(&client, true) == 0);
    expect(torpor_tcp_sock_set_heartbeat(&client, 20, "ping", 4) == 0);
    expect_text(server, "ping");
    expect_text(server, "ping");
    close_pair();
}

static void test_fast_open_and_many_connections(void)
{
    for (int i = 0; i < 10; i++) {
        torpor_tcp_stats_t stats;
        expect(torpor_tcp_sock_connect(&client, &peer, "quick", 5, SOCK_NO_TIMEOUT) == 0);
        expect(sock_tcp_accept(&queue, &server, SOCK_NO_TIMEOUT) == 0);
        expect_text(server, "quick");
        /* With a cookie, the SYN-ACK is all that the server need send. */
        expect(torpor_tcp_sock_stats(server, &stats) == 0);
        expect(stats.sent - stats.retransmissions == (i == 0 ? 2 : 1));
        close_pair();
    }
}

static void report_stack(void)
{
    for (kernel_pid_t pid = KERNEL_PID_FIRST; pid <= KERNEL_PID_LAST; pid++) {
        const thread_t *thread = thread_get(pid);
        if (thread && strcmp(thread_get_name(thread), "tcp") == 0) {
            unsigned unused = thread_measure_stack_free(thread);
            printf("stack %u of %u\n", TORPOR_TCP_STACK_SIZE - unused, TORPOR_TCP_STACK_SIZE);
            expect(unused >= 128);
        }
    }
}

int main(void)
{
    test_endpoints();
    test_entropy();
    test_errors_without_a_connection();
    test_listening();
    test_stream();
    test_close_does_not_wait_for_a_stalled_peer();
    test_a_write_that_times_out_can_be_continued();
    test_abort();
    test_forget_sends_nothing();
    test_heartbeat();
    test_fast_open_and_many_connections();
    sock_tcp_stop_listen(&queue);
    expect(sock_tcp_connect(&client, &peer, 0, 0) == -ECONNREFUSED);
    report_stack();
    puts("SUCCESS");
    return 0;
}
