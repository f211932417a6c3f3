#include "feature/history/history_backup.h"

#include "lib/base/error.h"
#include "lib/base/privilege.h"
#include "lib/base/words.h"
#include "lib/history/history_file.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define COPY STATE_HISTORY "/copy.db"
#define TIMEOUT 600
/* Backups are made every hour and sent to two members, so the detail is limited. */
#define ROWS 100000

static void remove_copy(const Instance *instance)
{
    for (const char *const *name = WORDS(COPY, COPY "-wal", COPY "-shm"); *name; name++) {
        g_autofree char *path = instance_path(instance, *name);
        unlink(path);
    }
}

static json_t *make_copy(gpointer instance, GError **error)
{
    g_autofree char *path = instance_path(instance, STATE_HISTORY_FILE);
    g_autofree char *copy = instance_path(instance, COPY);
    umask(077);
    return history_file_copy(path, copy, ROWS, error) ? json_object() : NULL;
}

static gboolean stage_copy(const Instance *instance, uid_t owner, const char *stage, GError **error)
{
    g_autoptr(json_t) made = privilege_call(owner, make_copy, (gpointer)instance, TIMEOUT, error);
    if (!made)
        return FALSE;
    g_autofree char *copy = instance_path(instance, COPY);
    g_autofree char *staged = g_build_filename(stage, STATE_HISTORY_FILE, NULL);
    if (rename(copy, staged) < 0)
        return error_errno(error, "cannot move %s", copy);
    return TRUE;
}

void history_backup_stage(const Instance *instance, const char *stage)
{
    g_autofree char *directory = instance_path(instance, STATE_HISTORY);
    struct stat status;
    if (!instance_has(instance, STATE_HISTORY_FILE) || stat(directory, &status) < 0)
        return;
    g_autoptr(GError) error = NULL;
    remove_copy(instance);
    if (!stage_copy(instance, status.st_uid, stage, &error))
        g_warning("the backup is made without the history of figures: %s", error->message);
    remove_copy(instance);
}
