/*
 * SPDX-License-Identifier: MIT
 */

/*
 * Revocation lists. Mbed TLS would apply a list to every authority of its issuer's name, and so lock
 * out one of the two in a key rollover. Here a list counts for the key that signed it.
 */

#include "trust.h"

#include <ctype.h>
#include <mbedtls/oid.h>
#include <stdlib.h>

#define SEQUENCE       (MBEDTLS_ASN1_CONSTRUCTED | MBEDTLS_ASN1_SEQUENCE)
#define KEY_IDENTIFIER MBEDTLS_ASN1_CONTEXT_SPECIFIC

/* Takes the next DER item if it has this tag, and returns its contents; otherwise nothing. */
static torpor_bytes_t _take(torpor_bytes_t *rest, int tag)
{
    unsigned char *at = (unsigned char *)rest->data;
    size_t len;

    if (rest->len == 0 || mbedtls_asn1_get_tag(&at, at + rest->len, &len, tag) != 0) {
        return (torpor_bytes_t){ NULL, 0 };
    }
    rest->len -= (size_t)(at - rest->data) + len;
    rest->data = at + len;
    return (torpor_bytes_t){ at, len };
}

static torpor_bytes_t _contents(torpor_bytes_t item, int tag)
{
    return _take(&item, tag);
}

static torpor_bytes_t _sequence_in(const mbedtls_x509_buf *buf)
{
    return _contents((torpor_bytes_t){ buf->p, buf->len }, SEQUENCE);
}

/* RFC 5280, 5.1: the version and the algorithm come first. */
static torpor_bytes_t _issuer_of(torpor_bytes_t list)
{
    torpor_bytes_t fields = _contents(_contents(list, SEQUENCE), SEQUENCE);

    _take(&fields, MBEDTLS_ASN1_INTEGER);
    _take(&fields, SEQUENCE);
    return _take(&fields, SEQUENCE);
}

static torpor_bytes_t _extension(const mbedtls_x509_buf *extensions, const char *oid, size_t len)
{
    torpor_bytes_t rest = _sequence_in(extensions);
    torpor_bytes_t fields;

    while ((fields = _take(&rest, SEQUENCE)).data) {
        if (torpor_bytes_equal(_take(&fields, MBEDTLS_ASN1_OID), oid, len)) {
            _take(&fields, MBEDTLS_ASN1_BOOLEAN);
            return _take(&fields, MBEDTLS_ASN1_OCTET_STRING);
        }
    }
    return fields;
}

#define EXTENSION(extensions, oid) _extension(extensions, oid, MBEDTLS_OID_SIZE(oid))

/* As Mbed TLS compares names: case does not count, nor which of two types a string has. */
static int _fold(uint8_t byte)
{
    return byte == MBEDTLS_ASN1_PRINTABLE_STRING ? MBEDTLS_ASN1_UTF8_STRING : tolower(byte);
}

static bool _bears_name_of(const revocation_list_t *list, const mbedtls_x509_crt *authority)
{
    torpor_bytes_t name = _sequence_in(&authority->subject_raw);
    bool same = name.len == list->issuer.len;

    for (size_t i = 0; same && i < name.len; i++) {
        same = _fold(name.data[i]) == _fold(list->issuer.data[i]);
    }
    return same;
}

static bool _signed(mbedtls_x509_crt *authority, const mbedtls_x509_crl *list)
{
    const mbedtls_md_info_t *hash = mbedtls_md_info_from_type(list->sig_md);
    unsigned char digest[MBEDTLS_MD_MAX_SIZE];

    return mbedtls_md(hash, list->tbs.p, list->tbs.len, digest) == 0 &&
           mbedtls_pk_verify_ext(list->sig_pk, list->sig_opts, &authority->pk, list->sig_md, digest,
                                 mbedtls_md_get_size(hash), list->sig.p, list->sig.len) == 0;
}

