#include "feature/why/held_caps.h"

#include "lib/base/reader.h"
#include "lib/base/size.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/site/job_limits.h"
#include "lib/slurm/typed_resources.h"

/* Where a site has slices, Slurm caps GPUs through a license. */
static gboolean is_user_cap(const char *reason)
{
    return g_strv_contains(WORDS("QOSMaxGRESPerUser", "QOSMaxLicensePerUser"), reason);
}

static gboolean is_project_cap(const char *reason)
{
    return g_strv_contains(WORDS("MaxGRESPerAccount", "MaxLicensePerAccount"), reason);
}

static gint64 parts_of(const json_t *job)
{
    return MAX(object_number(job, "parts"), object_number(job, "gpus") * SITE_GPU_PARTS);
}

static void add_to(json_t *sums, const char *key, gint64 amount)
{
    json_object_set_new(sums, key, json_integer(object_number(sums, key) + amount));
}

json_t *held_caps_count(const json_t *queue)
{
    json_t *held = json_object();
    for (size_t i = 0; i < json_array_size(queue); i++) {
        const json_t *job = json_array_get(queue, i);
        if (!*object_text(job, "hosts") ||
            g_str_equal(object_text(job, "partition"), SITE_PREEMPTIBLE) ||
            g_str_has_prefix(object_text(job, "partition"), SITE_OWNED_PREFIX))
            continue;
        for (const char *const *key = WORDS("user", "account"); *key; key++) {
            json_t *sums = object_child(object_child(held, *key), object_text(job, *key));
            add_to(sums, "parts", parts_of(job));
            add_to(sums, "cores", object_number(job, "cores"));
            add_to(sums, "megabytes", object_number(job, "megabytes"));
        }
    }
    return held;
}

/* Returns how much of WHAT the "user" or "account" of JOB holds, as KEY says. */
static gint64 held_by(const json_t *held, const json_t *job, const char *key, const char *what)
{
    return object_number(json_object_get(json_object_get(held, key), object_text(job, key)), what);
}

static gboolean is_over(const json_t *held, const json_t *job, const char *key, Amount cap)
{
    return held_by(held, job, key, "parts") + parts_of(job) > (gint64)cap.value * SITE_GPU_PARTS;
}

gboolean held_caps_is_within(const Site *site, const json_t *held, const json_t *job)
{
    const char *reason = object_text(job, "reason");
    if (is_user_cap(reason))
        return !is_over(held, job, "user", site->max_gpus_per_user);
    if (is_project_cap(reason))
        return !is_over(held, job, "account", site->max_gpus_per_project);
    return FALSE;
}

/* Formats PARTS as a number of GPUs, such as "2" or "0.14". */
static const char *as_gpus(gint64 parts)
{
    if (parts % SITE_GPU_PARTS == 0)
        return explanation_keep(g_strdup_printf("%u", (guint)(parts / SITE_GPU_PARTS)));
    return explanation_keep(g_strdup_printf("%.2f", (double)parts / SITE_GPU_PARTS));
}

static void suggest_fewer(const json_t *job, gint64 parts_left, json_t *findings)
{
    const json_t *types = json_object_get(job, "types");
    const char *type = typed_resources_only_type(types);
    gint64 slices = object_number(job, "slices");
    gint64 count = parts_left / (slices ? MAX(parts_of(job) / slices, 1) : SITE_GPU_PARTS);
    if (count <= 0 || json_object_size(types) > 1)
        return;
    g_autofree char *option =
        g_strdup_printf("--gpus=%s%s%u", type ? type : "", type ? ":" : "", (guint)count);
    g_autofree char *amount = g_strdup_printf("%u GPU%s", (guint)count, words_plural(count));
    explanation_add(findings, "smaller", "With %s it would be within that limit now.",
                    reader_is_in_portal() ? amount : option);
}

static void explain_gpus(const json_t *held, const json_t *job, const char *key, Amount cap,
                         json_t *findings)
{
    gint64 parts = held_by(held, job, key, "parts");
    gboolean has_slices = parts % SITE_GPU_PARTS || object_number(job, "slices");
    explanation_add(findings, "limit",
                    "A %s may hold %u GPUs at once. %s holds %s, and this job asks for %s.%s",
                    g_str_equal(key, "user") ? "user" : "project", (guint)cap.value,
                    object_text(job, key), as_gpus(parts), as_gpus(parts_of(job)),
                    has_slices ? " A slice counts as its fraction of a GPU." : "");
    suggest_fewer(job, (gint64)cap.value * SITE_GPU_PARTS - parts, findings);
}

static const char *as_amount(gint64 amount, gboolean is_memory)
{
    if (is_memory)
        return explanation_size(amount * (gint64)SIZE_MIB);
    return explanation_keep(g_strdup_printf("%u", (guint)amount));
}

static void explain_room(const Site *site, const json_t *held, const json_t *job,
                         gboolean is_memory, json_t *findings)
{
    /* Slurm names the first cap that it finds, but fewer cores would not get the job past this. */
    if (parts_of(job) && is_over(held, job, "user", site->max_gpus_per_user)) {
        explain_gpus(held, job, "user", site->max_gpus_per_user, findings);
        return;
    }
    Room room = site_user_room(site);
    const char *what = is_memory ? "megabytes" : "cores";
    explanation_add(findings, "limit",
                    "A user may hold %s %s at once, in proportion to the cap on GPUs. %s holds %s, "
                    "and this job asks for %s.",
                    as_amount(is_memory ? (gint64)room.megabytes : room.cores, is_memory),
                    is_memory ? "of memory" : "cores", object_text(job, "user"),
                    as_amount(held_by(held, job, "user", what), is_memory),
                    as_amount(object_number(job, what), is_memory));
}

gboolean held_caps_explain(const Site *site, const json_t *held, const json_t *job,
                           json_t *findings)
{
    const char *reason = object_text(job, "reason");
    const Partition *partition = explanation_partition(site, job);
    guint per_job = partition ? site_gpus_per_job(site, partition).value : 0;
    gboolean is_memory = g_str_equal(reason, "QOSMaxMemoryPerUser");
    gboolean is_room = is_memory || g_str_equal(reason, "QOSMaxCpuPerUserLimit");
    if (is_user_cap(reason))
        explain_gpus(held, job, "user", site->max_gpus_per_user, findings);
    else if (is_project_cap(reason))
        explain_gpus(held, job, "account", site->max_gpus_per_project, findings);
    else if (is_room && site->max_gpus_per_user.value)
        explain_room(site, held, job, is_memory, findings);
    else if (per_job && text_matches(reason, "^QOSMax(GRES|License)PerJob$"))
        explanation_add(findings, "limit",
                        "A job in %s may hold %u GPU%s, and this one would hold more. Submit it "
                        "with fewer.",
                        partition->name, per_job, words_plural(per_job));
    else
        return FALSE;
    return TRUE;
}
