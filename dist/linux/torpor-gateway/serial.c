/*
 * SPDX-License-Identifier: MIT
 */

/* The host's end of a border router's SLIP uplink. The kernel's own SLIP would lose the console. */

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/ip6.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <termios.h>
#include <unistd.h>

#include "role.h"
#include "torpor/linux/slip.h"
#include "torpor/linux/system.h"

#define BAUD_MIN     9600
#define BAUD_MAX     4000000
#define BAUD_DEFAULT 115200
#define WAKE_MS      1000
#define LINGER_MS    5000
#define IP_VERSION   6

static const char _usage[] =
    "Usage: torpor-gateway serial --device TTY --tun NAME [OPTION]...\n"
    "Carries IPv6 to and from a border router that was built with UPLINK=slip.\n\n"
    "  --device TTY      the router's serial port\n"
    "  --tun NAME        the network device that leads to the router\n"
    "  --baud N          default 115200\n"
    "  --console SOCKET  offer the router's shell on this Unix socket, to one client at a time\n\n"
    "While no client is connected, what the router prints goes to standard output.\n";

typedef struct {
    const char *device;
    const char *tun;
    const char *console;
    speed_t baud;
} options_t;

enum {
    LINE,
    TUN,
    LISTENER,
    CLIENT,
    WATCHED
};

typedef struct {
    options_t options;
    struct pollfd watched[WATCHED];
    int client; /* outlasts its input, to take the echo of the last line */
    uint64_t client_until;
    torpor_slip_reader_t reader;
    uint8_t out[TORPOR_SLIP_ENCODED_MAX(TORPOR_SLIP_FRAME_MAX)];
    size_t out_len;
    size_t out_sent;
} link_t;

static options_t _parse(int argc, char **argv)
{
    options_t options = { .baud = BAUD_DEFAULT };
    const torpor_flag_t flags[] = {
        TORPOR_FLAG_TEXT("--device", options.device),
        TORPOR_FLAG_TEXT("--tun", options.tun),
        TORPOR_FLAG_NUMBER("--baud", options.baud, BAUD_MIN, BAUD_MAX),
        TORPOR_FLAG_TEXT("--console", options.console),
        { 0 },
    };

    torpor_linux_flags(argc, argv, flags, _usage);
    if (!options.device || !*options.device || !options.tun) {
        errx(TORPOR_EXIT_USAGE, "serial needs --device and --tun");
    }
    return options;
}

static int _open_line(const char *device, speed_t baud)
{
    struct termios settings;
    int fd = open(device, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);

    if (fd < 0) {
        err(EXIT_FAILURE, "cannot open %s", device);
    }
    if (tcgetattr(fd, &settings) != 0) {
        errx(TORPOR_EXIT_USAGE, "%s is not a serial port", device);
    }
    if (flock(fd, LOCK_EX | LOCK_NB) != 0) {
        errx(EXIT_FAILURE, "%s is in use by another program", device);
    }
    cfmakeraw(&settings);
    settings.c_iflag &= ~(tcflag_t)IXOFF;
    settings.c_cflag = (settings.c_cflag & ~(tcflag_t)(CRTSCTS | CSTOPB)) | CLOCAL | CREAD;
    if (cfsetspeed(&settings, baud) != 0 || tcsetattr(fd, TCSANOW, &settings) != 0) {
        errx(TORPOR_EXIT_USAGE, "%s cannot run at %u baud", device, (unsigned)baud);
    }
    return fd;
}

static int _open_console(const char *path)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    struct stat old;

    if (strlen(path) >= sizeof(address.sun_path)) {
        errx(TORPOR_EXIT_USAGE, "--console takes at most %zu bytes", sizeof(address.sun_path) - 1);
    }
    memcpy(address.sun_path, path, strlen(path));
    if (lstat(path, &old) == 0 && S_ISSOCK(old.st_mode)) {
        unlink(path);
    }
    umask(S_IRWXG | S_IRWXO);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) != 0 ||
        listen(fd, 1) != 0) {
        err(EXIT_FAILURE, "cannot listen on %s", path);
    }
    return fd;
}

/* The shell echoes what is typed, keys too, so a client's session stays out of the log. */
static void _show(const link_t *link, const uint8_t *text, size_t len)
{
    if (link->client >= 0) {
        send(link->client, text, len, MSG_NOSIGNAL | MSG_DONTWAIT);
        return;
    }
    for (size_t i = 0; i < len; i++) {
        if (text[i] != '\r') {
            putchar(isprint(text[i]) || text[i] == '\n' || text[i] == '\t' ? text[i] : '?');
        }
    }
}

