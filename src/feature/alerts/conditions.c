#include "feature/alerts/conditions.h"

#include "lib/base/clock.h"
#include "lib/base/faults.h"
#include "lib/base/text.h"

/* This has {kind, machine, name, text, remedy, over} by each alert's key, and the time at which it
 * was "cleared". */
#define RECORD_FILE "hardware-alerts.json"
#define RECORD_FORMAT 1
/* The news that a condition is over is offered for this long, in case it cannot be delivered. */
#define NEWS_SECONDS 3600
#define TEXT_MAX 500

json_t *conditions_load(const Instance *instance)
{
    g_autofree char *path = instance_path(instance, RECORD_FILE);
    g_autoptr(json_t) stored = files_load_json(path, RECORD_FORMAT, NULL);
    json_t *conditions = json_object_get(stored, "conditions");
    return json_is_object(conditions) ? json_incref(conditions) : json_object();
}

static char *spell(ConditionKey key)
{
    return g_strdup_printf(ALERT_LASTING "%s %s %s", key.kind, key.machine, key.name);
}

static gboolean is_raised(const json_t *condition)
{
    return condition && !object_number(condition, "cleared");
}

/* The texts hold what a member has said, so each is made one line. */
void conditions_raise(json_t *conditions, ConditionKey key, const char *text, const char *remedy,
                      const char *over)
{
    g_autofree char *name = spell(key);
    g_autofree char *own_text = text_excerpt(text, TEXT_MAX);
    g_autofree char *own_remedy = text_excerpt(remedy, TEXT_MAX);
    g_autofree char *own_over = text_excerpt(over, TEXT_MAX);
    json_object_set_new(conditions, name,
                        json_pack("{ss ss ss ss ss ss}", "kind", key.kind, "machine", key.machine,
                                  "name", key.name, "text", own_text, "remedy", own_remedy, "over",
                                  own_over));
}

void conditions_clear(json_t *conditions, ConditionKey key)
{
    g_autofree char *name = spell(key);
    json_t *condition = json_object_get(conditions, name);
    if (is_raised(condition))
        json_object_set_new(condition, "cleared", json_integer(clock_now()));
}

GPtrArray *conditions_list(json_t *conditions, const char *kind, const char *machine)
{
    GPtrArray *names = words_new();
    const char *key = NULL;
    json_t *condition = NULL;
    json_object_foreach (conditions, key, condition)
        if (is_raised(condition) && g_str_equal(object_text(condition, "kind"), kind) &&
            g_str_equal(object_text(condition, "machine"), machine))
            words_add(names, "%s", object_text(condition, "name"));
    return names;
}

void conditions_report(const Instance *instance, json_t *conditions, AlertReport *report)
{
    words_extend(report->checked, WORDS(ALERT_LASTING, ALERT_OVER ALERT_LASTING));
    const char *key = NULL;
    json_t *condition = NULL;
    void *next = NULL;
    json_object_foreach_safe(conditions, next, key, condition)
    {
        g_autofree char *over = g_strconcat(ALERT_OVER, key, NULL);
        gint64 age = ABS(report->started - object_number(condition, "cleared"));
        if (!member_list_find(instance->machine->members, object_text(condition, "machine")) ||
            (!is_raised(condition) && age > NEWS_SECONDS))
            json_object_del(conditions, key);
        else if (is_raised(condition))
            alert_report_add(report, key, 0, object_text(condition, "text"));
        else
            alert_report_add(report, over, 0, object_text(condition, "over"));
    }
    g_autoptr(json_t) before = conditions_load(instance);
    g_autoptr(json_t) record = json_pack("{sO}", "conditions", conditions);
    g_autofree char *path = instance_path(instance, RECORD_FILE);
    if (!json_equal(before, conditions))
        files_save_json(path, RECORD_FORMAT, record, NULL);
}

void conditions_add_faults(const Instance *instance, const char *machine, GPtrArray *faults)
{
    g_autoptr(json_t) conditions = conditions_load(instance);
    const char *key = NULL;
    json_t *condition = NULL;
    json_object_foreach (conditions, key, condition)
        if (is_raised(condition) && g_str_equal(object_text(condition, "machine"), machine))
            faults_add(faults, object_text(condition, "kind"), object_text(condition, "remedy"),
                       "%s", object_text(condition, "text"));
}
