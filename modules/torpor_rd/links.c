/*
 * SPDX-License-Identifier: MIT
 */

/* A packed list is a series of items, each a mark and its NUL-terminated strings. */

#include <errno.h>

#include "internal.h"

#define MARK_LINK  '<' /* target */
#define MARK_FLAG  ';' /* name */
#define MARK_VALUE '=' /* name, value */

/* Adds to the last string of the list. */
static int _append(torpor_rd_list_t *list, char character)
{
    if (character == '\0' || list->len == list->size) {
        return character == '\0' ? -EBADMSG : -ENOBUFS;
    }
    list->data[list->len - 1] = character;
    list->data[list->len++] = '\0';
    return 0;
}

/* Starts an empty string, after a mark unless that is NUL. */
static int _begin(torpor_rd_list_t *list, char mark)
{
    if (list->len == list->size) {
        return -ENOBUFS;
    }
    list->data[list->len++] = '\0';
    return mark ? _append(list, mark) : 0;
}

static const char *_last_string(const torpor_rd_list_t *list)
{
    size_t start = list->len - 1U;

    while (start > 0 && list->data[start - 1] != '\0') {
        start--;
    }
    return list->data + start;
}

/* One client's bad bytes would make every lookup unreadable to a strict parser. */
static int _check_last(const torpor_rd_list_t *list)
{
    torpor_bytes_t text = torpor_text(list->len > 0 ? _last_string(list) : "");
    return torpor_text_printable(text) ? 0 : -EBADMSG;
}

static int _take(torpor_rd_list_t *list, torpor_link_part_t part, char character)
{
    switch (part) {
    case TORPOR_LINK_START:
        list->attributes = 0;
        return _check_last(list) < 0 ? -EBADMSG : _begin(list, MARK_LINK);
    case TORPOR_LINK_TARGET_END: {
        torpor_bytes_t target = torpor_text(_last_string(list) + 1);
        return !torpor_rd_uri_characters(target) || _check_last(list) < 0 ? -EBADMSG :
               target.len > TORPOR_RD_REFERENCE_MAX                       ? -E2BIG :
                                                                            0;
    }
    case TORPOR_LINK_ATTRIBUTE:
        return list->attributes++ == TORPOR_RD_ATTRIBUTES_MAX ? -E2BIG :
               _check_last(list) < 0                          ? -EBADMSG :
                                                                _begin(list, MARK_FLAG);
    case TORPOR_LINK_EQUALS:
        list->data[_last_string(list) - list->data] = MARK_VALUE;
        return _begin(list, '\0');
    case TORPOR_LINK_NAME:
        return _append(list, lower_case(character));
    case TORPOR_LINK_TARGET:
    case TORPOR_LINK_VALUE:
        return _append(list, character);
    default:
        return part == TORPOR_LINK_SYNTAX ? 0 : -EBADMSG;
    }
}

static int _take_all(torpor_rd_list_t *list, torpor_link_part_t start, torpor_link_part_t part,
                     torpor_bytes_t text)
{
    int result = _take(list, start, 0);

    for (size_t i = 0; i < text.len && result == 0; i++) {
        result = _take(list, part, (char)text.data[i]);
    }
    return result;
}

int torpor_rd_list_add_link(torpor_rd_list_t *list, torpor_bytes_t target)
{
    int result = _take_all(list, TORPOR_LINK_START, TORPOR_LINK_TARGET, target);
    return result < 0 ? result : _take(list, TORPOR_LINK_TARGET_END, 0);
}

int torpor_rd_list_add_attribute(torpor_rd_list_t *list, torpor_bytes_t name, torpor_bytes_t value)
{
    int result = torpor_link_name_valid(name) ?
                     _take_all(list, TORPOR_LINK_ATTRIBUTE, TORPOR_LINK_NAME, name) :
                     -EBADMSG;

    if (result == 0 && value.data) {
        result = _take_all(list, TORPOR_LINK_EQUALS, TORPOR_LINK_VALUE, value);
    }
    return result < 0 ? result : _check_last(list);
}

int torpor_rd_list_parse(torpor_rd_list_t *list, torpor_bytes_t text)
{
    uint8_t state = 0;
    int result = 0;

    for (size_t i = 0; i < text.len && result == 0; i++) {
        result = _take(list, torpor_link_parse(&state, text.data[i]), (char)text.data[i]);
    }
    return result < 0 ? result : torpor_link_complete(state) ? _check_last(list) : -EBADMSG;
}

static const char *_string(const torpor_rd_list_t *list, size_t *at)
{
    const char *string = list->data + *at;

    *at += strlen(string) + 1;
    return string;
}

bool torpor_rd_list_next(const torpor_rd_list_t *list, size_t *at, torpor_rd_link_t *link)
{
    if (*at >= list->len) {
        return false;
    }
    ++*at;
    link->link = (torpor_link_t){ _string(list, at), link->attributes, 0 };
    while (*at < list->len && list->data[*at] != MARK_LINK) {
        bool has_value = list->data[(*at)++] == MARK_VALUE;
        torpor_attribute_t *attribute = &link->attributes[link->link.count++];

        attribute->name = _string(list, at);
        attribute->value = has_value ? torpor_text(_string(list, at)) : (torpor_bytes_t){ NULL, 0 };
    }
    return true;
}

const char *torpor_rd_link_value(const torpor_rd_link_t *link, const char *name)
{
    for (size_t i = 0; i < link->link.count; i++) {
        if (strcmp(link->attributes[i].name, name) == 0) {
            return (const char *)link->attributes[i].value.data;
        }
    }
    return NULL;
}
