#include "cluster/conversion.h"

#include "base/error.h"
#include "base/files.h"
#include "slurm/release.h"

#include <unistd.h>

#define EXPECTED_FILE "conversion-expected"

gboolean conversion_expect(const Instance *instance, GError **error)
{
    g_autofree char *path = instance_path(instance, EXPECTED_FILE);
    return files_store(path, "", 0, 0644, error);
}

gboolean conversion_is_expected(const Instance *instance)
{
    return instance_has(instance, EXPECTED_FILE);
}

void conversion_finish(const Instance *instance)
{
    g_autofree char *path = instance_path(instance, EXPECTED_FILE);
    unlink(path);
}

gboolean conversion_check_release(const Target *target, GError **error)
{
    g_autofree char *installed = release_installed();
    if (!installed)
        return error_fail(error, "cannot tell which Slurm is installed: 'sinfo --version' fails. "
                                 "Finish installing Slurm's packages");
    if (target->release && !g_str_equal(installed, target->release))
        return error_fail(error,
                          "Slurm %s is installed, and the queue and history are from %s. Run 'tarn "
                          "upgrade', which backs them up first",
                          installed, target->release);
    return TRUE;
}
