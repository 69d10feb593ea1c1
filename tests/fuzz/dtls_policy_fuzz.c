/* Whatever parses as a database must answer queries, and yield grants that parse in turn. */

#include <stdlib.h>

#include "support/check.h"
#include "torpor/dtls_access.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void query(const torpor_dtls_policy_t *policy)
{
    torpor_dtls_list_t sensors = policy->sensors;
    torpor_dtls_entry_t sensor;
    torpor_bytes_t name;
    uint8_t rights[TORPOR_DTLS_RIGHTS_MAX];

    while (torpor_dtls_next_sensor(&sensors, &sensor)) {
        torpor_dtls_may_enter(policy, &sensor, sensor.name);
        CHECK(torpor_dtls_rights(policy, &sensor, sensor.name, rights) <= (int)sizeof(rights));
        torpor_dtls_may_connect(policy, &sensor, &sensor.endpoint, &name);
        torpor_dtls_may_bypass(policy, &sensor, sensor.endpoint.address);
    }
    CHECK(!sensors.failed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    torpor_dtls_policy_t policy, grant;
    torpor_dtls_list_t sensors;
    torpor_bytes_t name;

    if (torpor_dtls_policy_parse(&policy, data, size) != 0) {
        return 0;
    }
    query(&policy);
    for (uint32_t gateway = 0; gateway <= 1 && !policy.is_grant; gateway++) {
        if (gateway == 0 || torpor_dtls_find_gateway(&policy, gateway, &name, &sensors)) {
            uint8_t *out = malloc(TORPOR_DTLS_GRANT_SIZE(size));
            int len = torpor_dtls_grant(&policy, gateway, out, TORPOR_DTLS_GRANT_SIZE(size));
            CHECK(len > 0 && torpor_dtls_policy_parse(&grant, out, (size_t)len) == 0);
            query(&grant);
            free(out);
        }
    }
    return 0;
}
