#include <string.h>

#include "../../dist/linux/torpor-broker/read_rules.h"
#include "support/check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Every rule is found again, and without a * a client that has none sees nothing. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *text = size > 0 ? fmemopen((void *)data, size, "r") : NULL;
    read_rules_t rules;

    if (!text) {
        return 0;
    }
    read_rules_parse(&rules, text, "input");
    for (size_t i = 0; i < rules.count; i++) {
        const read_rule_t *rule = &rules.rules[i];
        CHECK(read_rules_sight(&rules, rule->client) != TORPOR_SEES_NOTHING);
        CHECK(memchr(data, '*', size) || !read_rules_cover(&rules, "no one", rule->identity));
    }
    CHECK(memchr(data, '*', size) || read_rules_sight(&rules, NULL) == TORPOR_SEES_NOTHING);
    read_rules_free(&rules);
    fclose(text);
    return 0;
}
