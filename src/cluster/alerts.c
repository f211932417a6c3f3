#include "cluster/alerts.h"

#include "base/run.h"
#include "base/text.h"
#include "base/words.h"
#include "cluster/chores.h"
#include "host/mounts.h"
#include "slurm/control.h"

#include <string.h>
#include <unistd.h>

#define REPORTS "run/disks"
#define FILLING_PERCENT 90
#define RELIEVED_PERCENT 85
#define DISK_TIMEOUT 20
#define REASON_MAX 1000

json_t *alerts_own_disks(const Instance *instance, const Site *site)
{
    g_autoptr(GPtrArray) argv = words_split("df --output=pcent,ipcent,target", " ");
    words_extend(
        argv, WORDS(instance->state, instance->target->node ? instance->target->job_dirs : NULL));
    for (guint i = 0; site && i < site->areas->len; i++)
        if (mounts_state(site->areas->pdata[i], instance->target) == AREA_READY)
            words_add(argv, "%s", ((const StorageArea *)site->areas->pdata[i])->path);
    g_autofree char *printed = NULL;
    if (!run_system(words_of(argv), DISK_TIMEOUT, &printed, NULL))
        return NULL;
    json_t *disks = json_object();
    g_autoptr(GPtrArray) lines = words_split(printed, "\n");
    for (guint i = 1; i < lines->len; i++) {
        g_autoptr(GPtrArray) fields = words_split(lines->pdata[i], " ");
        gint64 percent =
            fields->len < 3 ? 0 : MAX(text_number(fields->pdata[0]), text_number(fields->pdata[1]));
        if (percent >= RELIEVED_PERCENT)
            json_object_set_new(disks, fields->pdata[2], json_integer(percent));
    }
    return disks;
}

void alerts_note_disks(const Instance *instance, const char *name, const json_t *disks)
{
    g_autofree char *path = g_build_filename(instance->dir, REPORTS, name, NULL);
    g_autofree char *text = json_is_object(disks) ? json_dumps(disks, JSON_COMPACT) : NULL;
    if (text)
        files_update(path, text, 0644, NULL, NULL);
}

/* Takes DISKS, which is NULL if nothing is known. */
static void add_disks(json_t *alerts, json_t *scopes, const char *machine, json_t *disks)
{
    const char *path = NULL;
    json_t *percent = NULL;
    if (disks)
        json_array_append_new(scopes, json_sprintf("disk %s ", machine));
    json_object_foreach (disks, path, percent) {
        g_autofree char *key = g_strdup_printf("disk %s %s", machine, path);
        gboolean tells =
            json_integer_value(percent) >= FILLING_PERCENT && text_is_line(path, REASON_MAX);
        json_object_set_new(alerts, key,
                            tells ? json_sprintf("%s on %s is %d%% full", path, machine,
                                                 (int)json_integer_value(percent))
                                  : json_string(""));
    }
    json_decref(disks);
}

static void add_nodes(json_t *alerts, json_t *scopes, const Instance *instance)
{
    g_auto(GStrv) env = instance_plain_environment(instance);
    g_autoptr(GPtrArray) nodes = slurm_list_nodes(env, NULL, NULL);
    if (nodes)
        json_array_append_new(scopes, json_string("node "));
    for (guint i = 0; nodes && i < nodes->len; i++) {
        const SlurmNode *node = nodes->pdata[i];
        gboolean is_out = slurm_node_is_drained(node) || g_str_has_prefix(node->state, "down");
        /* One that has just joined keeps these reasons until it reports in. */
        if (!is_out || g_strv_contains(WORDS(TARGET_NOT_JOINED, TARGET_NOT_LIVE), node->reason) ||
            !member_list_find(instance->target->members, node->name))
            continue;
        g_autofree char *key = g_strconcat("node ", node->name, NULL);
        json_object_set_new(
            alerts, key,
            json_sprintf(
                "%s is %s: %s", node->name, slurm_node_is_drained(node) ? "drained" : "down",
                text_is_line(node->reason, REASON_MAX) ? node->reason : "see 'tarn node list'"));
    }
}

/* A cause can name people's files, so it is left to `doctor`. */
static void add_chores(json_t *alerts, json_t *scopes, const Instance *instance, const Site *site)
{
    g_autoptr(GPtrArray) faults = faults_new();
    chores_check(instance, site, faults);
    json_array_append_new(scopes, json_string("chore "));
    for (guint i = 0; i < faults->len; i++) {
        const Fault *fault = faults->pdata[i];
        g_autofree char *key = g_strconcat("chore ", fault->kind, NULL);
        json_object_set_new(alerts, key, json_stringn(fault->what, strcspn(fault->what, ":\n")));
    }
}

json_t *alerts_gather(const Instance *instance, const Site *site)
{
    json_t *alerts = json_object();
    json_t *scopes = json_array();
    add_nodes(alerts, scopes, instance);
    add_chores(alerts, scopes, instance, site);
    const GPtrArray *members = instance->target->members;
    for (guint i = 0; i < members->len; i++) {
        const char *name = ((const Member *)members->pdata[i])->name;
        g_autofree char *path = g_build_filename(instance->dir, REPORTS, name, NULL);
        add_disks(alerts, scopes, name,
                  i ? json_load_file(path, 0, NULL) : alerts_own_disks(instance, site));
    }
    return json_pack("{so so}", "alerts", alerts, "scopes", scopes);
}
