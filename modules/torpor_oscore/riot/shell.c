/*
 * SPDX-License-Identifier: MIT
 */

/* The `oscore` shell command. Its last line is `ok` or an error, which `torpor provision` reads. */

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "net/coap.h"
#include "net/sock/util.h"
#include "shell.h"
#include "torpor/crypto.h"
#include "torpor/oscore/riot.h"

#define USAGE                                                                                      \
    "use list, add NAME SECRET SALT SENDER_ID RECIPIENT_ID [ADDRESS [ID_CONTEXT]], remove NAME "   \
    "or rekey NAME"

static bool _is_none(const char *word)
{
    return !word || strcmp(word, "-") == 0;
}

const char *torpor_oscore_parse_peer(torpor_oscore_peer_t *peer, const char *name,
                                     const char *address)
{
    size_t len = strlen(name);
    sock_udp_ep_t server;

    memset(peer, 0, sizeof(*peer));
    if (len == 0 || len > TORPOR_OSCORE_NAME_MAX || strchr(name, ' ') ||
        !torpor_text_printable(torpor_text(name))) {
        return "a name is 1 to 16 bytes without spaces";
    }
    memcpy(peer->name, name, len);
    if (_is_none(address)) {
        return NULL;
    }
    if (sock_udp_str2ep(&server, address) < 0) {
        return "an address is like [2001:db8::1] or [2001:db8::1]:5683";
    }
    server.port = server.port ? server.port : COAP_PORT;
    torpor_oscore_endpoint(&peer->server, &server);
    return NULL;
}

bool torpor_oscore_parse_hex(torpor_bytes_t *bytes, char *word)
{
    int len = _is_none(word) ? 0 : torpor_hex_decode(word, strlen(word), torpor_text(word));

    *bytes = (torpor_bytes_t){ (uint8_t *)word, len < 0 ? 0 : len };
    return len >= 0;
}

void torpor_oscore_print_peer(const torpor_oscore_peer_t *peer)
{
    printf("%s ", peer->name);
    if (!peer->server.port) {
        printf("-");
        return;
    }
    for (unsigned i = 0; i < sizeof(peer->server.address); i += 2) {
        printf("%c%x", i ? ':' : '[', (unsigned)torpor_be_get(peer->server.address + i, 2));
    }
    printf("]:%u", peer->server.port);
}

void torpor_oscore_print_hex(const uint8_t *bytes, size_t len)
{
    printf(len ? " " : " -");
    for (size_t i = 0; i < len; i++) {
        printf("%02x", bytes[i]);
    }
}

int torpor_oscore_print_result(const char *problem)
{
    printf("%s%s\n", problem ? "error: " : "ok", problem ? problem : "");
    return problem != NULL;
}

static const char *_problem(int result)
{
    switch (-result) {
    case 0:
        return NULL;
    case EINVAL:
        return "the secret needs 16 bytes or more, and the two IDs must differ";
    case ERANGE:
        return "an ID has at most 7 bytes, and an ID Context 16";
    case EEXIST:
        return "another peer has that Recipient ID";
    case ENOMEM:
        return "all contexts are taken; remove one, or raise CONFIG_TORPOR_OSCORE_CONTEXTS";
    case ENOENT:
        return "no context has that name";
    default:
        return torpor_store_strerror(result);
    }
}

static const char *_add(torpor_oscore_t *filter, int argc, char **argv)
{
    torpor_oscore_peer_t peer;
    torpor_oscore_master_t master;
    size_t digits = strlen(argv[3]);
    const char *problem = torpor_oscore_parse_peer(&peer, argv[2], argc > 7 ? argv[7] : NULL);

    if (!problem) {
        bool hex = torpor_oscore_parse_hex(&master.secret, argv[3]) &&
                   torpor_oscore_parse_hex(&master.salt, argv[4]) &&
                   torpor_oscore_parse_hex(&master.sender, argv[5]) &&
                   torpor_oscore_parse_hex(&master.recipient, argv[6]) &&
                   torpor_oscore_parse_hex(&master.id_context, argc > 8 ? argv[8] : NULL);
        problem = hex ? _problem(torpor_oscore_add(filter, &peer, &master)) :
                        "secret, salt and IDs are pairs of hex digits, or - for none";
    }
    torpor_wipe(argv[3], digits);
    return problem;
}

static void _list(const torpor_oscore_t *filter)
{
    for (unsigned i = 0; i < CONFIG_TORPOR_OSCORE_CONTEXTS; i++) {
        const torpor_oscore_record_t *record = &filter->contexts[i].record;
        if (record->generation) {
            printf("context ");
            torpor_oscore_print_peer(&record->peer);
            printf(" sender");
            torpor_oscore_print_hex(record->sender.bytes, record->sender.len);
            printf(" recipient");
            torpor_oscore_print_hex(record->recipient.bytes, record->recipient.len);
            printf("\n");
        }
    }
}

static const char *_run(torpor_oscore_t *filter, int argc, char **argv)
{
    const char *word = argc > 1 ? argv[1] : "";

    if (argc == 2 && strcmp(word, "list") == 0) {
        _list(filter);
        return NULL;
    }
    if (argc >= 7 && argc <= 9 && strcmp(word, "add") == 0) {
        return _add(filter, argc, argv);
    }
    if (argc == 3 && strcmp(word, "remove") == 0) {
        int result = torpor_oscore_remove(filter, argv[2]);
        return _problem(result < 0 ? result : torpor_store_purge(filter->config.store));
    }
    if (argc == 3 && strcmp(word, "rekey") == 0) {
        return IS_USED(MODULE_TORPOR_EDHOC) ? _problem(torpor_oscore_rekey(filter, argv[2])) :
                                              "this firmware lacks torpor_edhoc";
    }
    return USAGE;
}

static int _command(int argc, char **argv)
{
    torpor_oscore_t *filter = torpor_oscore_acquire();
    const char *problem = filter ? _run(filter, argc, argv) : "the store or a record is unusable";

    torpor_oscore_release();
    return torpor_oscore_print_result(problem);
}

SHELL_COMMAND(oscore, "List, add and remove OSCORE contexts", _command);
