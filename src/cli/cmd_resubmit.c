/* `tarn resubmit` submits jobs again, and lists those that a crash of the controller lost. */
#include "cli/cli.h"
#include "feature/recovery/lost_jobs.h"
#include "feature/submit/failed_tasks.h"
#include "feature/submit/resubmit.h"
#include "lib/base/error.h"
#include "lib/base/words.h"
#include "lib/slurm/job_control.h"
#include "lib/slurm/state_files.h"

#include <stdio.h>

typedef struct {
    const Instance *instance;
    json_t *renamed; /* the new ids, by the old ones */
    gboolean only_failed;
} ResubmitContext;

static gboolean resubmit(const ResubmitContext *context, const char *job, gboolean dry_run,
                         GError **error)
{
    if (*object_text(context->renamed, job))
        return error_fail(error, "it was submitted again already, as job %s",
                          object_text(context->renamed, job));
    g_autoptr(Resubmission) again = resubmit_load(context->instance, job, context->renamed, error);
    if (!again)
        return FALSE;
    if (!resubmit_check(again, error))
        return FALSE;
    if (context->only_failed && !failed_tasks_choose(context->instance, again, error))
        return FALSE;
    g_autoptr(json_t) submitted = NULL;
    if (dry_run) {
        printf("Job %s would be submitted again.\n", job);
    } else {
        submitted = resubmit_submit(context->instance, again, "", error);
    }
    if (submitted) {
        printf("Job %s is now job %s.\n", job, object_text(submitted, "id"));
        json_object_set(context->renamed, job, json_object_get(submitted, "id"));
    }
    fflush(stdout);
    /* The warnings are shown after a refusal too, since they may explain it. */
    for (const char *const *warning = words_of(again->warnings); *warning; warning++)
        fprintf(stderr, "%s\n", *warning);
    if (*object_text(submitted, "notes"))
        fprintf(stderr, "%s\n", object_text(submitted, "notes"));
    return dry_run || submitted;
}

static void print_notices(const GPtrArray *notices)
{
    for (guint i = 0; i < notices->len; i++) {
        g_autofree char *text = lost_jobs_explain(notices->pdata[i]);
        puts(text);
    }
    if (!notices->len)
        puts("Slurm has forgotten no job of yours.");
}

static int print_script(const Instance *instance, const char *job)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Resubmission) again = resubmit_load(instance, job, NULL, &error);
    if (!again)
        return cli_fail(error);
    fputs(again->script, stdout);
    return CLI_FINE;
}

/* Resubmits the jobs in NAMED or, if it is empty, every lost job that did not run to its end. */
static int resubmit_each(ResubmitContext *context, const GPtrArray *notices,
                         const char *const *named, gboolean dry_run)
{
    g_autoptr(GPtrArray) jobs = words_new();
    words_extend(jobs, named);
    for (guint i = 0; i < notices->len; i++) {
        const LostJobNotice *notice = notices->pdata[i];
        const char *job = notice->job;
        if (notice->again)
            json_object_set_new(context->renamed, job, json_string(notice->again));
        if (*named || !notice->has_script || notice->again)
            continue;
        if (state_files_has_ended(notice->outcome))
            printf("Job %s is left out: it had ended, %s.\n", job, notice->outcome);
        else
            words_add(jobs, "%s", job);
    }
    int status = CLI_FINE;
    for (const char *const *job = words_of(jobs); *job; job++) {
        g_autoptr(GError) error = NULL;
        if (resubmit(context, *job, dry_run, &error))
            continue;
        g_prefix_error(&error, "job %s: ", *job);
        status = cli_fail(error);
    }
    if (!jobs->len)
        puts("There is nothing to submit again.");
    return status;
}

int cmd_resubmit(char **argv)
{
    gboolean all = FALSE, failed = FALSE, script = FALSE, dry_run = FALSE, as_json = FALSE;
    const GOptionEntry options[] = {
        {.long_name = "all", .arg_data = &all},
        {.long_name = "failed", .arg_data = &failed},
        {.long_name = "script", .arg_data = &script},
        {.long_name = "dry-run", .arg_data = &dry_run},
        {.long_name = "json", .arg_data = &as_json},
        {0},
    };
    const char *const *args = cli_parse(&(CliSpec){"resubmit", options, 0, G_MAXUINT, FALSE}, argv);
    if ((all && *args) || (script && (!*args || args[1])) || (as_json && (all || *args)))
        return cli_usage("resubmit", "give jobs, or --all, or --script and one job, or --json");
    if (failed && (!*args || script))
        return cli_usage("resubmit", "give --failed with the numbers of arrays");
    for (const char *const *job = args; *job; job++)
        if (!jobs_is_id(*job))
            return cli_usage("resubmit", "name a job by its number");
    int status = CLI_FINE;
    if (cli_forward(&status))
        return status;
    g_autoptr(GError) error = NULL;
    g_autoptr(Instance) instance = cli_open_instance(&error);
    if (!instance)
        return cli_fail(error);
    if (script)
        return print_script(instance, *args);
    g_autoptr(GPtrArray) notices = lost_jobs_await(instance, &(LostJobsQuery){0}, &error);
    if (!notices)
        return cli_fail(error);
    if (!all && !*args) {
        if (as_json) {
            g_autoptr(json_t) listed = lost_job_notice_list_to_json(notices);
            cli_print_json(listed);
        } else {
            print_notices(notices);
        }
        return CLI_FINE;
    }
    g_autoptr(json_t) renamed = json_object();
    return resubmit_each(&(ResubmitContext){instance, renamed, failed}, notices, args, dry_run);
}
