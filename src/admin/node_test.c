#include "admin/node_test.h"

#include "feature/gpus/gpu_test.h"
#include "feature/gpus/gpu_test_results.h"
#include "lib/base/datetime.h"
#include "lib/base/error.h"
#include "lib/base/size.h"
#include "lib/base/table.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/rpc/client.h"

#define ERROR_MAX 500
/* A node may first wait for a test that is running there. */
#define CALL_TIMEOUT 900
#define ROW_FORMAT "%-*s %-12s %-9s %8s %6s %8s %5s %5s  %s"

/* A member's GPUS are not trusted, so they are read and written anew. */
static json_t *describe_node(const char *name, const json_t *gpus, const GError *failure)
{
    g_autoptr(GPtrArray) results = gpu_test_results_from_json(gpus);
    g_autofree char *message = failure ? g_strdelimit(g_strdup(failure->message), "\n", ' ') : NULL;
    g_autofree char *why = message ? text_excerpt(message, ERROR_MAX) : NULL;
    return json_pack("{ss so ss*}", "name", name, "gpus", gpu_test_results_to_json(results),
                     "error", why);
}

/* Adds to BY_NAME the answer of each of NAMES that is a member, but not the head. */
static void ask_members(const Instance *head, const GPtrArray *names, json_t *by_name)
{
    const GPtrArray *members = head->machine->members;
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    for (guint i = 0; i < members->len; i++)
        if (i == 0 || words_contain(names, ((const Member *)members->pdata[i])->name))
            g_ptr_array_add(chosen, members->pdata[i]);
    Machine machine = *head->machine;
    Instance instance = *head;
    machine.members = chosen;
    instance.machine = &machine;
    g_autoptr(GPtrArray) answers = rpc_all_members(&instance, "test gpus", NULL, CALL_TIMEOUT);
    for (guint i = 0; i < answers->len; i++) {
        const RpcAnswer *answer = answers->pdata[i];
        json_object_set_new(by_name, answer->member->name,
                            describe_node(answer->member->name,
                                          json_object_get(answer->reply, "gpus"), answer->error));
    }
}

static json_t *test_on_head(const Instance *head, const char *name)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) reply = NULL;
    if (g_strcmp0(name, head->machine->node) == 0)
        reply = gpu_test_now(head, &error);
    else
        error_set(&error, "it has not joined");
    return describe_node(name, json_object_get(reply, "gpus"), error);
}

json_t *node_test_run(const Instance *head, const GPtrArray *names)
{
    g_autoptr(json_t) by_name = json_object();
    ask_members(head, names, by_name);
    json_t *nodes = json_array();
    for (const char *const *name = words_of(names); *name; name++) {
        json_t *answer = json_incref(json_object_get(by_name, *name));
        json_array_append_new(nodes, answer ? answer : test_on_head(head, *name));
    }
    return json_pack("{so}", "nodes", nodes);
}

static char *format_figure(const char *format, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    return g_strdup(value > 0 ? g_ascii_formatd(text, sizeof text, format, value) : "-");
}

static void append_row(GString *table, int width, const char *node, const GpuTestResult *result)
{
    g_autofree char *gpu =
        g_strdup_printf("%" G_GINT64_FORMAT " %s", result->index, result->profile);
    g_autofree char *speed = format_figure("%.1f", (double)result->gigaflops / 1000);
    g_autofree char *bandwidth = format_figure("%.0f", (double)result->gigabytes_per_second);
    g_autofree char *memory =
        result->tested_bytes ? size_round(result->tested_bytes) : g_strdup("-");
    g_autofree char *clock = format_figure("%.0f", (double)result->megahertz);
    g_autofree char *heat = format_figure("%.0f", (double)result->celsius);
    g_autofree char *row =
        g_strdup_printf(ROW_FORMAT, width, node, gpu, gpu_test_state_name(result->state), speed,
                        bandwidth, memory, clock, heat, result->product);
    g_string_append_printf(table, "%s\n", g_strchomp(row));
}

static const char *explain_outcome(const GpuTestResult *result)
{
    if (result->state == GPU_TEST_WRONG && !result->is_disabled)
        return "; a personal cluster cannot disable it, but 'tarn node drain' stops new jobs";
    if (result->state == GPU_TEST_WRONG)
        return result->was_disabled ? "; it stays disabled" : "; it is disabled now";
    if (result->state == GPU_TEST_SUSPECT && !result->was_disabled)
        return "; it is not disabled, since nothing shows that the test works on its model";
    if (gpu_test_result_is_right(result) && result->was_disabled)
        return "; it stays disabled until 'tarn node gpu enable'";
    return "";
}

/* Adds a line about RESULT, unless it has simply passed. */
static void add_remark(GPtrArray *lines, const char *node, const GpuTestResult *result)
{
    g_autofree char *what = gpu_test_result_describe(result);
    if (result->state != GPU_TEST_PASSED || result->was_disabled)
        words_add(lines, "%s: %s%s", node, what, explain_outcome(result));
}

