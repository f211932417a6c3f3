#include "daemon/accountd/project_members.h"
#include "daemon/accountd/account_ends.h"

#include "daemon/accountd/enrol.h"
#include "daemon/accountd/lookup.h"
#include "daemon/accountd/project_listing.h"
#include "daemon/accountd/requests.h"
#include "daemon/accountd/secrets.h"
#include "daemon/accountd/verbs.h"
#include "lib/base/reader.h"

#define CODE_LENGTH 12
#define CHOSEN_CODE_MIN 8
#define GUESSES_BY_ONE 5
#define GUESSES_FROM_ONE_PLACE 50
#define GUESSES_AT_ONE_PROJECT 200

typedef struct {
    const char *project;
} MembersListArgs;

const RpcField members_list_fields[] = {RPC_REQUIRED(MembersListArgs, project),
                                        RPC_END(MembersListArgs)};

gboolean members_list(AccountdCall *call, GError **error)
{
    const MembersListArgs *args = call->args;
    const json_t *project = lookup_project(call, args->project, error);
    const char *name = object_text(project, "name");
    if (!project)
        return FALSE;
    gboolean leads = lookup_caller_leads(call, name);
    if (!leads && !store_row(call->store, "SELECT 1 FROM places WHERE project = ? AND person = ?",
                             TEXT(name), TEXT(call->caller)))
        return error_of_kind(error, TARN_ERROR_DENIED,
                             "only the members of %s, and administrators, can see who is in it",
                             name);
    return call_set_result(
        call,
        store_rows(call->store,
                   "SELECT person AS user, iif(? OR is_leader OR person = ?, email, NULL) AS "
                   "email, full_name AS name,"
                   " is_leader, is_disabled FROM memberships JOIN people ON people.name = person"
                   " WHERE project = ? ORDER BY person",
                   NUMBER(leads), TEXT(call->caller), TEXT(name)));
}

typedef struct {
    const char *project;
    const char *user;
    gboolean leader;
} MemberArgs;

/* The user is optional so that a caller who does not lead the project is told that first. */
const RpcField member_fields[] = {RPC_REQUIRED(MemberArgs, project), RPC_OPTIONAL(MemberArgs, user),
                                  RPC_OPTIONAL(MemberArgs, leader), RPC_END(MemberArgs)};

gboolean members_add(AccountdCall *call, GError **error)
{
    const MemberArgs *args = call->args;
    const json_t *project = lookup_led_project(call, args->project, error);
    if (!project)
        return FALSE;
    if (!lookup_check_open(project, error))
        return FALSE;
    const json_t *person = lookup_person(call, args->user, error);
    const char *name = object_text(project, "name");
    const char *user = object_text(person, "name");
    if (!person)
        return FALSE;
    if (enrol_in_project(call, user, name))
        enrol_welcome(call, person, name);
    gboolean leads = args->leader;
    if (leads) {
        int promoted =
            store_run(call->store,
                      "UPDATE memberships SET is_leader = 1 WHERE project = ? AND person = ? "
                      "AND NOT is_leader",
                      TEXT(name), TEXT(user));
        if (promoted)
            call_change(call, "made %s a leader of %s", user, name);
    }
    words_add(call->said, "%s is a %s of %s.", user, leads ? "leader" : "member", name);
    return TRUE;
}

/* Anyone may leave a project, but only a leader may remove somebody else. */
gboolean members_remove(AccountdCall *call, GError **error)
{
    const MemberArgs *args = call->args;
    const json_t *project = g_str_equal(args->user, call->caller)
                                ? lookup_project(call, args->project, error)
                                : lookup_led_project(call, args->project, error);
    if (!project)
        return FALSE;
    const json_t *person = lookup_person(call, args->user, error);
    const char *name = object_text(project, "name");
    const char *user = object_text(person, "name");
    if (!person)
        return FALSE;
    account_ends_keep_course_end(call, user, name);
    const json_t *was = store_row(
        call->store, "DELETE FROM memberships WHERE project = ? AND person = ? RETURNING is_leader",
        TEXT(name), TEXT(user));
    if (!was)
        return error_fail(error, "%s is no member of %s", user, name);
    if (object_flag(was, "leader") && !call->is_administrator &&
        !store_row(call->store, "SELECT 1 FROM memberships WHERE project = ? AND is_leader",
                   TEXT(name)))
        return error_fail(error,
                          READER_ENDING("%1$s would have no leader; ",
                                        "first run 'tarn project add %1$s USER --leader'",
                                        "first make another member a leader"),
                          name);
    call_change(call, "took %s out of %s", user, name);
    words_add(call->said,
              "%s has left %s. Their waiting jobs in it are cancelled, and whatever of theirs is "
              "using its directories is ended. Their other running jobs go on.",
              user, name);
    return TRUE;
}

typedef struct {
    const char *project;
    const char *code;
    gboolean off;
} JoinCodeArgs;

