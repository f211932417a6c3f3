/* The gate's verbs. The table in verbs.c says who may call each. Private to this folder. */
#pragma once

#include "gate/gate.h"

typedef enum {
    ANYONE,
    PERSON, /* or an administrator; the verb checks what is theirs */
    ADMINISTRATOR,
    CONTROLLER, /* Slurm's */
    PROXY,
    PORTAL,
    ANY_ROOT, /* of any machine of the cluster */
    ROOT,
} Circle;

typedef struct {
    const char *name;
    GateVerb *run;
    Circle circle;
    gboolean only_reads;
} Verb;

/* The one that a caller's REQUEST names. */
const Verb *verbs_find(const json_t *request, GError **error);

/* Fails if ARGS ask for a dry run, and VERB has none. */
gboolean verbs_check_dry_run(const Verb *verb, const json_t *args, GError **error);

GateVerb users_add, users_list, users_set, users_disable, users_enable;
GateVerb users_list_keys, users_add_keys, users_remove_key;
GateVerb totp_begin, totp_check, totp_reset;
GateVerb projects_create, projects_list, projects_set, projects_budget;
GateVerb projects_rename, projects_close, projects_reopen;
GateVerb members_list, members_add, members_remove, members_code, members_join;
GateVerb classes_import;
GateVerb register_start, register_confirm, register_join;
GateVerb requests_new, requests_list, requests_show, requests_reply;
GateVerb requests_approve, requests_deny, requests_close;
GateVerb net_list, net_request, net_allow, net_revoke, net_refused, net_record;
GateVerb jobs_record, jobs_runs, jobs_totals, jobs_balances, jobs_mail, jobs_tell_of_loss;
GateVerb jobs_record_use, jobs_use;
GateVerb job_notices_cancelled, job_notices_stranded, job_notices_revoked;
GateVerb usage_record, usage_status, usage_totals, usage_record_peaks, usage_peaks;
GateVerb purge_list_warnings, purge_warn, purge_seen, purge_undelivered;
GateVerb passes_where, passes_link, passes_follow_link, passes_vouch, passes_whose, passes_sign_out;
GateVerb passes_list_sign_ins, passes_list_tokens, passes_add_token, passes_remove_token;
GateVerb passwords_sign_in, passwords_change, passwords_ask_reset, passwords_reset;
GateVerb incidents_list, incidents_new, incidents_update, incidents_resolve;
GateVerb upkeep_note, upkeep_census, upkeep_restored, upkeep_tick, upkeep_queue_alert,
    upkeep_outbox, upkeep_clear_outbox, upkeep_audit;
