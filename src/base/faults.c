#include "base/faults.h"

static void fault_free(gpointer data)
{
    Fault *fault = data;
    g_free(fault->kind);
    g_free(fault->what);
    g_free(fault->remedy);
    g_free(fault);
}

GPtrArray *faults_new(void)
{
    return g_ptr_array_new_with_free_func(fault_free);
}

void faults_add(GPtrArray *faults, const char *kind, const char *remedy, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *what = g_strdup_vprintf(format, args);
    va_end(args);
    Fault *fault = g_new(Fault, 1);
    *fault = (Fault){g_strdup(kind), g_utf8_make_valid(what, -1), g_utf8_make_valid(remedy, -1)};
    g_ptr_array_add(faults, fault);
}
