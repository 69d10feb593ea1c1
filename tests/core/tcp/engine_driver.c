/* One engine behind a line protocol; tests/support/tcp_engine.py is its other end. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/store/emulated_flash.h"
#include "support/check.h"
#include "support/hex.h"
#include "torpor/tcp/cookies.h"

#define CONNS_MAX  8
#define DATA_MAX   65536
#define FLASH_SIZE 16384

static torpor_tcp_t tcp;
static torpor_tcp_conn_t conns[CONNS_MAX];
static torpor_tcp_listener_t listener;
static uint8_t *buffers;
static uint8_t own_address[TORPOR_TCP_ADDRESS_SIZE];
static uint8_t data[DATA_MAX];
static uint32_t now;
static emulated_flash_t *chip;
static torpor_store_t store;

static const char *word(void)
{
    const char *next = strtok(NULL, " \n");
    return next ? next : "";
}

static uint32_t number(void)
{
    return (uint32_t)strtoul(word(), NULL, 10);
}

static torpor_tcp_conn_t *conn(void)
{
    uint32_t index = number();
    CHECK(index < CONNS_MAX);
    return &conns[index];
}

static long do_init(void)
{
    torpor_tcp_config_t config;
    uint8_t secret[TORPOR_TCP_SECRET_SIZE];

    config.features = (uint8_t)number();
    config.segments = (uint8_t)number();
    config.mss = (uint16_t)number();
    config.ack_hold_ms = (uint16_t)number();
    config.timeout_ms = number();
    config.keepalive_ms = number();
    config.tail_probe_ms = (uint16_t)number();
    size_t count = number();
    hex_parse(own_address, sizeof(own_address), word());
    hex_parse(secret, sizeof(secret), word());
    if (torpor_tcp_config_problem(&config)) {
        printf("%s ", torpor_tcp_config_problem(&config));
        return -1;
    }
    CHECK(count > 0 && count <= CONNS_MAX);
    free(buffers);
    buffers = malloc(TORPOR_TCP_BUFFERS_SIZE(count, config.segments, config.mss));
    torpor_tcp_init(&tcp, &config, conns, count, buffers, secret);
    torpor_tcp_cookies_load(&tcp, &store);
    return 0;
}

static long do_input(void)
{
    uint8_t source[TORPOR_TCP_ADDRESS_SIZE];
    uint8_t destination[TORPOR_TCP_ADDRESS_SIZE];
    torpor_tcp_datagram_t datagram = { .source = source, .destination = destination };

    datagram.ecn = (uint8_t)number();
    hex_parse(source, sizeof(source), word());
    hex_parse(destination, sizeof(destination), word());
    datagram.len = hex_parse(data, sizeof(data), word());
    /* At the end of the buffer, so that the sanitizer sees a read beyond the datagram. */
    datagram.data = memmove(data + sizeof(data) - datagram.len, data, datagram.len);
    return torpor_tcp_input(&tcp, now, &datagram);
}

static long do_poll(void)
{
    torpor_tcp_segment_t segment;

    while (torpor_tcp_poll(&tcp, now, &segment)) {
        size_t len = torpor_tcp_segment_size(&segment);
        torpor_tcp_encode(&segment, data);
        torpor_tcp_set_checksum(data, len, own_address, segment.path.remote);
        printf("%u,", segment.ecn);
        hex_print(segment.path.remote, sizeof(segment.path.remote));
        putchar(',');
        hex_print(data, len);
        putchar(' ');
    }
    uint32_t idle = torpor_tcp_idle_ms(&tcp);
    return idle == TORPOR_TCP_FOREVER ? -1 : (long)idle;
}

static long do_connect(void)
{
    torpor_tcp_path_t path = { 0 };
    torpor_tcp_conn_t *opened;

    hex_parse(path.remote, sizeof(path.remote), word());
    path.remote_port = (uint16_t)number();
    path.local_port = (uint16_t)number();
    int result = torpor_tcp_connect(&tcp, now, &path, number(), &opened);
    return result < 0 ? result : opened - conns;
}

