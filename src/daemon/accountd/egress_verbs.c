#include "daemon/accountd/egress_verbs.h"

#include "daemon/accountd/lookup.h"
#include "daemon/accountd/verbs.h"
#include "lib/base/datetime.h"
#include "lib/base/reader.h"
#include "lib/site/domains.h"
#include "lib/users/user_directory.h"

#include <string.h>

#define REFUSALS_DAYS 30
#define REFUSALS_PER_HOUR 2000 /* for each user */
#define REFUSALS_SHOWN 1000

typedef struct {
    const char *domain;
    const char *reason;
    const char *project;
} NetRequestArgs;

const RpcField net_request_fields[] = {
    RPC_REQUIRED(NetRequestArgs, domain), RPC_OPTIONAL(NetRequestArgs, reason),
    RPC_OPTIONAL(NetRequestArgs, project), RPC_END(NetRequestArgs)};

typedef struct {
    const char *domain;
    const char *project;
    const char *until;
    const char *length; /* the argument "for" */
} NetRuleArgs;

const RpcField net_rule_fields[] = {
    RPC_REQUIRED(NetRuleArgs, domain), RPC_OPTIONAL(NetRuleArgs, project),
    RPC_OPTIONAL(NetRuleArgs, until), CALL_OPTIONAL_TEXT(NetRuleArgs, length, "for"),
    RPC_END(NetRuleArgs)};

typedef struct {
    const char *job;
} NetRefusedArgs;

const RpcField net_refused_fields[] = {RPC_OPTIONAL(NetRefusedArgs, job), RPC_END(NetRefusedArgs)};

typedef struct {
    gint64 job;
    const char *user;
    const char *project;
    const char *host;
    gint64 port;
} NetRecordArgs;

const RpcField net_record_fields[] = {
    RPC_REQUIRED(NetRecordArgs, job),     RPC_REQUIRED(NetRecordArgs, user),
    RPC_REQUIRED(NetRecordArgs, project), RPC_REQUIRED(NetRecordArgs, host),
    RPC_REQUIRED(NetRecordArgs, port),    RPC_END(NetRecordArgs)};

static gboolean check_policy(const AccountdCall *call, GError **error)
{
    if (call->site->internet == INTERNET_OPEN)
        return error_fail(error, "this cluster does not limit where jobs connect; an administrator "
                                 "changes that with 'internet: allow-list' in the site file");
    if (call->site->internet != INTERNET_ALLOW_LIST)
        return error_fail(error, "this cluster's jobs reach nothing outside it, so fetch what they "
                                 "need on a login machine; an administrator changes that with "
                                 "'internet: allow-list' in the site file");
    return TRUE;
}

/* Returns the domain in TYPED. The text belongs to a row of the store, so it lasts while the verb
 * runs. */
static const char *read_domain(AccountdCall *call, const char *typed, GError **error)
{
    /* A pasted URL may hold a password or a token, which the usual error would quote into the log.
     */
    gboolean may_hold_secret = strpbrk(typed, "@?") != NULL;
    g_autofree char *domain = domains_read(typed, may_hold_secret ? NULL : error);
    if (!domain && may_hold_secret)
        error_fail(error, "that is not a domain, such as pypi.org or *.example.org");
    if (!domain)
        return NULL;
    return object_text(store_row(call->store, "SELECT ? AS domain", TEXT(domain)), "domain");
}

static const char *first_project(AccountdCall *call, const char *person)
{
    const json_t *place = store_row(call->store,
                                    "SELECT project FROM places JOIN projects ON name = project "
                                    "WHERE person = ? AND state = 'open' ORDER BY rank",
                                    TEXT(person));
    return place ? object_text(place, "project") : NULL;
}

gboolean net_read_request(AccountdCall *call, NewRequest *draft, GError **error)
{
    if (!*draft->subject)
        return error_fail(error,
                          READER_TEXT("ask like this: tarn net request pypi.org --reason TEXT",
                                      "give a domain, such as pypi.org, and a reason"));
    if (!draft->project)
        draft->project = first_project(call, call->caller);
    draft->subject = read_domain(call, draft->subject, error);
    return draft->subject != NULL;
}

