#include "feature/alerts/alert_send.h"

#include "lib/base/clock.h"
#include "lib/base/share.h"
#include "lib/base/words.h"
#include "lib/mail/mail.h"
#include "lib/rpc/client.h"

#include <string.h>
#include <unistd.h>

/* This file has {since, told} for each alert's key, where "told" lists the recipients that have the
 * alert. */
#define HISTORY_FILE "run/alerts.json"
/* A restart empties run/, so that a service which fails anew is told again. This file has the part
 * of the history that must outlast it: the news that a failure is over, and the lasting alerts. */
#define NEWS_FILE "alerts-over.json"
#define NEWS_FORMAT 1
/* The history is kept in memory while the state's disk cannot be written. */
#define HISTORY_IN_MEMORY "/run/tarn-alerts.json"
/* More alerts than this at once, as when a switch fails, share one message. */
#define SEPARATE_MESSAGES_MAX 4

AlertReport *alert_report_new(void)
{
    AlertReport *report = g_new(AlertReport, 1);
    *report = (AlertReport){clock_now(), json_object(), words_new(), FALSE, FALSE};
    return report;
}

void alert_report_free(AlertReport *report)
{
    json_decref(report->found);
    g_ptr_array_unref(report->checked);
    g_free(report);
}

void alert_report_add(AlertReport *report, const char *key, guint delay, const char *text)
{
    json_object_set_new(report->found, key,
                        json_pack("{so si}", "text", object_from_bytes(text), "delay", delay));
}

static json_t *load_history(const Instance *instance)
{
    g_autofree char *path = instance_path(instance, HISTORY_FILE);
    json_t *history =
        json_load_file(access(HISTORY_IN_MEMORY, F_OK) == 0 ? HISTORY_IN_MEMORY : path, 0, NULL);
    if (!history)
        history = json_object();
    g_autofree char *news_path = instance_path(instance, NEWS_FILE);
    g_autoptr(json_t) news = files_load_json(news_path, NEWS_FORMAT, NULL);
    json_object_update_missing(history, json_object_get(news, "alerts"));
    return history;
}

static gboolean is_news(const char *key)
{
    return g_str_has_prefix(key, ALERT_OVER);
}

/* A restart does not repair a node, a GPU or a disk. One that is not yet told waits its delay anew.
 */
static gboolean outlasts_restart(const char *key, const json_t *entry)
{
    if (is_news(key) || g_str_has_prefix(key, ALERT_LASTING))
        return TRUE;
    for (const char *const *prefix = WORDS("node ", "gpu-", "disk "); *prefix; prefix++)
        if (g_str_has_prefix(key, *prefix))
            return json_object_get(entry, "told") != NULL;
    return FALSE;
}

static void save_news(const Instance *instance, const json_t *history)
{
    g_autofree char *path = instance_path(instance, NEWS_FILE);
    g_autoptr(json_t) record = json_object();
    json_t *news = object_child(record, "alerts");
    const char *key = NULL;
    json_t *entry = NULL;
    json_object_foreach ((json_t *)history, key, entry)
        if (outlasts_restart(key, entry))
            json_object_set(news, key, entry);
    g_autoptr(json_t) stored = files_load_json(path, NEWS_FORMAT, NULL);
    if (!json_object_size(news))
        unlink(path);
    else if (!json_equal(json_object_get(stored, "alerts"), news))
        files_save_json(path, NEWS_FORMAT, record, NULL);
}

static void save_history(const Instance *instance, const json_t *history)
{
    g_autofree char *path = instance_path(instance, HISTORY_FILE);
    g_autofree char *text = json_dumps(history, JSON_COMPACT);
    if (files_update(path, text, 0600, NULL, NULL))
        unlink(HISTORY_IN_MEMORY);
    else
        files_update(HISTORY_IN_MEMORY, text, 0600, NULL, NULL);
    save_news(instance, history);
}

static gboolean is_over(const AlertReport *report, const char *key)
{
    if (json_object_get(report->found, key))
        return FALSE;
    for (const char *const *prefix = words_of(report->checked); *prefix; prefix++)
        if (g_str_has_prefix(key, *prefix))
            return TRUE;
    return FALSE;
}

static void update_history(json_t *history, const AlertReport *report)
{
    const char *key = NULL;
    json_t *value = NULL;
    void *next = NULL;
    json_object_foreach_safe(history, next, key, value)
    {
        if (is_over(report, key))
            json_object_del(history, key);
    }
    json_object_foreach (report->found, key, value) {
        json_t *entry = object_child(history, key);
        gint64 since = object_number(entry, "since");
        /* The clock may have been set back. */
        if (!since || since > report->started)
            json_object_set_new(entry, "since", json_integer(report->started));
    }
}

