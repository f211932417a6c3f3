#include "feature/head_backup/head_backup.h"

#include "feature/backup/restic.h"
#include "feature/database/database.h"
#include "feature/database/database_files.h"
#include "feature/disk_reserve/state_disk.h"
#include "feature/history/history_backup.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/file_trees.h"
#include "lib/base/json_objects.h"
#include "lib/base/privilege.h"
#include "lib/base/walk.h"
#include "lib/base/words.h"
#include "lib/host/reserved_blocks.h"
#include "lib/service/supervisor.h"
#include "lib/site/hook_scripts.h"
#include "lib/store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define FORMAT 1
#define LABEL "backup.json"
#define STAGE "stage"
#define STORE_COPY STATE_STORE "/copy.db"
#define TIMEOUT (12 * 3600)
#define NAME_PATTERN "head-*-*.tar.gz"
#define DAY_LENGTH strlen("head-20000101")
#define NEWEST_KEPT 3
#define DAYS_KEPT 3
#define TAR_SAW_CHANGES 1
#define SAVE_LAG 6
#define STAGED_PER_PACKED 20 /* The dump is staged before it is compressed. */

gboolean head_backup_takes(const char *part)
{
    return !g_strv_contains(
        WORDS(STATE_RUN, "log", "spool", "jobs", STATE_SAMPLES, RESTIC_DIR, STAGE), part);
}

/* Slurm and tarn replace their files whole, so a hard link keeps a file's present contents. A
 * directory's files come before its subdirectories, and thus the queue before its jobs' scripts. */
static gboolean link_entry(const WalkEntry *entry, gpointer data, GError **error)
{
    int stage = *(const int *)data;
    mode_t mode = entry->status->stx_mode;
    if (entry->event == WALK_ENTER) {
        if (mkdirat(stage, entry->path, mode & 0777) < 0)
            return walk_fail(error, "copy", entry->path);
        return TRUE;
    }
    if (entry->event != WALK_FILE || !(S_ISREG(mode) || S_ISLNK(mode)) ||
        g_str_has_prefix(entry->path, STATE_STORE "/") ||
        g_str_has_prefix(entry->path, STATE_HISTORY "/"))
        return TRUE;
    if (linkat(entry->parent, entry->name, stage, entry->path, 0) < 0 && errno != ENOENT)
        return walk_fail(error, "copy", entry->path);
    return TRUE;
}

static json_t *copy_store(gpointer data, GError **error)
{
    g_autofree char *path = instance_path(data, STATE_STORE_FILE);
    g_autofree char *copy = instance_path(data, STORE_COPY);
    umask(077);
    unlink(copy);
    if (access(path, F_OK) < 0) {
        error_errno(error, "cannot read %s", path);
        return NULL;
    }
    if (!store_copy(path, copy, error))
        return NULL;
    return json_object();
}

static gboolean stage_store(const Instance *instance, int stage, GError **error)
{
    const struct passwd *account = getpwnam(USER_ACCOUNTD);
    g_autofree char *copy = instance_path(instance, STORE_COPY);
    if (account)
        json_decref(
            privilege_call(account->pw_uid, copy_store, (gpointer)instance, TIMEOUT, error));
    if (*error)
        return FALSE;
    if (renameat(AT_FDCWD, copy, stage, STATE_STORE_FILE) < 0)
        return error_errno(error, "cannot move %s", copy);
    return TRUE;
}

/* The user directory, the store and the site are from one moment, since the instance's lock is
 * held. */
static gboolean stage_state(const Instance *seen, const char *path, GError **error)
{
    g_autoptr(Instance) instance = instance_take(seen->state, INSTANCE_LOCK_TIMEOUT, error);
    if (!instance)
        return FALSE;
    if (!files_remove_tree(path, error))
        return FALSE;
    if (!files_make_dir(path, 0700, NULL, error))
        return FALSE;
    files_autoclose int from = walk_open(AT_FDCWD, instance->dir);
    files_autoclose int stage = walk_open(AT_FDCWD, path);
    g_autofree char *label_path = g_build_filename(path, LABEL, NULL);
    g_autoptr(json_t) label = json_pack("{sI}", "made", (json_int_t)clock_now());
    g_autoptr(GPtrArray) parts = files_list(instance->dir);
    for (const char *const *part = words_of(parts); *part; part++) {
        if (!head_backup_takes(*part) || g_strv_contains(WORDS(DATABASE_DIR, DATABASE_DUMP), *part))
            continue;
        if (!walk_tree(from, *part, link_entry, &stage, error))
            return FALSE;
    }
    if (!stage_store(instance, stage, error))
        return FALSE;
    return files_save_json(label_path, FORMAT, label, error);
}

/* A change to the cluster restarts MariaDB, so a second attempt holds the instance's lock to keep
 * changes out. */
