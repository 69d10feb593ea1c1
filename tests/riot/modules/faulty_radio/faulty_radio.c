/*
 * SPDX-License-Identifier: MIT
 */

/*
 * Gives native's radio the fault that the first letter of the file `fault` names, and prints when its
 * receiver is switched: `b` for a busy channel, `d` for deaf, `n` for a frame that never ends.
 */

/* First, since the host's headers make macros of names that RIOT's byteorder.h defines. */
#include "socket_zep.h"

#include "native_internal.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "auto_init.h"
#include "auto_init_priorities.h"
#include "auto_init_utils.h"
#include "container.h"
#include "net/gnrc/netif.h"
#include "net/netdev/ieee802154_submac.h"

static const ieee802154_radio_ops_t *_radio;
static const netdev_driver_t *_driver;
static ieee802154_cb_t _notify;

static char _fault(void)
{
    char letter = 0;

    _native_syscall_enter();
    int file = real_open("fault", O_RDONLY);
    if (file >= 0) {
        real_read(file, &letter, 1);
        real_close(file);
    }
    _native_syscall_leave();
    return letter;
}

static int _confirm(ieee802154_dev_t *dev, ieee802154_hal_op_t op, void *context)
{
    int result = _radio->confirm_op(dev, op, context);

    if (op == IEEE802154_HAL_OP_TRANSMIT && result == 0 && context && _fault() == 'b') {
        ((ieee802154_tx_info_t *)context)->status = TX_STATUS_MEDIUM_BUSY;
    }
    return result;
}

/* What goes out on a busy channel is one byte, which nobody can read. */
static int _write(ieee802154_dev_t *dev, const iolist_t *frame)
{
    static uint8_t noise;

    return _radio->write(dev, _fault() == 'b' ? &(iolist_t){ NULL, &noise, 1 } : frame);
}

static int _read(ieee802154_dev_t *dev, void *buf, size_t size, ieee802154_rx_info_t *info)
{
    int len = _radio->read(dev, buf, size, info);

    return _fault() == 'd' ? -ENOBUFS : len;
}

static void _on_event(ieee802154_dev_t *dev, ieee802154_trx_ev_t event)
{
    if (event != IEEE802154_RADIO_CONFIRM_TX_DONE || _fault() != 'n') {
        _notify(dev, event);
    }
}

static int _set(netdev_t *dev, netopt_t option, const void *value, size_t len)
{
    int result = _driver->set(dev, option, value, len);

    if (option == NETOPT_STATE && result >= 0) {
        puts(*(const netopt_state_t *)value == NETOPT_STATE_SLEEP ? "radio off" : "radio on");
    }
    return result;
}

static void auto_init_faulty_radio(void)
{
    static netdev_driver_t driver;
    netdev_t *dev = gnrc_netif_iter(NULL)->dev;
    ieee802154_dev_t *hal = &container_of(dev, netdev_ieee802154_submac_t, dev.netdev)->submac.dev;

    _radio = hal->driver;
    /* A member is const, so the copy cannot be assigned. */
    ieee802154_radio_ops_t *radio = memcpy(malloc(sizeof(*radio)), _radio, sizeof(*radio));
    radio->confirm_op = _confirm;
    radio->write = _write;
    radio->read = _read;
    hal->driver = radio;
    _notify = hal->cb;
    hal->cb = _on_event;
    _driver = dev->driver;
    driver = *_driver;
    driver.set = _set;
    dev->driver = &driver;
}

AUTO_INIT(auto_init_faulty_radio, AUTO_INIT_PRIORITY_AFTER(AUTO_INIT_PRIO_MOD_GNRC_NETIF));
