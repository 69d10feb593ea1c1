/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "allow_list.h"
#include "shared_list.h"
#include "text.h"
#include "torpor/linux/system.h"

#define SETTLE_MS 150
#define RETRY_MS  10000

static const char *_or_empty(const char *text)
{
    return text ? text : "";
}

void shared_list_open(shared_list_t *list, const char *path, const char *site)
{
    list->copy.path = path;
    list->copy.site = site;
    if (path) {
        if (list_copy_is_foreign(&list->copy)) {
            exit(TORPOR_EXIT_USAGE);
        }
        list->copy.names_path = list->admits ? torpor_linux_format("%s.names", path) : NULL;
        list->edited = true;
        list_copy_changed(&list->copy);
    }
}

static int _refresh(shared_list_t *list, torpor_postgres_t *site)
{
    int result = torpor_postgres_list_refresh(site, list->kind, &list->shared);

    list->changed |= result > 0;
    return result < 0 ? result : 0;
}

/* Makes `next`, which it frees, the following version. Returns 0, -EAGAIN or -EIO. */
static int _publish(shared_list_t *list, torpor_postgres_t *site, torpor_postgres_list_t *next)
{
    next->version = list->shared.version + 1;
    list_copy_stamp(next);
    int result = strcmp(next->stamp, list->shared.stamp) == 0 ?
                     0 :
                     torpor_postgres_list_add(site, list->kind, next);

    torpor_postgres_list_free(next);
    return _refresh(list, site) < 0 ? -EIO : result;
}

/* `lines`, with a line for each revocation that it lacks */
static char *_with_revocations(const char *lines, const torpor_revocation_t *revocations,
                               size_t count)
{
    allow_list_t known = { .path = SHARED_LIST };
    char name[TORPOR_IDENTITY_HEX + 1];
    char *text;
    size_t len;
    FILE *out = text_write(&text, &len);

    allow_list_take(&known, lines);
    fputs(lines, out);
    for (size_t i = 0; i < count; i++) {
        if (allow_list_find(&known, revocations[i].identity) != TORPOR_REVOKED) {
            torpor_identity_text(name, revocations[i].identity);
            fprintf(out, "revoked %s\n", name);
        }
    }
    fclose(out);
    allow_list_close(&known);
    return text;
}

void shared_list_revoke(shared_list_t *list, torpor_postgres_t *site,
                        const torpor_revocation_t *revocations, size_t count)
{
    for (int result = -EAGAIN; count > 0 && result == -EAGAIN && _refresh(list, site) == 0;) {
        torpor_postgres_list_t next = {
            .lines = _with_revocations(_or_empty(list->shared.lines), revocations, count),
            .names = torpor_linux_format("%s", _or_empty(list->shared.names)),
        };
        result = _publish(list, site, &next);
    }
}

/* Only the copy's own stamp shows that its editor saw a revocation, and so meant to lift it. */
static void _keep_revocations(const shared_list_t *list, torpor_postgres_list_t *next)
{
    torpor_revocation_t *revocations;
    size_t count = allow_list_revocations(_or_empty(list->shared.lines), SHARED_LIST, &revocations);
    char *lines = _with_revocations(next->lines, revocations, count);

    free(next->lines);
    next->lines = lines;
    free(revocations);
}

/*
 * Of a copy whose origin is unknown, the allow list gains the lines, and loses none. Any other list
 * is replaced by it, since a rule that was meant to go must not stay.
 */
static int _merge(const shared_list_t *list, torpor_postgres_t *site,
                  const torpor_postgres_list_t *base, const torpor_postgres_list_t *mine,
                  torpor_postgres_list_t *next)
{
    const char *lines = _or_empty(list->shared.lines);
    const char *names = _or_empty(list->shared.names);
    const char *from = base->lines ? base->lines : list->admits ? "" : lines;

    next->lines = text_merge(from, mine->lines ? mine->lines : from, lines);
    if (list->admits && !*mine->stamp) {
        _keep_revocations(list, next);
    }
    if (!mine->names || !*mine->names) {
        next->names = torpor_linux_format("%s", names);
        return 0;
    }
    /* Without a common origin, the database wins where the two differ. */
    return base->names ?
               torpor_postgres_merge_json(site, base->names, mine->names, names, &next->names) :
           *names ? torpor_postgres_merge_json(site, "", names, mine->names, &next->names) :
                    torpor_postgres_merge_json(site, "", mine->names, "", &next->names);
}

static bool _as_stamped(const torpor_postgres_list_t *mine)
{
    torpor_postgres_list_t content = { .lines = mine->lines,
                                       .names = (char *)_or_empty(mine->names) };

    if (mine->lines) {
        list_copy_stamp(&content);
    }
    return mine->lines && strcmp(content.stamp, mine->stamp) == 0;
}

