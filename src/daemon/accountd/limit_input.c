#include "daemon/accountd/limit_input.h"

#include "daemon/accountd/lookup.h"
#include "lib/base/datetime.h"
#include "lib/base/duration.h"
#include "lib/base/quantity.h"
#include "lib/base/reader.h"
#include "lib/base/size.h"
#include "lib/site/job_limits.h"
#include "lib/users/budget_rule.h"

#define COUNT_MAX 1000000
#define MEGABYTES_MAX ((guint64)1 << 32)
#define SECONDS_MAX (365 * DURATION_DAY)

json_t *limit_input_read_holder(AccountdCall *call, const char *user, const char *project,
                                gboolean each_member, GError **error)
{
    if (each_member ? *user || !*project : !*user && !*project) {
        error_of_kind(error, TARN_ERROR_USAGE,
                      READER_ENDING("say whose limit it is",
                                    ": --user NAME, --project NAME, --project NAME --each-member, "
                                    "or --project NAME --user NAME",
                                    ": a user's, a project's, or that of each of its members"));
        return NULL;
    }
    const json_t *person = *user ? lookup_person(call, user, error) : NULL;
    if (*user && !person)
        return NULL;
    const json_t *found = *project ? lookup_project(call, project, error) : NULL;
    if (*project && !found)
        return NULL;
    return json_pack("{ss ss sb}", "user", object_text(person, "name"), "project",
                     object_text(found, "name"), "each_member", each_member);
}

char *limit_input_read_type(const AccountdCall *call, const char *type, GError **error)
{
    g_autofree char *name = g_strstrip(g_ascii_strdown(type, -1));
    g_autoptr(GPtrArray) types = site_types_of_all_kinds(call->site);
    if (!*name || words_contain(types, name))
        return g_steal_pointer(&name);
    g_autofree char *hint = types->len
                                ? words_suggest(name, words_of(types))
                                : g_strdup(READER_ENDING("the site file names no types, so leave ",
                                                         "--type out", "the type out"));
    error_fail(error, "no node has GPUs of type '%s'; %s", text_quotable(type, CALL_NAME_MAX),
               hint);
    return NULL;
}

gboolean limit_input_read_end(const AccountdCall *call, const char *text, gint64 *moment,
                              GError **error)
{
    *moment = 0;
    if (!*text || text_matches(text, "^(?i:none|never)\\z"))
        return TRUE;
    if (!call_check_line("end", text, error))
        return FALSE;
    g_autoptr(GDateTime) now = g_date_time_new_from_unix_local(call->now);
    gboolean has_time = text_matches(text, "(?i)^\\s*(in\\b|\\+)|\\d:\\d|\\d\\s*[ap]m\\b|noon");
    if (has_time &&
        !datetime_read_moment(READER_TEXT("--until", "the end"), text, FALSE, now, moment, error))
        return FALSE;
    if (!has_time) {
        g_autoptr(GDateTime) day =
            datetime_read_day(READER_TEXT("--until", "the last day"), text, now, error);
        if (!day)
            return FALSE;
        g_autoptr(GDateTime) next = g_date_time_add_days(day, 1);
        *moment = g_date_time_to_unix(next ? next : day);
    }
    if (*moment <= call->now)
        return error_fail(
            error,
            READER_TEXT("--until '%s' has passed; give a day that is still to come",
                        "the last day '%s' has passed; give a day that is still to come"),
            text);
    return TRUE;
}

static gboolean read_size(const char *text, gint64 *amount, GError **error)
{
    guint64 bytes = 0;
    if (!size_parse(text, &bytes, error))
        return FALSE;
    *amount = (gint64)(bytes / SIZE_MIB);
    if (bytes < SIZE_MIB || bytes / SIZE_MIB > MEGABYTES_MAX)
        return error_fail(error, "is not from 1 MB to 4 PB");
    return TRUE;
}

static gboolean read_length(const char *text, gint64 *amount, GError **error)
{
    guint64 seconds = 0;
    if (!duration_parse(text, &seconds, error))
        return FALSE;
    *amount = (gint64)((seconds + DURATION_MINUTE - 1) / DURATION_MINUTE);
    if (!seconds || seconds > SECONDS_MAX)
        return error_fail(error, "is not from a minute to a year");
    return TRUE;
}

