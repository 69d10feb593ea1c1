/*
 * A script for one engine. The first byte picks features and the second the window. Each step is
 * an action, a length, and for a segment that many bytes. Ports and checksums are put right, and
 * numbers are taken as relative to ours, so that segments get past the first checks.
 */

#include <string.h>

#include "support/check.h"
#include "torpor/tcp.h"

#define MSS        100
#define SEGMENTS   5
#define CONNS      2
#define PORT       80
#define AT_ACK     8
#define FLAG_SYN   0x02
#define BURST_MAX  64
#define MS_PER_LEN 40

enum {
    SEGMENT,
    MARKED_SEGMENT,
    WAIT,
    CONNECT,
    ACCEPT,
    WRITE,
    READ,
    SHUTDOWN,
    CLOSE,
    ACTIONS
};

static const uint8_t ours[TORPOR_TCP_ADDRESS_SIZE] = { 0xfd, [15] = 1 };
static const uint8_t theirs[TORPOR_TCP_ADDRESS_SIZE] = { 0xfd, [15] = 2 };

typedef struct {
    torpor_tcp_t tcp;
    torpor_tcp_conn_t conns[CONNS];
    torpor_tcp_listener_t listener;
    torpor_tcp_conn_t *conn;
    uint32_t now;
    uint32_t first_number;
} node_t;

static void add_to_number(uint8_t *bytes, uint32_t amount)
{
    for (int i = 3; i >= 0; i--, amount >>= 8) {
        amount += bytes[i];
        bytes[i] = (uint8_t)amount;
    }
}

static void inject(node_t *node, const uint8_t *data, size_t len, bool marked)
{
    uint8_t buffer[UINT8_MAX];
    uint8_t *bytes = memcpy(buffer + sizeof(buffer) - len, data, len);
    torpor_tcp_datagram_t datagram = { marked ? TORPOR_TCP_CE : 0, 0, theirs, ours, bytes, len };

    if (len >= TORPOR_TCP_HEADER_SIZE) {
        memcpy(bytes, (const uint8_t[]){ 0, PORT, 0, PORT }, 4);
        add_to_number(bytes + AT_ACK, node->first_number);
        /* SACK blocks follow two NOPs and their own header. */
        bool has_sack = len > TORPOR_TCP_HEADER_SIZE + 4 && bytes[TORPOR_TCP_HEADER_SIZE + 2] == 5;
        for (size_t at = TORPOR_TCP_HEADER_SIZE + 4; has_sack && at + 4 <= len; at += 4) {
            add_to_number(bytes + at, node->first_number);
        }
        torpor_tcp_set_checksum(bytes, len, theirs, ours);
    }
    torpor_tcp_input(&node->tcp, node->now, &datagram);
}

static void act(node_t *node, unsigned action, size_t len)
{
    uint8_t bytes[UINT8_MAX] = { 0 };
    torpor_tcp_path_t path = { .local_port = PORT, .remote_port = PORT };

    memcpy(path.remote, theirs, sizeof(theirs));
    if (action == WAIT) {
        node->now += (uint32_t)len * MS_PER_LEN;
    }
    else if (!node->conn && action == CONNECT) {
        torpor_tcp_connect(&node->tcp, node->now, &path, true, &node->conn);
    }
    else if (!node->conn) {
        node->conn = torpor_tcp_accept(&node->tcp, &node->listener);
    }
    else if (action == WRITE) {
        torpor_tcp_write(node->conn, bytes, len);
    }
    else if (action == READ) {
        torpor_tcp_read(node->conn, bytes, len);
    }
    else if (action == SHUTDOWN) {
        torpor_tcp_shutdown(node->conn);
    }
    else if (action == CLOSE) {
        torpor_tcp_close(node->conn);
        node->conn = NULL;
    }
}

static void drain(node_t *node)
{
    torpor_tcp_segment_t segment;
    uint8_t bytes[TORPOR_TCP_HEADER_SIZE + MSS];

    for (unsigned sent = 0; torpor_tcp_poll(&node->tcp, node->now, &segment); sent++) {
        CHECK(sent < BURST_MAX);
        CHECK(torpor_tcp_segment_size(&segment) <= sizeof(bytes));
        torpor_tcp_encode(&segment, bytes);
        node->first_number = segment.flags & FLAG_SYN ? segment.seq : node->first_number;
    }
    CHECK(torpor_tcp_idle_ms(&node->tcp) > 0);
    for (const torpor_tcp_conn_t *conn = node->conns; conn != node->conns + CONNS; conn++) {
        CHECK(conn->rx.used + conn->rcv_wnd <= conn->rx.size && conn->tx.used <= conn->tx.size);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint8_t secret[TORPOR_TCP_SECRET_SIZE];
    static uint8_t buffers[TORPOR_TCP_BUFFERS_SIZE(CONNS, SEGMENTS, MSS)];
    node_t node = { .listener = { .backlog = 1, .fast_open = true, .path.local_port = PORT } };

    if (size < 2) {
        return 0;
    }
    torpor_tcp_config_t config = {
        data[0], data[1] % 2 ? SEGMENTS : 1, MSS, 50, 20000, 30000, 200
    };
    torpor_tcp_init(&node.tcp, &config, node.conns, CONNS, buffers, secret);
    torpor_tcp_listen(&node.tcp, &node.listener);
    for (size_t at = 2; at + 2 <= size;) {
        unsigned action = data[at++] % ACTIONS;
        size_t len = data[at++];
        if (action > MARKED_SEGMENT) {
            act(&node, action, len);
        }
        else if (len <= size - at) {
            inject(&node, data + at, len, action == MARKED_SEGMENT);
            at += len;
        }
        drain(&node);
    }
    return 0;
}
