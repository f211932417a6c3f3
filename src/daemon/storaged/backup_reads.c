#include "daemon/storaged/backup_reads.h"

#include "feature/backup/backup.h"
#include "feature/backup/restic.h"
#include "feature/backup/restore_reader.h"
#include "lib/archive/access_rights.h"
#include "lib/archive/archive_types.h"
#include "lib/archive/pack.h"
#include "lib/base/error.h"
#include "lib/base/wait.h"

#include <grp.h>
#include <limits.h>

/* Each restic holds the repository's index in memory. */
#define READERS_AT_ONCE 4

typedef struct {
    int user_lock;
    int reader_lock;
    Restic *restic;
} Repository;

static void repository_close(Repository *repository)
{
    g_clear_pointer(&repository->restic, restic_free);
    files_close(&repository->reader_lock);
    files_close(&repository->user_lock);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Repository, repository_close)

/* Waits for one of the READERS_AT_ONCE locks. Returns its descriptor, or -1. */
static int lock_reader(const StoragedCall *call, GError **error)
{
    for (Wait wait = wait_begin(STORAGED_LOCK_TIMEOUT); wait_again(&wait);) {
        for (guint i = 0; i < READERS_AT_ONCE; i++) {
            g_autofree char *name = g_strdup_printf("reader-%u", i);
            int lock = storage_context_lock(call->instance->machine, name, 0, NULL);
            if (lock >= 0)
                return lock;
        }
    }
    error_set(error, "others have been restoring for half an hour; try again later");
    return -1;
}

static gboolean repository_open(const StoragedCall *call, Repository *repository, GError **error)
{
    *repository = (Repository){.user_lock = -1, .reader_lock = -1};
    if (!site_has_backups(call->storage.site))
        return error_fail(error, "this site makes no backups");
    repository->user_lock = storaged_lock_user(call, error);
    if (repository->user_lock < 0)
        return FALSE;
    repository->reader_lock = lock_reader(call, error);
    if (repository->reader_lock < 0)
        return FALSE;
    repository->restic = restic_open(call->storage.site, call->instance->machine, error);
    if (!repository->restic) {
        error_recode(error, TARN_ERROR_RESTIC);
        return FALSE;
    }
    return TRUE;
}

/* Sets ERROR from CAUSE, and returns NULL. restic's own messages can name the repository with its
 * password, so only root sees them. */
static json_t *explain_failure(const StoragedCall *call, const Restic *restic, const GError *cause,
                               GError **error)
{
    gboolean is_from_restic = error_is(cause, TARN_ERROR_RESTIC);
    if (is_from_restic && restic && !backup_knows(restic, call->instance->machine))
        error_set(error, "there is no backup yet");
    else if (is_from_restic && call->user->uid != 0)
        error_set(error, "the backups cannot be read now; an administrator who tries it sees why");
    else
        g_propagate_error(error, g_error_copy(cause));
    return NULL;
}

json_t *backup_reads_list(const StoragedCall *call, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_auto(Repository) repository;
    if (!repository_open(call, &repository, &cause))
        return explain_failure(call, NULL, cause, error);
    json_t *backups = restic_snapshots(repository.restic, NULL, &cause);
    if (!backups)
        return explain_failure(call, repository.restic, cause, error);
    return json_pack("{so}", "backups", backups);
}

static la_ssize_t write_frame(G_GNUC_UNUSED ArchiveWriter *writer, G_GNUC_UNUSED void *data,
                              const void *bytes, size_t length)
{
    return rpc_write_frame(bytes, length) ? (la_ssize_t)length : -1;
}

static json_t *read_path(const StoragedCall *call, const char *path, gint64 at, gboolean sends,
                         GError **error)
{
    g_autofree gid_t *groups = g_new(gid_t, NGROUPS_MAX);
    Credentials who = {call->user->uid, groups, NGROUPS_MAX};
    g_autofree char *given = g_uri_unescape_string(path, NULL);
    if (!given || getgrouplist(call->user->name, call->gid, groups, &who.count) < 0) {
        g_set_error(error, TARN_ERROR, TARN_ERROR_INVALID, "the request is malformed");
        return NULL;
    }
    g_autoptr(GError) cause = NULL;
    g_auto(Repository) repository;
    if (!repository_open(call, &repository, &cause))
        return explain_failure(call, NULL, cause, error);
    g_autofree char *canonical = g_canonicalize_filename(given, "/");
    g_autoptr(ArchiveWriter) writer = sends ? pack_writer_new() : NULL;
    if (writer)
        archive_write_open(writer, NULL, NULL, write_frame, NULL);
    json_t *reply = restore_reader_read(repository.restic, &who, canonical,
                                        call->storage.user_directory, at, writer, &cause);
    if (reply)
        return reply;
    if (writer)
        archive_write_fail(writer);
    return explain_failure(call, repository.restic, cause, error);
}

json_t *backup_reads_send(const StoragedCall *call, const char *path, gint64 at, GError **error)
{
    return read_path(call, path, at, TRUE, error);
}

json_t *backup_reads_list_directory(const StoragedCall *call, const char *path, gint64 at,
                                    GError **error)
{
    return read_path(call, path, at, FALSE, error);
}
