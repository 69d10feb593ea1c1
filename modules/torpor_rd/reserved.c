/*
 * SPDX-License-Identifier: MIT
 */

/*
 * What only the broker may say. The rules go by form, not by which sensors exist, so they also
 * protect a sensor that has yet to arrive.
 */

#include "internal.h"

static bool _starts_with(const char *word, const char *prefix)
{
    while (*prefix && lower_case(*word) == *prefix) {
        word++;
        prefix++;
    }
    return !*prefix;
}

static bool _sensor_name(const char *word)
{
    return strspn(word, "0123456789abcdefABCDEF") >= (size_t)TORPOR_IDENTITY_HEX;
}

static bool _sensor_type(const char *word)
{
    return _starts_with(word, "torpor.") || _starts_with(word, "core.ps.conf") ||
           _starts_with(word, "core.ps.data");
}

/* A filter matches any word of a value, and any start of one. */
static bool _any_word(const char *words, bool (*reserved)(const char *))
{
    for (const char *word = words; *word; word++) {
        if ((word == words || word[-1] == ' ') && reserved(word)) {
            return true;
        }
    }
    return false;
}

/* Whether a segment `ps` is followed by one that starts with an identity, however it is encoded */
static bool _sensor_path(const char *reference)
{
    char decoded[TORPOR_RD_REFERENCE_MAX + 1];
    size_t len = 0;

    for (const char *c = reference; *c && len < TORPOR_RD_REFERENCE_MAX; c++) {
        bool encoded = *c == '%' && torpor_hex_digit(c[1]) >= 0 && torpor_hex_digit(c[2]) >= 0;
        int byte = encoded ? torpor_hex_digit(c[1]) * 16 + torpor_hex_digit(c[2]) : *c;

        decoded[len++] = byte ? lower_case((char)byte) : '?';
        c += encoded ? 2 : 0;
    }
    decoded[len] = '\0';
    for (const char *slash = strstr(decoded, "/ps/"); slash; slash = strchr(slash + 1, '/')) {
        if (_sensor_name(slash + 1)) {
            return true;
        }
    }
    return false;
}

refusal_t torpor_rd_check_reserved(const torpor_rd_link_t *link)
{
    bool path = _sensor_path(link->link.target);

    for (size_t i = 0; i < link->link.count; i++) {
        const char *name = link->attributes[i].name;
        const char *value = (const char *)link->attributes[i].value.data;

        if (!value) {
            continue;
        }
        if (strcmp(name, "ep") == 0 && _any_word(value, _sensor_name)) {
            return REFUSED(FORBIDDEN, "names of 32 hex digits are for signed sensors");
        }
        if ((strcmp(name, "rt") == 0 || strcmp(name, "et") == 0) &&
            _any_word(value, _sensor_type)) {
            return REFUSED(FORBIDDEN, "that type is for signed sensors");
        }
        path |= strcmp(name, "anchor") == 0 && _sensor_path(value);
    }
    return path ? REFUSED(FORBIDDEN, "that path is for signed sensors") : ACCEPTED;
}
