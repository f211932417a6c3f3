#include "feature/why/efficiency.h"

#include "feature/history/history.h"
#include "feature/why/job_records.h"
#include "lib/base/clock.h"
#include "lib/base/duration.h"
#include "lib/base/error.h"
#include "lib/base/size.h"
#include "lib/base/text.h"
#include "lib/slurm/arrays.h"
#include "lib/slurm/job_history.h"
#include "lib/slurm/portal_queries.h"

#include <grp.h>
#include <pwd.h>
#include <string.h>

#define NAME_MAX_LENGTH 64

static json_t *number_or_null(gint64 number)
{
    return number ? json_integer(number) : json_null();
}

/* *TASKS gets the number of tasks that Slurm has returned. */
static const json_t *choose_attempt(const JobRecords *known, gint64 *tasks)
{
    const json_t *chosen = NULL;
    const char *id = NULL;
    json_t *attempts = NULL;
    json_object_foreach (known->tasks, id, attempts) {
        const json_t *last = explanation_last_of(attempts);
        *tasks += arrays_count_tasks(id);
        if (!chosen || object_number(last, "number") == text_number(known->job))
            chosen = last;
    }
    return chosen;
}

static json_t *name_group(const char *user)
{
    const struct passwd *account = getpwnam(user);
    const struct group *group = account ? getgrgid(account->pw_gid) : NULL;
    return object_from_bytes(group ? group->gr_name : "");
}

/* The accounting has a step's figures only once the step has ended, so the nodes are asked about
 * the steps that run. */
static void add_processor_use(json_t *figures, const WhyContext *context, const json_t *attempt)
{
    double seconds = json_number_value(json_object_get(attempt, "cpu_seconds"));
    gboolean is_measured = object_number(attempt, "start") && object_number(attempt, "end");
    gint64 exact = is_measured ? resource_advice_true_peak(context, attempt) : 0;
    gint64 bytes = MAX(exact, object_number(attempt, "peak"));
    if (object_number(attempt, "start") && !object_number(attempt, "end")) {
        g_autoptr(json_t) numbers = json_pack("[O]", json_object_get(attempt, "number"));
        g_autoptr(json_t) by_job = slurm_query_use(context->env, numbers);
        const json_t *use = json_object_iter_value(json_object_iter(by_job));
        is_measured = use != NULL;
        seconds += (double)object_number(use, "milliseconds") / 1000;
        bytes = object_number(use, "bytes") / MAX(object_number(attempt, "nodes"), 1);
    }
    json_object_update_new(figures, json_pack("{so so sb}", "cpu_seconds",
                                              is_measured ? json_real(seconds) : json_null(),
                                              "memory_used_bytes", number_or_null(bytes),
                                              "memory_is_sampled", !exact));
}

static void add_gpu_use(json_t *figures, const WhyContext *context, const json_t *attempt)
{
    g_autoptr(json_t) use = explanation_gpus(context, attempt);
    gint64 measured = object_number(use, "measured");
    const char *kind = object_number(attempt, "slices") ? "slice" : "gpu";
    gint64 count = MAX(object_number(attempt, "gpus"),
                       object_number(attempt, "shards") + object_number(attempt, "slices"));
    json_object_update_new(
        figures,
        json_pack(
            "{sI ss so so so sb}", "gpus", count, "gpu_kind",
            object_number(attempt, "shards") ? "share" : kind, "gpu_busy_percent",
            measured ? json_real(100.0 * (double)object_number(use, "busy") / (double)measured)
                     : json_null(),
            "gpu_peak_bytes", measured ? json_integer(object_number(use, "peak")) : json_null(),
            "gpu_memory_bytes", number_or_null(object_number(use, "size")), "gpu_is_stand_in",
            !context->instance->machine->platform->has_real_hardware));
}

static const json_t *point_of(const json_t *values, const char *figure, size_t point)
{
    return json_array_get(json_object_get(values, figure), point);
}

/* The meter has no driver to ask about a rehearsal's stand-ins, but the history has their figures.
 */
static void add_stand_in_use(json_t *figures, const Instance *instance)
{
    g_autoptr(json_t) history =
        history_job(instance, object_number(figures, "number"), object_number(figures, "start"),
                    object_number(figures, "end"), 0, NULL);
    const json_t *series = json_object_get(history, "series");
    double busy = 0;
    double measured = 0;
    double peak = 0;
    double size = 0;
    for (size_t i = 0; i < json_array_size(series); i++) {
        const json_t *values = json_object_get(json_array_get(series, i), "values");
        for (size_t j = 0; j < (size_t)object_number(history, "count"); j++) {
            if (!json_is_number(point_of(values, "busy", j)))
                continue;
            double seconds = json_number_value(point_of(values, "covered", j));
            measured += seconds;
            busy += seconds * json_number_value(point_of(values, "busy", j));
            peak = MAX(peak, json_number_value(point_of(values, "memory", j)));
            size = MAX(size, json_number_value(point_of(values, "memory_size", j)));
        }
    }
    if (measured > 0)
        json_object_update_new(
            figures, json_pack("{sf sI so}", "gpu_busy_percent", busy / measured, "gpu_peak_bytes",
                               (json_int_t)peak, "gpu_memory_bytes", number_or_null((gint64)size)));
}

