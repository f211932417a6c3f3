#include "lib/slurm/short_queue.h"

#include "lib/base/json_objects.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/slurm/job_queue.h"
#include "lib/slurm/slurm_command.h"
#include "lib/slurm/typed_resources.h"

#define TIMEOUT 60
#define NAME_MAX_LENGTH 30
#define FIELD_MAX_LENGTH 1000

enum {
    NAME = 3,
    GPUS = 8,
    MEMORY = 9
};

static gboolean has_option(const char *const *args, const char *pattern)
{
    for (; *args; args++)
        if (text_matches(*args, pattern))
            return TRUE;
    return FALSE;
}

/* In these patterns, a short option may follow those that take no value, as in -hu. */
GPtrArray *short_queue_command(const char *const *args)
{
    GPtrArray *argv = words_split("squeue", " ");
    if (!has_option(args, "^(-[ahlrsvP]*[uj]|--user|--job|--me$)"))
        words_add(argv, "--me");
    words_extend(argv, args);
    return argv;
}

gboolean short_queue_has_own_format(const char *const *args)
{
    return has_option(args, "^(-[ahrP]*[oOlsivV]|--([fF]ormat|long|step|start|iter|json|yaml|"
                            "only-job|usage|ver|helpF|helpf|helps))");
}

gboolean short_queue_wants_header(const char *const *args)
{
    return !has_option(args, "^(-[arP]*h|--noh)");
}

/* Returns text such as "2", "h100:2" or "shard:1". */
static char *describe_gpus(const char *resources)
{
    g_autoptr(json_t) job = json_object();
    queue_add_resources(job, resources);
    if (object_number(job, "shards"))
        return g_strdup_printf("shard:%u", (guint)object_number(job, "shards"));
    guint count = object_number(job, "gpus") + object_number(job, "slices");
    if (!count)
        return g_strdup("0");
    g_autoptr(json_t) types = typed_resources_read(resources);
    const char *type = typed_resources_only_type(types);
    return g_strdup_printf("%s%s%u", type ? type : "", type ? ":" : "", count);
}

/* Slurm's own field for the memory is for a core or for a node, and does not say which. */
static char *describe_memory(const char *resources)
{
    g_autoptr(json_t) job = json_object();
    queue_add_resources(job, resources);
    guint megabytes = object_number(job, "megabytes");
    if (megabytes < 1024)
        return megabytes ? g_strdup_printf("%uM", megabytes) : g_strdup("-");
    guint tenths = (guint)(megabytes / 102.4 + 0.5);
    return tenths % 10 ? g_strdup_printf("%u.%uG", tenths / 10, tenths % 10)
                       : g_strdup_printf("%uG", tenths / 10);
}

static void take_job(char **field, gpointer cells)
{
    for (guint i = 0; i < SHORT_QUEUE_COLUMNS; i++) {
        if (i == GPUS)
            g_ptr_array_add(cells, describe_gpus(field[i]));
        else if (i == MEMORY)
            g_ptr_array_add(cells, describe_memory(field[i]));
        else
            g_ptr_array_add(cells,
                            text_excerpt(field[i], i == NAME ? NAME_MAX_LENGTH : FIELD_MAX_LENGTH));
    }
}

GPtrArray *short_queue_list(char **env, const char *const *args, GError **error)
{
    g_autofree char *mark = slurm_command_make_mark();
    g_autofree char *format =
        slurm_command_format("JobArrayID UserName Account Name StateCompact TimeLeft NumNodes "
                             "NumCPUs tres-alloc tres-alloc ReasonList",
                             mark);
    g_autoptr(GPtrArray) argv = short_queue_command(args);
    g_ptr_array_insert(argv, 1, g_strdup("--noheader"));
    g_ptr_array_insert(argv, 1, g_steal_pointer(&format));
    g_autofree char *printed = slurm_command_text(env, words_of(argv), TIMEOUT, error);
    if (!printed)
        return NULL;
    GPtrArray *cells = words_new();
    slurm_command_split_marked(printed, mark, SHORT_QUEUE_COLUMNS, take_job, cells);
    return cells;
}
