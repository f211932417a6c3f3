#include "cluster/install_files.h"

#include "feature/jobdir/jobdir.h"
#include "feature/portal/portal.h"
#include "feature/software/lmod.h"
#include "lib/base/file_trees.h"
#include "lib/base/files.h"
#include "lib/base/process.h"
#include "lib/base/run.h"
#include "lib/base/words.h"
#include "lib/render/render.h"
#include "lib/render/rendered_file.h"
#include "lib/service/supervisor.h"
#include "lib/state/programs.h"
#include "lib/state/runtime_copy.h"

#include <string.h>
#include <unistd.h>

#define RESET_FILE "run/job-dirs"

static gboolean make_directories(const Machine *machine, GError **error)
{
    const struct {
        const char *path;
        int mode;
        const char *user;
    } directories[] = {
        {"munge", 0700, USER_MUNGE},
        {"controller", 0700, USER_SLURM},
        {"spool", 0755, NULL},
        {"log", 0700, NULL},
        {"log/steps", 0700, NULL},
        {"run/munge", 0755, USER_MUNGE},
        {"run/database", 0700, USER_SLURM},
        {"run/slurm", 0755, USER_SLURM},
        {"run/steward", 0750, USER_AGENT_SSHD},
        {"run/desk", 0755, NULL},
        {STATE_GPU_JOBS, 0700, NULL},
        {STATE_ENDED_GPU_JOBS, 0700, NULL},
        {"run/gate", 0755, USER_ACCOUNTD},
        {STATE_SAMPLES, 0700, NULL},
        {machine->is_head ? STATE_HISTORY : NULL, 0700, USER_ACCOUNTD},
        /* The rest are for the head of a shared cluster. */
        {machine->is_head && machine->platform->has_other_users ? STATE_STORE : NULL, 0700,
         USER_ACCOUNTD},
        {STATE_RESERVE, 0755, USER_SLURM},
    };
    for (guint i = 0; i < G_N_ELEMENTS(directories) && directories[i].path; i++) {
        g_autofree char *path = machine_path(machine, directories[i].path);
        if (!files_claim_dir(path, directories[i].mode, machine_user(machine, directories[i].user),
                             error))
            return FALSE;
    }
    g_autofree char *key = machine_path(machine, STATE_MUNGE_KEY);
    if (access(key, F_OK) != 0 && !instance_make_key(key, error))
        return FALSE;
    return files_give(key, machine_user(machine, USER_MUNGE), error);
}

static gboolean make_proxy_key(const Machine *machine, GError **error)
{
    g_autofree char *path = machine_path(machine, STATE_PROXY_KEY);
    if (!files_make_secret(path, error))
        return FALSE;
    return files_give(path, USER_PROXY, error);
}

/* Removes the module files of software trees that the site no longer has under those names. */
static void remove_old_modules(const GPtrArray *files, const Machine *machine)
{
    g_autofree char *pattern =
        machine_path(machine, STATE_SOFTWARE "/modules/{,*/,*/*/,*/*/*/}*.lua");
    g_autoptr(GPtrArray) paths = files_match(pattern);
    for (const char *const *path = words_of(paths); *path; path++) {
        gboolean is_wanted = FALSE;
        for (guint i = 0; i < files->len; i++)
            is_wanted =
                is_wanted || g_str_has_suffix(*path, ((const RenderedFile *)files->pdata[i])->path);
        if (!is_wanted)
            unlink(*path);
    }
}

static gboolean write_inputs(const GPtrArray *files, Service service, const Machine *machine,
                             GError **error)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_autoptr(GChecksum) settings = g_checksum_new(G_CHECKSUM_SHA256);
    for (guint i = 0; i < files->len; i++) {
        const RenderedFile *file = files->pdata[i];
        gboolean is_script = g_str_has_prefix(file->path, STATE_SERVICES);
        if (service_reads(service, file->path))
            g_checksum_update(is_script ? sum : settings, (const guchar *)file->text, -1);
    }
    g_autofree char *runtime = runtime_id();
    g_checksum_update(sum, (const guchar *)runtime, runtime ? -1 : 0);
    g_autofree char *key_file = machine_path(machine, STATE_MUNGE_KEY);
    g_autofree char *key = NULL;
    gsize length = 0;
    /* slurmd reports in as it starts, so a restart makes up for what it missed while the keys
     * differed. */
    if (service_has(service, SERVICE_READS_MUNGE_KEY) &&
        g_file_get_contents(key_file, &key, &length, NULL))
        g_checksum_update(sum, (const guchar *)key, (gssize)length);
    g_autofree char *path = g_build_filename(machine->root, STATE_SERVICES, service_name(service),
                                             SUPERVISOR_INPUTS, NULL);
    g_autofree char *text =
        g_strjoin(" ", g_checksum_get_string(sum), g_checksum_get_string(settings), NULL);
    return files_write(path, text, 0644, error);
}

