#include "feature/why/larger_gpus.h"

#include "lib/base/reader.h"
#include "lib/base/size.h"
#include "lib/base/words.h"
#include "lib/site/job_limits.h"
#include "lib/slurm/typed_resources.h"

#define SMALLER_WORK "Use a smaller batch or model"

/* Each of these maps a type to the gigabytes of its smallest GPU or slice, or to 0 if that is not
 * known. GPUs without a type are under "". */
typedef struct {
    json_t *whole;
    json_t *slices;
} Sizes;

static void put_least(json_t *sizes, const char *type, gint64 gigabytes)
{
    if (!json_object_get(sizes, type) || gigabytes < object_number(sizes, type))
        json_object_set_new(sizes, type, json_integer(gigabytes));
}

static void add_sizes(const NodeGroup *group, Sizes sizes)
{
    for (guint i = 0; i < group->gpu_sets->len; i++) {
        const GpuSet *set = group->gpu_sets->pdata[i];
        if (!gpu_set_is_sliced(set))
            put_least(sizes.whole, set->type ? set->type : "", site_gpu_gigabytes(group, set));
        for (guint j = 0; j < set->slices->len; j++) {
            const MigSlices *slices = set->slices->pdata[j];
            g_autofree char *type = gpu_slice_type(set->type, slices->profile);
            put_least(sizes.slices, type, (gint64)((slices->memory + SIZE_GIB / 2) / SIZE_GIB));
        }
    }
}

/* Returns the gigabytes of the smallest GPU or slice that ATTEMPT had, or 0 if that is not known.
 */
static gint64 find_own_size(const WhyContext *context, const json_t *attempt,
                            const NodeGroup *group)
{
    g_autoptr(json_t) sizes = json_object();
    add_sizes(group, (Sizes){sizes, sizes});
    if (json_object_size(sizes) == 1)
        return object_number(sizes, typed_resources_only_type(sizes));
    g_autoptr(json_t) record = typed_resources_of_record(context->env, object_text(attempt, "id"));
    gint64 least = G_MAXINT64;
    const char *type = NULL;
    json_t *count = NULL;
    json_object_foreach (json_object_get(record, "given"), type, count)
        least = MIN(least, object_number(sizes, type));
    return least < G_MAXINT64 ? least : 0;
}

/* Adds an option to WAYS for each type in SIZES that has more than OWN gigabytes. */
static void add_ways(json_t *sizes, gint64 own, GPtrArray *ways)
{
    const char *type = NULL;
    json_t *size = NULL;
    json_object_foreach (sizes, type, size)
        if (*type && json_integer_value(size) > own)
            words_add(ways, READER_TEXT("--gpus=%s:1 (%u GB)", "the type %s (%u GB)"), type,
                      (guint)json_integer_value(size));
}

/* Returns the size of the site's next larger whole GPU, or 0. Sets *ARE_KNOWN to whether the site
 * file gives the memory of every GPU. */
static gint64 find_next_size(const Site *site, gint64 own, gboolean *are_known)
{
    gint64 next = G_MAXINT64;
    *are_known = TRUE;
    for (guint i = 0; i < site->groups->len; i++) {
        const NodeGroup *group = site->groups->pdata[i];
        for (guint j = 0; j < group->gpu_sets->len; j++) {
            const GpuSet *set = group->gpu_sets->pdata[j];
            gint64 gigabytes = site_gpu_gigabytes(group, set);
            if (gpu_set_is_sliced(set))
                continue;
            *are_known &= gigabytes > 0;
            if (gigabytes > own)
                next = MIN(next, gigabytes);
        }
    }
    return next < G_MAXINT64 ? next : 0;
}

const char *larger_gpus_advise(const WhyContext *context, const json_t *attempt, const char *host)
{
    const Site *site = context->site;
    const Node *node = site_find_node(site, host);
    if (object_number(attempt, "shards"))
        return SMALLER_WORK ", or a whole GPU: other jobs may have filled the one that it shared.";
    gint64 own = node ? find_own_size(context, attempt, node->group) : 0;
    if (!own)
        return SMALLER_WORK ", or a larger GPU.";
    g_autoptr(json_t) whole = json_object();
    g_autoptr(json_t) slices = json_object();
    for (guint i = 0; i < site->groups->len; i++)
        add_sizes(site->groups->pdata[i], (Sizes){whole, slices});
    g_autoptr(GPtrArray) ways = words_new();
    add_ways(slices, own, ways);
    add_ways(whole, own, ways);
    gboolean are_known = FALSE;
    gint64 next = find_next_size(site, own, &are_known);
    if (next)
        words_add(ways, READER_TEXT("--gpus=1 --constraint=gpumem%ug", "any GPU with %u GB"),
                  (guint)next);
    if (!ways->len && !are_known)
        return SMALLER_WORK ", or a larger GPU.";
    if (!ways->len)
        return explanation_keep(
            g_strdup_printf(SMALLER_WORK ": no GPU here has more than its %u GB.", (guint)own));
    g_autofree char *list = words_join(ways, ", or ");
    return explanation_keep(
        g_strdup_printf(SMALLER_WORK ", or ask for more than its %u GB: %s.", (guint)own, list));
}