/* Returns TRUE if the alert KEY has a text, and has lasted for its delay. */
static gboolean has_lasted(const json_t *history, const AlertReport *report, const char *key)
{
    const json_t *alert = json_object_get(report->found, key);
    gint64 age = report->started - object_number(json_object_get(history, key), "since");
    return *object_text(alert, "text") && age >= object_number(alert, "delay");
}

/* Returns the keys of the alerts that RECIPIENT should get now. They are the news that failures are
 * over if ARE_OVER, and otherwise the failures. */
static GPtrArray *list_due(const json_t *history, const AlertReport *report, const char *recipient,
                           gboolean are_over)
{
    GPtrArray *keys = words_new();
    const char *key = NULL;
    json_t *alert = NULL;
    json_object_foreach (report->found, key, alert) {
        const json_t *entry = json_object_get(history, key);
        if (is_news(key) == are_over && has_lasted(history, report, key) &&
            !object_lists(entry, "told", recipient))
            words_add(keys, "%s", key);
    }
    return keys;
}

static json_t *compose(const json_t *settings, const char *template, const char *recipient,
                       const char *summary, const char *text)
{
    const char *portal = object_text(settings, "portal");
    g_autofree char *link =
        *portal ? g_strdup_printf("In your browser: %s/admin\n\n", portal) : g_strdup("");
    g_autofree char *whole =
        share_fill(template, WORDS("CLUSTER", object_text(settings, "cluster"), "SUMMARY", summary,
                                   "TEXT", text, "LINK", link));
    g_auto(GStrv) parts = g_strsplit(whole, "\n\n", 2);
    return json_pack("{sI sI ss ss ss}", "id", (json_int_t)g_random_int(), "created",
                     (json_int_t)clock_now(), "recipient", recipient, "subject", parts[0], "body",
                     parts[1]);
}

/* Sends one message for the COUNT alerts at KEYS, or else leaves it in accountd's outbox. */
static gboolean deliver(const Instance *instance, const json_t *settings, const AlertReport *report,
                        const char *recipient, const char *const *keys, guint count, GError **error)
{
    g_autoptr(GPtrArray) lines = words_new();
    for (guint i = 0; i < count; i++)
        words_add(lines, "%s", object_text(json_object_get(report->found, keys[i]), "text"));
    g_autofree char *text = words_join(lines, "\n");
    gboolean are_over = is_news(keys[0]);
    g_autofree char *summary = count > 1 ? g_strdup_printf("%s, and %u more%s", words_of(lines)[0],
                                                           count - 1, are_over ? "" : " failures")
                                         : g_strdup(text);
    const char *template = are_over ? "mail/alert-over.txt" : "mail/alert.txt";
    g_autoptr(json_t) message = compose(settings, template, recipient, summary, text);
    if (mail_send(instance, settings, message, report->can_queue ? NULL : error))
        return TRUE;
    if (!report->can_queue)
        return FALSE;
    g_autoptr(json_t) queued = rpc_accountd(
        instance, "alert queue",
        json_pack("{ss ss ss}", "to", recipient, "summary", summary, "text", text), error);
    return queued != NULL;
}

static gboolean send_due(const Instance *instance, const json_t *settings,
                         const AlertReport *report, const char *recipient, json_t *history,
                         gboolean are_over, GError **error)
{
    g_autoptr(GPtrArray) due = list_due(history, report, recipient, are_over);
    guint count = due->len > SEPARATE_MESSAGES_MAX ? due->len : 1;
    for (guint first = 0; first < due->len; first += count) {
        const char *const *keys = words_of(due) + first;
        if (!deliver(instance, settings, report, recipient, keys, count, error))
            return FALSE;
        for (guint i = 0; i < count; i++)
            object_append(json_object_get(history, keys[i]), "told", json_string(recipient));
        save_history(instance, history);
    }
    return TRUE;
}

void alert_send(const Instance *instance, const json_t *settings, const AlertReport *report,
                GPtrArray *notes)
{
    g_autoptr(json_t) history = load_history(instance);
    update_history(history, report);
    save_history(instance, history);
    const char *key = NULL;
    json_t *alert = NULL;
    json_object_foreach (report->found, key, alert)
        if (report->is_in_change ? has_lasted(history, report, key) : *object_text(alert, "text"))
            words_add(notes, "%s", object_text(alert, "text"));
    g_autoptr(GPtrArray) recipients = words_new();
    object_to_words(json_object_get(settings, "administrators"), recipients);
    for (const char *const *recipient = words_of(recipients); *recipient; recipient++) {
        g_autoptr(GError) error = NULL;
        if (send_due(instance, settings, report, *recipient, history, FALSE, &error))
            send_due(instance, settings, report, *recipient, history, TRUE, &error);
        if (error)
            words_add(notes, "cannot alert %s yet: %s", *recipient, error->message);
    }
}
