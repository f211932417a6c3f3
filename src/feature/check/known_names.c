/* This file checks that the partitions, accounts, nodes and other things that a request names
 * exist. Its functions are declared in admission.h. */
#include "feature/check/admission.h"
#include "feature/check/job_record.h"
#include "lib/base/reader.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/render/render.h"
#include "lib/users/names_and_ids.h"

#include <grp.h>
#include <string.h>
#include <unistd.h>

/* This is MaxArraySize in slurm.conf, less one. */
#define ARRAY_INDEX_MAX 100000

static GPtrArray *keys_of(const json_t *object)
{
    GPtrArray *keys = words_new();
    json_t *own = (json_t *)object;
    for (void *at = json_object_iter(own); at; at = json_object_iter_next(own, at))
        words_add(keys, "%s", json_object_iter_key(at));
    return keys;
}

/* Adds an error about NAME, and returns FALSE. The remedy suggests one of CHOICES, and is OTHERWISE
 * if none of them is close. */
static gboolean refuse_name(Check *check, JobRequest *request, const char *option, const char *what,
                            const char *name, const GPtrArray *choices, const char *otherwise)
{
    g_autofree char *hint = choices && choices->len ? words_suggest(name, words_of(choices)) : NULL;
    gboolean is_guess = hint && words_closest(name, words_of(choices));
    request_blame(check, request, request_get(request, option), SEVERITY_ERROR, "request",
                  "%s '%.80s'\n%s%s%s", what, name, is_guess ? "" : otherwise,
                  hint && !is_guess ? ", or " : "", hint ? hint : "");
    return FALSE;
}

static gboolean check_partitions(Check *check, JobRequest *request, const char *list)
{
    const Site *site = check->check_context->site;
    g_autoptr(GPtrArray) names = words_split(list, ",");
    g_autoptr(GPtrArray) choices = words_new();
    gboolean has_default = FALSE;
    for (guint i = 0; i < site->partitions->len; i++) {
        const Partition *partition = site->partitions->pdata[i];
        has_default = has_default || partition->is_default || partition->kind == PARTITION_BY_TIME;
        if (partition->kind != PARTITION_BY_TIME)
            words_add(choices, "%s", partition->name);
    }
    /* An administrator may have made a partition by hand. */
    for (const char *const *name = words_of(names); *name; name++)
        if (!site_find_partition(site, *name) &&
            !json_object_get(check_context_partitions(check->check_context), *name))
            return refuse_name(check, request, "partition", "there is no partition", *name, choices,
                               has_default ? "leave --partition out" : "fix --partition");
    return TRUE;
}

gboolean names_is_own_project(const char *name)
{
    g_autofree char *other = g_strconcat("project-", name, NULL);
    const struct group *group = getgrnam(name);
    if (!group || !names_id_is_own(group->gr_gid))
        group = getgrnam(other);
    return group && group_member(group->gr_gid) && names_id_is_own(group->gr_gid);
}

/* Tells from the caller's groups, so as to spare each submission a call to slurmdbd. */
static gboolean may_lack_project(const CheckContext *check_context)
{
    if (!check_context->machine->platform->has_root_daemons || geteuid() == 0)
        return FALSE;
    int count = getgroups(0, NULL);
    g_autofree gid_t *groups = g_new(gid_t, count);
    count = getgroups(count, groups);
    for (int i = 0; i < count; i++)
        if (names_id_is_own(groups[i]))
            return FALSE;
    return TRUE;
}

char *names_account(Check *check, const JobRequest *request)
{
    const char *account = request_text(request, "account");
    account =
        account ? account : object_text(check_context_rights(check->check_context), "default");
    return *account ? g_ascii_strdown(account, -1) : NULL;
}

