#include "base/runtime.h"

#include "base/process.h"

#include <stdlib.h>

char *runtime_file(const char *relative)
{
    g_autofree char *self = process_own_path();
    g_autofree char *directory = g_path_get_dirname(self);
    g_autofree char *path = g_build_filename(directory, "..", RUNTIME_PLACE, relative, NULL);
    return realpath(path, NULL);
}

char *runtime_directory(void)
{
    return runtime_file(".");
}

char *runtime_find_program(const char *name)
{
    g_autofree char *relative = g_build_filename("bin", name, NULL);
    char *carried = runtime_file(relative);
    return carried ? carried : g_find_program_in_path(name);
}
