/* This module writes the user's files. Each file grows as a "part", under a hidden name in the same
 * directory, and appears under its own name only when it is whole. */
#include "daemon/session/session_parts.h"
#include "lib/base/walk.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COMPARED_BYTES (256 << 10)
#define REMEMBERED_MAX 1000

/* A caller who never got the last reply sends its request again, and must hear that the file is
 * there. These are the latest replies to finished uploads, by the names of their parts. */
static json_t *finished;
static GMutex finished_lock;

static void remember_reply(const char *part, const json_t *reply)
{
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&finished_lock);
    if (!finished)
        finished = json_object();
    if (json_object_size(finished) >= REMEMBERED_MAX)
        json_object_del(finished, json_object_iter_key(json_object_iter(finished)));
    json_object_set_new(finished, strrchr(part, '/'), json_deep_copy(reply));
}

/* Returns the reply that finished the upload through PART. Returns NULL if another upload has begun
 * or PATH has changed. */
static json_t *find_finished_reply(const char *part, const char *path)
{
    struct stat status;
    if (lstat(part, &status) == 0 || stat(path, &status) < 0)
        return NULL;
    g_autoptr(json_t) version = api_paths_version(&status);
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&finished_lock);
    const json_t *reply = json_object_get(finished, strrchr(part, '/'));
    return json_equal(json_object_get(reply, "version"), version) ? json_deep_copy(reply) : NULL;
}

/* Returns TRUE if the file FD has LENGTH bytes at OFFSET that equal BYTES. */
static gboolean has_bytes(int fd, gint64 offset, const void *bytes, gsize length)
{
    g_autofree char *found = g_malloc(length + 1);
    if (pread(fd, found, length, offset) != (ssize_t)length)
        return FALSE;
    return !length || memcmp(found, bytes, length) == 0;
}

/* Returns TRUE if the regular file PATH ends with BYTES, which start at OFFSET. It fills STATUS. */
static gboolean ends_with(const char *path, gint64 offset, const GByteArray *bytes,
                          struct stat *status)
{
    files_autoclose int fd = api_paths_open(path, status, NULL);
    if (fd < 0 || status->st_size != offset + bytes->len)
        return FALSE;
    return has_bytes(fd, offset, bytes->data, bytes->len);
}

/* Returns TRUE if the regular file PATH has the same bytes as PART. It fills STATUS for PATH. */
static gboolean has_same_content(const char *path, const char *part, struct stat *status)
{
    struct stat own;
    files_autoclose int source = api_paths_open(part, &own, NULL);
    files_autoclose int fd = api_paths_open(path, status, NULL);
    if (source < 0 || fd < 0 || own.st_size != status->st_size)
        return FALSE;
    g_autofree char *bytes = g_malloc(COMPARED_BYTES);
    for (gint64 at = 0; at < own.st_size;) {
        ssize_t count = read(source, bytes, COMPARED_BYTES);
        if (count <= 0 || !has_bytes(fd, at, bytes, count))
            return FALSE;
        at += count;
    }
    return TRUE;
}

static json_t *describe_finished(const struct stat *status)
{
    return json_pack("{sI sb so}", "offset", (json_int_t)status->st_size, "complete", TRUE,
                     "version", api_paths_version(status));
}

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

/* Returns the path of the part for PATH. The caller's KEY tells this content from another of the
 * same name. */
static char *part_of(const char *path, const char *key)
{
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *both = g_strconcat(path, "\n", key, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, both, -1);
    return g_strdup_printf("%s/.tarn-upload-%.24s", directory, digest);
}

static json_t *publish(int fd, const char *part, const char *path, gboolean replaces,
                       GError **error)
{
    struct stat status;
    /* A file that already has this content is what an earlier try left, and no conflict. */
    if (!replaces && has_same_content(path, part, &status)) {
        unlink(part);
        return describe_finished(&status);
    }
    if (fsync(fd) < 0)
        return api_paths_fail(error, "write", path);
    if (replaces && !replace_content(part, path))
        return api_paths_fail(error, "replace", path);
    if (!replaces && walk_move(AT_FDCWD, part, AT_FDCWD, path) < 0)
        return api_paths_fail(error, "write", path);
    if (stat(path, &status) < 0)
        return api_paths_fail(error, "write", path);
    return describe_finished(&status);
}

