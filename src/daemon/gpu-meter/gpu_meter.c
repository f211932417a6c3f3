#include "daemon/gpu-meter/gpu_meter.h"

#include "daemon/gpu-meter/metered_job.h"
#include "lib/base/clock.h"
#include "lib/base/files.h"
#include "lib/base/size.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/gpu/sample.h"
#include "lib/slurm/gres_numbers.h"
#include "lib/slurm/job_processes.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <unistd.h>

#define SECOND G_TIME_SPAN_SECOND

/* A job is sampled ten times in its life so far, within these bounds. */
#define SAMPLE_PAUSE_LEAST SECOND
#define SAMPLE_PAUSE_MOST (10 * SECOND)
#define REPORT_PAUSE_LEAST (20 * SECOND)
#define REPORT_PAUSE_MOST (300 * SECOND)

/* The guard asks the driver once a second, and in between as soon as this much memory has gone. */
#define GUARD_PAUSE (SECOND / 10)
#define GUARD_DROP (256 * SIZE_MIB)

typedef struct {
    const Instance *instance;
    Site *site;
    Sampler *sampler;
    GPtrArray *jobs; /* of MeteredJob */
    gint64 now;
    guint64 free_bytes; /* the most since the guard last looked */
} Meter;

/* Sends s6 a COMMAND for this service, as s6-svc would. */
static void tell_supervisor(const Instance *instance, const char *command)
{
    g_autofree char *path = instance_path(instance, STATE_GPU_METER "/supervise/control");
    files_autoclose int fd = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (write(fd, command, 1) < 0)
        perror(path);
}

/* Returns the minor number of the GPU that Slurm calls NUMBER, or one that no GPU has. */
static guint find_minor(const GPtrArray *files, guint number)
{
    if (number >= files->len || !text_matches(files->pdata[number], "^/dev/nvidia\\d+$"))
        return G_MAXUINT;
    return strtoul(words_of(files)[number] + strlen("/dev/nvidia"), NULL, 10);
}

/* Starts following the job whose file is NAME. The file holds Slurm's numbers for the GPUs. */
static MeteredJob *add_job(const Meter *meter, const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autofree char *text = files_peek(path);
    g_autoptr(GPtrArray) numbers = words_split(text, ",");
    if (!numbers->len)
        return NULL;
    g_autofree char *conf = instance_peek(meter->instance, STATE_ETC "/gres.conf");
    g_autoptr(GPtrArray) files = gres_numbers_files(conf, meter->instance->machine->node, "gpu");
    MeteredJob *job = g_new(MeteredJob, 1);
    *job = (MeteredJob){.id = strtoul(name, NULL, 10),
                        .began = clock_now(),
                        .found = meter->now,
                        .sampled = meter->now,
                        .reported = meter->now};
    for (guint i = 0; i < MIN(numbers->len, METERED_JOB_GPUS_MAX); i++)
        job->gpus[job->count++] = find_minor(files, strtoul(numbers->pdata[i], NULL, 10));
    g_ptr_array_add(meter->jobs, job);
    return job;
}

static MeteredJob *find_job(const Meter *meter, guint id)
{
    for (guint i = 0; i < meter->jobs->len; i++)
        if (((MeteredJob *)meter->jobs->pdata[i])->id == id)
            return meter->jobs->pdata[i];
    return NULL;
}

static void list_jobs(Meter *meter)
{
    g_autofree char *directory = instance_path(meter->instance, STATE_GPU_JOBS);
    g_autoptr(GPtrArray) names = files_list(directory);
    for (const char *const *name = words_of(names); *name; name++) {
        MeteredJob *job = find_job(meter, strtoul(*name, NULL, 10));
        if (!job)
            job = add_job(meter, directory, *name);
        if (job)
            job->is_listed = TRUE;
    }
    for (guint i = meter->jobs->len; i-- > 0;) {
        MeteredJob *job = meter->jobs->pdata[i];
        if (!job->is_listed && (job->measured || job->held))
            metered_job_report(meter->instance, meter->site, job, TRUE);
        if (job->is_listed)
            job->is_listed = FALSE;
        else
            g_ptr_array_remove_index(meter->jobs, i);
    }
}

static guint count_holders(const Meter *meter, guint gpu)
{
    guint count = 0;
    for (guint i = 0; i < meter->jobs->len; i++) {
        const MeteredJob *job = meter->jobs->pdata[i];
        for (guint j = 0; j < job->count; j++)
            count += job->gpus[j] == gpu;
    }
    return count;
}