/* Reads --until or --for. PERIOD stays as it is if neither was given. */
static gboolean read_period(const AccountdCall *call, const NetRuleArgs *rule, Period *period,
                            GError **error)
{
    gboolean has_until = call_is_given(rule->until);
    gboolean has_length = call_is_given(rule->length);
    if (has_until && has_length)
        return error_fail(error, "give --until or --for, not both");
    if (!has_until && !has_length)
        return TRUE;
    g_autoptr(GDateTime) now = g_date_time_new_from_unix_local(call->now);
    return datetime_read_period(NULL, has_until ? rule->until : NULL, rule->length, now, period,
                                error);
}

/* Stores RULE, whose domain and project have been checked. Its project is "" for all projects. */
static gboolean allow(AccountdCall *call, const NetRuleArgs *rule, GError **error)
{
    const char *domain = rule->domain;
    const char *project = rule->project;
    Period period = {0};
    if (!read_period(call, rule, &period, error))
        return FALSE;
    store_run(call->store, "INSERT OR REPLACE INTO domains VALUES (?, ?, nullif(?, 0))",
              TEXT(domain), TEXT(project), NUMBER(period.end));
    if (object_number(store_row(call->store, "SELECT count(*) AS count FROM domains"), "count") >
        USER_DIRECTORY_DOMAINS_MAX)
        return error_fail(error,
                          READER_ENDING("there are %d rules already",
                                        "; 'tarn net revoke' ends one",
                                        "; an administrator must end one first"),
                          USER_DIRECTORY_DOMAINS_MAX);
    g_autofree char *end = period.end ? datetime_format(period.end) : g_strdup("");
    const char *whose = *project ? project : "every project";
    call_change(call, "let jobs of %s reach %s%s%s", whose, domain, *end ? " until " : "", end);
    words_add(call->said, "Jobs of %s may reach %s%s%s.", whose, domain, *end ? " until " : "",
              end);
    if (call->site->internet != INTERNET_ALLOW_LIST)
        words_add(call->notes, "this counts only once the site file has 'internet: allow-list'");
    return TRUE;
}

gboolean net_grant(AccountdCall *call, const json_t *request, GError **error)
{
    const ApproveArgs *args = call->args;
    const char *domain = read_domain(call, object_text(request, "subject"), error);
    if (!domain)
        return FALSE;
    const char *project = object_text(request, "project");
    if (args->all)
        project = "";
    else if (!*project)
        project = first_project(call, object_text(request, "person"));
    if (!project)
        return error_fail(error,
                          READER_ENDING("%s is in no project", "; --all approves it for all",
                                        "; add them to one first"),
                          object_text(request, "person"));
    return allow(call, &(NetRuleArgs){domain, project, args->until, args->length}, error);
}

gboolean net_request(AccountdCall *call, GError **error)
{
    const NetRequestArgs *args = call->args;
    if (!text_matches(args->reason, "\\S"))
        return error_fail(error, READER_ENDING("say why", ", with --reason", ""));
    if (!check_policy(call, error))
        return FALSE;
    RequestArgs request = {.kind = "domain",
                           .subject = args->domain,
                           .project = args->project,
                           .amount = call_not_given,
                           .reason = args->reason};
    return requests_submit(call, &request, error);
}

/* Fills RULE from the call's arguments, with the domain and the project as the store names them.
 * The project is "" if none was given. */
static gboolean read_rule(AccountdCall *call, NetRuleArgs *rule, GError **error)
{
    const NetRuleArgs *args = call->args;
    *rule = *args;
    rule->domain = read_domain(call, args->domain, error);
    if (!rule->domain)
        return FALSE;
    if (!call_is_given(args->project))
        return TRUE;
    const json_t *project = lookup_project(call, args->project, error);
    if (!project)
        return FALSE;
    rule->project = object_text(project, "name");
    return TRUE;
}

gboolean net_allow(AccountdCall *call, GError **error)
{
    NetRuleArgs rule;
    if (!read_rule(call, &rule, error))
        return FALSE;
    return allow(call, &rule, error);
}