static json_t *measure(const JobRecords *known, GError **error)
{
    const WhyContext *context = &known->context;
    gint64 tasks = 0;
    const json_t *attempt = choose_attempt(known, &tasks);
    const json_t *live = json_array_get(known->live, 0);
    if (!attempt && !g_str_equal(object_text(live, "state"), "PENDING")) {
        error_of_kind(
            error, TARN_ERROR_DENIED,
            "Slurm's accounting tells what job %s uses only to its owner, %s, and to root",
            known->job, object_text(live, "user"));
        return NULL;
    }
    /* A requeued job waits, although its last attempt has ended. */
    if (!attempt || (tasks == 1 && g_str_equal(object_text(live, "state"), "PENDING")))
        attempt = live;
    gboolean has_started = attempt != live && object_number(attempt, "start");
    gint64 nodes = MAX(object_number(attempt, "nodes"), 1);
    json_t *figures = json_pack(
        "{ss sI ss so so ss so sI so so sI sI sI sI}", "job", object_text(attempt, "id"), "number",
        object_number(attempt, "number"), "cluster", context->site->name, "user",
        object_from_bytes(object_text(attempt, "user")), "group",
        name_group(object_text(attempt, "user")), "state", object_text(attempt, "state"),
        "exit_code",
        explanation_is_active(attempt) ? json_null() : json_integer(object_number(attempt, "code")),
        "tasks", MAX(tasks, 1), "start",
        number_or_null(has_started ? object_number(attempt, "start") : 0), "end",
        number_or_null(has_started ? object_number(attempt, "end") : 0), "seconds",
        has_started ? explanation_elapsed(context, attempt) : 0, "nodes", nodes, "cores",
        object_number(attempt, "cores"), "memory_bytes",
        object_number(attempt, "megabytes") * (gint64)SIZE_MIB / nodes);
    add_processor_use(figures, context, has_started ? attempt : NULL);
    add_gpu_use(figures, context, attempt);
    if (has_started && object_number(attempt, "gpus") && object_flag(figures, "gpu_is_stand_in") &&
        json_is_null(json_object_get(figures, "gpu_busy_percent")))
        add_stand_in_use(figures, context->instance);
    return figures;
}

json_t *efficiency_measure(const Instance *instance, const char *job, GError **error)
{
    if (!job_records_check_id(job, error))
        return NULL;
    g_autoptr(Site) site = instance_load_site(instance, error);
    if (!site)
        return NULL;
    g_auto(GStrv) env = instance_plain_environment(instance);
    JobRecords known = {.context = {instance, site, env, .now = 0}, .job = job};
    json_t *figures = NULL;
    if (job_records_gather(&known, error)) {
        known.context.now = clock_now();
        job_records_add_use(&known);
        history_correct_statuses(env, known.tasks);
        figures = measure(&known, error);
        job_records_forget_use(&known);
    }
    json_decref(known.live);
    json_decref(known.tasks);
    return figures;
}

static void append_clock(GString *text, const char *before, gint64 seconds, const char *after)
{
    g_autofree char *clock = duration_format_slurm(MAX(seconds, 0));
    g_string_append_printf(text, "%s%s%s\n", before,
                           clock + (g_str_has_prefix(clock, "0-") ? 2 : 0), after);
}

/* Scripts read these lines, so sizes have seff's two decimals. */
static char *format_size(gint64 bytes)
{
    gboolean is_large = bytes >= (gint64)SIZE_GIB;
    return g_strdup_printf("%.2f %s", (double)bytes / (double)(is_large ? SIZE_GIB : SIZE_MIB),
                           is_large ? "GB" : "MB");
}

static double percent(double part, double whole)
{
    return whole > 0 ? MIN(100 * part / whole, 100) : 0;
}

static void append_processor(GString *text, const json_t *figures)
{
    const json_t *used = json_object_get(figures, "cpu_seconds");
    gint64 held = object_number(figures, "seconds") * object_number(figures, "cores");
    g_autofree char *share = g_strdup_printf("CPU Efficiency: %.2f%% of ",
                                             percent(json_number_value(used), (double)held));
    if (json_is_number(used)) {
        append_clock(text, "CPU Utilized: ", (gint64)(json_number_value(used) + 0.5), "");
        append_clock(text, share, held, " core-walltime");
    } else {
        g_string_append(text, "CPU Utilized: not measured\nCPU Efficiency: not measured\n");
    }
    append_clock(text, "Job Wall-clock time: ", object_number(figures, "seconds"), "");
}

