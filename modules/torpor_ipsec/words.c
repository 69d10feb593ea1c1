/*
 * SPDX-License-Identifier: MIT
 */

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "torpor/ipsec/command.h"

#define ADDRESS_BITS 128

static bool _fail(torpor_words_t *words)
{
    bool first = !words->failed;
    words->failed = true;
    return first;
}

static void _advance(torpor_words_t *words)
{
    words->next++;
    words->left--;
}

void torpor_words_expected(torpor_words_t *words, const char *expected)
{
    if (!_fail(words)) {
        return;
    }
    if (words->left > 0) {
        words->console->print("error: expected %s, not '%s'\n", expected, *words->next);
    }
    else {
        words->console->print("error: expected %s\n", expected);
    }
}

bool torpor_words_take(torpor_words_t *words, const char *keyword)
{
    if (!torpor_words_more(words)) {
        return false;
    }
    for (const char *word = *words->next; *word || *keyword; word++, keyword++) {
        if (tolower((unsigned char)*word) != *keyword) {
            return false;
        }
    }
    _advance(words);
    return true;
}

static const char *_after_0x(const char *text)
{
    return text[0] == '0' && (text[1] == 'x' || text[1] == 'X') ? text + 2 : text;
}

static bool _parse_number(const char *text, uint32_t max, uint32_t *number)
{
    const char *digits = _after_0x(text);
    unsigned base = digits == text ? 10 : 16;

    *number = 0;
    do {
        unsigned digit = (unsigned)torpor_hex_digit(*digits);
        if (digit >= base || digit > max || *number > (max - digit) / base) {
            return false;
        }
        *number = *number * base + digit;
    } while (*++digits);
    return true;
}

uint32_t torpor_words_number(torpor_words_t *words, const char *what, uint32_t min, uint32_t max)
{
    uint32_t number;

    if (torpor_words_more(words) && _parse_number(*words->next, max, &number) && number >= min) {
        _advance(words);
        return number;
    }
    if (_fail(words)) {
        words->console->print("error: %s must be a number from %lu to %lu\n", what,
                              (unsigned long)min, (unsigned long)max);
    }
    return min;
}

size_t torpor_words_key(torpor_words_t *words, uint8_t *key, size_t min, size_t max)
{
    const char *digits = torpor_words_more(words) ? _after_0x(*words->next) : "";
    int decoded = torpor_hex_decode(key, max, torpor_text(digits));
    size_t len = decoded < 0 ? 0 : (size_t)decoded;

    if ((decoded < 0 || len < min) && _fail(words)) {
        words->console->print("error: the key must be %u to %u bytes in hexadecimal\n",
                              (unsigned)min, (unsigned)max);
    }
    if (words->left > 0) {
        torpor_wipe(*words->next, strlen(*words->next));
        _advance(words);
    }
    return len;
}

void torpor_words_text(torpor_words_t *words, const char *what, char *text, size_t size)
{
    if (torpor_words_more(words) && strlen(*words->next) < size) {
        memset(text, 0, size);
        memcpy(text, *words->next, strlen(*words->next) + 1);
        _advance(words);
    }
    else if (_fail(words)) {
        words->console->print("error: expected %s of at most %u bytes\n", what, (unsigned)size - 1);
    }
}

void torpor_words_address(torpor_words_t *words, uint8_t address[TORPOR_ADDRESS_SIZE])
{
    if (torpor_words_more(words) && words->console->parse_address(address, *words->next)) {
        _advance(words);
    }
    else {
        torpor_words_expected(words, "an IPv6 address");
    }
}

void torpor_words_prefix(torpor_words_t *words, torpor_ipsec_prefix_t *prefix)
{
    char *slash = torpor_words_more(words) ? strchr(*words->next, '/') : NULL;
    uint32_t length = ADDRESS_BITS;

    if (slash && !_parse_number(slash + 1, ADDRESS_BITS, &length)) {
        torpor_words_expected(words, "a prefix of 0 to 128 bits");
    }
    else if (slash) {
        *slash = '\0';
    }
    torpor_words_address(words, prefix->address);
    prefix->length = length;
}

bool torpor_words_end(torpor_words_t *words)
{
    if (words->left > 0) {
        torpor_words_expected(words, "the end of the line");
    }
    return !words->failed;
}

int torpor_words_conclude(torpor_words_t *words, int result, const char *cause)
{
    if (result == -ENODEV && !cause) {
        cause = "there is no store";
    }
    if (result < 0 && _fail(words)) {
        words->console->print("error: %s\n", cause ? cause : torpor_store_strerror(result));
    }
    if (!words->failed) {
        words->console->print("ok\n");
    }
    return words->failed;
}