/* Puts the edits in `mine` into the database. Returns 0, -EBADMSG or -EIO. */
static int _share(shared_list_t *list, torpor_postgres_t *site, const torpor_postgres_list_t *mine)
{
    torpor_postgres_list_t base = { 0 };
    int result = torpor_postgres_list_find(site, list->kind,
                                           *mine->stamp ? mine->stamp : list->copied, &base);
    /* An empty file on a new machine is not an order to delete every rule. */
    bool blank = !*_or_empty(mine->lines) && !mine->names && base.version == 0;
    bool nothing_new =
        (base.version > 0 && _as_stamped(mine)) || (blank && list->shared.version > 0);

    /* A bad read rule gives nothing, so an edit that has one still takes away what it should. */
    if (result == 0 && !nothing_new && mine->lines && list->admits) {
        FILE *text = text_read(mine->lines);
        result = allow_list_valid(text, list->copy.path) ? 0 : -EBADMSG;
        fclose(text);
    }
    for (bool again = result == 0 && !nothing_new; again; again = result == -EAGAIN) {
        torpor_postgres_list_t next = { 0 };
        result = _merge(list, site, &base, mine, &next);
        if (result == -EBADMSG) {
            warnx("%s is not JSON", list->copy.names_path);
        }
        result = result < 0 ? result : _publish(list, site, &next);
        torpor_postgres_list_free(&next);
    }
    torpor_postgres_list_free(&base);
    return result;
}

/* A faulty copy is left for its editor to mend, but must not hold up a revocation. */
static void _share_only_revocations(shared_list_t *list, torpor_postgres_t *site, const char *lines)
{
    if (list->admits) {
        torpor_revocation_t *revocations;
        size_t count = allow_list_revocations(lines, NULL, &revocations);
        shared_list_revoke(list, site, revocations, count);
        free(revocations);
    }
    warnx(list->admits ? "took only the revocations from %s" : "took nothing from %s",
          list->copy.path);
}

/* Returns 0, -EBADMSG for a faulty or foreign copy, -EAGAIN if it changed meanwhile, or -EIO. */
static int _exchange(shared_list_t *list, torpor_postgres_t *site, bool write)
{
    torpor_postgres_list_t mine;
    bool readable = list_copy_read(&list->copy, &mine);

    if (list_copy_is_foreign(&list->copy)) {
        torpor_postgres_list_free(&mine);
        return -EBADMSG;
    }
    int result = readable ? _share(list, site, &mine) : -EBADMSG;
    bool current = _as_stamped(&mine) && strcmp(mine.stamp, list->shared.stamp) == 0;

    if (result == -EBADMSG) {
        _share_only_revocations(list, site, _or_empty(mine.lines));
    }
    else if (result == 0 && write && !current) {
        result = list_copy_changed(&list->copy)              ? -EAGAIN :
                 list_copy_write(&list->copy, &list->shared) ? 0 :
                                                               -EROFS;
    }
    if (result == 0) {
        memcpy(list->copied, list->shared.stamp, sizeof(list->copied));
    }
    torpor_postgres_list_free(&mine);
    return torpor_postgres_trouble(site) ? -EIO : result;
}

void shared_list_sync(shared_list_t *list, torpor_postgres_t *site)
{
    uint64_t now = torpor_linux_now_ms();

    if (_refresh(list, site) < 0 || !list->copy.path) {
        return;
    }
    if (list_copy_changed(&list->copy)) {
        list->edited = true;
        list->settled_at = now + SETTLE_MS;
    }
    bool due = list->edited || strcmp(list->copied, list->shared.stamp) != 0;
    int lock = due && now >= list->settled_at ? list_copy_lock(&list->copy, false) : -1;
    if (lock >= 0) {
        int result = _exchange(list, site, true);
        close(lock);
        list->edited = result != 0;
        list->settled_at = result == -EBADMSG ? UINT64_MAX :
                           result == -EROFS   ? now + RETRY_MS :
                                                now + SETTLE_MS;
    }
}

bool shared_list_sync_once(shared_list_t *list, torpor_postgres_t *site, bool write)
{
    int result = _refresh(list, site);

    if (result == 0 && list->copy.path) {
        int lock = write ? list_copy_lock(&list->copy, true) : -1;
        while ((result = _exchange(list, site, write)) == -EAGAIN) {
        }
        if (lock >= 0) {
            close(lock);
        }
    }
    return result == 0;
}

/* A file without a stamp is from before the site came here, and its lines are out of date. */
bool shared_list_hand_over(shared_list_t *list, torpor_postgres_t *site)
{
    torpor_postgres_list_t mine;

    list_copy_read(&list->copy, &mine);
    bool good = *mine.stamp ? shared_list_sync_once(list, site, false) : _refresh(list, site) == 0;
    if (good && list->shared.version > 0) {
        if (mine.lines && !*mine.stamp && strcmp(mine.lines, list->shared.lines) != 0) {
            char *aside = torpor_linux_format("%s.replaced", list->copy.path);
            warnx("%s is kept as %s", list->copy.path, aside);
            list_copy_t old = { .path = aside };
            good = list_copy_write(&old, &mine);
            free(aside);
        }
        torpor_postgres_list_t plain = { .lines = list->shared.lines, .names = list->shared.names };
        good = good && list_copy_write(&list->copy, &plain);
    }
    torpor_postgres_list_free(&mine);
    return good;
}

void shared_list_close(shared_list_t *list)
{
    torpor_postgres_list_free(&list->shared);
    free(list->copy.names_path);
}