static void append_summary(GString *text, const guint *counts)
{
    guint tested = 0;
    g_autoptr(GPtrArray) parts = words_new();
    for (GpuTestState state = GPU_TEST_PASSED; state <= GPU_TEST_WRONG; state++) {
        tested += counts[state];
        if (counts[state])
            words_add(parts, "%u %s", counts[state], gpu_test_state_name(state));
    }
    g_autofree char *list = words_join(parts, ", ");
    if (tested)
        g_string_append_printf(text, "%u GPU%s tested: %s.", tested, words_plural(tested), list);
    else
        g_string_append(text, "No GPU was tested.");
    if (counts[GPU_TEST_NOT_RUN])
        g_string_append_printf(text, " %u could not be tested.", counts[GPU_TEST_NOT_RUN]);
    if (counts[GPU_TEST_SKIPPED])
        g_string_append_printf(text, " %u skipped.", counts[GPU_TEST_SKIPPED]);
    g_string_append_c(text, '\n');
}

char *node_test_format(const json_t *report)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GPtrArray) remarks = words_new();
    guint counts[GPU_TEST_WRONG + 1] = {0};
    int width = table_column_width(json_object_get(report, "nodes"), "name", 12);
    size_t position = 0;
    json_t *node = NULL;
    json_array_foreach (json_object_get(report, "nodes"), position, node) {
        const char *name = object_text(node, "name");
        g_autoptr(GPtrArray) results = gpu_test_results_from_json(json_object_get(node, "gpus"));
        if (*object_text(node, "error"))
            words_add(remarks, "%s could not be tested: %s", name, object_text(node, "error"));
        else if (!results->len)
            words_add(remarks, "%s has no GPUs", name);
        if (results->len && !text->len)
            g_string_append_printf(text, ROW_FORMAT "\n", width, "NODE", "GPU", "RESULT", "TFLOP/S",
                                   "GB/S", "MEMORY", "MHZ", "TEMP", "MODEL");
        for (guint i = 0; i < results->len; i++) {
            const GpuTestResult *result = results->pdata[i];
            append_row(text, width, name, result);
            add_remark(remarks, name, result);
            counts[result->state]++;
        }
    }
    for (const char *const *remark = words_of(remarks); *remark; remark++)
        g_string_append_printf(text, "%s\n", *remark);
    append_summary(text, counts);
    return g_string_free(text, FALSE);
}

void node_test_add_kept(json_t *nodes, const char *name, const json_t *kept)
{
    if (json_array_size(kept))
        json_array_append_new(nodes, describe_node(name, kept, NULL));
}

char *node_test_summarize_kept(const json_t *node)
{
    g_autoptr(GPtrArray) results = gpu_test_results_from_json(json_object_get(node, "gpus"));
    guint counts[GPU_TEST_WRONG + 1] = {0};
    gint64 latest = 0;
    for (guint i = 0; i < results->len; i++) {
        const GpuTestResult *result = results->pdata[i];
        counts[result->state]++;
        latest = MAX(latest, result->time);
    }
    g_autofree char *when = datetime_format(latest);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s, as of %s: ", object_text(node, "name"), when);
    append_summary(text, counts);
    return g_strchomp(g_string_free(text, FALSE));
}

static gboolean is_failure(const GpuTestResult *result)
{
    return result->state != GPU_TEST_SKIPPED && !gpu_test_result_is_right(result);
}

gboolean node_test_has_failure(const json_t *report)
{
    size_t position = 0;
    json_t *node = NULL;
    json_array_foreach (json_object_get(report, "nodes"), position, node) {
        g_autoptr(GPtrArray) results = gpu_test_results_from_json(json_object_get(node, "gpus"));
        if (*object_text(node, "error"))
            return TRUE;
        for (guint i = 0; i < results->len; i++)
            if (is_failure(results->pdata[i]))
                return TRUE;
    }
    return FALSE;
}

gboolean gpu_test_node(const Instance *head, const char *node, GPtrArray *notes, GError **error)
{
    g_autoptr(GPtrArray) names = words_new();
    words_add(names, "%s", node);
    g_autoptr(json_t) report = node_test_run(head, names);
    const json_t *answer = json_array_get(json_object_get(report, "nodes"), 0);
    if (*object_text(answer, "error"))
        return error_fail(error, "%s could not be tested: %s", node, object_text(answer, "error"));
    g_autoptr(GPtrArray) results = gpu_test_results_from_json(json_object_get(answer, "gpus"));
    g_autoptr(GPtrArray) failures = words_new();
    for (guint i = 0; i < results->len; i++) {
        const GpuTestResult *result = results->pdata[i];
        add_remark(is_failure(result) && !result->was_disabled ? failures : notes, node, result);
    }
    if (!failures->len)
        return TRUE;
    g_autofree char *text = words_join(failures, "\n      ");
    return error_fail(error, "%s", text);
}
