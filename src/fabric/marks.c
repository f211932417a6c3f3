/* The files behind the resource that marks blocks of fast and efficient cores. Slurm 24.11 writes
 * an error into a job's output unless they are devices, and denies them to other jobs. So they are
 * devices that nobody may open, with a number that Linux keeps for local use. */
#include "base/error.h"
#include "base/files.h"
#include "fabric/parts.h"
#include "render/fabric.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define LOCAL_MAJOR 60

gboolean marks_make(const Site *site, const Target *target, GError **error)
{
    const Node *node = target->node ? site_find_node(site, target->node) : NULL;
    guint count = node ? render_core_marks(site, node->group) : 0;
    if (count && !files_make_dir(RENDER_CORE_MARK_DIR, 0755, NULL, error))
        return FALSE;
    for (guint i = 0; i < count; i++) {
        g_autofree char *path = g_strdup_printf(RENDER_CORE_MARK_DIR "/m%u", i);
        if (mknod(path, S_IFCHR, makedev(LOCAL_MAJOR, i)) < 0 && errno != EEXIST)
            return error_errno(error, "cannot make %s", path);
    }
    return TRUE;
}

void marks_remove(void)
{
    files_remove_tree(RENDER_CORE_MARK_DIR, NULL);
}
