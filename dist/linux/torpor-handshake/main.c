/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <gnutls/gnutls.h>
#include <mbedtls/ssl.h>
#include <mbedtls/version.h>
#if MBEDTLS_VERSION_MAJOR >= 3
#  include <psa/crypto.h>
#endif

#include "meter.h"
#include "pair.h"
#include "torpor/linux/system.h"

#define MAX_FILE    8192
#define MAX_LINE    512
#define MAX_DH_BITS 8192

enum {
    LIBRARY,
    TRANSPORT,
    SUITE,
    CURVE,
    DH_BITS,
    PSK_BYTES,
    PROOF,
    KEYS,
    FIELDS,
};

static const char usage[] =
    "usage: torpor-handshake --version | --list | [--heap] FOLDER\n"
    "Runs handshakes in memory for `torpor profile`, one for each line of standard input:\n"
    "  mbedtls|gnutls tls|dtls SUITE CURVE DH_BITS PSK_BYTES server|mutual|raw KEYS|-\n"
    "FOLDER holds KEYS.{key,public,authority,client,server}.der.\n"
    "  --list  print the libraries' versions and the cipher suites of Mbed TLS\n"
    "  --heap  follow the peak heap of each side\n";

static void list(void)
{
    char version[32];
    mbedtls_version_get_string(version);
    printf("version mbedtls %s\nversion gnutls %s\n", version, gnutls_check_version(NULL));
    /* The library's own list leaves out suites that it has but does not offer by default. */
    for (int id = 1; id <= UINT16_MAX; id++) {
        if (mbedtls_ssl_ciphersuite_from_id(id)) {
            printf("suite %s\n", mbedtls_ssl_get_ciphersuite_name(id));
        }
    }
}

static blob_t load(uint8_t buffer[MAX_FILE], const char *folder, const char *keys, const char *part)
{
    char name[MAX_LINE];
    snprintf(name, sizeof(name), "%s.%s.der", keys, part);
    char *path = torpor_linux_path(folder, name);
    FILE *file = fopen(path, "rb");
    if (!file) {
        err(TORPOR_EXIT_USAGE, "%s", path);
    }
    size_t len = fread(buffer, 1, MAX_FILE, file);
    if (len == 0 || len == MAX_FILE) {
        errx(TORPOR_EXIT_USAGE, "%s is empty or too long", path);
    }
    fclose(file);
    free(path);
    return (blob_t){ buffer, len };
}

static void load_keys(job_t *job, const char *folder, const char *keys)
{
    static uint8_t files[5][MAX_FILE];
    job->key = load(files[0], folder, keys, "key");
    job->public_key = load(files[1], folder, keys, "public");
    job->authority = load(files[2], folder, keys, "authority");
    job->certificate[CLIENT] = load(files[3], folder, keys, "client");
    job->certificate[SERVER] = load(files[4], folder, keys, "server");
}

static bool is_second(const char *word, const char *first, const char *second)
{
    if (strcmp(word, first) != 0 && strcmp(word, second) != 0) {
        errx(TORPOR_EXIT_USAGE, "%s is neither %s nor %s", word, first, second);
    }
    return strcmp(word, second) == 0;
}

static bool run_line(char *line, const char *folder)
{
    char *field[FIELDS];
    if (torpor_linux_words(line, field, FIELDS) < FIELDS) {
        errx(TORPOR_EXIT_USAGE, "a line needs %d fields\n%s", FIELDS, usage);
    }
    bool gnutls = is_second(field[LIBRARY], "mbedtls", "gnutls");
    job_t job = {
        .suite = field[SUITE],
        .curve = field[CURVE],
        .dh_bits = torpor_linux_number("DH_BITS", field[DH_BITS], 1, MAX_DH_BITS),
        .psk_len = torpor_linux_number("PSK_BYTES", field[PSK_BYTES], 1, sizeof(pair_psk)),
        .datagram = is_second(field[TRANSPORT], "tls", "dtls"),
        .raw_keys = gnutls && strcmp(field[PROOF], "raw") == 0,
    };
    job.mutual = job.raw_keys || is_second(field[PROOF], "server", "mutual");
    if (strcmp(field[KEYS], "-") != 0) {
        load_keys(&job, folder, field[KEYS]);
    }
    return pair_run(gnutls ? &pair_gnutls : &pair_mbedtls, &job);
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--list") == 0) {
        list();
        return EXIT_SUCCESS;
    }
    if (argc == 2 && strcmp(argv[1], "--version") == 0) {
        torpor_linux_print_version();
    }
    if (argc == 2 && strcmp(argv[1], "--help") == 0) {
        fputs(usage, stdout);
        return EXIT_SUCCESS;
    }
    if (argc == 3 && strcmp(argv[1], "--heap") == 0) {
        meter_watch_heap();
    }
    else if (argc != 2 || argv[1][0] == '-') {
        fputs(usage, stderr);
        return TORPOR_EXIT_USAGE;
    }
#if MBEDTLS_VERSION_MAJOR >= 3
    if (psa_crypto_init() != PSA_SUCCESS) {
        errx(EXIT_FAILURE, "PSA Crypto did not start");
    }
#endif

    bool good = true;
    char line[MAX_LINE];
    while (fgets(line, sizeof(line), stdin)) {
        good &= run_line(line, argv[argc - 1]);
        fflush(stdout);
    }
    return good ? EXIT_SUCCESS : EXIT_FAILURE;
}
