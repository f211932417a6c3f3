#include "daemon/accountd/access.h"

#include "lib/base/error.h"
#include "lib/base/reader.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/state/service_users.h"

#define refuse(error, ...)                                                                         \
    (g_set_error(error, TARN_ERROR, TARN_ERROR_DENIED, __VA_ARGS__), ACCESS_REFUSED)

static gboolean is_relayed(const RpcUser *user)
{
    return *user->machine != '\0';
}

static gboolean is_head_root(const RpcUser *user)
{
    return user->uid == 0 && !is_relayed(user);
}

static gboolean is_head_account(const AccessCaller *caller, const char *name)
{
    return !is_relayed(caller->user) && g_str_equal(caller->name, name);
}

char *access_caller_name(const RpcUser *user, const struct passwd *account)
{
    gboolean is_member_root = user->uid == 0 && is_relayed(user);
    if (account && account->pw_uid == user->uid && !is_member_root)
        return g_strdup(user->name);
    return g_strdup_printf("uid %u%s%s", (guint)user->uid, is_relayed(user) ? " on " : "",
                           user->machine);
}

gboolean access_is_portal(const AccessCaller *caller)
{
    return is_head_account(caller, USER_PORTAL);
}

gboolean access_is_administrator(const AccessCluster *cluster, const AccessCaller *caller)
{
    if (is_head_root(caller->user) || is_head_account(caller, USER_OPERATOR))
        return TRUE;
    if (g_strcmp0(caller->name, cluster->owner) == 0)
        return TRUE;
    return caller->is_enrolled && cluster->administrators &&
           words_contain(cluster->administrators, caller->name);
}

gboolean access_refuse_unknown(const AccessCluster *cluster, const AccessCaller *caller,
                               GError **error)
{
    return error_of_kind(error, TARN_ERROR_DENIED, "%s is no user of the cluster; %s", caller->name,
                         cluster->uses_existing_accounts
                             ? READER_TEXT("'tarn project join' asks for a place in a project",
                                           "ask for a place in a project on the page Projects")
                             : "an administrator runs this with sudo");
}

/* A personal cluster's accountd serves only its portal, and only its owner can reach it. */
static AccessDecision decide_personal(const AccessCluster *cluster, const AccessCaller *caller,
                                      const AccessVerb *verb, GError **error)
{
    if (!text_matches(verb->name, "^(portal|use|history|incident|serve(?! (un)?share))\\b") ||
        !g_str_equal(caller->name, cluster->owner)) {
        g_set_error(error, TARN_ERROR, TARN_ERROR_MISSING,
                    "this is for a shared cluster, and this one is personal");
        return ACCESS_REFUSED;
    }
    return caller->is_enrolled || verb->only_reads ? ACCESS_GRANTED : ACCESS_ENROL_OWNER;
}

/* Returns whether CALLER has PERMISSION without being a user of the cluster. */
static gboolean is_system_caller(const AccessCluster *cluster, const AccessCaller *caller,
                                 Permission permission)
{
    switch (permission) {
    case PERMIT_ANYONE:
        return TRUE;
    case PERMIT_USER:
    case PERMIT_ADMINISTRATOR:
        return !caller->is_enrolled && access_is_administrator(cluster, caller);
    case PERMIT_CONTROLLER:
        return is_head_account(caller, USER_SLURM);
    case PERMIT_PROXY:
        return is_head_account(caller, USER_PROXY);
    case PERMIT_PORTAL:
        return access_is_portal(caller);
    case PERMIT_ANY_ROOT:
        return caller->user->uid == 0;
    case PERMIT_ROOT:
        return is_head_root(caller->user);
    }
    return FALSE;
}

static AccessDecision decide_user(const AccessCluster *cluster, const AccessCaller *caller,
                                  const AccessVerb *verb, GError **error)
{
    if (caller->is_disabled)
        return refuse(error, "the account %s is disabled", caller->name);
    gboolean is_administrator = access_is_administrator(cluster, caller);
    if (is_administrator &&
        (verb->permission == PERMIT_USER || verb->permission == PERMIT_ADMINISTRATOR))
        return ACCESS_GRANTED;
    if (verb->permission != PERMIT_USER)
        return refuse(error, "only an administrator can do that: root, or somebody in the site's "
                             "'people.administrators'");
    if (caller->is_enrolled)
        return verb->only_reads ? ACCESS_GRANTED : ACCESS_RATE_LIMITED;
    if (cluster->uses_existing_accounts && !verb->only_reads)
        return ACCESS_ENROL_EXISTING;
    access_refuse_unknown(cluster, caller, error);
    return ACCESS_REFUSED;
}

AccessDecision access_decide(const AccessCluster *cluster, const AccessCaller *caller,
                             const AccessVerb *verb, GError **error)
{
    if (cluster->owner)
        return decide_personal(cluster, caller, verb, error);
    if (is_head_root(caller->user) || is_system_caller(cluster, caller, verb->permission))
        return ACCESS_GRANTED;
    if (caller->user->uid == 0)
        return refuse(error, "run this on the head, %s", cluster->head);
    return decide_user(cluster, caller, verb, error);
}
