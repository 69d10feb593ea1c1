/*
 * SPDX-License-Identifier: MIT
 */

#include <string.h>

#include "torpor/coap/body.h"

enum {
    BEFORE_LINK,
    IN_TARGET,
    AFTER_PART,
    BEFORE_NAME,
    IN_NAME,
    AFTER_NAME,
    BEFORE_VALUE,
    IN_TOKEN,
    IN_QUOTES,
    ESCAPED
};

#define IN(state) (1U << (state))
#define MAY_END   (IN(AFTER_PART) | IN(IN_NAME) | IN(AFTER_NAME) | IN(IN_TOKEN))
#define BLANKS    " \t\r\n"
#define WORD      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789!#$&+-.^_`|~*"
#define TOKEN     WORD "%'()/:<=>?@[]{}"

/* The grammar. The first rule that fits applies; one without characters fits any. */
static const struct {
    const char *characters;
    uint16_t states;
    uint8_t next;
    uint8_t part;
} _rules[] = {
    { "<", IN(BEFORE_LINK), IN_TARGET, TORPOR_LINK_START },
    { ">", IN(IN_TARGET), AFTER_PART, TORPOR_LINK_TARGET_END },
    { NULL, IN(IN_TARGET), IN_TARGET, TORPOR_LINK_TARGET },
    { ",", MAY_END, BEFORE_LINK, TORPOR_LINK_SYNTAX },
    { ";", MAY_END, BEFORE_NAME, TORPOR_LINK_ATTRIBUTE },
    { WORD, IN(BEFORE_NAME) | IN(IN_NAME), IN_NAME, TORPOR_LINK_NAME },
    { "=", IN(IN_NAME) | IN(AFTER_NAME), BEFORE_VALUE, TORPOR_LINK_EQUALS },
    { TOKEN, IN(BEFORE_VALUE) | IN(IN_TOKEN), IN_TOKEN, TORPOR_LINK_VALUE },
    { "\"", IN(BEFORE_VALUE), IN_QUOTES, TORPOR_LINK_SYNTAX },
    { "\"", IN(IN_QUOTES), AFTER_PART, TORPOR_LINK_SYNTAX },
    { "\\", IN(IN_QUOTES), ESCAPED, TORPOR_LINK_SYNTAX },
    { NULL, IN(IN_QUOTES) | IN(ESCAPED), IN_QUOTES, TORPOR_LINK_VALUE },
    { BLANKS, IN(IN_NAME), AFTER_NAME, TORPOR_LINK_SYNTAX },
    { BLANKS, IN(IN_TOKEN), AFTER_PART, TORPOR_LINK_SYNTAX },
};

static bool _among(uint8_t character, const char *set)
{
    return character != '\0' && strchr(set, character);
}

torpor_link_part_t torpor_link_parse(uint8_t *state, uint8_t character)
{
    for (size_t i = 0; i < TORPOR_COUNT(_rules); i++) {
        if (_rules[i].states & IN(*state) &&
            (!_rules[i].characters || _among(character, _rules[i].characters))) {
            *state = _rules[i].next;
            return (torpor_link_part_t)_rules[i].part;
        }
    }
    return _among(character, BLANKS) ? TORPOR_LINK_SYNTAX : TORPOR_LINK_WRONG;
}

bool torpor_link_complete(uint8_t state)
{
    return IN(state) & (MAY_END | IN(BEFORE_LINK));
}

static bool _made_of(torpor_bytes_t text, const char *set)
{
    size_t len = 0;

    while (len < text.len && _among(text.data[len], set)) {
        len++;
    }
    return len > 0 && len == text.len;
}

bool torpor_link_name_valid(torpor_bytes_t name)
{
    return _made_of(name, WORD);
}

static void _put(torpor_body_t *body, const char *text)
{
    torpor_body_put(body, text, strlen(text));
}

/* RFC 6690, 2: some attributes are always quoted, and those like `title*` never are. */
static bool _bare(const char *name, torpor_bytes_t value)
{
    static const char *const quoted[] = { "anchor", "if", "media", "rel", "rev", "rt", "title" };

    for (size_t i = 0; i < TORPOR_COUNT(quoted); i++) {
        if (strcmp(name, quoted[i]) == 0) {
            return false;
        }
    }
    bool token = strcmp(name, "hreflang") == 0 || (*name && name[strlen(name) - 1] == '*');
    return _made_of(value, token ? TOKEN : "0123456789");
}

static void _put_value(torpor_body_t *body, const char *name, torpor_bytes_t value)
{
    const char *quote = _bare(name, value) ? "" : "\"";

    _put(body, "=");
    _put(body, quote);
    for (size_t i = 0; i < value.len; i++) {
        _put(body, value.data[i] == '"' || value.data[i] == '\\' ? "\\" : "");
        torpor_body_put(body, &value.data[i], 1);
    }
    _put(body, quote);
}

void torpor_body_put_link(torpor_body_t *body, const torpor_link_t *link)
{
    _put(body, body->len > 0 ? ",<" : "<");
    _put(body, link->target);
    _put(body, ">");
    for (size_t i = 0; i < link->count; i++) {
        _put(body, ";");
        _put(body, link->attributes[i].name);
        if (link->attributes[i].value.data) {
            _put_value(body, link->attributes[i].name, link->attributes[i].value);
        }
    }
}

static bool _value_matches(torpor_bytes_t value, torpor_bytes_t pattern)
{
    if (pattern.len > 0 && pattern.data[pattern.len - 1] == '*') {
        pattern.len--;
        value.len = value.len < pattern.len ? value.len : pattern.len;
    }
    return torpor_bytes_equal(value, pattern.data, pattern.len);
}

/* An attribute such as rt may hold several values with spaces between. */
static bool _any_word_matches(torpor_bytes_t words, torpor_bytes_t pattern)
{
    for (torpor_bytes_t rest = words; rest.data;) {
        if (_value_matches(torpor_bytes_cut(&rest, ' '), pattern)) {
            return true;
        }
    }
    return _value_matches(words, pattern);
}

bool torpor_link_matches(const torpor_link_t *link, torpor_bytes_t query)
{
    torpor_bytes_t name = torpor_bytes_cut(&query, '=');
    torpor_bytes_t pattern = query.data ? query : torpor_text("*");

    if (torpor_bytes_are(name, "href")) {
        return _value_matches(torpor_text(link->target), pattern);
    }
    for (size_t i = 0; i < link->count; i++) {
        const torpor_attribute_t *attribute = &link->attributes[i];
        if (torpor_bytes_are(name, attribute->name) &&
            _any_word_matches(attribute->value, pattern)) {
            return true;
        }
    }
    return false;
}