static gboolean write_files(const Site *site, const Machine *machine, GError **error)
{
    g_autoptr(GPtrArray) files = render_files(site, machine);
    for (guint i = 0; i < files->len; i++) {
        const RenderedFile *file = files->pdata[i];
        g_autofree char *path = machine_path(machine, file->path);
        if (!files_write(path, file->text, file->mode, error))
            return FALSE;
        if (!files_give(path, file->user, error))
            return FALSE;
    }
    remove_old_modules(files, machine);
    for (Service service = 0; service < SERVICE_COUNT; service++)
        if (service_info(service)->is_installed_on(machine) &&
            !write_inputs(files, service, machine, error))
            return FALSE;
    return TRUE;
}

static gboolean copy_program(const Machine *machine, const char *name, GError **error)
{
    g_autofree char *from = process_companion(name);
    g_autofree char *to = program_path(machine, name);
    if (g_str_equal(from, to))
        return TRUE;
    return files_copy(from, to, 0755, error);
}

/* A personal cluster links to the tarn command, and a shared one has a copy of that too. */
static gboolean install_programs(const Machine *machine, GError **error)
{
    for (const Program *program = programs; program->name; program++)
        if (program->is_needed_on(machine) && !copy_program(machine, program->name, error))
            return FALSE;
    if (machine_is_shared(machine) && !copy_program(machine, "tarn", error))
        return FALSE;
    g_autofree char *tarn =
        machine->platform->manages_host ? program_path(machine, "tarn") : process_own_path();
    for (const char *const *name = WORDS("tarn", PROGRAM_ALIASES, PROGRAM_COMMON_NAMES); *name;
         name++) {
        g_autofree char *link = g_build_filename(machine->root, STATE_BIN, *name, NULL);
        if (!files_link(tarn, link, error))
            return FALSE;
    }
    return TRUE;
}

/* The hook makes the directory for jobs' files, and clears what a crash left in it. This happens
 * only the first time after a boot or a `down`, when no job can be using the directory. */
static gboolean reset_job_dirs(const Machine *machine, GError **error)
{
    g_autofree char *hook = machine_path(machine, STATE_HOOK);
    g_autofree char *boot = files_peek("/proc/sys/kernel/random/boot_id");
    g_autofree char *occasion = g_strjoin(" ", machine->job_dirs, boot, NULL);
    g_autofree char *path = machine_path(machine, RESET_FILE);
    g_autofree char *last = files_peek(path);
    if (g_strcmp0(last, occasion) == 0)
        return TRUE;
    g_autofree char *disk = g_path_get_dirname(machine->job_dirs);
    g_autofree char *metered = machine_path(machine, STATE_GPU_JOBS);
    g_mkdir_with_parents(disk, 0755);
    if (!files_remove_tree(metered, error))
        return FALSE;
    if (!files_make_dir(metered, 0700, NULL, error))
        return FALSE;
    if (!run_to_end(&(Run){.argv = WORDS(hook, "--reset")}, NULL, error))
        return FALSE;
    return files_write(path, occasion, 0644, error);
}

gboolean install_files_install(const Instance *instance, const Site *site, GError **error)
{
    const Machine *machine = instance->machine;
    if (!make_directories(machine, error))
        return FALSE;
    if (!runtime_copy_install(machine, error))
        return FALSE;
    if (machine->has_proxy && !make_proxy_key(machine, error))
        return FALSE;
    if (!lmod_install(machine, error))
        return FALSE;
    if (!install_programs(machine, error))
        return FALSE;
    if (!write_files(site, machine, error))
        return FALSE;
    if (machine->portal_port && !portal_install(instance, error))
        return FALSE;
    if (!machine->node)
        return TRUE;
    if (!reset_job_dirs(machine, error))
        return FALSE;
    jobdir_probe(machine);
    return TRUE;
}

void install_files_remove(const Instance *instance)
{
    const Machine *machine = instance->machine;
    g_autofree char *run = instance_path(instance, STATE_RUN);
    files_remove_tree(run, NULL);
    if (machine->job_dirs) {
        g_autofree char *trash = g_build_filename(machine->job_dirs, "trash", NULL);
        g_autofree char *ended = g_build_filename(machine->job_dirs, JOBDIR_ENDED, NULL);
        rmdir(trash);
        rmdir(ended);
        rmdir(machine->job_dirs);
    }
}