static gboolean stage_accounting(const Instance *seen, const char *stage, GError **error)
{
    g_autofree char *path = g_build_filename(stage, DATABASE_DUMP, NULL);
    if (database_dump(seen, path, NULL))
        return TRUE;
    g_autoptr(Instance) instance = instance_take(seen->state, INSTANCE_LOCK_TIMEOUT, error);
    if (!instance)
        return FALSE;
    return database_dump(instance, path, error);
}

static gboolean stage_outside(const Instance *instance, const Site *site, const char *stage,
                              GError **error)
{
    const char *named[] = {instance->machine->site_file,
                           site->backup.password_file,
                           site->backup.environment_file,
                           site->mail.password_file,
                           site->mail.webhook,
                           site->portal.certificate,
                           site->portal.key};
    g_autoptr(GPtrArray) paths = files_match("/etc/ssh/ssh_host_*_key{,.pub}");
    for (guint i = 0; i < G_N_ELEMENTS(named); i++)
        if (named[i] && *named[i] == '/' && g_file_test(named[i], G_FILE_TEST_IS_REGULAR))
            words_add(paths, "%s", named[i]);
    hook_scripts_list_files(site, instance->machine->site_file, paths);
    for (const char *const *path = words_of(paths); *path; path++) {
        g_autofree char *copy = g_build_filename(stage, HEAD_BACKUP_OUTSIDE, *path, NULL);
        struct stat status = {0};
        stat(*path, &status);
        if (!files_copy(*path, copy, (int)(status.st_mode & 0644), error))
            return FALSE;
    }
    return TRUE;
}

/* tar reports a file as changed if it loses its other hard link meanwhile, so that status is
 * accepted. */
static gboolean pack(const char *stage, int fd, GError **error)
{
    int status = -1;
    g_autoptr(GError) failure = NULL;
    Run run = {.argv = WORDS("nice", "tar", "--create", "--use-compress-program=gzip -1",
                             "--sort=name", "--directory", stage, "."),
               .sink = fd,
               .status = &status,
               .timeout = TIMEOUT};
    if (!run_to_end(&run, NULL, &failure) && status != TAR_SAW_CHANGES)
        return error_fail(error, "%s", failure->message);
    if (fsync(fd) < 0)
        return error_errno(error, "cannot write the backup");
    return TRUE;
}

/* Keeps the newest few backups, and the last backup of each of a few earlier days. Deletes the
 * others. */
static void delete_expired(const char *directory, const char *newest)
{
    g_autoptr(GPtrArray) names = files_list(directory);
    const char *kept = newest;
    guint count = 0;
    guint days = 0;
    for (guint i = names->len; i-- > 0;) {
        const char *name = names->pdata[i];
        g_autofree char *path = g_build_filename(directory, name, NULL);
        if (!g_pattern_match_simple(NAME_PATTERN, name) || g_str_equal(name, newest))
            continue;
        count++;
        if (count < NEWEST_KEPT) {
            kept = name;
        } else if (strncmp(name, kept, DAY_LENGTH) != 0 && days < DAYS_KEPT) {
            days++;
            kept = name;
        } else {
            unlink(path);
        }
    }
}

/* The controller saves a change at once, but no sooner than 5 s after its last save. */
static void await_queue(const Instance *instance)
{
    g_autofree char *queue = instance_path(instance, "controller/job_state");
    gint64 age = files_age(queue);
    if (age < SAVE_LAG && supervisor_service_is_ready(instance, SERVICE_SLURMCTLD))
        sleep(SAVE_LAG - age);
}

/* On a full disk, a large backup would take the space that is reserved for the services. */
static gboolean check_room(const Instance *instance, GError **error)
{
    g_autofree char *latest = g_build_filename(instance->state, HEAD_BACKUP_LATEST, NULL);
    struct stat last;
    struct statvfs disk;
    if (!state_disk_is_full(instance) || stat(latest, &last) < 0 || statvfs(latest, &disk) < 0)
        return TRUE;
    guint64 room = (guint64)disk.f_bavail * disk.f_frsize + reserved_blocks_left(instance->machine);
    if (room / STAGED_PER_PACKED <= (guint64)last.st_size)
        return error_fail(error, "the disk of %s is full; free some space", instance->state);
    return TRUE;
}

static gboolean stage_and_pack(const Instance *instance, const Site *site, const char *stage,
                               int fd, GError **error)
{
    if (!stage_state(instance, stage, error))
        return FALSE;
    if (!stage_accounting(instance, stage, error))
        return FALSE;
    history_backup_stage(instance, stage);
    if (!stage_outside(instance, site, stage, error))
        return FALSE;
    return pack(stage, fd, error);
}

