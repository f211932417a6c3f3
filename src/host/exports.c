#include "host/exports.h"

#include "base/files.h"
#include "base/run.h"
#include "base/words.h"

#include <unistd.h>

#define EXPORTS "/etc/exports.d/tarn.exports"
#define STARTED "/run/tarn/nfs-units"
#define SERVER "nfs-server.service"
#define SERVER_TIMEOUT 300

char *exports_render(const Site *site, const Target *target)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < site->areas->len; i++) {
        const StorageArea *area = site->areas->pdata[i];
        for (guint j = 1; area->mount == MOUNT_FROM_HEAD && j < target->members->len; j++)
            g_string_append_printf(text, "%s %s(rw,sync,root_squash,no_subtree_check)\n",
                                   area->path,
                                   ((const Member *)target->members->pdata[j])->address);
    }
    return g_string_free(text, FALSE);
}

static gboolean is_active(const char *unit)
{
    return run_system(WORDS("systemctl", "--quiet", "is-active", unit), 0, NULL, NULL);
}

/* The server brings others with it, which do not stop with it. */
static gboolean start_server(GError **error)
{
    g_autoptr(GPtrArray) idle = words_new();
    for (const char *const *unit = WORDS(SERVER, "rpc-statd.service", "nfsdcld.service",
                                         "rpcbind.socket", "rpcbind.service");
         *unit; unit++)
        if (!is_active(*unit))
            words_add(idle, "%s", *unit);
    g_autofree char *list = words_join(idle, " ");
    return (access(STARTED, F_OK) == 0 || files_write(STARTED, list, 0644, error)) &&
           run_system(WORDS("systemctl", "start", SERVER), SERVER_TIMEOUT, NULL, error);
}

gboolean exports_update(const Site *site, const Target *target, GError **error)
{
    g_autofree char *text = exports_render(site, target);
    if (!*text) {
        exports_remove();
        return TRUE;
    }
    if (files_write(EXPORTS, text, 0644, error) && (is_active(SERVER) || start_server(error)) &&
        run_system(WORDS("exportfs", "-r"), 0, NULL, error))
        return TRUE;
    g_prefix_error(error, "cannot serve the storage areas over NFS (one that another server holds "
                          "needs 'mount' in the site file): ");
    return FALSE;
}

void exports_remove(void)
{
    if (unlink(EXPORTS) == 0)
        run_system(WORDS("exportfs", "-r"), 0, NULL, NULL);
    g_autofree char *started = files_peek(STARTED);
    if (!started)
        return;
    g_autofree char *command = g_strconcat("systemctl stop ", started, NULL);
    g_autoptr(GPtrArray) argv = words_split(command, " ");
    run_system(words_of(argv), SERVER_TIMEOUT, NULL, NULL);
    unlink(STARTED);
}
