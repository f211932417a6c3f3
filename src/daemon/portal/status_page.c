/* This module renders the cluster's status as a page that needs no script, as an Atom feed, and as
 * metrics for Prometheus. */
#include "daemon/portal/portal_handlers.h"
#include "daemon/portal/portal_parts.h"
#include "lib/base/duration.h"
#include "lib/base/share.h"
#include "lib/base/size.h"
#include "lib/base/words.h"

#include <string.h>

/* Appends FORMAT to MARKUP. Every argument is escaped, so that it stays text. */
G_GNUC_PRINTF(2, 3) static void add_markup(GString *markup, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_markup_vprintf_escaped(format, args);
    va_end(args);
    g_string_append(markup, text);
}

/* Runs the statement that follows with ROW set to each element of the array KEY of OBJECT. */
#define FOR_EACH(row, object, key)                                                                 \
    for (size_t row##_index = 0, row##_once = 1;                                                   \
         row##_index < json_array_size(json_object_get(object, key));                              \
         row##_index++, row##_once = 1)                                                            \
        for (const json_t *(row) = json_array_get(json_object_get(object, key), row##_index);      \
             row##_once; row##_once = 0)

static void add_time(GString *html, const char *before, const char *iso)
{
    add_markup(html, "%s<time datetime='%s'>%.10s %.5s UTC</time>", before, iso, iso,
               strlen(iso) > 11 ? iso + 11 : "");
}

static void add_incidents(GString *html, const json_t *status, gboolean open)
{
    FOR_EACH(incident, status, "incidents")
    {
        if (open == (*object_text(incident, "ended") != 0))
            continue;
        add_markup(
            html,
            "<article class='notice %s' id='incident-%u'><h3>%s</h3><p class='prose'>%s</p><p "
            "class='faint'>",
            open ? "bad" : "plain", (guint)object_number(incident, "id"),
            object_text(incident, "title"), object_text(incident, "text"));
        add_time(html, "Began ", object_text(incident, "began"));
        add_time(html, open ? ", updated " : ", resolved ",
                 object_text(incident, open ? "updated" : "ended"));
        add_markup(html, "</p></article>");
    }
}

static void add_maintenance(GString *html, const json_t *status)
{
    FOR_EACH(window, status, "maintenance")
    {
        add_markup(html, "<article class='notice warn'><h3>%s%s%s</h3><p>No job starts on %s",
                   object_flag(window, "active") ? "Maintenance now" : "Planned maintenance",
                   *object_text(window, "reason") ? ": " : "", object_text(window, "reason"),
                   object_text(window, "nodes"));
        add_time(html, " from ", object_text(window, "start"));
        add_time(html, " until ", object_text(window, "end"));
        if (*object_text(window, "every"))
            add_markup(html, ". This recurs every %s%s%s", object_text(window, "every"),
                       *object_text(window, "last_day") ? " until " : "",
                       object_text(window, "last_day"));
        add_markup(html, ".</p></article>");
    }
}

static const char *css_class_of(const char *state)
{
    if (g_str_equal(state, "up"))
        return "good";
    if (g_str_equal(state, "down"))
        return "bad";
    return g_str_equal(state, "unknown") ? "plain" : "warn";
}

static const json_t *find_service(const json_t *status, const char *name)
{
    FOR_EACH(service, status, "services")
    {
        if (g_str_equal(object_text(service, "name"), name))
            return service;
    }
    return NULL;
}

static const char *headline_of(const json_t *status)
{
    const char *state = object_text(status, "state");
    gboolean takes_jobs = object_number(find_service(status, "nodes"), "working") > 0;
    if (g_str_equal(state, "up"))
        return "All services are up";
    if (g_str_equal(state, "down"))
        return "The scheduler is down";
    if (g_str_equal(state, "unknown"))
        return "The state is not known yet";
    if (g_str_equal(state, "maintenance"))
        return takes_jobs ? "Some nodes are in maintenance" : "In maintenance: no job can start";
    return "Some services have trouble";
}

/* A day is bad after half an hour of a whole outage, or if nodes that were out cost a quarter of
 * it. */
static const char *css_class_of_day(const json_t *day)
{
    gint64 down = object_number(day, "down_minutes");
    gint64 partial = object_number(day, "partial_minutes");
    if (!down)
        return "good";
    return down - partial >= 30 || partial >= 6 * 60 ? "bad" : "warn";
}

/* A share of a few minutes would mislead. It is rounded down, so that only a service that was never
 * down is at 100%. */
static char *describe_uptime(gint64 up, gint64 all)
{
    if (all < 60)
        return g_strdup(all ? "Measured for under an hour" : "No history yet");
    guint hundredths = (guint)(10000 * up / all);
    return g_strdup_printf("Up %u.%02u%% of the time measured", hundredths / 100, hundredths % 100);
}

static void add_service(GString *html, const json_t *service)
{
    g_autoptr(GString) days = g_string_new(NULL);
    gint64 up = 0;
    gint64 all = 0;
    FOR_EACH(day, service, "history")
    {
        gint64 down = object_number(day, "down_minutes");
        gint64 seen = down + object_number(day, "up_minutes");
        up += seen - down;
        all += seen;
        if (seen)
            add_markup(days, "<i class='%s' title='%s: %s %u min'></i>", css_class_of_day(day),
                       object_text(day, "day"),
                       object_number(day, "partial_minutes") ? "the average node was out for"
                                                             : "down for",
                       (guint)down);
        else
            add_markup(days, "<i></i>");
    }
    const char *state = object_text(service, "state");
    g_autofree char *share = describe_uptime(up, all);
    add_markup(
        html,
        "<li><div class='spread'><span><strong>%s</strong> <span "
        "class='faint'>%s</span></span><span class='badge %s'>%s</span></div><div class='days' "
        "aria-hidden='true'>",
        object_text(service, "title"), object_text(service, "detail"), css_class_of(state), state);
    g_string_append(html, days->str);
    add_markup(html,
               "</div><div class='spread faint small'><span class='wide'>90 days "
               "ago</span><span>%s</span><span class='wide'>Today</span></div></li>",
               share);
}

static void add_free(GString *html, const json_t *status, const char *key, const char *noun)
{
    FOR_EACH(type, status, key)
    {
        add_markup(html,
                   "<div class='card figure'><span class='faint'>Free %s %s%s</span><strong>%u "
                   "<small>of "
                   "%u in service</small></strong></div>",
                   object_text(type, "type"), noun,
                   object_flag(status, "stand_in") ? " (stand-ins)" : "",
                   (guint)object_number(type, "free"),
                   (guint)(object_number(type, "total") - object_number(type, "unavailable")));
    }
}

static void add_capacity(GString *html, const json_t *status)
{
    add_free(html, status, "gpus", "GPUs");
    add_free(html, status, "slices", "slices");
    FOR_EACH(area, status, "storage")
    {
        g_autofree char *free_space = size_round(object_number(area, "free_bytes"));
        g_autofree char *size = size_round(object_number(area, "size_bytes"));
        if (object_number(area, "size_bytes"))
            add_markup(html,
                       "<div class='card figure'><span class='faint'>Free in %s</span><strong>%s "
                       "<small>of %s</small></strong></div>",
                       object_text(area, "name"), free_space, size);
    }
}

static char *describe_wait(const json_t *partition)
{
    if (!object_flag(partition, "open"))
        return g_strdup("closed: no job starts");
    if (!json_is_integer(json_object_get(partition, "wait_seconds")))
        return g_strdup(object_number(partition, "nodes") ? "not known" : "no node takes jobs");
    gint64 wait = object_number(partition, "wait_seconds");
    if (!wait)
        return g_strdup("none");
    gint64 unit = wait > 2 * (gint64)DURATION_HOUR ? DURATION_HOUR : DURATION_MINUTE;
    g_autofree char *length = duration_format((wait + unit - 1) / unit * unit);
    return g_strconcat("up to ", length, NULL);
}

static void add_partitions(GString *html, const json_t *status)
{
    FOR_EACH(partition, status, "partitions")
    {
        g_autofree char *wait = describe_wait(partition);
        g_autofree char *length = duration_format(object_number(partition, "job_seconds"));
        add_markup(html,
                   "<tr><th scope='row'>%s</th><td>%s <span class='aside'>for a job of "
                   "%s</span></td><td class='number wide'>%u</td><td class='number'>%u</td></tr>",
                   object_text(partition, "name"), wait, length,
                   (guint)object_number(partition, "running"),
                   (guint)object_number(partition, "waiting"));
    }
    if (!json_array_size(json_object_get(status, "partitions")))
        add_markup(html, "<tr><td colspan='4'>Not known while Slurm does not answer.</td></tr>");
}

json_t *status_page(HttpCall *call, GError **error)
{
    if (g_str_has_prefix(http_header(call, "Accept"), "application/json"))
        return views_status(call, error);
    g_autoptr(json_t) status = views_describe_status(call->server, TRUE);
    g_autoptr(GString) notices = g_string_new(NULL);
    g_autoptr(GString) services = g_string_new(NULL);
    g_autoptr(GString) capacity = g_string_new(NULL);
    g_autoptr(GString) partitions = g_string_new(NULL);
    g_autoptr(GString) past = g_string_new(NULL);
    g_autoptr(GString) at = g_string_new(NULL);
    add_incidents(notices, status, TRUE);
    add_maintenance(notices, status);
    FOR_EACH(service, status, "services")
    {
        add_service(services, service);
    }
    add_capacity(capacity, status);
    add_partitions(partitions, status);
    add_incidents(past, status, FALSE);
    add_time(at, "Checked ", object_text(status, "at"));
    g_autofree char *html =
        share_fill("portal/status.html",
                   WORDS("CLUSTER", object_text(status, "name"), "TONE",
                         css_class_of(object_text(status, "state")), "VERDICT", headline_of(status),
                         "AT", at->str, "NOTICES", notices->str, "SERVICES", services->str,
                         "CAPACITY", capacity->str, "PARTITIONS", partitions->str, "PAST",
                         past->len ? past->str : "<p class='faint'>None in the last 90 days.</p>"));
    return pages_send_html(call, 200, html);
}

json_t *status_feed(HttpCall *call, G_GNUC_UNUSED GError **error)
{
    g_autoptr(json_t) status = views_describe_status(call->server, FALSE);
    g_autofree char *origin = auth_origin(call);
    g_autofree char *valid = g_utf8_make_valid(origin, -1);
    const char *name = object_text(status, "name");
    g_autoptr(GString) xml = g_string_new("<?xml version='1.0' encoding='utf-8'?>\n");
    add_markup(
        xml,
        "<feed xmlns='http://www.w3.org/2005/Atom'><id>urn:tarn:%s</id><title>Status of "
        "%s</title><author><name>%s</name></author><link href='%s/status'/><updated>%s</updated>\n",
        name, name, name, valid, object_text(status, "at"));
    FOR_EACH(incident, status, "incidents")
    {
        add_markup(xml,
                   "<entry><id>urn:tarn:%s:incident-%u</id><title>%s%s</title><updated>%s</"
                   "updated><content "
                   "type='text'>%s</content></entry>\n",
                   name, (guint)object_number(incident, "id"),
                   *object_text(incident, "ended") ? "Resolved: " : "",
                   object_text(incident, "title"), object_text(incident, "updated"),
                   object_text(incident, "text"));
    }
    FOR_EACH(window, status, "maintenance")
    {
        add_markup(xml,
                   "<entry><id>urn:tarn:%s:%s</id><title>Maintenance "
                   "%s</title><updated>%s</updated><content "
                   "type='text'>No job starts on %s from %s until %s.</content></entry>\n",
                   name, object_text(window, "name"), object_text(window, "reason"),
                   object_text(window, "start"), object_text(window, "nodes"),
                   object_text(window, "start"), object_text(window, "end"));
    }
    add_markup(xml, "</feed>\n");
    return http_send(call, 200, "application/atom+xml", xml->str, xml->len);
}

/* A service whose state is unknown has no sample. */
static void add_service_metrics(GString *text, const json_t *status)
{
    g_string_append(text, "# HELP tarn_service_up Whether a service answers its probe.\n"
                          "# TYPE tarn_service_up gauge\n");
    FOR_EACH(service, status, "services")
    {
        const char *state = object_text(service, "state");
        gboolean is_closed =
            g_str_equal(state, "maintenance") && !object_number(service, "working");
        if (!g_str_equal(state, "unknown"))
            g_string_append_printf(text, "tarn_service_up{service=\"%s\"} %d\n",
                                   object_text(service, "name"),
                                   !is_closed && !g_str_equal(state, "down"));
    }
    g_string_append(text,
                    "# HELP tarn_nodes_not_responding Nodes that have joined and do not answer.\n"
                    "# TYPE tarn_nodes_not_responding gauge\n");
    const json_t *silent = json_object_get(find_service(status, "nodes"), "not_responding");
    if (silent)
        g_string_append_printf(text, "tarn_nodes_not_responding %zu\n", json_array_size(silent));
    g_string_append(text, "# HELP tarn_gpus_out_of_service Single GPUs that have failed, are "
                          "disabled or await their slices.\n"
                          "# TYPE tarn_gpus_out_of_service gauge\n");
    const json_t *gpus_out = json_object_get(find_service(status, "nodes"), "gpus_out");
    if (gpus_out)
        g_string_append_printf(text, "tarn_gpus_out_of_service %zu\n", json_array_size(gpus_out));
}

void status_add_metrics(GString *text, const PortalServer *server, gboolean names_projects)
{
    /* The labels' values are names from the site file, which need no escapes. */
    static const struct {
        const char *name, *help, *list, *label, *label_key, *key;
    } gauges[] = {
        {"gpus", "Whole GPUs, other than single ones that are out of service.", "gpus", "type",
         "type", "total"},
        {"gpus_free", "GPUs on which a short job would start now.", "gpus", "type", "type", "free"},
        {"gpus_unavailable", "GPUs on nodes that take no jobs.", "gpus", "type", "type",
         "unavailable"},
        {"slices", "MIG slices, other than those of GPUs that are out of service.", "slices",
         "type", "type", "total"},
        {"slices_free", "Slices on which a short job would start now.", "slices", "type", "type",
         "free"},
        {"slices_unavailable", "Slices on nodes that take no jobs.", "slices", "type", "type",
         "unavailable"},
        {"nodes_working", "Nodes that take jobs.", "partitions", "partition", "name", "nodes"},
        {"jobs_running", "Jobs that run.", "partitions", "partition", "name", "running"},
        {"jobs_waiting", "Jobs that wait; an array's waiting tasks count as one.", "partitions",
         "partition", "name", "waiting"},
        {"expected_wait_seconds", "How long a new job of one GPU is expected to wait, at most.",
         "partitions", "partition", "name", "wait_seconds"},
        {"storage_size_bytes", "The size of an area's file system.", "storage", "area", "name",
         "size_bytes"},
        {"storage_free_bytes", "What is free of it.", "storage", "area", "name", "free_bytes"},
    };
    g_autoptr(json_t) status = views_describe_status(server, FALSE);
    g_autoptr(json_t) snapshot = names_projects ? poller_get(server->queue) : NULL;
    if (json_object_get(snapshot, "partitions"))
        json_object_set(status, "partitions", json_object_get(snapshot, "partitions"));
    add_service_metrics(text, status);
    for (guint i = 0; i < G_N_ELEMENTS(gauges); i++) {
        g_string_append_printf(text, "# HELP tarn_%1$s %2$s\n# TYPE tarn_%1$s gauge\n",
                               gauges[i].name, gauges[i].help);
        FOR_EACH(row, status, gauges[i].list)
        {
            if (json_is_integer(json_object_get(row, gauges[i].key)))
                g_string_append_printf(text, "tarn_%s{%s=\"%s\"} %" G_GINT64_FORMAT "\n",
                                       gauges[i].name, gauges[i].label,
                                       object_text(row, gauges[i].label_key),
                                       object_number(row, gauges[i].key));
        }
    }
}