static void append_memory(GString *text, const json_t *figures)
{
    gint64 bytes = object_number(figures, "memory_used_bytes");
    g_autofree char *used = format_size(bytes);
    g_autofree char *held = format_size(object_number(figures, "memory_bytes"));
    const char *each = object_number(figures, "nodes") > 1 ? " on a node" : "";
    if (!bytes) {
        g_string_append_printf(
            text, "Memory Utilized: not measured\nMemory Efficiency: not measured, of %s%s\n", held,
            each);
        return;
    }
    const char *remark = object_flag(figures, "memory_is_sampled") ? " (the highest sample)" : "";
    g_string_append_printf(text, "Memory Utilized: %s%s\nMemory Efficiency: %.2f%% of %s%s\n", used,
                           object_number(figures, "end") ? remark : " (now)",
                           percent((double)bytes, (double)object_number(figures, "memory_bytes")),
                           held, each);
}

static void append_gpus(GString *text, const json_t *figures)
{
    const json_t *busy = json_object_get(figures, "gpu_busy_percent");
    gint64 count = object_number(figures, "gpus");
    const char *kind = object_text(figures, "gpu_kind");
    g_string_append_printf(text, "GPUs: %u", (guint)count);
    if (!g_str_equal(kind, "gpu"))
        g_string_append_printf(text, " %s%s", kind, words_plural(count));
    g_string_append(text, object_flag(figures, "gpu_is_stand_in") ? " (stand-in)\n" : "\n");
    if (!json_is_number(busy)) {
        g_string_append(text, "GPU Efficiency: not measured\n");
        return;
    }
    g_autofree char *share = g_strdup_printf("GPU Efficiency: %.2f%% of ", json_number_value(busy));
    append_clock(text, share, count * object_number(figures, "seconds"), " GPU-walltime");
    g_autofree char *peak = format_size(object_number(figures, "gpu_peak_bytes"));
    g_autofree char *size = format_size(object_number(figures, "gpu_memory_bytes"));
    g_string_append_printf(text, "GPU Memory Utilized: %s", peak);
    if (object_number(figures, "gpu_memory_bytes"))
        g_string_append_printf(text, " of %s", size);
    g_string_append(text, count > 1 ? " on a GPU\n" : "\n");
}

static void append_identity(GString *text, const json_t *figures)
{
    g_autofree char *user = text_excerpt(object_text(figures, "user"), NAME_MAX_LENGTH);
    g_autofree char *group = text_excerpt(object_text(figures, "group"), NAME_MAX_LENGTH);
    g_string_append_printf(text, "Job ID: %u\n", (guint)object_number(figures, "number"));
    if (strchr(object_text(figures, "job"), '_'))
        g_string_append_printf(text, "Array Job ID: %s\n", object_text(figures, "job"));
    g_string_append_printf(text, "Cluster: %s\nUser/Group: %s/%s\nState: %s",
                           object_text(figures, "cluster"), user, group,
                           object_text(figures, "state"));
    if (json_is_integer(json_object_get(figures, "exit_code")))
        g_string_append_printf(text, " (exit code %d)", (int)object_number(figures, "exit_code"));
    guint nodes = object_number(figures, "nodes");
    guint cores = object_number(figures, "cores");
    if (cores == 1)
        g_string_append(text, "\nCores: 1\n");
    else
        g_string_append_printf(text, "\nNodes: %u\nCores per node: %u\n", nodes,
                               cores / MAX(nodes, 1));
}

char *efficiency_text(const json_t *figures)
{
    GString *text = g_string_new(NULL);
    const char *job = object_text(figures, "job");
    append_identity(text, figures);
    if (!object_number(figures, "start")) {
        g_string_append_printf(
            text, "The job has not run, so it has used nothing; 'tarn why %u' says why.\n",
            (guint)object_number(figures, "number"));
        return g_string_free(text, FALSE);
    }
    append_processor(text, figures);
    append_memory(text, figures);
    if (object_number(figures, "gpus"))
        append_gpus(text, figures);
    if (!object_number(figures, "end"))
        g_string_append_printf(text,
                               "The job still runs, so these are its figures so far; 'tarn gpus "
                               "--job %s' plots them.\n",
                               job);
    if (object_number(figures, "tasks") > 1)
        g_string_append_printf(text, "This is one of %u tasks; 'tarn why %u' sums them all up.\n",
                               (guint)object_number(figures, "tasks"), (guint)text_number(job));
    return g_string_free(text, FALSE);
}
