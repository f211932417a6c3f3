/* This module tells the administrators of each failure once, for as long as it lasts. Messages go
 * straight to the mail relay or the webhook, so they need neither accountd nor room on a disk. */
#pragma once

#include "lib/base/json_objects.h"
#include "lib/state/instance.h"

/* A report holds what one round of checks has found. */
typedef struct {
    gint64 started;        /* when the round began */
    json_t *found;         /* by key: {text, delay} */
    GPtrArray *checked;    /* words; an earlier alert is over if its key starts with one of them */
    gboolean can_queue;    /* accountd answers, so its outbox can take what is not delivered */
    gboolean is_in_change; /* a start or a change is under way, so services may be down */
} AlertReport;

AlertReport *alert_report_new(void);
void alert_report_free(AlertReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AlertReport, alert_report_free)

/* An alert whose key starts with this says that a failure is over. */
#define ALERT_OVER "over "
/* An alert whose key starts with this is not sent again after a restart. */
#define ALERT_LASTING "hardware "

/* Adds a failure, which is sent once it has lasted DELAY seconds. KEY stays the same while it
 * lasts. An empty TEXT sends nothing, and keeps an earlier alert from counting as over. */
void alert_report_add(AlertReport *report, const char *key, guint delay, const char *text);

/* Sends the alerts of REPORT that are due. SETTINGS are as mail_settings() returns them. NOTES gets
 * each failure, and each delivery that has to be tried again. During a change, it gets only the
 * failures that have lasted for their delay. The caller keeps other rounds out. */
void alert_send(const Instance *instance, const json_t *settings, const AlertReport *report,
                GPtrArray *notes);