json_t *uploads_save(HttpCall *call, GError **error)
{
    g_autofree char *given = api_paths_of_file(call, "path", error);
    if (!given)
        return NULL;
    g_autofree char *real = realpath(given, NULL);
    const char *path = real ? real : given;
    const char *version = http_arg(call, "version");
    struct stat status = {0};
    g_autoptr(json_t) actual =
        stat(path, &status) == 0 ? api_paths_version(&status) : json_string("");
    if (*version && !g_str_equal(version, json_string_value(actual))) {
        if (ends_with(path, 0, call->body, &status))
            return describe_finished(&status);
        return http_fail(error, TARN_ERROR_CONFLICT, "the file has changed since it was read");
    }
    g_autofree char *key = g_uuid_string_random();
    g_autofree char *part = part_of(path, key);
    files_autoclose int fd =
        open(part, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, real ? 0600 : 0666);
    if (fd < 0)
        return api_paths_fail(error, "write", path);
    json_t *saved = NULL;
    if (write_at(fd, call->body, 0))
        saved =
            publish(fd, part, path, *version || json_object_get(call->args, "overwrite"), error);
    else
        api_paths_fail(error, "write", path);
    if (!saved)
        unlink(part);
    return saved;
}

json_t *uploads_look(HttpCall *call, GError **error)
{
    g_autofree char *path = api_paths_of(call, "path", error);
    if (!path)
        return NULL;
    g_autofree char *part = part_of(path, http_arg(call, "key"));
    /* Without a key, nothing tells the finished upload from a new one of other content. */
    g_autoptr(json_t) done = NULL;
    if (*http_arg(call, "key"))
        done = find_finished_reply(part, path);
    struct stat status;
    json_int_t offset = lstat(part, &status) == 0 ? status.st_size : object_number(done, "offset");
    return json_pack("{sI sb sb}", "offset", offset, "exists", access(path, F_OK) == 0, "complete",
                     done != NULL);
}

/* Opens PART for a piece at OFFSET of the file PATH, which will have SIZE bytes. Returns -1 after
 * an error. */
static int open_part(const char *part, const char *path, gint64 offset, gint64 size, GError **error)
{
    files_autoclose int fd =
        open(part, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | (offset ? 0 : O_CREAT), 0666);
    gboolean is_missing = fd < 0 && offset && errno == ENOENT;
    struct stat status = {0};
    if (!is_missing && (fd < 0 || fstat(fd, &status) < 0)) {
        api_paths_fail(error, "write", path);
        return -1;
    }
    /* In a shared folder, somebody else could have put the part there. */
    if (is_missing || offset > status.st_size || status.st_uid != geteuid() ||
        status.st_size > size) {
        g_set_error(error, TARN_ERROR, TARN_ERROR_CONFLICT,
                    "the upload is at %jd bytes; go on from there", (intmax_t)status.st_size);
        return -1;
    }
    return g_steal_fd(&fd);
}

json_t *uploads_append(HttpCall *call, GError **error)
{
    gint64 offset = http_number(call, "offset", 0, G_MAXINT64 / 2, error);
    gint64 end = offset + call->body->len;
    gint64 size = http_number(call, "size", end, G_MAXINT64 / 2, error);
    if (*error)
        return NULL;
    g_autofree char *path = api_paths_of_file(call, "path", error);
    if (!path)
        return NULL;
    if (end > size)
        return http_fail(error, TARN_ERROR_FAILED, "this piece goes past the file's size");
    g_autofree char *part = part_of(path, http_arg(call, "key"));
    if (end == size) {
        struct stat present;
        g_autoptr(json_t) done = find_finished_reply(part, path);
        if (done && ends_with(path, offset, call->body, &present))
            return g_steal_pointer(&done);
    }
    files_autoclose int fd = open_part(part, path, offset, size, error);
    if (fd < 0)
        return NULL;
    if (!write_at(fd, call->body, offset))
        return api_paths_fail(error, "write", path);
    if (end == size) {
        json_t *reply =
            publish(fd, part, path, json_object_get(call->args, "overwrite") != NULL, error);
        if (reply)
            remember_reply(part, reply);
        return reply;
    }
    /* After a crash, the part's size must not promise more than the disk has. */
    if (fdatasync(fd) < 0)
        return api_paths_fail(error, "write", path);
    return json_pack("{sI sb}", "offset", (json_int_t)end, "complete", FALSE);
}

json_t *uploads_abandon(HttpCall *call, GError **error)
{
    g_autofree char *path = api_paths_of(call, "path", error);
    if (!path)
        return NULL;
    g_autofree char *part = part_of(path, http_arg(call, "key"));
    if (unlink(part) < 0 && errno != ENOENT)
        return api_paths_fail(error, "remove the rest of", path);
    return json_object();
}