static gboolean read_amount(LimitResource resource, const char *text, gint64 *amount,
                            GError **error)
{
    if (resource == LIMIT_MEMORY)
        return read_size(text, amount, error);
    if (resource == LIMIT_TIME)
        return read_length(text, amount, error);
    guint64 count = 0;
    guint least = resource == LIMIT_CORES;
    if (!quantity_parse_count(text, &count, NULL) || count < least || count > COUNT_MAX)
        return error_fail(error,
                          READER_ENDING("is no whole number from %u to %d",
                                        "; 'tarn limit remove' takes a limit away", ""),
                          least, COUNT_MAX);
    *amount = (gint64)count;
    return TRUE;
}

static gboolean read_option(LimitResource resource, const char *text, gint64 *amount,
                            GError **error)
{
    if (!call_check_line("amount", text, error))
        return FALSE;
    if (resource == LIMIT_GPU_HOURS)
        return budget_parse(text, amount, error);
    if (read_amount(resource, text, amount, error))
        return TRUE;
    g_prefix_error(error, READER_TEXT("--%s '%s' ", "%s '%s' "), limit_resource_names[resource],
                   text);
    return FALSE;
}

static gboolean check_companions(const LimitArgs *args, const char *per, GError **error)
{
    if (*args->type && !*args->gpus)
        return error_fail(error,
                          READER_TEXT("--type goes with --gpus, as in --gpus 2 --type %s",
                                      "give the number of GPUs of the type %s"),
                          text_quotable(args->type, CALL_NAME_MAX));
    if (*per && !*args->gpu_hours)
        return error_fail(
            error, READER_TEXT("--per goes with --gpu-hours", "a period goes with GPU hours"));
    if (!text_matches(per, "^(month|quarter|year|)\\z"))
        return error_fail(error, READER_TEXT("--per takes month, quarter or year",
                                             "the period is a month, a quarter or a year"));
    return TRUE;
}

/* A project has no job length of its own, so that is a limit on each of its members. */
static json_t *make_row(json_t *holder, LimitResource resource, const char *type, const char *per)
{
    json_t *row = json_pack("{ss ss ss}", "resource", limit_resource_names[resource], "type",
                            resource == LIMIT_GPUS ? type : "", "per",
                            resource == LIMIT_GPU_HOURS ? per : "");
    json_object_update(row, holder);
    if (resource == LIMIT_TIME && !*object_text(holder, "user"))
        json_object_set_new(row, "each_member", json_true());
    return row;
}

GPtrArray *limit_input_read_rules(const AccountdCall *call, const LimitArgs *args, json_t *holder,
                                  GError **error)
{
    const char *const texts[LIMIT_RESOURCES] = {
        [LIMIT_GPUS] = args->gpus,     [LIMIT_CORES] = args->cores,
        [LIMIT_MEMORY] = args->memory, [LIMIT_TIME] = args->time,
        [LIMIT_JOBS] = args->jobs,     [LIMIT_GPU_HOURS] = args->gpu_hours};
    g_autofree char *per = g_ascii_strdown(args->per, -1);
    gint64 until = 0;
    if (!check_companions(args, per, error) ||
        !limit_input_read_end(call, args->until, &until, error))
        return NULL;
    g_autofree char *type = limit_input_read_type(call, args->type, error);
    if (!type)
        return NULL;
    g_autoptr(GPtrArray) rules = limit_rules_new();
    for (guint resource = 0; resource < LIMIT_RESOURCES; resource++) {
        gint64 amount = 0;
        if (!*texts[resource])
            continue;
        if (!read_option(resource, texts[resource], &amount, error))
            return NULL;
        g_autoptr(json_t) row = make_row(holder, resource, type, per);
        json_object_update_new(row, json_pack("{sI sI sI}", "amount", (json_int_t)amount, "since",
                                              (json_int_t)call->now, "until", (json_int_t)until));
        if (!limit_rules_add(rules, row)) {
            error_fail(error, "Slurm cannot hold a limit for that name");
            return NULL;
        }
    }
    if (rules->len)
        return g_steal_pointer(&rules);
    error_of_kind(error, TARN_ERROR_USAGE,
                  READER_ENDING("say what to limit",
                                ": --gpus, --cores, --memory, --time, --jobs or --gpu-hours",
                                ": GPUs, cores, memory, time, jobs or GPU hours"));
    return NULL;
}
