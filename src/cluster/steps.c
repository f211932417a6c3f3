#include "cluster/steps.h"

#include "base/files.h"
#include "base/sockets.h"
#include "base/words.h"
#include "host/ports.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PMIX_SOCKET "stepd.slurm.pmix."

/* One that is too busy to answer is alive. */
static gboolean is_alive(const char *socket)
{
    files_autoclose int fd = sockets_connect_unix(socket);
    return fd >= 0 || (errno != ECONNREFUSED && errno != ENOENT);
}

gboolean steps_is_alive(const Target *target, const char *job, const char *step)
{
    g_autofree char *spool = target_path(target, "spool");
    g_autofree char *prefix = g_strdup_printf("%s_%s.%s", target->node, job, step);
    g_autoptr(GPtrArray) names = files_list(spool);
    for (const char *const *name = words_of(names); *name; name++) {
        g_autofree char *socket = g_build_filename(spool, *name, NULL);
        if (g_str_has_prefix(*name, prefix) && is_alive(socket))
            return TRUE;
    }
    return FALSE;
}

static gboolean remove_pmix_directories(const char *spool, const char *step)
{
    g_autofree char *server = g_strdup_printf("%s/pmix.%s", spool, step);
    struct stat status;
    if (lstat(server, &status) < 0)
        return TRUE;
    g_autofree char *client = g_strdup_printf("/tmp/spmix_appdir_%u_%s", status.st_uid, step);
    return files_remove_tree(client, NULL) && files_remove_tree(server, NULL);
}

void steps_clear_dead(const Target *target)
{
    g_autofree char *spool = target_path(target, "spool");
    g_autoptr(GPtrArray) names = files_list(spool);
    for (const char *const *name = words_of(names); *name; name++) {
        g_autofree char *socket = g_build_filename(spool, *name, NULL);
        /* The kernel's list spares a running step the connection, but can miss an entry. */
        if (!g_str_has_prefix(*name, PMIX_SOCKET) || ports_unix_listens(socket) || is_alive(socket))
            continue;
        if (remove_pmix_directories(spool, *name + strlen(PMIX_SOCKET)))
            unlink(socket);
    }
}