/* This lists the processes on one GPU. OWNERS has the job of each process. */
typedef struct {
    GArray *processes;
    guint *owners;
} GpuProcessList;

static void process_list_free(gpointer data)
{
    GpuProcessList *on_gpu = data;
    g_array_unref(on_gpu->processes);
    g_free(on_gpu->owners);
    g_free(on_gpu);
}

/* Returns the processes on GPU. KNOWN caches them for the round. */
static const GpuProcessList *list_processes(const Meter *meter, GHashTable *known, guint gpu,
                                            gboolean wants_rates)
{
    GpuProcessList *on_gpu = g_hash_table_lookup(known, GUINT_TO_POINTER(gpu));
    if (on_gpu)
        return on_gpu;
    on_gpu = g_new(GpuProcessList, 1);
    on_gpu->processes = sampler_list(meter->sampler, gpu, wants_rates);
    on_gpu->owners = g_new(guint, on_gpu->processes->len);
    for (guint i = 0; i < on_gpu->processes->len; i++)
        on_gpu->owners[i] =
            job_processes_job_of(g_array_index(on_gpu->processes, GpuProcess, i).pid,
                                 meter->instance->machine->cgroups != CGROUPS_NONE);
    g_hash_table_insert(known, GUINT_TO_POINTER(gpu), on_gpu);
    return on_gpu;
}

/* A job has the whole of a GPU that it holds alone, and its processes' part of any other. Jobs that
 * share a GPU have equal parts of its power. */
static GpuSample sample_share(const Meter *meter, GHashTable *known, const MeteredJob *job,
                              guint gpu)
{
    GpuSample sample = sampler_read(meter->sampler, gpu);
    gboolean is_shared = count_holders(meter, gpu) > 1;
    if (!is_shared && sample.size)
        return sample;
    const GpuProcessList *on_gpu = list_processes(meter, known, gpu, is_shared);
    GpuSample own = {is_shared && sample.percent != SAMPLE_UNKNOWN ? 0 : sample.percent, 0,
                     sample.size, sample.watts / count_holders(meter, gpu)};
    for (guint i = 0; i < on_gpu->processes->len; i++) {
        const GpuProcess *process = &g_array_index(on_gpu->processes, GpuProcess, i);
        if (on_gpu->owners[i] != job->id)
            continue;
        own.used += process->used;
        if (is_shared)
            own.percent = process->percent == SAMPLE_UNKNOWN
                              ? SAMPLE_UNKNOWN
                              : MIN(own.percent + process->percent, 100);
    }
    return own;
}

static void sample_job(const Meter *meter, GHashTable *known, MeteredJob *job)
{
    gint64 span = MIN(meter->now - job->sampled, 2 * SAMPLE_PAUSE_MOST);
    gboolean is_idle = TRUE;
    for (guint i = 0; i < job->count; i++) {
        GpuSample sample = sample_share(meter, known, job, job->gpus[i]);
        is_idle = is_idle && sample.percent == 0;
        job->worked |= (guint64)(sample.percent != 0) << i;
        job->measured += sample.percent == SAMPLE_UNKNOWN ? 0 : span;
        job->busy += span * MAX(sample.percent, 0) / 100;
        job->energy += sample.watts * (double)span / SECOND;
        job->size = sample.used >= job->peak ? sample.size : job->size;
        job->peak = MAX(job->peak, sample.used);
    }
    job->idle = is_idle ? job->idle + span : 0;
    job->sampled = meter->now;
}

/* All jobs are sampled at once, since the driver reports the processes' rates since it was last
 * asked. */
static void sample_jobs(const Meter *meter)
{
    gboolean is_due = FALSE;
    for (guint i = 0; i < meter->jobs->len; i++) {
        const MeteredJob *job = meter->jobs->pdata[i];
        is_due = is_due ||
                 meter->now - job->sampled >=
                     CLAMP((meter->now - job->found) / 10, SAMPLE_PAUSE_LEAST, SAMPLE_PAUSE_MOST);
    }
    g_autoptr(GHashTable) known = g_hash_table_new_full(NULL, NULL, NULL, process_list_free);
    for (guint i = 0; is_due && i < meter->jobs->len; i++)
        sample_job(meter, known, meter->jobs->pdata[i]);
}

