#include "cluster/capabilities.h"

#include "base/error.h"
#include "base/words.h"
#include "cluster/alias.h"
#include "cluster/hardware.h"
#include "cluster/ports.h"

#include <linux/magic.h>
#include <pwd.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

static gboolean is_mounted(const char *path, long type)
{
    struct statfs status;
    return statfs(path, &status) == 0 && status.f_type == type && access(path, W_OK) == 0;
}

Cgroups capabilities_cgroups(void)
{
    if (is_mounted("/sys/fs/cgroup", CGROUP2_SUPER_MAGIC))
        return CGROUPS_V2;
    for (const char *const *name = CAPABILITIES_CONTROLLERS_V1; *name; name++) {
        g_autofree char *path = g_strconcat("/sys/fs/cgroup/", *name, NULL);
        if (!is_mounted(path, CGROUP_SUPER_MAGIC))
            return CGROUPS_NONE;
    }
    return CGROUPS_V1;
}

/* Asks /etc/hosts alone: an answer from DNS could be slow, and could change. */
static gboolean name_is_loopback(void)
{
    g_autofree char *hosts = NULL;
    if (!g_file_get_contents("/etc/hosts", &hosts, NULL, NULL))
        return FALSE;
    g_autoptr(GPtrArray) lines = words_split(hosts, "\n");
    gboolean found = FALSE;
    for (guint i = 0; i < lines->len; i++) {
        char *line = lines->pdata[i];
        *strchrnul(line, '#') = '\0';
        g_autoptr(GPtrArray) fields = words_split(line, " \t\r");
        if (!words_contain(fields, g_get_host_name()))
            continue;
        if (!g_str_equal(fields->pdata[0], "127.0.0.1"))
            return FALSE;
        found = TRUE;
    }
    return found;
}

static char *own_user_name(GError **error)
{
    const struct passwd *account = getpwuid(geteuid());
    if (!account)
        error_fail(error, "user id %u has no name here, and Slurm needs one", geteuid());
    else if (!g_regex_match_simple("^[A-Za-z0-9_][A-Za-z0-9_.@-]*$", account->pw_name, 0, 0))
        error_fail(error, "Slurm's configuration cannot hold the user name '%s'", account->pw_name);
    else
        return g_strdup(account->pw_name);
    return NULL;
}

static char *personal_job_dirs(const Instance *instance, const NodeGroup *group, GPtrArray *notes)
{
    if (!g_str_equal(group->local_disk, SITE_DEFAULT_LOCAL_DISK)) {
        if (access(group->local_disk, W_OK) == 0)
            return g_strdup_printf("%s/tarn-%s", group->local_disk, instance->id);
        words_add(notes, "you cannot write to %s, so $SLURM_TMPDIR is in the state directory",
                  group->local_disk);
    }
    return target_path(instance->target, "jobs");
}

gboolean capabilities_find_personal(Instance *instance, Site *site, GPtrArray *notes,
                                    GError **error)
{
    g_autoptr(Target) previous = g_steal_pointer(&instance->target);
    g_autoptr(Hardware) hardware = hardware_probe();
    NodeGroup *group = site->groups->pdata[0];
    hardware_fit(hardware, group, notes);

    Target *target = instance->target = target_new();
    target->head = g_strdup("localhost");
    target->is_head = TRUE;
    target->node = g_strdup(group->hosts->pdata[0]);
    target->loopback_only = TRUE;
    target->name_is_loopback = name_is_loopback();
    target->binds_cores = hardware->is_regular && group->cores == hardware->cores;
    for (guint i = 0; i < group->gpus; i++)
        words_add(target->gpu_files, "%s", words_of(hardware->gpus.files)[i]);

    guint ports = 0;
    if (!(target->owner = own_user_name(error)) ||
        !(target->root = alias_make(instance, target->node, error)) ||
        !(ports = ports_find_free(3, previous ? previous->controller_port : 0, error)))
        return FALSE;
    target->controller_port = ports;
    target->node_port = ports + 1;
    target->accounting_port = ports + 2;
    target->job_dirs = personal_job_dirs(instance, group, notes);
    return TRUE;
}

gboolean capabilities_find_shared(Instance *instance, const Site *site, GError **error)
{
    Target *target = instance->target;
    const Node *node = target->node ? site_find_node(site, target->node) : NULL;
    if (target->node && !node)
        return error_fail(error, "this machine is the node %s, which the site file does not have",
                          target->node);
    g_free(target->root);
    target->root = g_strdup(instance->dir);
    target->cgroups = capabilities_cgroups();
    g_free(target->job_dirs);
    target->job_dirs = node ? g_build_filename(node->group->local_disk, "tarn", NULL) : NULL;
    return TRUE;
}