static long do_listen(void)
{
    listener.path.local_port = (uint16_t)number();
    listener.backlog = (uint8_t)number();
    listener.fast_open = number();
    return torpor_tcp_listen(&tcp, &listener);
}

static long do_accept(void)
{
    torpor_tcp_conn_t *accepted = torpor_tcp_accept(&tcp, &listener);
    return accepted ? accepted - conns : -1;
}

static long do_unlisten(void)
{
    torpor_tcp_stop_listening(&tcp, &listener);
    return 0;
}

static long do_write(void)
{
    torpor_tcp_conn_t *to = conn();
    return torpor_tcp_write(to, data, hex_parse(data, sizeof(data), word()));
}

static long do_read(void)
{
    torpor_tcp_conn_t *from = conn();
    int32_t len = torpor_tcp_read(from, data, number());

    hex_print(data, len > 0 ? (size_t)len : 0);
    putchar(' ');
    return len;
}

static long do_shutdown(void)
{
    torpor_tcp_shutdown(conn());
    return 0;
}

static long do_close(void)
{
    torpor_tcp_close(conn());
    return 0;
}

static long do_abort(void)
{
    torpor_tcp_abort(conn());
    return 0;
}

static long do_opened(void)
{
    return torpor_tcp_opened(conn());
}

static long do_delivered(void)
{
    return torpor_tcp_delivered(conn());
}

static long do_status(void)
{
    const torpor_tcp_conn_t *of = conn();
    const torpor_tcp_stats_t *stats = &of->stats;

    printf("%s %u %u %u %u %u %u ", torpor_tcp_state_name(of->state), stats->sent, stats->received,
           stats->retransmissions, stats->timeouts, stats->rtt_ms, stats->rto_ms);
    return of->features;
}

static long do_no_delay(void)
{
    torpor_tcp_set_no_delay(conn(), true);
    return 0;
}

static long do_keepalive(void)
{
    torpor_tcp_conn_t *of = conn();
    return torpor_tcp_set_keepalive(of, number());
}

static long do_heartbeat(void)
{
    static uint8_t message[DATA_MAX];
    torpor_tcp_conn_t *of = conn();
    uint32_t interval_ms = number();

    return torpor_tcp_set_heartbeat(of, interval_ms, message,
                                    hex_parse(message, sizeof(message), word()));
}

/* Answers with the number of writes that the flash has ever taken. */
static long do_save(void)
{
    CHECK_EQ(torpor_tcp_cookies_save(&tcp, &store), 0);
    return (long)chip->writes;
}

static const struct {
    const char *name;
    long (*run)(void);
} commands[] = {
    { "init", do_init },         { "input", do_input },         { "poll", do_poll },
    { "connect", do_connect },   { "listen", do_listen },       { "accept", do_accept },
    { "unlisten", do_unlisten }, { "write", do_write },         { "read", do_read },
    { "shutdown", do_shutdown }, { "close", do_close },         { "abort", do_abort },
    { "opened", do_opened },     { "delivered", do_delivered }, { "status", do_status },
    { "no_delay", do_no_delay }, { "keepalive", do_keepalive }, { "heartbeat", do_heartbeat },
    { "save", do_save },
};

/* Each line is `TIME COMMAND ARGUMENTS`; each answer ends in a number. */
int main(void)
{
    static char line[2 * DATA_MAX + 256];

    chip = emulated_flash_new(&EMULATED_NRF52, FLASH_SIZE, 1);
    CHECK_EQ(torpor_store_format(&store, &chip->flash), 0);
    while (fgets(line, sizeof(line), stdin)) {
        now = (uint32_t)strtoul(strtok(line, " "), NULL, 10);
        const char *name = word();
        size_t i = 0;
        for (; strcmp(commands[i].name, name) != 0; i++) {
            CHECK(i + 1 < sizeof(commands) / sizeof(commands[0]));
        }
        printf("%ld\n", commands[i].run());
        fflush(stdout);
    }
    free(buffers);
    emulated_flash_free(chip);
    return 0;
}