static gboolean check_account(Check *check, JobRequest *request)
{
    CheckContext *check_context = check->check_context;
    const char *given = request_text(request, "account");
    if (given && !text_matches(given, "^[\\w .@+-]+\\z"))
        return refuse_name(check, request, "account", "there is no account", given, NULL,
                           READER_ENDING("leave --account out, or name one of ",
                                         "'tarn project list'", "your projects"));
    if (check_context->precedes_submission &&
        (given ? names_is_own_project(given) : !may_lack_project(check_context)))
        return TRUE;
    const json_t *accounts = json_object_get(check_context_rights(check_context), "accounts");
    g_autofree char *account = names_account(check, request);
    if (!accounts || (account && json_object_get(accounts, account)))
        return TRUE;
    g_autoptr(GPtrArray) choices = keys_of(accounts);
    if (given && choices->len)
        return refuse_name(check, request, "account", "you have no account", given, choices,
                           "leave --account out");
    request_blame(
        check, request, request_get(request, "account"), SEVERITY_ERROR, "request",
        choices->len
            ? "your default account takes no jobs\nname another with --account"
            : READER_ENDING("you are in no project, so you cannot run jobs\nask for a place ",
                            "with 'tarn project join'", "on the page Projects"));
    return FALSE;
}

static gboolean check_qos(Check *check, JobRequest *request, const char *given)
{
    g_autoptr(GPtrArray) choices = words_split(render_account_qos(check->check_context->site), ",");
    g_autofree char *name = g_ascii_strdown(given, -1);
    if (words_contain(choices, name))
        return TRUE;
    g_autofree char *account = names_account(check, request);
    if (account &&
        object_lists(json_object_get(check_context_rights(check->check_context), "accounts"),
                     account, name))
        return TRUE;
    return refuse_name(check, request, "qos", "you have no QOS", given, choices, "leave --qos out");
}

static gboolean check_features(Check *check, JobRequest *request, const char *option,
                               Filter *filter)
{
    const char *expression = request_text(request, option);
    g_autoptr(GPtrArray) items = words_split(expression, "&|,[]()");
    if (!items->len)
        return TRUE;
    g_autoptr(GPtrArray) features = job_filter_features(filter);
    for (guint i = 0; i < items->len; i++) {
        char *name = items->pdata[i];
        name[strcspn(name, "*")] = '\0';
        /* The job filter judges a least GPU memory, unless it is within parentheses or brackets. */
        g_autofree char *grouped = g_strconcat("[([][^])]*\\b", name, "\\b", NULL);
        if (g_str_equal(option, "constraint") && text_matches(name, "^gpumem\\d+[gG]?[bB]?\\z") &&
            !g_regex_match_simple(grouped, expression, G_REGEX_RAW, 0))
            continue;
        if (*name && !words_contain(features, name))
            return refuse_name(check, request, option, "no node has the feature", name, features,
                               "leave it out");
    }
    return TRUE;
}

static gboolean check_hosts(Check *check, JobRequest *request, const char *option)
{
    const Site *site = check->check_context->site;
    g_autoptr(GPtrArray) names = job_hosts(request, option);
    for (guint i = 0; names && i < names->len; i++) {
        const char *name = names->pdata[i];
        const Node *node = site_find_node(site, name);
        g_autofree char *all =
            node && g_str_equal(node->name, name) ? NULL : site_hostlist(site->nodes);
        g_autofree char *remedy = all ? g_strconcat("the nodes are ", all, NULL) : NULL;
        if (remedy && !g_strv_contains(WORDS("localhost", "ALL"), name))
            return refuse_name(check, request, option, "there is no node", name, NULL, remedy);
    }
    return TRUE;
}

static gboolean check_reservation(Check *check, JobRequest *request, const char *name)
{
    const json_t *all = check_context_reservations(check->check_context);
    const json_t *own = json_object_get(all, name);
    /* A booking on several days of the week has a reservation for each. */
    for (const char *const *day = WORDS("mon", "tue", "wed", "thu", "fri", "sat", "sun");
         *day && !own; day++) {
        g_autofree char *part = g_strconcat(name, ".", *day, NULL);
        own = json_object_get(all, part);
    }
    g_autoptr(GPtrArray) choices = keys_of(all);
    if (all && !own && !strchr(name, ','))
        return refuse_name(check, request, "reservation", "there is no reservation", name, choices,
                           "leave --reservation out");
    g_autoptr(GPtrArray) users = words_split(object_text(own, "users"), ",");
    g_autoptr(GPtrArray) accounts = words_split(object_text(own, "accounts"), ",");
    g_autofree char *account = accounts->len ? names_account(check, request) : NULL;
    gboolean is_plain = (users->len || account) && *object_text(own, "users") != '-' &&
                        *object_text(own, "accounts") != '-' && !words_contain(accounts, "root");
    if (!is_plain || !geteuid() || words_contain(users, g_get_user_name()) ||
        (account && words_contain(accounts, account)))
        return TRUE;
    return refuse_name(check, request, "reservation", "you do not hold the reservation", name, NULL,
                       "leave --reservation out, or give the --account that holds it");
}

