#include "feature/why/cron_entries.h"

#include "lib/base/reader.h"
#include "lib/base/text.h"
#include "lib/slurm/crontabs.h"

#define RENEWED                                                                                    \
    READER_ENDING("The table has since been submitted anew, which gives each entry a new job",     \
                  "; 'squeue --me' lists them.", ".")
#define ENABLE "To run it again, delete '#DISABLED: ' from its lines with 'scrontab -e'."

static const json_t *find_last_run(const json_t *attempts)
{
    for (size_t i = json_array_size(attempts); i-- > 0;)
        if (object_number(json_array_get(attempts, i), "start"))
            return json_array_get(attempts, i);
    return NULL;
}

/* Slurm's accounting has each run of an entry as REQUEUED, however it ended. */
static const char *true_state(const WhyContext *context, const json_t *run)
{
    if (!g_str_equal(object_text(run, "state"), "REQUEUED"))
        return object_text(run, "state");
    if (object_number(run, "limit") &&
        explanation_elapsed(context, run) >= object_number(run, "limit"))
        return "TIMEOUT";
    return object_number(run, "code") || object_number(run, "signal") ? "FAILED" : "COMPLETED";
}

static void explain_last_run(const WhyContext *context, const json_t *attempts, json_t *findings)
{
    g_autoptr(json_t) run = json_copy((json_t *)find_last_run(attempts));
    if (!run)
        return;
    json_object_set_new(run, "state", json_string(true_state(context, run)));
    json_object_set_new(run, "is_requeued", json_false());
    explanation_add(findings, "attempt",
                    READER_ENDING("Its last run began %s on %s, and ended as %s after %s.",
                                  " 'sacct --duplicates --jobs %s' lists its runs.", ""),
                    explanation_moment(object_number(run, "start")), object_text(run, "hosts"),
                    explanation_state(object_text(run, "state")),
                    explanation_duration(explanation_elapsed(context, run)),
                    object_text(run, "id"));
    ending_explain(context, run, explanation_is_own(run), findings);
}

static void explain_waiting(const WhyContext *context, const json_t *live, const char *schedule,
                            json_t *findings)
{
    explanation_add(findings, "state", "Job %s is an entry of scrontab, with the schedule '%s'.",
                    object_text(live, "id"), schedule);
    gint64 start = object_number(live, "start");
    if (g_str_equal(object_text(live, "reason"), "BeginTime") && start) {
        explanation_add(findings, "begin", "Its next run is due %s, in %s.",
                        explanation_moment(start),
                        explanation_duration(MAX(start - context->now, 0)));
        return;
    }
    explanation_add(findings, "cron",
                    "It waits in %s like any job, and runs that fall due meanwhile are skipped. "
                    "Only 'scrontab -e' can change it.",
                    object_text(live, "partition"));
    pending_reasons_explain(context, live, findings);
}

static void explain_ended(const WhyContext *context, const json_t *last, json_t *findings)
{
    explanation_add(findings, "state", "Job %s was an entry of scrontab, and runs no more.",
                    object_text(last, "id"));
    g_autofree char *table = crontabs_read(context->env, object_text(last, "user"));
    gboolean has_disabled = table && text_matches(table, "(?m)^#DISABLED: ");
    if (!table)
        explanation_add(findings, "cron", "The table has since been removed.");
    else if (!has_disabled)
        explanation_add(findings, "cron", RENEWED);
    else if (object_number(last, "by") >= 0)
        explanation_add(findings, "cron", "It was cancelled, which disables the entry. " ENABLE);
    else
        explanation_add(
            findings, "cron",
            "'scrontab -l' shows disabled entries. scancel disables one, and so does "
            "tarn when the entry's project or its owner's limits no longer allow it. " ENABLE
            " The other entries may have new jobs, which 'squeue --me' lists.");
}

gboolean cron_entries_explain(const WhyContext *context, const json_t *attempts, const json_t *live,
                              json_t *findings)
{
    const json_t *last = explanation_last_of(attempts);
    if (g_str_equal(object_text(live, "state"), "PENDING")) {
        g_autofree char *schedule = crontabs_schedule_of(context->env, object_text(live, "id"));
        if (!schedule)
            return FALSE;
        explain_waiting(context, live, schedule, findings);
    } else if (object_flag(last, "is_cron") && !explanation_is_active(last) &&
               !explanation_is_active(live)) {
        explain_ended(context, last, findings);
    } else {
        return FALSE;
    }
    explain_last_run(context, attempts, findings);
    return TRUE;
}