const RpcField join_code_fields[] = {RPC_REQUIRED(JoinCodeArgs, project),
                                     RPC_OPTIONAL(JoinCodeArgs, code),
                                     RPC_OPTIONAL(JoinCodeArgs, off), RPC_END(JoinCodeArgs)};

gboolean members_code(AccountdCall *call, GError **error)
{
    const JoinCodeArgs *args = call->args;
    const json_t *project = lookup_led_project(call, args->project, error);
    const char *name = object_text(project, "name");
    if (!project)
        return FALSE;
    if (!call_check_line("code", args->code, error))
        return FALSE;
    gboolean is_off = args->off;
    g_autofree char *code =
        call_is_given(args->code) ? g_strdup(args->code) : secrets_make(CODE_LENGTH);
    g_autofree char *folded = secrets_fold(code);
    if (g_utf8_strlen(folded, -1) < CHOSEN_CODE_MIN)
        return error_fail(
            error,
            READER_ENDING("a join code needs %d characters, besides blanks and hyphens; ",
                          "without --code, tarn makes one", "leave it empty to have one made"),
            CHOSEN_CODE_MIN);
    g_autofree char *hash = is_off ? NULL : secrets_hash(code);
    store_run(call->store, "UPDATE projects SET code_hash = ? WHERE name = ?", TEXT(hash),
              TEXT(name));
    call_audit(call, "%s the join code of %s", is_off ? "removed" : "changed", name);
    gboolean is_open = project_listing_requests(project) == REQUESTS_OPEN;
    if (is_open)
        words_add(call->notes,
                  READER_ENDING("anyone may ask to join %1$s without a code",
                                "; 'tarn project set %1$s --requests with-code' changes that",
                                "; its listing decides that"),
                  name);
    if (is_off && is_open)
        words_add(call->said, "%s has no join code.", name);
    else if (is_off)
        words_add(call->said, "%s has no join code, so nobody can ask to join it.", name);
    else
        words_add(
            call->said,
            "The join code of %s is %s\nIt is shown only now, and any earlier one no longer works.",
            name, code);
    call->result = json_pack("{ss ss?}", "project", name, "code", is_off ? NULL : code);
    return TRUE;
}

const json_t *members_check_code(AccountdCall *call, const char *typed_name, const char *code,
                                 const char *who, GError **error)
{
    g_autofree char *name = g_strstrip(g_ascii_strdown(typed_name, -1));
    g_autofree char *by = g_strconcat("by ", who, NULL);
    g_autofree char *from = g_strconcat("from ", call->origin, NULL);
    g_autofree char *at = g_strconcat("at ", name, NULL);
    if (!call_check_line("project", typed_name, error))
        return NULL;
    if (!call_check_line("code", code, error))
        return NULL;
    const json_t *project = lookup_project(call, name, NULL);
    gboolean takes_members = project && lookup_check_open(project, NULL);
    if (takes_members && project_listing_requests(project) == REQUESTS_OPEN)
        return project;
    if (!*code && takes_members && project_listing_requests(project) == REQUESTS_WITH_CODE) {
        error_fail(error, "%s takes no requests without a join code; ask its leader for that",
                   name);
        return NULL;
    }
    if (!*code) {
        error_fail(error, "no project of that name takes requests without a join code; ask its "
                          "leader for the code, or search for a project that needs none");
        return NULL;
    }
    if (!call_attempt(call, "wrong join codes", by, GUESSES_BY_ONE, error))
        return NULL;
    if (!call_attempt(call, "wrong join codes", from, GUESSES_FROM_ONE_PLACE, error))
        return NULL;
    if (!call_attempt(call, "wrong join codes", at, GUESSES_AT_ONE_PROJECT, error))
        return NULL;
    if (!secrets_match(object_text(project, "code_hash"), code)) {
        error_fail(error, "no project has that name and join code; ask its leader for both");
        return NULL;
    }
    call_cancel_attempts(call);
    if (!lookup_check_open(project, error))
        return NULL;
    return project;
}

typedef struct {
    const char *project;
    const char *code;
    const char *reason;
} JoinArgs;

const RpcField join_fields[] = {RPC_REQUIRED(JoinArgs, project), RPC_OPTIONAL(JoinArgs, code),
                                RPC_OPTIONAL(JoinArgs, reason), RPC_END(JoinArgs)};

gboolean members_join(AccountdCall *call, GError **error)
{
    const JoinArgs *args = call->args;
    const json_t *person = lookup_permitted_person(call, "", error);
    if (!person)
        return FALSE;
    const json_t *project =
        members_check_code(call, args->project, args->code, call->caller, error);
    if (!project)
        return FALSE;
    NewRequest draft = {.kind = "membership",
                        .person = person,
                        .project = object_text(project, "name"),
                        .subject = "",
                        .reason = args->reason};
    return requests_add(call, &draft, error);
}
