/* Writing the user's files. Each grows under a hidden name beside its place, and appears whole. */
#include "base/walk.h"
#include "session/parts.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static gboolean write_at(int fd, const GByteArray *bytes, gint64 offset)
{
    for (gsize done = 0; done < bytes->len;) {
        ssize_t count = pwrite(fd, bytes->data + done, bytes->len - done, offset + (gint64)done);
        if (count <= 0)
            return FALSE;
        done += count;
    }
    return TRUE;
}

/* The caller's KEY tells this content from another of the same name. */
static char *part_of(const char *path, const char *key)
{
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *both = g_strconcat(path, "\n", key, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, both, -1);
    return g_strdup_printf("%s/.tarn-upload-%.24s", directory, digest);
}

/* A file that is replaced keeps its mode and group. */
static json_t *publish(int fd, const char *part, const char *path, gboolean replaces,
                       GError **error)
{
    struct stat status;
    if (replaces && stat(path, &status) == 0) {
        if (fchown(fd, (uid_t)-1, status.st_gid) < 0)
            status.st_mode &= ~(mode_t)S_IRWXG;
        if (access(path, W_OK) < 0 || fchmod(fd, status.st_mode & ACCESSPERMS) < 0)
            return paths_fail(error, "replace", path);
    }
    if (fsync(fd) < 0 ||
        (replaces ? rename(part, path) : walk_move(AT_FDCWD, part, AT_FDCWD, path)) < 0 ||
        fstat(fd, &status) < 0)
        return paths_fail(error, "write", path);
    return json_pack("{sI sb so}", "offset", (json_int_t)status.st_size, "complete", TRUE,
                     "version", paths_version(&status));
}

json_t *uploads_save(Call *call, GError **error)
{
    g_autofree char *given = paths_of(call, "path", error);
    if (!given)
        return NULL;
    g_autofree char *real = realpath(given, NULL);
    const char *path = real ? real : given;
    const char *version = http_arg(call, "version");
    struct stat status = {0};
    g_autoptr(json_t) actual = stat(path, &status) == 0 ? paths_version(&status) : json_string("");
    if (*version && !g_str_equal(version, json_string_value(actual)))
        return http_fail(error, TARN_ERROR_CONFLICT, "the file has changed since it was read");
    g_autofree char *key = g_uuid_string_random();
    g_autofree char *part = part_of(path, key);
    files_autoclose int fd =
        open(part, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, real ? 0600 : 0666);
    json_t *saved =
        fd >= 0 && write_at(fd, call->body, 0)
            ? publish(fd, part, path, *version || json_object_get(call->args, "overwrite"), error)
            : paths_fail(error, "write", path);
    if (!saved)
        unlink(part);
    return saved;
}

json_t *uploads_look(Call *call, GError **error)
{
    g_autofree char *path = paths_of(call, "path", error);
    g_autofree char *part = path ? part_of(path, http_arg(call, "key")) : NULL;
    struct stat status;
    return path ? json_pack("{sI sb}", "offset",
                            (json_int_t)(lstat(part, &status) == 0 ? status.st_size : 0), "exists",
                            access(path, F_OK) == 0)
                : NULL;
}

json_t *uploads_append(Call *call, GError **error)
{
    gint64 offset = http_number(call, "offset", 0, G_MAXINT64 / 2, error);
    gint64 end = offset + call->body->len;
    gint64 size = http_number(call, "size", end, G_MAXINT64 / 2, error);
    g_autofree char *path = *error ? NULL : paths_of(call, "path", error);
    if (!path || end > size)
        return path ? http_fail(error, TARN_ERROR_FAILED, "this piece goes past the file's size")
                    : NULL;
    g_autofree char *part = part_of(path, http_arg(call, "key"));
    files_autoclose int fd =
        open(part, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | (offset ? 0 : O_CREAT), 0666);
    struct stat status = {0};
    if ((fd < 0 && !(offset && errno == ENOENT)) || (fd >= 0 && fstat(fd, &status) < 0))
        return paths_fail(error, "write", path);
    /* In a shared folder, somebody else could have put it there. */
    if (offset > status.st_size || status.st_uid != geteuid() || status.st_size > size)
        return http_fail(error, TARN_ERROR_CONFLICT, "the upload is at %jd bytes; go on from there",
                         (intmax_t)status.st_size);
    if (!write_at(fd, call->body, offset))
        return paths_fail(error, "write", path);
    if (end == size)
        return publish(fd, part, path, json_object_get(call->args, "overwrite") != NULL, error);
    /* After a crash, the part's size must not promise more than the disk has. */
    return fdatasync(fd) == 0 ? json_pack("{sI sb}", "offset", (json_int_t)end, "complete", FALSE)
                              : paths_fail(error, "write", path);
}

json_t *uploads_abandon(Call *call, GError **error)
{
    g_autofree char *path = paths_of(call, "path", error);
    g_autofree char *part = path ? part_of(path, http_arg(call, "key")) : NULL;
    if (!path)
        return NULL;
    return unlink(part) == 0 || errno == ENOENT ? json_object()
                                                : paths_fail(error, "remove the rest of", path);
}