static void report_jobs(Meter *meter)
{
    for (guint i = 0; i < meter->jobs->len; i++) {
        MeteredJob *job = meter->jobs->pdata[i];
        gint64 warning = (gint64)meter->site->idle_warning.value * SECOND;
        gint64 pause = CLAMP(job->reported - job->found, REPORT_PAUSE_LEAST, REPORT_PAUSE_MOST);
        if (warning && job->idle >= warning)
            pause = MIN(pause, warning / 5);
        if (meter->now - job->reported < pause || !job->measured)
            continue;
        /* The policy may have changed. */
        Site *site = instance_load_site(meter->instance, NULL);
        if (site) {
            site_free(meter->site);
            meter->site = site;
        }
        job->reported = meter->now;
        metered_job_report(meter->instance, meter->site, job, FALSE);
    }
}

/* The kernel does not count what the driver allocates against the job's control group. */
static void guard_job(const Meter *meter, GHashTable *known, MeteredJob *job)
{
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(guint));
    guint64 on_gpus = 0;
    guint64 held = 0;
    guint64 limit = 0;
    for (guint i = 0; i < job->count && sampler_is_unified(meter->sampler, job->gpus[i]); i++) {
        const GpuProcessList *on_gpu = list_processes(meter, known, job->gpus[i], FALSE);
        for (guint j = 0; j < on_gpu->processes->len; j++) {
            const GpuProcess *process = &g_array_index(on_gpu->processes, GpuProcess, j);
            if (on_gpu->owners[j] != job->id)
                continue;
            on_gpus += process->used;
            g_array_append_vals(pids, &process->pid, 1);
        }
    }
    if (!on_gpus)
        return;
    if (meter->instance->machine->cgroups) {
        job_processes_read_memory(g_array_index(pids, guint, 0), &limit, &held);
    } else {
        if (!job->limit)
            job->limit = metered_job_limit(meter->instance, job);
        limit = job->limit;
        for (guint i = 0; i < pids->len; i++)
            held += job_processes_process_memory(g_array_index(pids, guint, i));
    }
    job->peak = MAX(job->peak, on_gpus);
    if (!limit || held + on_gpus <= limit)
        return;
    for (guint i = 0; i < pids->len; i++)
        kill((pid_t)g_array_index(pids, guint, i), SIGKILL);
    gboolean is_first = !job->held;
    job->held = MAX(job->held, held + on_gpus);
    job->allowed = limit;
    if (is_first)
        metered_job_report(meter->instance, meter->site, job, FALSE);
}

/* Returns FALSE if no job has a GPU that needs guarding. */
static gboolean guard_jobs(Meter *meter, gboolean is_due)
{
    gboolean is_needed = FALSE;
    for (guint i = 0; i < meter->jobs->len; i++)
        is_needed = is_needed || sampler_is_unified(meter->sampler,
                                                    ((MeteredJob *)meter->jobs->pdata[i])->gpus[0]);
    struct sysinfo system;
    if (!is_needed || sysinfo(&system) < 0)
        return FALSE;
    guint64 free_bytes = (guint64)system.freeram * system.mem_unit;
    meter->free_bytes = MAX(meter->free_bytes, free_bytes);
    if (!is_due && meter->free_bytes - free_bytes < GUARD_DROP)
        return TRUE;
    meter->free_bytes = free_bytes;
    g_autoptr(GHashTable) known = g_hash_table_new_full(NULL, NULL, NULL, process_list_free);
    for (guint i = 0; i < meter->jobs->len; i++)
        guard_job(meter, known, meter->jobs->pdata[i]);
    return TRUE;
}

static void measure(Meter *meter)
{
    for (gint64 next = 0; meter->jobs->len;) {
        meter->now = g_get_monotonic_time();
        gboolean is_due = meter->now >= next;
        if (is_due) {
            next = meter->now + SECOND;
            list_jobs(meter);
            sample_jobs(meter);
            report_jobs(meter);
            while (waitpid(-1, NULL, WNOHANG) > 0)
                continue;
        }
        gboolean is_guarding = guard_jobs(meter, is_due);
        g_usleep(is_guarding ? GUARD_PAUSE : SECOND);
    }
}

/* The hook lists a job and then asks for the meter. So a job that comes after the last look here
 * has undone the request not to be restarted. */
void gpu_meter_run(const Instance *instance)
{
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func(g_free);
    Meter meter = {instance, .jobs = jobs, .now = g_get_monotonic_time()};
    for (;;) {
        tell_supervisor(instance, "O");
        list_jobs(&meter);
        if (!jobs->len)
            return;
        g_autoptr(Sampler) sampler = sampler_new();
        if (!sampler)
            return;
        meter.sampler = sampler;
        meter.site = instance_load_site(instance, NULL);
        if (!meter.site)
            return;
        tell_supervisor(instance, "u");
        measure(&meter);
        site_free(meter.site);
    }
}
