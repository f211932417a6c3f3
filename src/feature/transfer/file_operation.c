#include "feature/transfer/file_operation.h"

#include "lib/archive/archive_file.h"
#include "lib/base/error.h"
#include "lib/base/files.h"
#include "lib/base/run.h"
#include "lib/base/text.h"
#include "lib/base/walk.h"
#include "lib/base/words.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LOSSES_SHOWN 5
#define COMPLAINT_MAX 1000

static gboolean fail_as_cancelled(GError **error)
{
    return error_of_kind(error, TARN_ERROR_INTERRUPTED,
                         "it was cancelled, and nothing has changed");
}

gboolean file_operation_check(const FileOperation *operation, GError **error)
{
    g_autofree char *from_parent = g_path_get_dirname(operation->from);
    g_autofree char *to_parent = g_path_get_dirname(operation->to);
    struct stat status;
    if (lstat(operation->from, &status) < 0)
        return walk_fail(error, "read", operation->from);
    g_autofree char *real_from = S_ISDIR(status.st_mode) ? realpath(operation->from, NULL) : NULL;
    g_autofree char *real_to = realpath(to_parent, NULL);
    if (!real_to || access(real_to, W_OK | X_OK) < 0)
        return walk_fail(error, "write in", to_parent);
    if (real_from && files_is_within(real_to, real_from))
        return error_fail(error, "a folder cannot go inside itself");
    g_autofree char *shown = text_show(operation->to);
    if (lstat(operation->to, &status) == 0)
        return error_of_kind(error, TARN_ERROR_CONFLICT,
                             "%s exists already; choose another name, or delete that first", shown);
    if (operation->kind == FILE_OPERATION_MOVE && access(from_parent, W_OK) < 0)
        return walk_fail(error, "take anything out of", from_parent);
    if (operation->kind == FILE_OPERATION_MOVE && g_str_equal(operation->from, g_get_home_dir()))
        return error_of_kind(error, TARN_ERROR_DENIED, "a whole home cannot be moved");
    return TRUE;
}

typedef struct {
    const FileOperation *operation;
    gsize bytes;
    guint64 fingerprint; /* It changes when any entry does. */
} Survey;

static gboolean survey_entry(const WalkEntry *entry, gpointer data, GError **error)
{
    Survey *survey = data;
    const struct statx *status = entry->status;
    g_autofree char *shown = entry->event == WALK_MOUNT ? text_show(entry->path) : NULL;
    if (shown)
        return error_fail(error, "%s is another file system; copy that by itself", shown);
    if (g_atomic_int_get(&survey->operation->is_cancelled))
        return fail_as_cancelled(error);
    if (S_ISREG(status->stx_mode))
        survey->bytes += status->stx_size;
    survey->fingerprint += (status->stx_ino | 1) * (status->stx_ctime.tv_sec * G_USEC_PER_SEC +
                                                    status->stx_ctime.tv_nsec + status->stx_size);
    return TRUE;
}

/* Returns the bytes that a process has written. */
static gsize count_written(GPid pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/io", pid);
    g_autofree char *text = files_peek(path);
    const char *line = text ? strstr(text, "wchar: ") : NULL;
    return line ? text_number(line + strlen("wchar: ")) : 0;
}

static gboolean copy_to(FileOperation *operation, const char *part, GError **error)
{
    const char *kept = operation->kind == FILE_OPERATION_MOVE ? "--preserve=timestamps,links,xattr"
                                                              : "--preserve=timestamps,links";
    g_auto(GStrv) env = run_system_environment();
    Running *cp = run_start(
        &(Run){.argv = WORDS("cp", "-RPT", kept, "--", operation->from, part), .env = env}, error);
    if (!cp)
        return FALSE;
    while (!run_await(cp, 1)) {
        g_atomic_pointer_set(&operation->done, count_written(run_pid(cp)));
        if (g_atomic_int_get(&operation->is_cancelled))
            kill(run_pid(cp), SIGKILL);
    }
    g_autoptr(GError) failure = NULL;
    gboolean is_copied = run_finish(cp, NULL, &failure);
    if (g_atomic_int_get(&operation->is_cancelled))
        return fail_as_cancelled(error);
    if (is_copied)
        return TRUE;
    g_autoptr(GString) said =
        g_string_new_len(failure->message, (gssize)strcspn(failure->message, "\n"));
    g_string_replace(said, "cp failed: cp: ", "", 1);
    g_string_replace(said, part, operation->to, 0);
    g_autofree char *shown = text_excerpt(said->str, COMPLAINT_MAX);
    return error_fail(error, "%s. Nothing has changed", shown);
}

static gboolean publish(const FileOperation *operation, const char *part, GError **error)
{
    if (walk_move(AT_FDCWD, part, AT_FDCWD, operation->to) < 0)
        return walk_fail(error, "make", operation->to);
    return TRUE;
}

