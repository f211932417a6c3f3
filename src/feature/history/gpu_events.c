#include "feature/history/gpu_events.h"

#include "feature/gpus/gpu_test_record.h"
#include "lib/gpu/xid.h"

#include <string.h>

/* A failing GPU may log thousands of Xids. */
#define XID_EVENTS_MOST 10

static void add_tests(const Round *round)
{
    g_autoptr(GPtrArray) results = gpu_test_record_load(round->instance);
    json_t *seen = object_child(round->state, "tests");
    for (guint i = 0; i < results->len; i++) {
        const GpuTestResult *result = results->pdata[i];
        if (object_number(seen, result->uuid) == result->time)
            continue;
        json_object_set_new(seen, result->uuid, json_integer(result->time));
        g_autofree char *text = gpu_test_result_describe(result);
        object_append(round->sample, "events",
                      json_pack("{sI sI ss so}", "at", (json_int_t)result->time, "gpu",
                                (json_int_t)result->index, "kind", "test", "text",
                                object_from_bytes(text)));
    }
}

static void add_replacements(const Round *round)
{
    const json_t *gpus = json_object_get(round->sample, "gpus");
    json_t *cards = object_child(round->state, "cards");
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i);
        const char *uuid = object_text(gpu, "uuid");
        g_autofree char *index = g_strdup_printf("%u", (guint)object_number(gpu, "index"));
        const char *before = object_text(cards, index);
        /* A GPU of which only the device file is known may be any card. */
        if (!json_object_get(gpu, "bus_id") || !*uuid || g_str_equal(before, uuid))
            continue;
        g_autofree char *text =
            g_strdup_printf("GPU %s is now the card %s, and was %s", index, uuid, before);
        if (*before)
            round_add_event(round, gpu, "replaced", text);
        json_object_set_new(cards, index, json_string(uuid));
    }
}

void gpu_events_add_changes(const Round *round)
{
    add_tests(round);
    add_replacements(round);
}

/* The log leaves out an address's function. */
static json_t *find_gpu(const json_t *gpus, const Xid *xid)
{
    for (size_t i = 0; i < json_array_size(gpus); i++)
        if (g_ascii_strncasecmp(object_text(json_array_get(gpus, i), "bus_id"), xid->address,
                                strcspn(xid->address, ".")) == 0)
            return json_array_get(gpus, i);
    return NULL;
}

static void add_xid(const Round *round, const Xid *xid, json_t *told)
{
    json_t *gpu = find_gpu(json_object_get(round->sample, "gpus"), xid);
    json_object_set_new(gpu, "xids",
                        json_integer(object_number(gpu, "xids") + (xid->scope != XID_HARMLESS)));
    json_object_set_new(object_child(round->state, "last_xids"), object_text(gpu, "uuid"),
                        json_integer(xid->code));
    g_autofree char *text = g_strdup_printf("Xid %u at PCI:%s: %s", xid->code, xid->address,
                                            *xid->meaning ? xid->meaning : "it needs no reset");
    if (json_object_get(told, text) || json_object_size(told) >= XID_EVENTS_MOST)
        return;
    json_object_set_new(told, text, json_true());
    round_add_event(round, gpu, "xid", text);
}

void gpu_events_add_xids(const Round *round)
{
    const json_t *gpus = json_object_get(round->sample, "gpus");
    if (round->is_new_boot) {
        json_object_del(round->state, "xid_record");
        json_object_del(round->state, "last_xids");
    }
    g_autoptr(GArray) xids = xid_list_after(object_number(round->state, "xid_record"));
    if (!xids)
        return;
    g_autoptr(json_t) told = json_object();
    for (guint i = 0; i < xids->len; i++) {
        const Xid *xid = &g_array_index(xids, Xid, i);
        json_object_set_new(round->state, "xid_record", json_integer((json_int_t)xid->sequence));
        /* Those from before the first sample may be months old. */
        if (!round->is_first)
            add_xid(round, xid, told);
    }
    const json_t *last = json_object_get(round->state, "last_xids");
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        json_t *gpu = json_array_get(gpus, i);
        json_object_set_new(gpu, "xids", json_integer(object_number(gpu, "xids")));
        json_object_set_new(gpu, "last_xid",
                            json_integer(object_number(last, object_text(gpu, "uuid"))));
    }
}