static gboolean check_array(Check *check, JobRequest *request, const char *text)
{
    g_autoptr(GPtrArray) items = words_split(text, ",");
    for (const char *const *item = words_of(items); *item; item++) {
        char *rest = NULL;
        guint64 first = g_ascii_strtoull(*item + (**item == '['), &rest, 10);
        guint64 last = *rest == '-' ? g_ascii_strtoull(rest + 1, NULL, 10) : first;
        if (!text_matches(*item,
                          "^\\[?\\s*\\d*\\]?(-\\s*\\d*\\]?(:0*[1-9]\\d{0,4}\\]?)?)?(%|\\z)") ||
            **item == '-' || last < first)
            return refuse_name(check, request, "array", "Slurm cannot read the array's indices",
                               text, NULL, "write them as 1-100, 1,5,7 or 0-99%10");
        if (last > ARRAY_INDEX_MAX)
            return refuse_name(check, request, "array", "an index is too large in", text, NULL,
                               "the largest is " G_STRINGIFY(ARRAY_INDEX_MAX));
    }
    return TRUE;
}

static gboolean has_extra(const Site *site, const char *prefix)
{
    for (const char *const *line = words_of(site->extras); *line; line++)
        if (g_str_has_prefix(*line, prefix))
            return TRUE;
    return FALSE;
}

static gboolean check_others(Check *check, JobRequest *request)
{
    const Site *site = check->check_context->site;
    const char *text = request_text(request, "dependency");
    if (text &&
        !text_matches(text, "(?i)^(0|([,?]*(singleton|\\d+(_(\\d*|\\*))?(:\\d+)*|(after(any|"
                            "ok|notok|corr|burstbuffer)?|expand)(:\\s*\\d+[\\d_*+]*(\\(\\w+"
                            "\\))?)+))*[,?]*)\\z"))
        return refuse_name(check, request, "dependency", "Slurm cannot read the dependency", text,
                           NULL, "write it as afterok:JOB, with the job's number");
    text = request_text(request, "clusters");
    if (text && !strchr(text, ',') && g_ascii_strcasecmp(text, site->name) != 0 &&
        g_ascii_strcasecmp(text, "all") != 0 && !has_extra(site, "AccountingStorageExternalHost"))
        return refuse_name(check, request, "clusters", "there is no cluster", text, NULL,
                           "leave --clusters out");
    text = request_text(request, "licenses");
    if (text && !strchr(text, '@') && !has_extra(site, "Licenses"))
        return refuse_name(check, request, "licenses", "the cluster has no licence", text, NULL,
                           "leave --licenses out");
    text = request_text(request, "nice");
    if (text && text_number(text) < 0 && check->check_context->is_live && geteuid() &&
        check->check_context->machine->platform->has_other_users)
        return refuse_name(check, request, "nice", "only an administrator may ask for --nice", text,
                           NULL, "give 0 or more");
    return TRUE;
}

gboolean names_check(Check *check, Filter *filter, JobRequest *request)
{
    static const struct {
        const char *option;
        gboolean (*is_right)(Check *check, JobRequest *request, const char *text);
    } rules[] = {{"partition", check_partitions},
                 {"qos", check_qos},
                 {"reservation", check_reservation},
                 {"array", check_array}};
    guint faults = !check_account(check, request);
    faults += !check_others(check, request);
    for (guint i = 0; i < G_N_ELEMENTS(rules); i++) {
        const char *text = request_text(request, rules[i].option);
        if (text)
            faults += !rules[i].is_right(check, request, text);
    }
    faults += !check_features(check, request, "constraint", filter);
    faults += !check_features(check, request, "prefer", filter);
    faults += !check_hosts(check, request, "nodelist");
    faults += !check_hosts(check, request, "exclude");
    return !faults;
}