/* Tells a namesake's list from a damaged one, which must not pass for no list at all. */
static bool _is_of_namesake(torpor_dtls_trust_t *trust, const revocation_list_t *list,
                            const mbedtls_x509_crt *issuer)
{
    torpor_bytes_t claim = EXTENSION(&list->parsed.crl_ext, MBEDTLS_OID_AUTHORITY_KEY_IDENTIFIER);
    torpor_bytes_t claimed = _contents(_contents(claim, SEQUENCE), KEY_IDENTIFIER);
    torpor_bytes_t own = _contents(EXTENSION(&issuer->v3_ext, MBEDTLS_OID_SUBJECT_KEY_IDENTIFIER),
                                   MBEDTLS_ASN1_OCTET_STRING);

    if (claimed.len > 0 && own.len > 0 && !torpor_bytes_equal(claimed, own.data, own.len)) {
        return true;
    }
    for (mbedtls_x509_crt *other = &trust->authorities; other; other = other->next) {
        if (_bears_name_of(list, other) && _signed(other, &list->parsed)) {
            return true;
        }
    }
    return false;
}

static uint32_t _objections(const chain_walk_t *walk, const revocation_list_t *list,
                            const mbedtls_x509_crt *certificate)
{
    const mbedtls_x509_crl *parsed = &list->parsed;

    if (parsed->version == 0) {
        return UNREADABLE_LIST;
    }
    if (!_signed(walk->issuer, parsed)) {
        return _is_of_namesake(walk->trust, list, walk->issuer) ? 0 :
                                                                  MBEDTLS_X509_BADCRL_NOT_TRUSTED;
    }
    if (mbedtls_x509_crt_check_key_usage(walk->issuer, MBEDTLS_X509_KU_CRL_SIGN) != 0 ||
        !(CERTIFICATE_PROFILE->allowed_mds & MBEDTLS_X509_ID_FLAG(parsed->sig_md))) {
        return MBEDTLS_X509_BADCRL_NOT_TRUSTED;
    }
    if (mbedtls_x509_crt_is_revoked(certificate, parsed)) {
        return MBEDTLS_X509_BADCERT_REVOKED;
    }
    if (mbedtls_x509_time_is_past(&parsed->next_update)) {
        return MBEDTLS_X509_BADCRL_EXPIRED;
    }
    return mbedtls_x509_time_is_future(&parsed->this_update) ? MBEDTLS_X509_BADCRL_FUTURE : 0;
}

int torpor_dtls_revocations_check(void *context, mbedtls_x509_crt *certificate, int depth,
                                  uint32_t *flags)
{
    chain_walk_t *walk = context;

    for (size_t i = 0; walk->issuer && i < walk->trust->list_count; i++) {
        if (_bears_name_of(&walk->trust->lists[i], walk->issuer)) {
            *flags |= _objections(walk, &walk->trust->lists[i], certificate);
        }
    }
    walk->issuer = depth > 0 ? certificate : NULL;
    return 0;
}

const char *torpor_dtls_revocations_load(torpor_dtls_trust_t *trust, torpor_dtls_list_t lists)
{
    torpor_bytes_t der;
    size_t count = 0;

    for (torpor_dtls_list_t walk = lists; torpor_dtls_next_der(&walk, &der);) {
        count++;
    }
    if (count > 0 && !(trust->lists = calloc(count, sizeof(*trust->lists)))) {
        return "out of memory";
    }
    while (trust->list_count < count && torpor_dtls_next_der(&lists, &der)) {
        revocation_list_t *list = &trust->lists[trust->list_count++];

        mbedtls_x509_crl_init(&list->parsed);
        list->issuer = _issuer_of(der);
        if (!list->issuer.data) {
            return "a revocation list names no issuer";
        }
        if (mbedtls_x509_crl_parse_der(&list->parsed, der.data, der.len) != 0) {
            mbedtls_x509_crl_free(&list->parsed);
            mbedtls_x509_crl_init(&list->parsed);
            trust->caveat =
                "Mbed TLS cannot read a revocation list; its issuer's peers are refused";
        }
    }
    return NULL;
}

void torpor_dtls_revocations_free(torpor_dtls_trust_t *trust)
{
    for (size_t i = 0; i < trust->list_count; i++) {
        mbedtls_x509_crl_free(&trust->lists[i].parsed);
    }
    free(trust->lists);
}