/* SLIP has no checksum, but lost bytes show in the length. */
static bool _is_packet(const uint8_t *frame, size_t len)
{
    struct ip6_hdr header;

    if (len < sizeof(header)) {
        return false;
    }
    memcpy(&header, frame, sizeof(header));
    return header.ip6_vfc >> 4 == IP_VERSION && ntohs(header.ip6_plen) == len - sizeof(header);
}

static void _from_line(link_t *link)
{
    uint8_t bytes[TORPOR_SLIP_FRAME_MAX];
    const uint8_t *frame = link->reader.frame;
    ssize_t count = read(link->watched[LINE].fd, bytes, sizeof(bytes));

    if (count == 0 || (count < 0 && errno != EAGAIN)) {
        errx(EXIT_FAILURE, "%s is gone", link->options.device);
    }
    for (ssize_t i = 0; i < count; i++) {
        size_t len = torpor_slip_read(&link->reader, bytes[i]);
        if (len > 0 && frame[0] == TORPOR_SLIP_TEXT) {
            _show(link, frame + 1, len - 1);
        }
        /* A device that is down refuses the packet, which is a loss like any other. */
        else if (_is_packet(frame, len) && write(link->watched[TUN].fd, frame, len) < 0 &&
                 errno != EIO) {
            warn("cannot write to %s", link->options.tun);
        }
    }
}

static void _to_line(link_t *link)
{
    ssize_t count =
        write(link->watched[LINE].fd, link->out + link->out_sent, link->out_len - link->out_sent);

    if (count < 0 && errno != EAGAIN) {
        errx(EXIT_FAILURE, "%s is gone", link->options.device);
    }
    link->out_sent += count < 0 ? 0 : (size_t)count;
}

static void _queue(link_t *link, const uint8_t *frame, size_t len)
{
    link->out_len = torpor_slip_write(link->out, frame, len);
    link->out_sent = 0;
}

static void _from_tun(link_t *link)
{
    uint8_t packet[TORPOR_SLIP_FRAME_MAX];
    ssize_t len = read(link->watched[TUN].fd, packet, sizeof(packet));

    if (len < 0) {
        err(EXIT_FAILURE, "cannot read %s", link->options.tun);
    }
    if ((size_t)len <= sizeof(packet) && _is_packet(packet, (size_t)len)) {
        _queue(link, packet, (size_t)len);
    }
}

static void _from_client(link_t *link)
{
    uint8_t frame[TORPOR_SLIP_FRAME_MAX] = { TORPOR_SLIP_TEXT };
    ssize_t len = read(link->client, frame + 1, sizeof(frame) - 1);

    if (len > 0) {
        _queue(link, frame, 1 + (size_t)len);
    }
    else {
        link->watched[CLIENT].fd = -1;
        link->client_until = torpor_linux_now_ms() + LINGER_MS;
    }
}

static void _replace_client(link_t *link, int fd)
{
    if (link->client >= 0) {
        close(link->client);
    }
    link->watched[CLIENT].fd = link->client = fd;
}

/* One frame goes out at a time; the others wait in the kernel's queues. */
static void _carry(link_t *link)
{
    struct pollfd *watched = link->watched;
    bool sending = link->out_sent < link->out_len;

    if (watched[CLIENT].fd < 0 && torpor_linux_now_ms() >= link->client_until) {
        _replace_client(link, -1);
    }
    watched[LINE].events = sending ? POLLIN | POLLOUT : POLLIN;
    watched[LISTENER].events = watched[CLIENT].fd < 0 ? POLLIN : 0;
    watched[TUN].events = watched[CLIENT].events = POLLIN;
    if (poll(watched, sending ? LINE + 1 : WATCHED, WAKE_MS) <= 0) {
        return;
    }
    if (watched[LINE].revents & ~POLLOUT) {
        _from_line(link);
    }
    if (sending) {
        _to_line(link);
    }
    else if (watched[LISTENER].revents) {
        _replace_client(link, accept4(watched[LISTENER].fd, NULL, NULL, SOCK_CLOEXEC));
    }
    else if (watched[CLIENT].revents) {
        _from_client(link);
    }
    else if (watched[TUN].revents) {
        _from_tun(link);
    }
}

static int _run(int argc, char **argv)
{
    link_t link = { .options = _parse(argc, argv) };
    const options_t *options = &link.options;

    link.watched[LINE].fd = _open_line(options->device, options->baud);
    link.watched[TUN].fd = torpor_linux_open_tun(options->tun);
    link.watched[LISTENER].fd = options->console ? _open_console(options->console) : -1;
    link.watched[CLIENT].fd = link.client = -1;
    torpor_linux_catch_stop();
    printf("linking %s and %s\n", options->device, options->tun);
    while (!torpor_linux_stopping()) {
        _carry(&link);
    }
    if (options->console) {
        unlink(options->console);
    }
    return EXIT_SUCCESS;
}

ROLE("serial", "IPv6 over SLIP to a border router on a serial port", _run)
