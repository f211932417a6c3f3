/* This module handles files as the API names them. A name may be any bytes, so it travels in the
 * query, percent-encoded. */
#include "daemon/session/session_parts.h"
#include "lib/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#define TAIL_BYTES (256 << 10)

char *api_paths_resolve(const char *given)
{
    gboolean has_tilde = g_str_equal(given, "~") || g_str_has_prefix(given, "~/");
    g_autofree char *relative =
        g_strconcat(has_tilde || !*given ? "." : "", given + has_tilde, NULL);
    return g_canonicalize_filename(relative, g_get_home_dir());
}

char *api_paths_of(const HttpCall *call, const char *key, GError **error)
{
    if (*http_query(call, key))
        return api_paths_resolve(http_query(call, key));
    error_fail(error, "give '%s' in the query", key);
    return NULL;
}

gboolean api_paths_means_folder(const HttpCall *call, const char *key)
{
    const char *given = http_query(call, key);
    return g_str_has_suffix(given, "/") || g_str_has_suffix(given, "/.");
}

char *api_paths_of_file(const HttpCall *call, const char *key, GError **error)
{
    if (!api_paths_means_folder(call, key))
        return api_paths_of(call, key, error);
    error_fail(error, "a name that ends in a slash means a folder; give the file's name after it");
    return NULL;
}

json_t *api_paths_escape(const char *path)
{
    g_autofree char *escaped = g_uri_escape_string(path, "/", FALSE);
    return json_string(escaped);
}

static TarnError code_of_errno(int cause)
{
    if (cause == ENOENT)
        return TARN_ERROR_MISSING;
    if (cause == EEXIST || cause == ENOTEMPTY)
        return TARN_ERROR_CONFLICT;
    if (cause == EACCES || cause == EPERM)
        return TARN_ERROR_DENIED;
    return TARN_ERROR_FAILED;
}

json_t *api_paths_fail(GError **error, const char *verb, const char *path)
{
    int cause = errno;
    g_autofree char *shown = text_show(path);
    return http_fail(error, code_of_errno(cause), "cannot %s %s: %s", verb, shown,
                     g_strerror(cause));
}

int api_paths_open(const char *path, struct stat *status, GError **error)
{
    files_autoclose int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
    if (fd < 0 || fstat(fd, status) < 0) {
        api_paths_fail(error, "read", path);
        return -1;
    }
    if (!S_ISREG(status->st_mode)) {
        error_set(error, "that is no regular file");
        return -1;
    }
    if (fcntl(fd, F_SETFL, 0) < 0) {
        api_paths_fail(error, "read", path);
        return -1;
    }
    return g_steal_fd(&fd);
}

json_t *api_paths_version(const struct stat *status)
{
    g_autofree char *text =
        g_strdup_printf("%jx-%jx-%lx", (uintmax_t)status->st_size,
                        (uintmax_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
    return json_string(text);
}

json_t *api_paths_tail(const HttpCall *call, const char *path, GError **error)
{
    struct stat status;
    gint64 from = http_number(call, "from", 0, G_MAXINT64, error);
    if (from < 0)
        return NULL;
    files_autoclose int fd = api_paths_open(path, &status, error);
    if (fd < 0)
        return NULL;
    if (from > status.st_size)
        from = 0;
    from = MAX(from, status.st_size - TAIL_BYTES);
    g_autofree char *bytes = g_malloc(TAIL_BYTES);
    ssize_t count = pread(fd, bytes, TAIL_BYTES, from);
    count = MAX(count, 0);
    /* A character that is half written waits for the next call. */
    const char *last = count ? g_utf8_find_prev_char(bytes, bytes + count) : NULL;
    if (last && g_utf8_get_char_validated(last, bytes + count - last) == (gunichar)-2 && *last)
        count = last - bytes;
    g_autofree char *text = g_utf8_make_valid(bytes, count);
    return json_pack("{so sI sI sI ss}", "path", api_paths_escape(path), "size",
                     (json_int_t)status.st_size, "from", (json_int_t)from, "next",
                     (json_int_t)from + count, "text", text);
}
