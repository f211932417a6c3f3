#include "cli/namesakes.h"

#include "lib/base/words.h"

#include <stdlib.h>
#include <unistd.h>

/* This names the program that was deferred to. That may be a script which calls tarn's in turn. */
#define DEFERRED "TARN_DEFERRED"

static gboolean is_other_program(const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    return real && !g_str_has_suffix(real, "/tarn") && g_file_test(real, G_FILE_TEST_IS_REGULAR) &&
           access(real, X_OK) == 0;
}

void namesakes_defer(const char *name, char **argv)
{
    if (g_strcmp0(g_getenv(DEFERRED), name) == 0)
        return;
    g_autoptr(GPtrArray) directories = words_split(g_getenv("PATH"), ":");
    for (const char *const *directory = words_of(directories); *directory; directory++) {
        g_autofree char *path = g_build_filename(*directory, name, NULL);
        if (!g_path_is_absolute(path) || !is_other_program(path))
            continue;
        g_auto(GStrv) env = g_environ_setenv(g_get_environ(), DEFERRED, name, TRUE);
        execve(path, argv, env);
    }
}