/* The original goes only when the copy is on its disk, and nothing has written to it meanwhile. */
static gboolean remove_original(const FileOperation *operation, const Survey *before,
                                GError **error)
{
    g_autofree char *parent = g_path_get_dirname(operation->to);
    files_autoclose int fd = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || syncfs(fd) < 0)
        return error_errno(error, "the original stays, since its copy may not be on the disk");
    Survey after = {operation, 0, 0};
    if (!walk_tree(AT_FDCWD, operation->from, survey_entry, &after, NULL) ||
        after.fingerprint != before->fingerprint)
        return error_fail(error, "it was copied, and the original stays, since that changed "
                                 "meanwhile. A job may still be writing to it");
    if (walk_remove(AT_FDCWD, operation->from, error))
        return TRUE;
    g_prefix_error(error, "it was copied whole, but some of the original is left: ");
    return FALSE;
}

static gboolean copy_or_move(FileOperation *operation, const char *part, GError **error)
{
    gboolean moves = operation->kind == FILE_OPERATION_MOVE;
    if (moves && walk_move(AT_FDCWD, operation->from, AT_FDCWD, operation->to) == 0)
        return TRUE;
    if (moves && errno != EXDEV)
        return walk_fail(error, "move", operation->from);
    Survey survey = {operation, 0, 0};
    if (!walk_tree(AT_FDCWD, operation->from, survey_entry, &survey, error))
        return FALSE;
    g_atomic_pointer_set(&operation->total, survey.bytes);
    if (!copy_to(operation, part, error) || !publish(operation, part, error))
        return FALSE;
    return !moves || remove_original(operation, &survey, error);
}

typedef struct {
    FileOperation *operation;
    int archive;
} UnpackProgress;

static gboolean note_progress(gpointer data)
{
    const UnpackProgress *progress = data;
    g_atomic_pointer_set(&progress->operation->done, (gsize)lseek(progress->archive, 0, SEEK_CUR));
    return !g_atomic_int_get(&progress->operation->is_cancelled);
}

/* If all of the archive is in one directory, that directory is the result. */
static char *find_result(const char *part)
{
    g_autoptr(GPtrArray) names = files_list(part);
    g_autofree char *only = g_build_filename(part, words_of(names)[0], NULL);
    struct stat status;
    gboolean is_one = names->len == 1 && lstat(only, &status) == 0 && S_ISDIR(status.st_mode);
    return g_strdup(is_one ? only : part);
}

static gboolean unpack(FileOperation *operation, const char *part, GError **error)
{
    files_autoclose int archive = open(operation->from, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (archive < 0 || fstat(archive, &status) < 0)
        return walk_fail(error, "read", operation->from);
    if (!S_ISREG(status.st_mode))
        return error_fail(error, "only a file can be unpacked");
    g_atomic_pointer_set(&operation->total, (gsize)status.st_size);
    files_autoclose int directory = mkdir(part, 0777) == 0 ? walk_open(AT_FDCWD, part) : -1;
    if (directory < 0 || fstat(directory, &status) < 0)
        return walk_fail(error, "make", operation->to);
    g_auto(Unpacking) unpacking = {.is_zip = text_matches(operation->from, "(?i)\\.(zip|7z)\\z"),
                                   .is_foreign = TRUE,
                                   .directory_mode = status.st_mode & ALLPERMS,
                                   .goes_on = note_progress,
                                   .goes_on_data = &(UnpackProgress){operation, archive}};
    gboolean is_unpacked = archive_file_unpack(archive, directory, &unpacking, error);
    if (g_atomic_int_get(&operation->is_cancelled)) {
        g_clear_error(error);
        return fail_as_cancelled(error);
    }
    g_autofree char *result = find_result(part);
    if (!is_unpacked || !publish(operation, result, error))
        return FALSE;
    g_autofree char *losses = copy_losses_describe(&unpacking.losses, LOSSES_SHOWN);
    if (unpacking.losses.count)
        return error_fail(error, "it was unpacked, but for this:\n%s", losses);
    return TRUE;
}

/* The result grows under a hidden name. That name follows from the operation, so that a repeat
 * removes what a killed process has left. */
gboolean file_operation_run(FileOperation *operation, GError **error)
{
    if (g_atomic_int_get(&operation->is_cancelled))
        return fail_as_cancelled(error);
    if (!file_operation_check(operation, error))
        return FALSE;
    g_autofree char *parent = g_path_get_dirname(operation->to);
    g_autofree char *both = g_strconcat(g_get_user_name(), "\n", operation->to, NULL);
    g_autofree char *digest = text_digest(both, 16);
    g_autofree char *part = g_strdup_printf("%s/.tarn-copy-%s", parent, digest);
    if (!walk_remove(AT_FDCWD, part, error))
        return FALSE;
    gboolean is_done = operation->kind == FILE_OPERATION_UNPACK
                           ? unpack(operation, part, error)
                           : copy_or_move(operation, part, error);
    walk_remove(AT_FDCWD, part, NULL);
    return is_done;
}
