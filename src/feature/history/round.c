#include "feature/history/round.h"

#include "lib/base/run.h"
#include "lib/base/text.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#define DEVICE_PREFIX "/dev/nvidia"

void round_add_event(const Round *round, const json_t *gpu, const char *kind, const char *text)
{
    object_append(round->sample, "events",
                  json_pack("{sO* ss so}", "gpu", json_object_get(gpu, "index"), "kind", kind,
                            "text", object_from_bytes(text)));
}

json_t *round_find_gpu(const Round *round, const char *files)
{
    const json_t *gpus = json_object_get(round->sample, "gpus");
    if (!text_matches(files, "^" DEVICE_PREFIX "\\d"))
        return NULL;
    for (size_t i = 0; i < json_array_size(gpus); i++)
        if (object_number(json_array_get(gpus, i), "minor") ==
            text_number(files + strlen(DEVICE_PREFIX)))
            return json_array_get(gpus, i);
    return NULL;
}

/* The program has the lock as its standard input, and so holds it for as long as it lives. */
char *round_run(const Round *round, const char *name, const char *const *argv, char **env,
                guint timeout)
{
    g_autofree char *path =
        g_strdup_printf("%s/" STATE_SAMPLES "/%s.lock", round->instance->dir, name);
    files_autoclose int lock = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) < 0)
        return NULL;
    char *printed = NULL;
    run_to_end(&(Run){.argv = argv, .env = env, .timeout = timeout, .source = lock}, &printed,
               NULL);
    return printed;
}

json_t *round_describe_space(guint64 block_size, guint64 blocks, guint64 unused, guint64 available)
{
    guint64 used = (blocks - MIN(unused, blocks)) * block_size;
    guint64 size = blocks * block_size;
    guint64 left = available * block_size;
    return json_pack("{sI sI sI}", "used", (json_int_t)used, "size", (json_int_t)size, "free",
                     (json_int_t)left);
}
