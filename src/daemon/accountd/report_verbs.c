/* These verbs serve `tarn report`: they decide whose figures a caller gets, and mail each month's.
 */
#include "daemon/accountd/lookup.h"
#include "daemon/accountd/mail_compose.h"
#include "daemon/accountd/verbs.h"
#include "lib/base/reader.h"
#include "lib/store/usage_summary.h"

typedef struct {
    gint64 from;
    gint64 until;
    const char *project;
    const char *leader;
} ReportFiguresArgs;

const RpcField report_figures_fields[] = {
    RPC_REQUIRED(ReportFiguresArgs, from), RPC_REQUIRED(ReportFiguresArgs, until),
    RPC_OPTIONAL(ReportFiguresArgs, project), RPC_OPTIONAL(ReportFiguresArgs, leader),
    RPC_END(ReportFiguresArgs)};

/* Returns {project, title} for each project that LEADER leads and that is or was called NAME.
 * Either may be NULL to match any. */
static json_t *find_scope(AccountdCall *call, const char *leader, const char *name)
{
    return store_rows(
        call->store,
        "SELECT name AS project, coalesce(site_title, title) AS title FROM projects WHERE (?1 IS "
        "NULL OR name IN (SELECT project "
        "FROM memberships WHERE person = ?1 AND is_leader)) AND (?2 IS NULL OR name = lower(?2) OR "
        "name IN (SELECT project FROM former_names WHERE former_names.name = lower(?2))) ORDER BY "
        "name",
        TEXT(leader), TEXT(name));
}

static gboolean refuse_scope(const char *leader, const char *name, GError **error)
{
    if (!leader)
        return error_of_kind(
            error, TARN_ERROR_MISSING,
            READER_ENDING("there is no such project", "; 'tarn project list' shows them", ""));
    return error_of_kind(
        error, TARN_ERROR_DENIED,
        READER_ENDING("reports are for leaders and administrators, and %s leads no %sproject; ",
                      "'tarn usage' shows the hours of your projects",
                      "the page Usage has the hours of your projects"),
        leader, name ? "such " : "");
}

/* Returns what usage_summary_answer() does, with the "scope" unless that is the whole cluster. */
gboolean report_figures(AccountdCall *call, GError **error)
{
    const ReportFiguresArgs *args = call->args;
    if (*args->leader && !call->is_administrator)
        return error_of_kind(error, TARN_ERROR_DENIED,
                             "only an administrator gets another leader's report");
    const char *leader = call->is_administrator ? NULL : call->caller;
    if (*args->leader)
        leader = args->leader;
    const char *name = *args->project ? args->project : NULL;
    json_t *scope = leader || name ? find_scope(call, leader, name) : NULL;
    if (scope && !json_array_size(scope))
        return refuse_scope(leader, name, error);
    g_autoptr(json_t) query =
        json_pack("{sI sI}", "from", (json_int_t)args->from, "until", (json_int_t)args->until);
    for (size_t i = 0; i < json_array_size(scope); i++)
        object_append(query, "projects",
                      json_string(object_text(json_array_get(scope, i), "project")));
    call->result = usage_summary_answer(call->store, query, NULL);
    if (scope)
        json_object_set(call->result, "scope", scope);
    return TRUE;
}

typedef struct {
    const char *month;
} ReportRecipientsArgs;

const RpcField report_recipients_fields[] = {RPC_REQUIRED(ReportRecipientsArgs, month),
                                             RPC_END(ReportRecipientsArgs)};

/* Returns {month, to, leader} for each report that is yet to be mailed. */
gboolean report_recipients(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    const ReportRecipientsArgs *args = call->args;
    g_autoptr(json_t) named = object_from_words(call->site->reports.mail_to);
    g_autofree char *addresses = json_dumps(named, JSON_COMPACT);
    return call_set_result(
        call,
        store_rows(call->store,
                   "SELECT ?1 AS month, lower(value) AS \"to\", '' AS leader FROM json_each(?2) "
                   "UNION SELECT ?1, email, name FROM people WHERE ?3 AND email IS NOT NULL AND "
                   "NOT is_disabled AND name IN (SELECT person FROM memberships WHERE is_leader) "
                   "EXCEPT SELECT month, recipient, leader FROM mailed_reports WHERE month = ?1",
                   TEXT(args->month), TEXT(addresses), NUMBER(call->site->reports.mails_leaders)));
}

typedef struct {
    const char *month;
    const char *to;
    const char *leader;
    const char *subject;
    const char *days;
    const char *summary;
    const char *page;
} ReportMailArgs;

const RpcField report_mail_fields[] = {
    RPC_REQUIRED(ReportMailArgs, month),  RPC_REQUIRED(ReportMailArgs, to),
    RPC_REQUIRED(ReportMailArgs, leader), RPC_OPTIONAL(ReportMailArgs, subject),
    RPC_OPTIONAL(ReportMailArgs, days),   RPC_OPTIONAL(ReportMailArgs, summary),
    RPC_OPTIONAL(ReportMailArgs, page),   RPC_END(ReportMailArgs)};

/* Notes that a recipient has had a month's report, and mails its page if there is one. */
gboolean report_mail(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    const ReportMailArgs *args = call->args;
    gboolean is_new =
        store_run(call->store, "INSERT OR IGNORE INTO mailed_reports VALUES (?, ?, ?)",
                  TEXT(args->month), TEXT(args->to), TEXT(args->leader)) > 0;
    gboolean is_queued = is_new && *args->page && *args->to;
    call->result = json_pack("{sb}", "queued", is_queued);
    if (!is_queued)
        return TRUE;
    mail_compose_write(call, args->to, "report",
                       WORDS("SUBJECT", args->subject, "DAYS", args->days, "SUMMARY", args->summary,
                             "REASON",
                             *args->leader ? "you lead a project" : "the site names you"));
    store_run(call->store,
              "UPDATE outbox SET attachment_name = printf('%s-%s.html', ?, ?), attachment = ? "
              "WHERE id = last_insert_rowid()",
              TEXT(call->site->name), TEXT(args->month), TEXT(args->page));
    return TRUE;
}
