/*
 * SPDX-License-Identifier: MIT
 */

/*
 * Calls SUIT's parser rather than its worker. The worker gives one number for a bad signature and a
 * missing file, and takes an empty envelope, which anyone can forge, for a success.
 */

#include <assert.h>
#include <string.h>

#include "net/nanocoap_sock.h"
#include "net/sock/util.h"
#include "periph/pm.h"
#include "suit.h"
#include "suit/storage.h"
#include "suit/transport/coap.h"
#include "suit/transport/worker.h"
#include "thread.h"
#include "time_units.h"
#include "torpor/sensor/node.h"
#include "torpor/update.h"
#include "trial.h"
#include "ztimer.h"

#if IS_USED(MODULE_SUIT_STORAGE_FLASHWRITE) && CONFIG_SLOT_AUX_LEN
#  include "periph/flashpage.h"
static_assert(SLOT0_OFFSET + SLOT0_LEN <= CONFIG_SLOT_AUX_OFFSET &&
                  SLOT1_OFFSET + SLOT1_LEN <= CONFIG_SLOT_AUX_OFFSET,
              "a riotboot slot reaches into the store");
#  ifdef FLASHPAGE_SIZE
static_assert(SLOT1_OFFSET % FLASHPAGE_SIZE == 0,
              "SLOT_AUX_LEN must leave riotboot two slots of whole pages");
#  endif
#endif

/* As for RIOT's worker, which keeps the manifest and its URL elsewhere */
#ifndef TORPOR_UPDATE_STACKSIZE
#  define TORPOR_UPDATE_STACKSIZE (3 * THREAD_STACKSIZE_LARGE)
#endif

/* Taking the worker's lock links its stack, so only firmware that can start the worker does. */
#define HAS_WORKER (IS_USED(MODULE_SHELL_CMD_SUIT) || IS_USED(MODULE_NANOCOAP_RESOURCES))

#define SCHEME  "coap://"
#define POLL_MS 100

static char _stack[TORPOR_UPDATE_STACKSIZE];
static char _url[CONFIG_SOCK_URLPATH_MAXLEN];
static uint8_t _envelope[CONFIG_TORPOR_UPDATE_MANIFEST_MAX];
static bool _installed;

static uint32_t _highest_version(void)
{
    uint32_t version = 0;

    suit_storage_get_highest_seq_no(&version);
    return version;
}

/* The parser's errors overlap the transport's, so how far it came decides first. */
static int _why_not(suit_manifest_t *manifest, int error)
{
    suit_component_t *image = &manifest->components[manifest->component_current];

    if (!(manifest->state & SUIT_STATE_FULLY_AUTHENTICATED)) {
        return TORPOR_UPDATE_UNTRUSTED;
    }
    if (suit_component_check_flag(image, SUIT_COMPONENT_STATE_FETCH_FAILED)) {
        return TORPOR_UPDATE_NO_IMAGE;
    }
    switch (error) {
    case SUIT_ERR_SEQUENCE_NUMBER:
        return TORPOR_UPDATE_NOT_NEWER;
    case SUIT_ERR_COND:
        return TORPOR_UPDATE_OTHER_DEVICE;
    case SUIT_ERR_DIGEST_MISMATCH:
        return TORPOR_UPDATE_WRONG_IMAGE;
    default:
        return TORPOR_COMMAND_FAILED;
    }
}

static int _install(void)
{
    suit_manifest_t manifest = { .urlbuf = _url, .urlbuf_len = sizeof(_url) };
    ssize_t len = nanocoap_get_blockwise_url_to_buf(_url, CONFIG_SUIT_COAP_BLOCKSIZE, _envelope,
                                                    sizeof(_envelope));
    if (len < 0) {
        return TORPOR_UPDATE_NO_MANIFEST;
    }
    suit_storage_init_all();
    uint32_t before = _highest_version();
    int error = suit_parse(&manifest, _envelope, len);

    /* The parser drops the storage's errors. The version is what the bootloader will go by. */
    return _highest_version() > before ? TORPOR_COMMAND_DONE : _why_not(&manifest, error);
}

static void *_thread(void *result)
{
    *(int *)result = _install();
    return NULL;
}

/* SUIT blocks and computes for longer than a watchdog waits, so it runs below the caller. */
static int _install_in_thread(void)
{
    int result = TORPOR_COMMAND_FAILED;
    kernel_pid_t pid =
        thread_create(_stack, sizeof(_stack), thread_get_priority(thread_get_active()) + 1,
                      THREAD_CREATE_WOUT_YIELD, _thread, &result, "torpor_update");
    const thread_t *thread = thread_get(pid);

    for (uint32_t waited = 0; thread && thread_get(pid) == thread; waited += POLL_MS) {
        if (waited >= CONFIG_TORPOR_UPDATE_SECONDS_MAX * MS_PER_SEC) {
            pm_reboot();
        }
        torpor_node_alive();
        ztimer_sleep(ZTIMER_MSEC, POLL_MS);
    }
    return result;
}

static bool _take_url(torpor_cbor_reader_t *argument)
{
    torpor_bytes_t url = torpor_cbor_get_text(argument);

    if (argument->failed || url.len >= sizeof(_url)) {
        return false;
    }
    memcpy(_url, url.data, url.len);
    _url[url.len] = '\0';
    return strlen(_url) == url.len && strncmp(_url, SCHEME, strlen(SCHEME)) == 0;
}

torpor_command_result_t torpor_update_command(void *context, torpor_cbor_reader_t *argument)
{
    (void)context;
    uint8_t *worker_buffer = NULL;
    size_t size = 0;

    if (!_take_url(argument)) {
        return TORPOR_COMMAND_BAD_ARGUMENT;
    }
    /* A second download would overwrite the image that the first one has reported as done. */
    if (_installed || (HAS_WORKER && suit_worker_try_prepare(&worker_buffer, &size) < 0)) {
        return (torpor_command_result_t)TORPOR_UPDATE_BUSY;
    }
    /* The command shows that the broker was reached, and the download takes the old firmware's slot. */
    if (IS_USED(MODULE_SUIT_STORAGE_FLASHWRITE)) {
        torpor_update_end_trial_if_heard();
    }
    int result = _install_in_thread();
    _installed = result == TORPOR_COMMAND_DONE;
    if (HAS_WORKER && !_installed) {
        suit_worker_trigger_prepared(worker_buffer, 0);
    }
    return (torpor_command_result_t)result;
}

void torpor_update_restart_if_installed(void)
{
    if (_installed) {
        pm_reboot();
    }
}

TORPOR_NODE_COMMAND("update", torpor_update_command);
TORPOR_NODE_AFTER_COMMANDS(torpor_update_restart_if_installed);