gboolean net_revoke(AccountdCall *call, GError **error)
{
    NetRuleArgs rule;
    if (!read_rule(call, &rule, error))
        return FALSE;
    const char *domain = rule.domain;
    const char *project = rule.project;
    int count =
        store_run(call->store, "DELETE FROM domains WHERE domain = ?1 AND ?2 IN ('', project)",
                  TEXT(domain), TEXT(project));
    if (words_contain(call->site->allowed, domain))
        return error_fail(
            error,
            "the site file allows %s for all; take it out of 'allow' there, and run 'tarn apply'",
            domain);
    if (!count)
        return error_fail(error, "there is no such rule; 'tarn net list' shows them");
    call_change(call, "revoked %s for %s", domain, *project ? project : "every project");
    words_add(call->said, "Ended %d rule%s for %s. Connections that are open stay so.", count,
              words_plural(count), domain);
    return TRUE;
}

static void add_rule(json_t *rules, json_t *rule)
{
    const char *members = domains_of_set(object_text(rule, "domain"));
    g_autoptr(GPtrArray) hosts = words_split(members ? members : object_text(rule, "domain"), " ");
    json_object_set_new(rule, "hosts", object_from_words(hosts));
    json_array_append_new(rules, rule);
}

gboolean net_list(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    json_t *rules = json_array();
    for (const char *const *domain = words_of(call->site->allowed); *domain; domain++)
        add_rule(rules, json_pack("{ss sn sn ss}", "domain", *domain, "project", "until", "source",
                                  "site file"));
    const json_t *rows = store_rows(
        call->store,
        "SELECT domain, nullif(project, '') AS project, " CALL_ISO(
            "until") " AS until, 'approved' AS source FROM domains"
                     " WHERE coalesce(until > ?1, 1) AND (?2 OR project = '' OR project IN (SELECT "
                     "project FROM places WHERE person = ?3)) ORDER BY domain, project",
        NUMBER(call->now), NUMBER(call->is_administrator), TEXT(call->caller));
    for (size_t i = 0; i < json_array_size(rows); i++)
        add_rule(rules, json_copy(json_array_get(rows, i)));
    call->result = json_pack("{ss so so}", "policy", SITE_INTERNET_NAMES[call->site->internet],
                             "rules", rules, "inside", object_from_words(call->site->inside));
    return TRUE;
}

gboolean net_refused(AccountdCall *call, GError **error)
{
    const NetRefusedArgs *args = call->args;
    guint64 job = 0;
    if (call_is_given(args->job) &&
        !g_ascii_string_to_unsigned(args->job, 10, 1, G_MAXUINT32, &job, NULL))
        return error_fail(
            error, "name a job by its number; a task of an array has its own, in $SLURM_JOB_ID");
    return call_set_result(call,
                           store_rows(call->store,
                                      "SELECT job, person AS user, project, host, port, " CALL_ISO(
                                          "at") " AS at FROM (SELECT * FROM refusals"
                                                " WHERE (?1 OR person = ?2) AND ?3 IN (0, job) "
                                                "ORDER BY at DESC LIMIT ?4) ORDER BY 6, job",
                                      NUMBER(call->is_administrator), TEXT(call->caller),
                                      NUMBER((gint64)job), NUMBER(REFUSALS_SHOWN)));
}

gboolean net_record(AccountdCall *call, GError **error)
{
    const NetRecordArgs *args = call->args;
    if (!call_check_line("user", args->user, error))
        return FALSE;
    if (!call_check_line("project", args->project, error))
        return FALSE;
    if (!call_attempt(call, "refusals", args->user, REFUSALS_PER_HOUR, error))
        return FALSE;
    if (!text_matches(args->host, "^[!-~]{1,253}\\z"))
        return error_fail(error, "that is no host name");
    store_run(call->store, "INSERT OR IGNORE INTO refusals VALUES (?, ?, ?, ?, ?, ?)",
              NUMBER(args->job), TEXT(args->host), NUMBER(args->port), TEXT(args->user),
              TEXT(args->project), NUMBER(call->now));
    return TRUE;
}

void net_tick(AccountdCall *call)
{
    const json_t *ended = store_rows(
        call->store, "DELETE FROM domains WHERE until <= ? RETURNING domain", NUMBER(call->now));
    for (size_t i = 0; i < json_array_size(ended); i++)
        call_change(call, "a rule for %s has run out",
                    object_text(json_array_get(ended, i), "domain"));
    store_run(call->store, "DELETE FROM refusals WHERE at < ?",
              NUMBER(call->now - (gint64)REFUSALS_DAYS * CALL_DAY));
}
