#include "cluster/generation.h"

#include "base/files.h"
#include "base/process.h"
#include "base/run.h"
#include "base/words.h"
#include "render/render.h"

#include <unistd.h>

/* Where Slurm's commands look when SLURM_CONF is not set, and /etc/slurm has nothing. */
#define SYSTEM_CONF "/run/slurm/conf"
#define SYSTEM_PROFILE "/etc/profile.d/tarn.sh"

static gboolean make_directories(const Target *target, GError **error)
{
    static const struct {
        const char *path;
        int mode;
        const char *user;
    } directories[] = {
        {"munge", 0700, RENDER_MUNGE_USER},
        {"controller", 0700, RENDER_SLURM_USER},
        {"spool", 0755, NULL},
        {"log", 0700, NULL},
        {"log/steps", 0700, NULL},
        {"run/munge", 0755, RENDER_MUNGE_USER},
        {"run/database", 0700, RENDER_SLURM_USER},
        {"run/slurm", 0755, RENDER_SLURM_USER},
    };
    for (guint i = 0; i < G_N_ELEMENTS(directories); i++) {
        g_autofree char *path = target_path(target, directories[i].path);
        if (!files_make_dir(path, directories[i].mode, target_user(target, directories[i].user),
                            error))
            return FALSE;
    }
    g_autofree char *key = target_path(target, TARGET_MUNGE_KEY);
    return instance_make_key(key, error) &&
           files_give(key, target_user(target, RENDER_MUNGE_USER), error);
}

static gboolean write_files(const Site *site, const Target *target, GError **error)
{
    g_autoptr(GPtrArray) files = render_files(site, target);
    for (guint i = 0; i < files->len; i++) {
        const RenderedFile *file = files->pdata[i];
        g_autofree char *path = target_path(target, file->path);
        if (!files_write(path, file->text, file->mode, error) ||
            !files_give(path, file->user, error))
            return FALSE;
    }
    return TRUE;
}

/* A copy, so that rebuilding or removing tarn does not break running jobs. */
static gboolean copy_companion(const Target *target, const char *relative, GError **error)
{
    g_autofree char *name = g_path_get_basename(relative);
    g_autofree char *from = process_companion(name);
    g_autofree char *to = target_path(target, relative);
    return files_copy(from, to, 0755, error);
}

static gboolean install_programs(const Target *target, GError **error)
{
    g_autofree char *self = process_own_path();
    for (const char *const *name = WORDS("tarn", "sinteractive"); *name; name++) {
        g_autofree char *link = g_build_filename(target->root, TARGET_BIN, *name, NULL);
        if (!files_link(self, link, error))
            return FALSE;
    }
    return (!target->node || copy_companion(target, TARGET_HOOK, error)) &&
           (!target->loopback_only || copy_companion(target, TARGET_LOOPBACK, error));
}

/* The hook makes the directory for jobs' files, and clears what a crash left in it. */
static gboolean reset_job_dirs(const Target *target, GError **error)
{
    g_autofree char *hook = target_path(target, TARGET_HOOK);
    return run_to_end(&(Run){.argv = WORDS(hook, "--reset")}, NULL, error);
}

static gboolean publish(const Site *site, const Target *target, GError **error)
{
    for (guint i = 0; i < target->people->len; i++) {
        const Person *person = target->people->pdata[i];
        if (!person_publish(person, site, error) ||
            (target->is_head && !person_make_directories(person, site, error)))
            return FALSE;
    }
    g_autofree char *etc = target_path(target, TARGET_ETC);
    g_autofree char *profile = render_profile(site);
    return files_link(etc, SYSTEM_CONF, error) && files_write(SYSTEM_PROFILE, profile, 0644, error);
}

gboolean generation_install(const Instance *instance, const Site *site, GError **error)
{
    const Target *target = instance->target;
    return make_directories(target, error) && write_files(site, target, error) &&
           install_programs(target, error) && (!target->node || reset_job_dirs(target, error)) &&
           (target->owner || publish(site, target, error));
}

void generation_remove(const Instance *instance)
{
    const Target *target = instance->target;
    g_autofree char *run = instance_path(instance, TARGET_RUN);
    files_remove_tree(run, NULL);
    if (!target->owner) {
        unlink(SYSTEM_CONF);
        unlink(SYSTEM_PROFILE);
    }
    if (target->job_dirs) {
        g_autofree char *trash = g_build_filename(target->job_dirs, "trash", NULL);
        rmdir(trash);
        rmdir(target->job_dirs);
    }
}