static gboolean write_archive(const Instance *instance, const Site *site, int fd, GError **error)
{
    if (!check_room(instance, error))
        return FALSE;
    /* Opening restic makes the key of people's backups, which must be in the head's backup before
     * it is first used. A fault in their settings is for those backups to report. */
    g_autoptr(Restic) restic = restic_open(site, instance->machine, NULL);
    await_queue(instance);
    g_autofree char *stage = instance_path(instance, STAGE);
    gboolean is_made = stage_and_pack(instance, site, stage, fd, error);
    files_remove_tree(stage, NULL);
    return is_made;
}

char *head_backup_add(const char *directory, const char *draft, gint64 made, GError **error)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(made);
    if (!time) {
        error_fail(error, "%s has no valid time", draft);
        return NULL;
    }
    g_autofree char *name = g_date_time_format(time, "head-%Y%m%d-%H%M%S.tar.gz");
    g_autofree char *final = g_build_filename(directory, name, NULL);
    g_autofree char *latest = g_build_filename(directory, HEAD_BACKUP_LATEST_NAME, NULL);
    if (rename(draft, final) < 0) {
        error_errno(error, "cannot make %s", final);
        return NULL;
    }
    if (!files_link(name, latest, error))
        return NULL;
    delete_expired(directory, name);
    return g_steal_pointer(&final);
}

char *head_backup_make(const Instance *instance, const Site *site, GError **error)
{
    g_autofree char *directory = g_build_filename(instance->state, HEAD_BACKUP_DIR, NULL);
    g_autofree char *draft = g_build_filename(directory, "unfinished.tar.gz", NULL);
    if (!files_make_dir(directory, 0700, NULL, error))
        return NULL;
    files_autoclose int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0) {
        error_errno(error, "cannot write %s", draft);
        return NULL;
    }
    char *path = NULL;
    if (write_archive(instance, site, fd, error))
        path = head_backup_add(directory, draft, clock_now(), error);
    unlink(draft);
    return path;
}

int head_backup_make_unnamed(const Instance *instance, const Site *site, GError **error)
{
    g_autofree char *path = g_build_filename(instance->state, ".backup-XXXXXX", NULL);
    files_autoclose int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0) {
        error_errno(error, "cannot make a file in %s", instance->state);
        return -1;
    }
    unlink(path);
    if (!write_archive(instance, site, fd, error))
        return -1;
    return g_steal_fd(&fd);
}

static char *find_instance(const char *top)
{
    for (const char *const *inner = WORDS(".", "cluster", "tarn/cluster"); *inner; inner++) {
        g_autofree char *record = g_build_filename(top, *inner, "machine.json", NULL);
        if (access(record, F_OK) == 0)
            return g_build_filename(top, *inner, NULL);
    }
    return NULL;
}

/* Returns the backup's time, or 0 on failure. Only a copy that was made by cp or tar has no
 * label. */
static gint64 read_label(const char *into, GError **error)
{
    g_autofree char *path = g_build_filename(into, LABEL, NULL);
    g_autofree char *queue = g_build_filename(into, "controller/job_state", NULL);
    struct stat status;
    if (access(path, F_OK) < 0)
        return stat(queue, &status) == 0 ? status.st_mtime : clock_now();
    g_autoptr(json_t) label = files_load_json(path, FORMAT, error);
    unlink(path);
    return label ? MAX(object_number(label, "made"), 1) : 0;
}

/* Neither tar nor cp keeps an owner or a set-id bit here, or follows a link in what it reads. */
gint64 head_backup_unpack(const char *source, const char *into, GError **error)
{
    g_autofree char *opened = g_build_filename(into, STAGE, NULL);
    gboolean is_packed = !g_file_test(source, G_FILE_TEST_IS_DIR);
    if (access(source, R_OK) < 0) {
        error_errno(error, "cannot read %s", source);
        return 0;
    }
    if (!files_make_dir(into, 0700, NULL, error))
        return 0;
    if (!files_make_dir(opened, 0700, NULL, error))
        return 0;
    if (is_packed &&
        !run_system(WORDS("tar", "--extract", "--no-same-owner", "--force-local",
                          "--no-same-permissions", "--file", source, "--directory", opened),
                    TIMEOUT, NULL, error)) {
        g_prefix_error(error, "%s is damaged, or no backup: ", source);
        return 0;
    }
    g_autofree char *from = find_instance(is_packed ? opened : source);
    if (!from)
        return error_fail(error, "%s is no backup of a head: it has no machine.json", source);
    g_autoptr(GPtrArray) argv =
        words_split(is_packed ? "mv" : "cp --recursive --preserve=timestamps", " ");
    words_extend(argv, WORDS("--target-directory", into, "--"));
    g_autoptr(GPtrArray) parts = files_list(from);
    for (const char *const *part = words_of(parts); *part; part++)
        if (head_backup_takes(*part))
            words_add(argv, "%s/%s", from, *part);
    if (!run_system(words_of(argv), TIMEOUT, NULL, error))
        return 0;
    if (!files_remove_tree(opened, error))
        return 0;
    return read_label(into, error);
}
