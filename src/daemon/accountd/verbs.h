/* Declares accountd's verbs. The table in verbs.c gives each verb's arguments and handler, and says
 * who may call it. Private to this folder.
 *
 * The command line and the portal send numbers as text, so a verb that people call takes its
 * numbers as text. An argument that a person may forget is optional if its handler has a better
 * message than "is missing". */
#pragma once

#include "daemon/accountd/access.h"
#include "daemon/accountd/call.h"

typedef struct {
    RpcVerb rpc;
    AccountdVerb *run;
    Permission permission;
    gboolean only_reads;
} Verb;

extern const Verb accountd_verbs[];
extern const gsize accountd_verb_count;

/* Returns whether VERB takes the argument "dry_run". */
gboolean verbs_have_dry_run(const Verb *verb);

/* class_import.c */
AccountdVerb class_import;
extern const RpcField class_import_fields[];

/* endpoint_access.c */
AccountdVerb endpoints_token, endpoints_rotate, endpoints_access, endpoints_share,
    endpoints_unshare;
extern const RpcField serve_token_fields[], serve_access_fields[], serve_share_fields[];

/* endpoint_verbs.c */
AccountdVerb endpoints_list, endpoints_list_own, endpoints_list_owners, endpoints_show,
    endpoints_find_own, endpoints_may_start, endpoints_start, endpoints_stop, endpoints_remove,
    endpoints_report;
extern const RpcField serve_list_fields[], serve_name_fields[], serve_start_fields[],
    serve_report_fields[];

/* egress_verbs.c */
AccountdVerb net_list, net_request, net_refused, net_allow, net_revoke, net_record;
extern const RpcField net_request_fields[], net_rule_fields[], net_refused_fields[],
    net_record_fields[];

/* handover_queue.c */
AccountdVerb handovers_list, handovers_begin, handovers_end;
extern const RpcField handover_begin_fields[], handover_end_fields[];

/* incidents.c */
AccountdVerb incidents_list, incidents_new, incidents_update, incidents_resolve;
extern const RpcField incident_new_fields[], incident_change_fields[];

/* job_notices.c */
AccountdVerb job_notices_cancelled, job_notices_revoked, job_notices_stranded,
    job_notices_unscheduled;
extern const RpcField job_notice_fields[];

/* job_verbs.c */
AccountdVerb jobs_mail, jobs_tell_of_loss, jobs_record, jobs_runs, jobs_balances, jobs_record_use,
    jobs_use;
extern const RpcField gpu_record_fields[], gpu_runs_fields[], job_mail_fields[], job_loss_fields[],
    use_record_fields[], use_fields[], balances_fields[];

/* report_verbs.c */
AccountdVerb report_figures, report_recipients, report_mail;
extern const RpcField report_figures_fields[], report_recipients_fields[], report_mail_fields[];

/* limit_verbs.c */
AccountdVerb limits_set, limits_remove, limits_list, limits_show, limits_request;
extern const RpcField limit_set_fields[], limit_remove_fields[], limit_show_fields[],
    limit_request_fields[];

/* passwords.c */
AccountdVerb passwords_change, passwords_sign_in, passwords_ask_reset, passwords_reset;
extern const RpcField password_sign_in_fields[], password_change_fields[],
    password_forgotten_fields[], password_reset_fields[];

/* project_listing.c */
AccountdVerb project_listing_search;
extern const RpcField project_search_fields[];

/* project_members.c */
AccountdVerb members_list, members_add, members_remove, members_code, members_join;
extern const RpcField members_list_fields[], member_fields[], join_code_fields[], join_fields[];

/* projects.c */
AccountdVerb projects_create, projects_list, projects_set, projects_rename;
extern const RpcField project_create_fields[], project_set_fields[], project_rename_fields[];

/* project_budget.c */
AccountdVerb projects_budget;
extern const RpcField project_budget_fields[];

/* project_states.c */
AccountdVerb projects_close, projects_archive, projects_reopen;
extern const RpcField project_fields[];

/* purge_verbs.c */
AccountdVerb purge_list_warnings, purge_warn, purge_seen, purge_undelivered;
extern const RpcField purge_warn_fields[];

/* quota_verbs.c */
AccountdVerb storage_set_quota, storage_warn, storage_tell_of_purge;
extern const RpcField quota_set_fields[], quota_warn_fields[], purge_tell_fields[];

/* register.c */
AccountdVerb register_start, register_confirm, register_join, register_status, register_reply;
extern const RpcField register_start_fields[], register_confirm_fields[], register_join_fields[],
    register_status_fields[], register_reply_fields[];

/* requests.c */
AccountdVerb requests_new, requests_list, requests_show, requests_reply, requests_approve,
    requests_deny, requests_close;
extern const RpcField request_new_fields[], request_approve_fields[], request_list_fields[],
    request_show_fields[], request_reply_fields[], request_end_fields[];

/* retirement.c */
AccountdVerb users_retire;
extern const RpcField user_retire_fields[];

/* history_verbs.c */
AccountdVerb history_verb;

/* system_verbs.c */
AccountdVerb system_outbox, system_clear_outbox, system_queue_alert, system_audit, system_note,
    system_user_directory, system_restored, system_tick;
extern const RpcField user_directory_fields[], alert_queue_fields[], restored_fields[],
    audit_fields[], audit_note_fields[];

/* tokens.c */
AccountdVerb tokens_link, tokens_where, tokens_follow_link, tokens_vouch, tokens_whose,
    tokens_sign_out, tokens_list_sign_ins, tokens_list_tokens, tokens_add_token,
    tokens_remove_token;
extern const RpcField portal_url_fields[], portal_follow_fields[], portal_vouch_fields[],
    portal_whose_fields[], portal_sign_out_fields[], token_add_fields[], token_remove_fields[];

/* totp.c */
AccountdVerb totp_reset, totp_begin, totp_check, totp_begin_own, totp_check_own;
extern const RpcField totp_begin_fields[], totp_check_fields[], totp_check_own_fields[],
    totp_reset_fields[];

/* usage_verbs.c */
AccountdVerb usage_record, usage_status, usage_totals, usage_record_peaks, usage_peaks;
extern const RpcField usage_record_fields[], usage_status_fields[], usage_totals_fields[],
    memory_record_fields[], memory_peaks_fields[];

/* users.c */
AccountdVerb users_add, users_list, users_set, users_disable, users_enable, users_list_keys,
    users_add_keys, users_remove_key;
extern const RpcField user_add_fields[], user_set_fields[], user_fields[], key_list_fields[],
    key_add_fields[], key_remove_fields[];
