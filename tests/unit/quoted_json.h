/* This lets a test write JSON with single quotes. */
#pragma once

#include "lib/base/json_objects.h"

static inline json_t *quoted_json_parse(const char *text)
{
    g_autofree char *copy = g_strdelimit(g_strdup(text), "'", '"');
    json_t *value = json_loads(copy, JSON_DECODE_ANY, NULL);
    g_assert_nonnull(value);
    return value;
}
