#include "feature/alerts/disk_health.h"

#include "lib/host/disk_faults.h"

/* This has a file for each kind of fault, with what this machine last found. */
#define OWN_DIR "run/disk-health/own"
#define MEMBERS_DIR "run/disk-health/members"
#define FAULTS_MAX 256

static const struct {
    const char *kind;
    json_t *(*find)(void);
    gint64 pause; /* seconds */
    const char *over;
} checks[] = {
    {"disk-failing", disk_faults_of_disks, 1800, "is no longer failing, or has been taken out"},
    {"raid", disk_faults_of_md, 30, "is no longer degraded"},
    {"zfs", disk_faults_of_zfs, 60, "is no longer degraded"},
    {"btrfs", disk_faults_of_btrfs, 60, "is no longer degraded"},
};

void disk_health_check_own(const Instance *instance)
{
    for (guint i = 0; i < G_N_ELEMENTS(checks); i++) {
        g_autofree char *path = g_build_filename(instance->dir, OWN_DIR, checks[i].kind, NULL);
        if (files_age(path) < checks[i].pause)
            continue;
        g_autoptr(json_t) faults = checks[i].find();
        g_autofree char *text = faults ? json_dumps(faults, JSON_COMPACT) : NULL;
        files_write(path, text ? text : "", 0644, NULL);
    }
}

json_t *disk_health_describe_own(const Instance *instance)
{
    json_t *found = json_object();
    for (guint i = 0; i < G_N_ELEMENTS(checks); i++) {
        g_autofree char *path = g_build_filename(instance->dir, OWN_DIR, checks[i].kind, NULL);
        json_object_set_new(found, checks[i].kind, json_load_file(path, 0, NULL));
    }
    return found;
}

void disk_health_note(const Instance *instance, const char *name, const json_t *found)
{
    g_autofree char *path = g_build_filename(instance->dir, MEMBERS_DIR, name, NULL);
    g_autofree char *text = json_is_object(found) ? json_dumps(found, JSON_COMPACT) : NULL;
    if (text)
        files_update(path, text, 0644, NULL, NULL);
}

static void raise_fault(json_t *conditions, ConditionKey key, const json_t *fault, const char *over)
{
    const char *subject = object_text(fault, "subject");
    g_autofree char *text =
        g_strdup_printf("%s on %s %s", subject, key.machine, object_text(fault, "fault"));
    g_autofree char *news = g_strdup_printf("%s on %s %s", subject, key.machine, over);
    conditions_raise(conditions, key, text, object_text(fault, "remedy"), news);
}

void disk_health_judge(json_t *conditions, const char *machine, const json_t *found)
{
    for (guint i = 0; i < G_N_ELEMENTS(checks); i++) {
        json_t *faults = json_object_get(found, checks[i].kind);
        if (!json_is_object(faults) || json_object_size(faults) > FAULTS_MAX)
            continue;
        g_autoptr(GPtrArray) raised = conditions_list(conditions, checks[i].kind, machine);
        for (const char *const *name = words_of(raised); *name; name++)
            if (!json_object_get(faults, *name))
                conditions_clear(conditions, (ConditionKey){checks[i].kind, machine, *name});
        const char *name = NULL;
        json_t *fault = NULL;
        json_object_foreach (faults, name, fault)
            if (json_is_object(fault))
                raise_fault(conditions, (ConditionKey){checks[i].kind, machine, name}, fault,
                            checks[i].over);
    }
}

void disk_health_judge_all(const Instance *instance, json_t *conditions)
{
    const Machine *machine = instance->machine;
    g_autoptr(json_t) own = disk_health_describe_own(instance);
    disk_health_judge(conditions, machine->name, own);
    for (guint i = 1; i < machine->members->len; i++) {
        const char *name = ((const Member *)machine->members->pdata[i])->name;
        g_autofree char *path = g_build_filename(instance->dir, MEMBERS_DIR, name, NULL);
        g_autoptr(json_t) found = json_load_file(path, 0, NULL);
        disk_health_judge(conditions, name, found);
    }
}
