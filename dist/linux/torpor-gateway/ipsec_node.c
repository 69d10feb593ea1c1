/*
 * SPDX-License-Identifier: MIT
 */

/* A node or security gateway: the code that a board runs, between two tun devices. */

#include <err.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "role.h"
#include "torpor/linux/ipsec.h"
#include "torpor/linux/store.h"
#include "torpor/linux/system.h"

#define IPV6_MTU_MIN 1280
#define LINE_SIZE    1024
#define COMMANDS     2 /* its place among the descriptors, after both sides */

static const char _usage[] =
    "Usage: torpor-gateway ipsec-node --state DIR [--inside NAME --outside NAME] [--mtu N]\n"
    "Runs Torpor's IPsec and IKE between two tun devices.\n\n"
    "  --state DIR      keeps rules, peers, keys and counters\n"
    "  --inside NAME    the device with the applications' clear packets\n"
    "  --outside NAME   the device with the network's packets\n"
    "  --mtu N          longest protected packet, in standard form (default 1280)\n\n"
    "Reads the commands that 'ipsec help' and 'ike help' list from standard input. Without the\n"
    "devices it ends when the input does, or at the first command that fails.\n";

typedef struct {
    const char *state;
    const char *devices[2];
    uint16_t mtu;
} options_t;

static options_t _options = { .mtu = CONFIG_TORPOR_IPSEC_MTU };
static torpor_linux_node_t _node;
static struct pollfd _waits[] = {
    [TORPOR_INSIDE] = { .fd = -1, .events = POLLIN },
    [TORPOR_OUTSIDE] = { .fd = -1, .events = POLLIN },
    [COMMANDS] = { .fd = STDIN_FILENO, .events = POLLIN },
};

static void _parse(int argc, char **argv)
{
    const torpor_flag_t flags[] = {
        TORPOR_FLAG_TEXT("--state", _options.state),
        TORPOR_FLAG_TEXT("--inside", _options.devices[TORPOR_INSIDE]),
        TORPOR_FLAG_TEXT("--outside", _options.devices[TORPOR_OUTSIDE]),
        TORPOR_FLAG_NUMBER("--mtu", _options.mtu, IPV6_MTU_MIN, UINT16_MAX),
        { 0 },
    };

    torpor_linux_flags(argc, argv, flags, _usage);
    if (!_options.state || !_options.devices[TORPOR_INSIDE] != !_options.devices[TORPOR_OUTSIDE]) {
        errx(TORPOR_EXIT_USAGE,
             "ipsec-node needs --state, and both or neither of --inside and --outside");
    }
}

static void _emit(torpor_side_t side, const torpor_packet_t *packet)
{
    if (write(_waits[side].fd, packet->data, packet->len) < 0) {
        warn("cannot write to %s", _options.devices[side]);
    }
}

static void _take_packet(torpor_side_t side)
{
    static uint8_t data[TORPOR_LINUX_PACKET_SIZE];
    ssize_t len = read(_waits[side].fd, data, sizeof(data));

    if (len < 0) {
        err(EXIT_FAILURE, "cannot read %s", _options.devices[side]);
    }
    torpor_packet_t packet = { data, len, sizeof(data) };
    if (side == TORPOR_INSIDE) {
        torpor_linux_node_send(&_node, &packet);
    }
    else {
        torpor_linux_node_receive(&_node, torpor_linux_now_ms(), &packet);
    }
}

/* Reads a byte at a time, so that half a line never stalls the packets and no key stays in a
 * stdio buffer. Returns false if a command failed. */
static bool _take_input(void)
{
    static char line[LINE_SIZE];
    static size_t len;
    static bool unusable;
    char letter = '\n';
    bool done = true;

    if (read(STDIN_FILENO, &letter, 1) <= 0) {
        _waits[COMMANDS].fd = -1;
    }
    if (letter != '\n' && letter != '\r') {
        unusable |= letter == '\0' || len == sizeof(line) - 1;
        if (!unusable) {
            line[len++] = letter;
        }
        return true;
    }
    if (unusable) {
        printf("error: a command is text of under %d bytes\n", LINE_SIZE);
        done = false;
    }
    else {
        static const char byte_order_mark[] = "\xef\xbb\xbf";
        size_t mark = sizeof(byte_order_mark) - 1;
        done = torpor_linux_node_command(
                   &_node, line + (memcmp(line, byte_order_mark, mark) ? 0 : mark)) == 0;
    }
    torpor_wipe(line, sizeof(line));
    len = 0;
    unusable = false;
    return done;
}

static int _provision(void)
{
    while (_waits[COMMANDS].fd >= 0) {
        if (!_take_input()) {
            return TORPOR_EXIT_USAGE;
        }
    }
    return EXIT_SUCCESS;
}

static int _serve(void)
{
    for (torpor_side_t side = TORPOR_INSIDE; side <= TORPOR_OUTSIDE; side++) {
        _waits[side].fd = torpor_linux_open_tun(_options.devices[side]);
    }
    torpor_linux_catch_stop();
    printf("protecting %s on %s\n", _options.devices[TORPOR_INSIDE],
           _options.devices[TORPOR_OUTSIDE]);

    while (!torpor_linux_stopping()) {
        uint32_t delay = torpor_ike_poll(&_node.ike, torpor_linux_now_ms());
        if (poll(_waits, COMMANDS + 1, delay > INT_MAX ? -1 : (int)delay) < 0) {
            if (errno != EINTR) {
                err(EXIT_FAILURE, "cannot wait for packets");
            }
            continue;
        }
        for (torpor_side_t side = TORPOR_INSIDE; side <= TORPOR_OUTSIDE; side++) {
            if (_waits[side].revents) {
                _take_packet(side);
            }
        }
        if (_waits[COMMANDS].revents) {
            _take_input();
        }
    }
    return EXIT_SUCCESS;
}

static int _run(int argc, char **argv)
{
    static torpor_linux_store_t file;

    _parse(argc, argv);
    torpor_linux_hold_state(_options.state);
    char *path = torpor_linux_path(_options.state, "ipsec.store");
    torpor_store_t *store = torpor_linux_store_require(&file, path, TORPOR_LINUX_STORE_SIZE);
    int result = torpor_linux_node_open(&_node, store, torpor_rng_system(), _emit);
    if (result != 0) {
        errx(EXIT_FAILURE, "cannot load %s: %s", path, torpor_store_strerror(result));
    }
    free(path);
    _node.ipsec.mtu = _options.mtu;

    int status = _options.devices[TORPOR_INSIDE] ? _serve() : _provision();
    torpor_wipe(&_node, sizeof(_node));
    torpor_linux_store_close(&file);
    return status;
}

ROLE("ipsec-node", "run a Torpor IPsec node or security gateway between two tun devices", _run)
