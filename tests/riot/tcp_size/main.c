/* Calls what is to be measured. With any TCP on GNRC it has fe80::1 echo a message. */

#include <stdint.h>
#include <stdio.h>

#include "modules.h"

#if IS_USED(MODULE_GNRC_NETIF)
#  include "net/gnrc/netif.h"
#endif
#if IS_USED(MODULE_SOCK_TCP)
#  include "net/sock/tcp.h"
#endif
#if IS_USED(MODULE_TORPOR_TCP_FAST_OPEN)
#  include "torpor/tcp/sock.h"
#endif

int main(void)
{
    static uint8_t buffer[4] = { 0, 1, 2, 3 };

#if IS_USED(MODULE_SOCK_TCP)
    static sock_tcp_t socks[1];
    static sock_tcp_queue_t queue;
    sock_tcp_ep_t ep = { .family = AF_INET6, .addr.ipv6 = { 0xfe, 0x80, [15] = 1 }, .port = 7 };
    sock_tcp_t *sock = socks;

#  if IS_USED(MODULE_GNRC_NETIF)
    ep.netif = gnrc_netif_iter(NULL)->pid;
#  endif
    sock_tcp_connect(sock, &ep, 0, 0);
    sock_tcp_write(sock, buffer, sizeof(buffer));
    if (sock_tcp_read(sock, buffer, sizeof(buffer), SOCK_NO_TIMEOUT) == sizeof(buffer)) {
        puts("echoed");
    }
    sock_tcp_disconnect(sock);
    sock_tcp_listen(&queue, &ep, socks, 1, 0);
    sock_tcp_accept(&queue, &sock, SOCK_NO_TIMEOUT);
    sock_tcp_stop_listen(&queue);
#endif
#if IS_USED(MODULE_TORPOR_TCP_FAST_OPEN)
    torpor_tcp_stats_t stats;

    torpor_tcp_sock_connect(sock, &ep, buffer, sizeof(buffer), SOCK_NO_TIMEOUT);
    torpor_tcp_sock_set_heartbeat(sock, 1, buffer, sizeof(buffer));
    torpor_tcp_sock_set_keepalive(sock, true);
    torpor_tcp_sock_stats(sock, &stats);
#endif
    return buffer[0];
}
