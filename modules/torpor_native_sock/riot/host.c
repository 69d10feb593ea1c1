/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>

#include "host.h"
#include "native_internal.h"

/* Ends a system call, during which native must not switch threads. */
static ssize_t _leave(ssize_t result)
{
    result = result < 0 ? -errno : result;
    _native_syscall_leave();
    return result;
}

int torpor_host_connect(const uint8_t *address, size_t size, uint16_t port, unsigned zone)
{
    struct sockaddr_in four = { .sin_family = AF_INET, .sin_port = htons(port) };
    struct sockaddr_in6 six = { .sin6_family = AF_INET6,
                                .sin6_port = htons(port),
                                .sin6_scope_id = zone };
    bool is_six = size == sizeof(six.sin6_addr);

    memcpy(is_six ? (void *)&six.sin6_addr : (void *)&four.sin_addr, address, size);
    _native_syscall_enter();
    int descriptor = _leave(real_socket(is_six ? AF_INET6 : AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    if (descriptor < 0) {
        return descriptor;
    }
    _native_syscall_enter();
    int result = _leave(real_connect(descriptor, is_six ? (void *)&six : (void *)&four,
                                     (socklen_t)(is_six ? sizeof(six) : sizeof(four))));
    if (result < 0) {
        torpor_host_close(descriptor);
    }
    return result < 0 ? result : descriptor;
}

ssize_t torpor_host_send(int descriptor, const void *data, size_t len)
{
    _native_syscall_enter();
    return _leave(real_send(descriptor, data, len, 0));
}

ssize_t torpor_host_receive(int descriptor, void *buf, size_t size)
{
    _native_syscall_enter();
    return _leave(real_recv(descriptor, buf, size, MSG_DONTWAIT));
}

void torpor_host_close(int descriptor)
{
    _native_syscall_enter();
    _leave(real_close(descriptor));
}
