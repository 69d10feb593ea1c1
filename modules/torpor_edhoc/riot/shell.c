/*
 * SPDX-License-Identifier: MIT
 */

/* The `edhoc` shell command. Its last line is `ok` or an error, which `torpor provision` reads. */

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "shell.h"
#include "torpor/edhoc/riot.h"

#if IS_USED(MODULE_TORPOR_CRYPTO_SEED)
#  include "torpor/crypto/seed.h"
#endif

#define USAGE                                                                                      \
    "use list, key [KID [by-value]], part HEX, peer NAME HEX [ADDRESS], remove NAME or seed HEX"

/* A credential is longer than the shell's line, and so comes in parts. */
static torpor_edhoc_peer_t _draft;

static const char *_problem(int result)
{
    switch (-result) {
    case 0:
        return NULL;
    case EINVAL:
        return "that is neither a CWT Claims Set with a public key nor an identity";
    case ERANGE:
        return "a credential has at most 160 bytes, and its kid 16";
    case ENOTSUP:
        return "this firmware lacks that curve, or for an identity torpor_edhoc_voucher";
    case EEXIST:
        return "another peer has that credential or address";
    case ENOMEM:
        return "there is no room for another peer";
    case ENOENT:
        return "no peer has that name";
    case ENODEV:
        return "the random generator has no seed; use `edhoc seed`";
    default:
        return torpor_store_strerror(result);
    }
}

static const char *_failure(int error)
{
    switch (-error) {
    case ENODATA:
        return "this end has no key";
    case ENOENT:
    case EPERM:
        return "the other end's credential is unknown";
    case EACCES:
        return "the other end does not have its credential's key";
    case EPROTONOSUPPORT:
    case ENOTSUP:
        return "the other end has another cipher suite or method";
    case ECONNREFUSED:
        return "the other end refused, or sent no handshake";
    case EINPROGRESS:
        return "the other end has not answered, or does not know this end's credential";
    case EBADMSG:
    case EILSEQ:
        return "a message was malformed or late";
    case EAGAIN:
        return "too many handshakes";
    case ENOMEM:
        return "all contexts are taken";
    case ENOBUFS:
        return "a message was longer than CONFIG_TORPOR_OSCORE_MESSAGE_MAX";
    default:
        return _problem(error);
    }
}

static int _show_credential(torpor_edhoc_t *edhoc)
{
    torpor_edhoc_credential_t credential;
    int result = torpor_edhoc_credential(edhoc, &credential);

    if (result == 0) {
        printf("credential");
        torpor_oscore_print_hex(credential.bytes, credential.len);
        printf("\n");
    }
    return result == -ENODATA ? 0 : result;
}

static int _list(torpor_edhoc_t *edhoc)
{
    torpor_edhoc_peer_t peer;
    int place = _show_credential(edhoc);

    for (; place >= 0 && (place = torpor_edhoc_next_peer(edhoc, place, &peer)) >= 0; place++) {
        printf("peer ");
        torpor_oscore_print_peer(&peer.peer);
        torpor_oscore_print_hex(peer.trusted.bytes, peer.trusted.len);
        printf("\n");
    }
    if (edhoc->error) {
        printf("the last handshake failed: %s\n", _failure(edhoc->error));
    }
    return place == -ENOENT ? 0 : place;
}

static const char *_make_key(torpor_edhoc_t *edhoc, char *digits, bool by_value)
{
    torpor_bytes_t kid;

    if (!torpor_oscore_parse_hex(&kid, digits)) {
        return "a kid is pairs of hex digits";
    }
    int result = torpor_edhoc_make_key(edhoc, TORPOR_EDHOC_CURVE, kid, by_value);
    return _problem(result < 0 ? result : _show_credential(edhoc));
}

/* `-` drops what was gathered. */
static const char *_append(char *digits)
{
    torpor_bytes_t part;

    if (!torpor_oscore_parse_hex(&part, digits)) {
        _draft.trusted.len = 0;
        return "a credential is pairs of hex digits";
    }
    if (part.len == 0 || part.len > sizeof(_draft.trusted.bytes) - _draft.trusted.len) {
        _draft.trusted.len = 0;
        return part.len ? _problem(-ERANGE) : NULL;
    }
    memcpy(_draft.trusted.bytes + _draft.trusted.len, part.data, part.len);
    _draft.trusted.len += part.len;
    return NULL;
}

static const char *_add_peer(torpor_edhoc_t *edhoc, char *name, char *digits, char *address)
{
    const char *problem = torpor_oscore_parse_peer(&_draft.peer, name, address);

    problem = problem ? problem : _append(digits);
    problem = problem ? problem : _problem(torpor_edhoc_add_peer(edhoc, &_draft));
    _draft.trusted.len = 0;
    return problem;
}

static const char *_seed(torpor_store_t *store, char *digits)
{
    size_t len = strlen(digits);
    int result = 0;

    (void)store;
#if IS_USED(MODULE_TORPOR_CRYPTO_SEED)
    torpor_bytes_t seed;
    bool whole = torpor_oscore_parse_hex(&seed, digits) && seed.len == TORPOR_SEED_SIZE;
    result = whole ? torpor_seed_provision(store, seed.data) : -EINVAL;
#endif
    torpor_wipe(digits, len);
    return result == -EINVAL ? "a seed is 64 random hex digits" : _problem(result);
}

static const char *_run(torpor_edhoc_t *edhoc, int argc, char **argv)
{
    torpor_store_t *store = edhoc->oscore->config.store;
    const char *word = argc > 1 ? argv[1] : "";

    if (argc == 2 && strcmp(word, "list") == 0) {
        return _problem(_list(edhoc));
    }
    if (strcmp(word, "key") == 0 && (argc < 4 || (argc == 4 && strcmp(argv[3], "by-value") == 0))) {
        return _make_key(edhoc, argc > 2 ? argv[2] : NULL, argc == 4);
    }
    if (argc == 3 && strcmp(word, "part") == 0) {
        return _append(argv[2]);
    }
    if ((argc == 4 || argc == 5) && strcmp(word, "peer") == 0) {
        return _add_peer(edhoc, argv[2], argv[3], argc > 4 ? argv[4] : NULL);
    }
    if (argc == 3 && strcmp(word, "remove") == 0) {
        int result = torpor_edhoc_remove_peer(edhoc, argv[2]);
        return _problem(result < 0 ? result : torpor_store_purge(store));
    }
    return argc == 3 && strcmp(word, "seed") == 0 ? _seed(store, argv[2]) : USAGE;
}

static int _command(int argc, char **argv)
{
    torpor_edhoc_t *edhoc = torpor_edhoc_acquire();
    const char *problem = edhoc ? _run(edhoc, argc, argv) : "the store or a record is unusable";

    torpor_oscore_release();
    return torpor_oscore_print_result(problem);
}

SHELL_COMMAND(edhoc, "Make the EDHOC key; list, add and remove peers", _command);
