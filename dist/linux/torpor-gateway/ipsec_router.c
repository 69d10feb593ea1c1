/*
 * SPDX-License-Identifier: MIT
 */

/* The keyless router. The kernel routes packets into a tun device and forwards what comes back. */

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "role.h"
#include "torpor/linux/ipsec.h"
#include "torpor/linux/system.h"
#include "torpor/sixlowpan_sec/router.h"

#define MESHES_MAX   64
#define IPV6_MTU_MIN 1280
#define ETHERNET_MTU 1500

static const char _usage[] =
    "Usage: torpor-gateway ipsec --tun NAME --mesh PREFIX [OPTION]...\n"
    "Expands compressed AH and ESP that leaves the mesh, and compresses what enters it.\n\n"
    "  --tun NAME      the device that the kernel routes such packets into\n"
    "  --mesh PREFIX   addresses of Torpor nodes; may be repeated\n"
    "  --mesh-mtu N    MTU of the mesh (default 1280)\n"
    "  --mtu N         MTU of the outside link (default 1500)\n\n"
    "Prints its counters on SIGUSR1 and when it ends.\n";

typedef struct {
    const char *tun;
    torpor_ipsec_prefix_t meshes[MESHES_MAX];
    size_t mesh_count;
    size_t mesh_mtu;
    size_t mtu;
} options_t;

static void _add_mesh(const torpor_flag_t *flag, char *text)
{
    options_t *options = flag->value;
    torpor_console_t console = torpor_linux_console;
    torpor_words_t words = { .console = &console, .next = &text, .left = 1 };

    if (options->mesh_count == MESHES_MAX) {
        errx(TORPOR_EXIT_USAGE, "more than %d --mesh prefixes", MESHES_MAX);
    }
    torpor_words_prefix(&words, &options->meshes[options->mesh_count++]);
    if (words.failed) {
        errx(TORPOR_EXIT_USAGE, "--mesh takes a prefix such as 2001:db8::/64");
    }
}

static void _parse(options_t *options, int argc, char **argv)
{
    const torpor_flag_t flags[] = {
        TORPOR_FLAG_TEXT("--tun", options->tun),
        { "--mesh", _add_mesh, .value = options },
        TORPOR_FLAG_NUMBER("--mesh-mtu", options->mesh_mtu, IPV6_MTU_MIN, UINT16_MAX),
        TORPOR_FLAG_NUMBER("--mtu", options->mtu, IPV6_MTU_MIN, UINT16_MAX),
        { 0 },
    };

    torpor_linux_flags(argc, argv, flags, _usage);
    if (!options->tun || !options->mesh_count) {
        errx(TORPOR_EXIT_USAGE, "ipsec needs --tun and --mesh");
    }
}

static bool _is_for_mesh(const options_t *options, const torpor_packet_t *packet)
{
    for (size_t i = 0; i < options->mesh_count && packet->len >= TORPOR_IP_SIZE; i++) {
        if (torpor_ipsec_prefix_has(&options->meshes[i], packet->data + TORPOR_IP_DESTINATION)) {
            return true;
        }
    }
    return false;
}

static void _translate(torpor_router_t *router, const options_t *options, int tun)
{
    static uint8_t data[TORPOR_LINUX_PACKET_SIZE];
    ssize_t len = read(tun, data, sizeof(data));

    if (len < 0) {
        err(EXIT_FAILURE, "cannot read %s", options->tun);
    }
    torpor_packet_t packet = { data, len, sizeof(data) };
    bool passes = _is_for_mesh(options, &packet) ?
                      torpor_router_enter(router, &packet, options->mesh_mtu) :
                      torpor_router_leave(router, &packet, options->mtu);
    if (passes && write(tun, data, packet.len) < 0) {
        warn("cannot write to %s", options->tun);
    }
}

static int _open_signals(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    int fd = signalfd(-1, &signals, SFD_CLOEXEC);
    if (fd < 0) {
        err(EXIT_FAILURE, "cannot wait for signals");
    }
    return fd;
}

static int _run(int argc, char **argv)
{
    options_t options = { .mesh_mtu = IPV6_MTU_MIN, .mtu = ETHERNET_MTU };
    torpor_router_t router = { 0 };
    struct signalfd_siginfo signal = { .ssi_signo = SIGUSR1 };

    _parse(&options, argc, argv);
    struct pollfd waits[] = { { .fd = torpor_linux_open_tun(options.tun), .events = POLLIN },
                              { .fd = _open_signals(), .events = POLLIN } };
    printf("translating on %s\n", options.tun);

    while (signal.ssi_signo == SIGUSR1) {
        if (poll(waits, 2, -1) < 0 && errno != EINTR) {
            err(EXIT_FAILURE, "cannot wait for packets");
        }
        if (waits[0].revents) {
            _translate(&router, &options, waits[0].fd);
        }
        if (waits[1].revents && read(waits[1].fd, &signal, sizeof(signal)) > 0) {
            for (unsigned i = 0; i < TORPOR_ROUTER_OUTCOMES; i++) {
                printf("%s: %" PRIu32 "\n", torpor_router_outcome_name(i), router.counts[i]);
            }
        }
    }
    return EXIT_SUCCESS;
}

ROLE("ipsec", "expand and compress AH and ESP between a mesh and standard hosts", _run)
