/* What the fuzzers share. Each has a folder of its own first inputs, which ./run makes. */
#pragma once

#include "base/object.h"
#include "base/words.h"
#include "render/target.h"
#include "site/load.h"

#include <stdint.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* It has every kind of partition. */
static inline const Site *fuzz_site(void)
{
    static Site *site;
    if (!site)
        site = site_load(SOURCE_ROOT "/examples/scholar.yaml", NULL);
    return site;
}

static inline Target *fuzz_head(const char *root)
{
    Target *target = target_new();
    target->root = g_strdup(root);
    target->head = g_strdup("head");
    target->name = g_strdup("head");
    target->is_head = TRUE;
    target->architecture = g_strdup("x86_64");
    member_list_put(target->members, "head", "192.0.2.1", "KEY");
    return target;
}

/* A parser gives a result or a reason, and never both. */
static inline void fuzz_judge(gboolean has_result, GError **error)
{
    g_assert_true(has_result == !*error);
    g_clear_error(error);
}

/* Takes RESULT. */
static inline void fuzz_judge_json(json_t *result, GError **error)
{
    fuzz_judge(result != NULL, error);
    json_decref(result);
}
