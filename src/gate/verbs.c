#include "gate/verbs.h"

#include "cluster/gatecall.h"
#include "gate/storage.h"

static const Verb verbs[] = {
    {"user add", users_add, ADMINISTRATOR, FALSE},
    {"user list", users_list, PERSON, TRUE},
    {"user set", users_set, PERSON, FALSE},
    {"user disable", users_disable, ADMINISTRATOR, FALSE},
    {"user enable", users_enable, ADMINISTRATOR, FALSE},
    {"user key list", users_list_keys, PERSON, TRUE},
    {"user key add", users_add_keys, PERSON, FALSE},
    {"user key remove", users_remove_key, PERSON, FALSE},
    {"user totp reset", totp_reset, PERSON, FALSE},
    {"totp begin", totp_begin, ANY_ROOT, FALSE},
    {"totp check", totp_check, ANY_ROOT, FALSE},
    {"project create", projects_create, ADMINISTRATOR, FALSE},
    {"project list", projects_list, PERSON, TRUE},
    {"project set", projects_set, ADMINISTRATOR, FALSE},
    {"project budget", projects_budget, ADMINISTRATOR, FALSE},
    {"project rename", projects_rename, ADMINISTRATOR, FALSE},
    {"project close", projects_close, ADMINISTRATOR, FALSE},
    {"project reopen", projects_reopen, ADMINISTRATOR, FALSE},
    {"project members", members_list, PERSON, TRUE},
    {"project add", members_add, PERSON, FALSE},
    {"project remove", members_remove, PERSON, FALSE},
    {"project code", members_code, PERSON, FALSE},
    {"project join", members_join, PERSON, FALSE},
    {"project import", classes_import, PERSON, FALSE},
    {"register start", register_start, ANYONE, FALSE},
    {"register confirm", register_confirm, ANYONE, FALSE},
    {"register join", register_join, ANYONE, FALSE},
    {"request new", requests_new, PERSON, FALSE},
    {"request list", requests_list, PERSON, TRUE},
    {"request show", requests_show, PERSON, TRUE},
    {"request reply", requests_reply, PERSON, FALSE},
    {"request approve", requests_approve, PERSON, FALSE},
    {"request deny", requests_deny, PERSON, FALSE},
    {"request close", requests_close, PERSON, FALSE},
    {"net list", net_list, PERSON, TRUE},
    {"net request", net_request, PERSON, FALSE},
    {"net refused", net_refused, PERSON, TRUE},
    {"net allow", net_allow, ADMINISTRATOR, FALSE},
    {"net revoke", net_revoke, ADMINISTRATOR, FALSE},
    {"net record", net_record, PROXY, FALSE},
    {"quota set", storage_set_quota, ADMINISTRATOR, FALSE},
    {"quota warn", storage_warn, ROOT, FALSE},
    {"purge tell", storage_tell_of_purge, ROOT, FALSE},
    {"purge warnings", purge_list_warnings, ROOT, TRUE},
    {"purge warn", purge_warn, ROOT, FALSE},
    {"purge seen", purge_seen, PERSON, FALSE},
    {"undelivered", purge_undelivered, ROOT, TRUE},
    {"outbox list", upkeep_outbox, ROOT, TRUE},
    {"outbox clear", upkeep_clear_outbox, ROOT, FALSE},
    {"alert queue", upkeep_queue_alert, ROOT, FALSE},
    {"audit", upkeep_audit, ADMINISTRATOR, TRUE},
    {"job mail", jobs_mail, CONTROLLER, FALSE},
    {"job rescue", jobs_mail, ANY_ROOT, FALSE},
    {"job loss", jobs_tell_of_loss, ROOT, FALSE},
    {"job cancelled", job_notices_cancelled, ROOT, FALSE},
    {"job revoked", job_notices_revoked, ANY_ROOT, FALSE},
    {"job stranded", job_notices_stranded, ROOT, FALSE},
    {"gpu record", jobs_record, ANY_ROOT, FALSE},
    {"gpu runs", jobs_runs, PERSON, TRUE},
    {"gpu totals", jobs_totals, PERSON, TRUE},
    {"usage record", usage_record, ROOT, FALSE},
    {"usage status", usage_status, ROOT, TRUE},
    {"usage totals", usage_totals, PERSON, TRUE},
    {"memory record", usage_record_peaks, ANY_ROOT, FALSE},
    {"memory peaks", usage_peaks, PERSON, TRUE},
    {"project balances", jobs_balances, PERSON, TRUE},
    {"audit note", upkeep_note, ROOT, FALSE},
    {"user totp begin", totp_begin, PERSON, FALSE},
    {"user totp check", totp_check, PERSON, FALSE},
    {"user password", passwords_change, PERSON, FALSE},
    {"password sign in", passwords_sign_in, PORTAL, FALSE},
    {"password forgotten", passwords_ask_reset, PORTAL, FALSE},
    {"password reset", passwords_reset, PORTAL, FALSE},
    {"portal url", passes_link, PERSON, FALSE},
    {"portal where", passes_where, ANYONE, TRUE},
    {"portal follow", passes_follow_link, PORTAL, FALSE},
    {"portal vouch", passes_vouch, PORTAL, FALSE},
    {"portal whose", passes_whose, PORTAL, TRUE},
    {"portal sign out", passes_sign_out, PORTAL, FALSE},
    {"portal sign-ins", passes_list_sign_ins, PERSON, TRUE},
    {"portal token list", passes_list_tokens, PERSON, TRUE},
    {"portal token add", passes_add_token, PERSON, FALSE},
    {"portal token remove", passes_remove_token, PERSON, FALSE},
    {"use record", jobs_record_use, PORTAL, FALSE},
    {"use", jobs_use, PERSON, TRUE},
    {"incident list", incidents_list, ANYONE, TRUE},
    {"incident new", incidents_new, ADMINISTRATOR, FALSE},
    {"incident update", incidents_update, ADMINISTRATOR, FALSE},
    {"incident resolve", incidents_resolve, ADMINISTRATOR, FALSE},
    {"census", upkeep_census, ROOT, FALSE},
    {"restored", upkeep_restored, ROOT, FALSE},
    {"tick", upkeep_tick, ROOT, FALSE},
};

/* A dry run undoes the verb's transaction, audit lines included. That is safe only for a verb that
 * acts on nothing but the store, and that uses up no secret and hands none out. */
gboolean verbs_check_dry_run(const Verb *verb, const json_t *args, GError **error)
{
    const json_t *dry_run = json_object_get(args, "dry_run");
    if (!dry_run)
        return TRUE;
    if (!json_is_boolean(dry_run))
        return error_fail(error, "'dry_run' must be true or false");
    if (verb->circle == ROOT || g_strv_contains(WORDS("project import"), verb->name))
        return TRUE;
    return json_is_false(dry_run) ||
           error_fail(error, "'%s' has no dry run, so nothing was done; leave out 'dry_run'",
                      verb->name);
}

const Verb *verbs_find(const json_t *request, GError **error)
{
    for (guint i = 0;
         i < G_N_ELEMENTS(verbs) && object_number(request, "format") <= GATECALL_FORMAT; i++)
        if (g_str_equal(verbs[i].name, object_text(request, "verb")))
            return &verbs[i];
    error_fail(error, "the head's tarn " TARN_VERSION
                      " does not know this request; run 'tarn upgrade' there");
    return NULL;
}
