/*
 * SPDX-License-Identifier: MIT
 */

#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <time.h>

#include "metrics.h"
#include "torpor/linux/system.h"

#define CAUSES_MAX    96 /* the last stands for all further ones */
#define CAUSE_SIZE    80
#define STALLED_MS    5000
#define CENSUS_MS     1000
#define NS_PER_SECOND 1e9
#define NAME          "torpor_broker_"

static const double _bounds[] = { 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1 };
static const char *const _roles[] = {
    [ROLE_WAITING] = "waiting",
    [ROLE_STANDBY] = "standby",
    [ROLE_ACTIVE] = "active",
};

static pthread_mutex_t _lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    role_t role;
    bool synchronous;
    bool failing; /* the last commit failed */
    uint64_t alive_at;
    uint64_t activations;
    uint64_t sensors;
    uint64_t capacity;
    uint64_t publications;
    uint64_t commit_failures;
    uint64_t commits[TORPOR_COUNT(_bounds) + 1];
    double commit_seconds;
    size_t cause_count;
    struct {
        char text[CAUSE_SIZE];
        uint64_t count;
    } causes[CAUSES_MAX];
} _values;

static torpor_broker_storage_t _storage;
static uint64_t _appended; /* since the last commit */

static double _seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / NS_PER_SECOND;
}

static int _append(void *context, const torpor_publication_t *publication, bool latest)
{
    _appended++;
    return _storage.append(context, publication, latest);
}

static int _commit(void *context)
{
    double start = _seconds();
    int result = _storage.commit(context);
    double took = _seconds() - start;
    size_t bucket = 0;

    while (bucket < TORPOR_COUNT(_bounds) && took > _bounds[bucket]) {
        bucket++;
    }
    pthread_mutex_lock(&_lock);
    _values.commits[bucket]++;
    _values.commit_seconds += took;
    _values.failing = result < 0;
    _values.commit_failures += result < 0;
    _values.publications += result < 0 ? 0 : _appended;
    pthread_mutex_unlock(&_lock);
    _appended = 0;
    return result;
}

torpor_broker_storage_t metrics_watch(torpor_broker_storage_t storage)
{
    _storage = storage;
    _appended = 0;
    storage.append = _append;
    storage.commit = _commit;
    return storage;
}

void metrics_role(role_t role)
{
    pthread_mutex_lock(&_lock);
    _values.activations += role == ROLE_ACTIVE;
    _values.role = role;
    _values.failing = false;
    _values.sensors = 0;
    _values.alive_at = torpor_linux_now_ms();
    pthread_mutex_unlock(&_lock);
}

void metrics_replica(bool synchronous)
{
    pthread_mutex_lock(&_lock);
    _values.synchronous = synchronous;
    pthread_mutex_unlock(&_lock);
}

void metrics_refusal(const char *cause)
{
    size_t i = 0;

    pthread_mutex_lock(&_lock);
    while (i < _values.cause_count && i < CAUSES_MAX - 1 &&
           strncmp(_values.causes[i].text, cause, CAUSE_SIZE - 1) != 0) {
        i++;
    }
    if (i == _values.cause_count) {
        snprintf(_values.causes[i].text, CAUSE_SIZE, "%s", i < CAUSES_MAX - 1 ? cause : "other");
        _values.cause_count++;
    }
    _values.causes[i].count++;
    pthread_mutex_unlock(&_lock);
}

void metrics_alive(const torpor_broker_t *broker)
{
    static uint64_t census_at;
    uint64_t sensors = 0;

    if (broker->now.ms < census_at) {
        return;
    }
    census_at = broker->now.ms + CENSUS_MS;
    for (uint32_t slot = 0; slot < broker->config->slot_count; slot++) {
        sensors += torpor_slot_is_sensor(&broker->config->slots[slot]);
    }
    pthread_mutex_lock(&_lock);
    _values.alive_at = broker->now.ms;
    _values.sensors = sensors;
    _values.capacity = broker->config->slot_count;
    pthread_mutex_unlock(&_lock);
}

static void _describe(FILE *out, const char *name, const char *type, const char *help)
{
    fprintf(out, "# HELP " NAME "%s %s\n# TYPE " NAME "%s %s\n", name, help, name, type);
}

static void _write_one(FILE *out, const char *name, const char *help, uint64_t value)
{
    _describe(out, name, strstr(name, "_total") ? "counter" : "gauge", help);
    fprintf(out, NAME "%s %" PRIu64 "\n", name, value);
}

static void _write_commits(FILE *out)
{
    uint64_t count = 0;

    _describe(out, "commit_seconds", "histogram", "How long commits took.");
    for (size_t i = 0; i < TORPOR_COUNT(_bounds); i++) {
        count += _values.commits[i];
        fprintf(out, NAME "commit_seconds_bucket{le=\"%g\"} %" PRIu64 "\n", _bounds[i], count);
    }
    count += _values.commits[TORPOR_COUNT(_bounds)];
    fprintf(out, NAME "commit_seconds_bucket{le=\"+Inf\"} %" PRIu64 "\n", count);
    fprintf(out, NAME "commit_seconds_sum %.6f\n", _values.commit_seconds);
    fprintf(out, NAME "commit_seconds_count %" PRIu64 "\n", count);
}

static void _write_refusals(FILE *out)
{
    _describe(out, "refusals_total", "counter", "Refusals, by the cause that the log gives.");
    for (size_t i = 0; i < _values.cause_count; i++) {
        fputs(NAME "refusals_total{cause=\"", out);
        for (const char *c = _values.causes[i].text; *c; c++) {
            fputc(strchr("\"\\\n", *c) ? '_' : *c, out);
        }
        fprintf(out, "\"} %" PRIu64 "\n", _values.causes[i].count);
    }
}

void metrics_write(FILE *out)
{
    pthread_mutex_lock(&_lock);
    _describe(out, "role", "gauge",
              "1 for the broker's role; it is waiting while its database is away.");
    for (role_t role = 0; role < TORPOR_COUNT(_roles); role++) {
        fprintf(out, NAME "role{role=\"%s\"} %d\n", _roles[role], role == _values.role);
    }
    _write_one(out, "activations_total", "Times it became the active broker.", _values.activations);
    _write_one(out, "synchronous_replica", "1 while commits wait for a replica.",
               _values.synchronous);
    _write_one(out, "sensors", "Sensors that it serves.", _values.sensors);
    _write_one(out, "capacity", "Sensors and plain topics that it has room for.", _values.capacity);
    _write_one(out, "publications_total", "Publications stored durably.", _values.publications);
    _write_one(out, "commit_failures_total", "Commits that failed.", _values.commit_failures);
    _write_commits(out);
    _write_refusals(out);
    pthread_mutex_unlock(&_lock);
}

bool metrics_write_health(FILE *out)
{
    pthread_mutex_lock(&_lock);
    bool active = _values.role == ROLE_ACTIVE;
    const char *fault = active && torpor_linux_now_ms() > _values.alive_at + STALLED_MS ?
                            ", but stalled" :
                        active && _values.failing ? ", but its storage is full or failing" :
                                                    "";
    fprintf(out, "%s%s\n", _roles[_values.role], fault);
    pthread_mutex_unlock(&_lock);
    return active && !*fault;
}
