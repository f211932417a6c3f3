#include "daemon/accountd/requests.h"

#include "daemon/accountd/enrol.h"
#include "daemon/accountd/lookup.h"
#include "daemon/accountd/mail_compose.h"
#include "daemon/accountd/verbs.h"
#include "lib/base/reader.h"
#include "lib/base/text.h"

#define PENDING_MAX 50
#define MESSAGES_PER_HOUR 60
#define NEWCOMER_REPLY_DAYS 30

/* ?1 tells whether the caller is an administrator, and ?2 is their name. */
#define SELECT_VISIBLE                                                                             \
    "SELECT id, kind, state, person, applicant, coalesce(people.email, requests.email) AS email,"  \
    " coalesce(people.full_name, requests.full_name) AS full_name, project, subject, amount, "     \
    "reason, " CALL_ISO(                                                                           \
        "created") " AS created, decider, verdict FROM requests LEFT JOIN people ON name = person" \
                   " WHERE (?1 OR person = ?2 OR kind = 'membership' AND project IN"               \
                   " (SELECT project FROM memberships WHERE person = ?2 AND is_leader)) "

const RpcField request_new_fields[] = {
    RPC_OPTIONAL(RequestArgs, kind),    RPC_OPTIONAL(RequestArgs, subject),
    RPC_OPTIONAL(RequestArgs, project), RPC_OPTIONAL(RequestArgs, amount),
    RPC_OPTIONAL(RequestArgs, reason),  RPC_END(RequestArgs)};

const RpcField request_approve_fields[] = {RPC_REQUIRED(ApproveArgs, id),
                                           RPC_OPTIONAL(ApproveArgs, reason),
                                           RPC_OPTIONAL(ApproveArgs, all),
                                           RPC_OPTIONAL(ApproveArgs, until),
                                           CALL_OPTIONAL_TEXT(ApproveArgs, length, "for"),
                                           RPC_END(ApproveArgs)};

typedef struct {
    gboolean pending;
} RequestListArgs;

const RpcField request_list_fields[] = {RPC_OPTIONAL(RequestListArgs, pending),
                                        RPC_END(RequestListArgs)};

typedef struct {
    const char *id;
} RequestShowArgs;

const RpcField request_show_fields[] = {RPC_REQUIRED(RequestShowArgs, id),
                                        RPC_END(RequestShowArgs)};

typedef struct {
    const char *id;
    const char *text;
} RequestReplyArgs;

const RpcField request_reply_fields[] = {RPC_REQUIRED(RequestReplyArgs, id),
                                         RPC_OPTIONAL(RequestReplyArgs, text),
                                         RPC_END(RequestReplyArgs)};

/* These are the arguments of 'request deny' and 'request close'. */
typedef struct {
    const char *id;
    const char *reason;
} RequestEndArgs;

const RpcField request_end_fields[] = {RPC_REQUIRED(RequestEndArgs, id),
                                       RPC_OPTIONAL(RequestEndArgs, reason),
                                       RPC_END(RequestEndArgs)};

static gboolean is_kind(const json_t *request, const char *kind)
{
    return g_str_equal(object_text(request, "kind"), kind);
}

static char *describe(const json_t *request)
{
    const RequestKind *kind = request_kinds_find(object_text(request, "kind"), NULL);
    return kind ? kind->describe(request) : g_strdup(object_text(request, "subject"));
}

static const char *asker_of(const json_t *request)
{
    return object_text(request, *object_text(request, "person") ? "person" : "email");
}

/* Returns REQUEST as `tarn request list --json` shows it. */
static json_t *present(const json_t *request)
{
    json_t *shown = json_copy((json_t *)request);
    g_autofree char *summary = describe(request);
    json_object_update_new(shown,
                           json_pack("{sO? sO? ss ss}", "user", json_object_get(request, "person"),
                                     "name", json_object_get(request, "full_name"), "from",
                                     asker_of(request), "summary", summary));
    for (const char *const *key = WORDS("person", "applicant", "full_name"); *key; key++)
        json_object_del(shown, *key);
    return shown;
}

static const json_t *load(AccountdCall *call, gint64 id, gboolean whoever_asks)
{
    return store_row(call->store, SELECT_VISIBLE "AND id = ?3",
                     NUMBER(whoever_asks || call->is_administrator), TEXT(call->caller),
                     NUMBER(id));
}

/* Returns the request whose number is in TEXT, if the caller may see it. */
static const json_t *find(AccountdCall *call, const char *text, GError **error)
{
    const json_t *request = NULL;
    if (text_matches(text, "^#?[0-9]{1,18}\\z"))
        request = load(call, text_number(text + (*text == '#')), FALSE);
    if (!request)
        error_of_kind(error, TARN_ERROR_MISSING,
                      READER_ENDING("you have no request with that number",
                                    "; 'tarn request list' shows those that you made or decide",
                                    ""));
    return request;
}

typedef enum {
    ASKER = 1,
    LEADERS = 2,
    ADMINISTRATORS = 4
} Audience;

/* A newcomer cannot sign in. So a reply brings them a token, and other mail has no link. */
static void mail_newcomer(AccountdCall *call, const json_t *request, const char *template,
                          const char *const *pairs)
{
    const char *email = object_text(request, "email");
    gboolean may_answer =
        g_str_equal(template, "reply") && g_str_equal(object_text(request, "state"), "pending");
    g_autofree char *token = may_answer
                                 ? enrol_make_token(call, email, object_text(request, "full_name"),
                                                    NEWCOMER_REPLY_DAYS * CALL_DAY)
                                 : NULL;
    g_autoptr(GPtrArray) all = words_new();
    words_extend(all, pairs);
    words_extend(all, may_answer ? WORDS("TOKEN", token, "DAYS", G_STRINGIFY(NEWCOMER_REPLY_DAYS))
                                 : WORDS("LINK", ""));
    mail_compose_write(call, email, may_answer ? "reply-to-newcomer" : template, words_of(all));
}

/* Returns TEXT as a quoted paragraph, so that no line of it passes for the mail's own link. */
static char *quote(const char *text)
{
    g_autoptr(GString) lines = g_string_new(text);
    g_string_replace(lines, "\n", "\n> ", 0);
    return *text ? g_strdup_printf("> %s\n\n", lines->str) : g_strdup("");
}

static void send_mail(AccountdCall *call, const json_t *request, Audience audience,
                      const char *template, const char *actor, const char *text)
{
    g_autofree char *id = g_strdup_printf("%" G_GINT64_FORMAT, object_number(request, "id"));
    g_autofree char *summary = describe(request);
    g_autofree char *quoted = quote(text);
    g_autofree char *whose = g_strconcat("the request of ", asker_of(request), NULL);
    g_autoptr(GPtrArray) for_asker = words_new();
    g_autoptr(GPtrArray) for_others = words_new();
    words_extend(for_asker,
                 WORDS("ID", id, "SUMMARY", summary, "ASKER", asker_of(request), "NAME",
                       object_text(request, "full_name"), "STATE", object_text(request, "state"),
                       "ACTOR", actor, "TEXT", text, "QUOTE", quoted));
    words_extend(for_others, words_of(for_asker));
    words_extend(for_asker, WORDS("REQUEST", "your request"));
    words_extend(for_others, WORDS("REQUEST", whose));
    const char *const *pairs = words_of(for_others);
    if (audience & ASKER && !*object_text(request, "person"))
        mail_newcomer(call, request, template, words_of(for_asker));
    else if (audience & ASKER)
        mail_compose_write(call, object_text(request, "email"), template, words_of(for_asker));
    if (audience & ADMINISTRATORS)
        mail_compose_to_administrators(call, template, pairs);
    if (!(audience & LEADERS) || !is_kind(request, "membership"))
        return;
    const json_t *leaders = store_rows(call->store,
                                       "SELECT email FROM memberships JOIN people ON name = person "
                                       "WHERE project = ? AND is_leader AND NOT is_disabled",
                                       TEXT(object_text(request, "project")));
    for (size_t i = 0; i < json_array_size(leaders); i++)
        mail_compose_write(call, object_text(json_array_get(leaders, i), "email"), template, pairs);
}

static Audience deciders_of(const json_t *request)
{
    return is_kind(request, "membership") ? LEADERS : ADMINISTRATORS;
}

static gboolean check_prose(const char *what, const char *text, GError **error)
{
    if (!text_is_prose(text, CALL_TEXT_MAX))
        return error_fail(error, "the %s may have up to %d characters, and no control characters",
                          what, CALL_TEXT_MAX);
    return TRUE;
}

static gboolean check_new(AccountdCall *call, const NewRequest *draft, const char *user,
                          const char *email, GError **error)
{
    const json_t *pending = store_rows(
        call->store,
        "SELECT id, kind = ?3 AND project IS ?4 AND subject = ?5 AS is_same FROM requests"
        " WHERE state = 'pending' AND (person = ?1 OR person IS NULL AND email = ?2) ORDER BY "
        "is_same DESC",
        TEXT(user), TEXT(email), TEXT(draft->kind), TEXT(draft->project), TEXT(draft->subject));
    const json_t *first = json_array_get(pending, 0);
    if (object_flag(first, "same"))
        return error_fail(error, "request %u asks for that already, and is waiting",
                          (guint)object_number(first, "id"));
    if (json_array_size(pending) >= PENDING_MAX)
        return error_fail(error,
                          READER_ENDING("you have %d requests waiting; ",
                                        "'tarn request close' takes one back", "close one first"),
                          PENDING_MAX);
    if (g_str_equal(draft->kind, "membership") &&
        store_row(call->store, "SELECT 1 FROM memberships WHERE project = ? AND person = ?",
                  TEXT(draft->project), TEXT(user)))
        return error_fail(error, "you are a member of %s already", draft->project);
    return TRUE;
}

gboolean requests_add(AccountdCall *call, const NewRequest *draft, GError **error)
{
    const char *user = draft->person ? object_text(draft->person, "name") : NULL;
    const char *email = draft->person ? NULL : object_text(draft->applicant, "email");
    if (!check_prose("reason", draft->reason, error))
        return FALSE;
    if (!check_new(call, draft, user, email, error))
        return FALSE;
    if (!call_attempt(call, "messages", user ? user : email, MESSAGES_PER_HOUR, error))
        return FALSE;
    const json_t *made = store_row(
        call->store,
        "INSERT INTO requests (kind, person, applicant, email, full_name, project, "
        "subject, amount, reason, created)"
        " VALUES (?, ?, nullif(?, 0), ?, ?, ?, ?, nullif(?, 0), ?, ?) RETURNING id",
        TEXT(draft->kind), TEXT(user), NUMBER(object_number(draft->applicant, "id")), TEXT(email),
        TEXT(object_text(draft->applicant, "full_name")), TEXT(draft->project),
        TEXT(draft->subject), NUMBER(draft->amount), TEXT(draft->reason), NUMBER(call->now));
    const json_t *request = load(call, object_number(made, "id"), TRUE);
    g_autofree char *summary = describe(request);
    guint id = object_number(made, "id");
    send_mail(call, request, LEADERS | ADMINISTRATORS,
              is_kind(request, "help") ? "ticket" : "request", call->caller, draft->reason);
    call_audit(call, "request %u: %s asks for %s", id, asker_of(request), summary);
    words_add(call->said, "Request %u asks for %s. %s", id, summary,
              *object_text(request, "email")
                  ? "You get the answer by mail."
                  : READER_TEXT("'tarn request list' will show the answer.",
                                "The page Requests will show the answer."));
    call->result = present(request);
    return TRUE;
}

gboolean requests_submit(AccountdCall *call, const RequestArgs *args, GError **error)
{
    const RequestKind *kind = request_kinds_find(args->kind, error);
    if (!kind)
        return FALSE;
    if (!kind->read)
        return error_fail(error, READER_ENDING("ask for that ",
                                               "with 'tarn project join NAME --code CODE'",
                                               "on the page Projects"));
    if (!kind->has_amount && call_is_given(args->amount))
        return error_fail(error, "a request of the kind %s has no amount; put it in the reason",
                          kind->name);
    const json_t *person = lookup_permitted_person(call, "", error);
    if (!person)
        return FALSE;
    if (!call_check_line("subject", args->subject, error))
        return FALSE;
    if (!call_check_line("amount", args->amount, error))
        return FALSE;
    const json_t *place =
        store_row(call->store, "SELECT project FROM places WHERE project = lower(?) AND person = ?",
                  TEXT(args->project), TEXT(call->caller));
    if (call_is_given(args->project) && !place)
        return error_fail(error, READER_ENDING("you are in no such project",
                                               "; 'tarn project list' shows yours", ""));
    NewRequest draft = {.kind = kind->name,
                        .person = person,
                        .project = place ? object_text(place, "project") : NULL,
                        .subject = args->subject,
                        .reason = args->reason,
                        .typed_amount = args->amount};
    if (!kind->read(call, &draft, error))
        return FALSE;
    return requests_add(call, &draft, error);
}

gboolean requests_new(AccountdCall *call, GError **error)
{
    return requests_submit(call, call->args, error);
}

gboolean requests_list(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    const RequestListArgs *args = call->args;
    const json_t *rows =
        store_rows(call->store, SELECT_VISIBLE "AND (NOT ?3 OR state = 'pending') ORDER BY id",
                   NUMBER(call->is_administrator), TEXT(call->caller), NUMBER(args->pending));
    call->result = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++)
        json_array_append_new(call->result, present(json_array_get(rows, i)));
    return TRUE;
}

json_t *requests_list_replies(AccountdCall *call, const json_t *request)
{
    return store_rows(
        call->store,
        "SELECT " CALL_ISO(
            "at") " AS at, author, text FROM replies WHERE request = ? ORDER BY replies.at, rowid",
        NUMBER(object_number(request, "id")));
}

static gboolean show(AccountdCall *call, const char *id, GError **error)
{
    const json_t *request = find(call, id, error);
    if (!request)
        return FALSE;
    call->result = present(request);
    json_object_set(call->result, "replies", requests_list_replies(call, request));
    return TRUE;
}

gboolean requests_show(AccountdCall *call, GError **error)
{
    const RequestShowArgs *args = call->args;
    return show(call, args->id, error);
}

/* Makes a ticket pending again. The answer that it was closed with becomes one of its replies. */
static void reopen(AccountdCall *call, gint64 id)
{
    store_run(call->store,
              "INSERT INTO replies SELECT id, coalesce(decided, ?), decider, verdict FROM requests "
              "WHERE id = ? AND verdict != ''",
              NUMBER(call->now), NUMBER(id));
    store_run(call->store,
              "UPDATE requests SET state = 'pending', decider = NULL, verdict = NULL, decided = "
              "NULL WHERE id = ?",
              NUMBER(id));
}

static gboolean add_reply(AccountdCall *call, const json_t *request, const char *author,
                          const char *text, GError **error)
{
    gint64 id = object_number(request, "id");
    gboolean is_asker = g_str_equal(asker_of(request), author);
    if (!check_prose("text", text, error))
        return FALSE;
    if (!call->is_administrator &&
        !call_attempt(call, "messages", author, MESSAGES_PER_HOUR, error))
        return FALSE;
    if (!text_matches(text, "\\S"))
        return error_fail(error, "the reply is empty");
    if (is_asker && is_kind(request, "help"))
        reopen(call, id);
    store_run(call->store, "INSERT INTO replies VALUES (?, ?, ?, ?)", NUMBER(id), NUMBER(call->now),
              TEXT(author), TEXT(text));
    send_mail(call, request, is_asker ? deciders_of(request) : ASKER, "reply", author, text);
    call_audit(call, "%s replied to request %u", author, (guint)id);
    words_add(call->said, "Your reply to request %u is on its way.", (guint)id);
    return TRUE;
}

gboolean requests_reply(AccountdCall *call, GError **error)
{
    const RequestReplyArgs *args = call->args;
    const json_t *request = find(call, args->id, error);
    if (!request || !add_reply(call, request, call->caller, args->text, error))
        return FALSE;
    return show(call, args->id, error);
}

gboolean requests_reply_as_newcomer(AccountdCall *call, gint64 id, const char *text, GError **error)
{
    const json_t *request = load(call, id, TRUE);
    return add_reply(call, request, asker_of(request), text, error);
}

static const json_t *find_pending(AccountdCall *call, const char *id, const char *reason,
                                  GError **error)
{
    const json_t *request = find(call, id, error);
    if (!request)
        return NULL;
    if (!check_prose("reason", reason, error))
        return NULL;
    if (!g_str_equal(object_text(request, "state"), "pending")) {
        error_fail(error, "that request is %s already", object_text(request, "state"));
        return NULL;
    }
    return request;
}

static gboolean check_may_decide(AccountdCall *call, const json_t *request, GError **error)
{
    if (call->is_administrator)
        return TRUE;
    gboolean is_membership = is_kind(request, "membership");
    if (is_membership && lookup_caller_leads(call, object_text(request, "project")))
        return TRUE;
    return error_of_kind(error, TARN_ERROR_DENIED, "only %s can decide that request",
                         is_membership ? "the project's leaders" : "an administrator");
}

static gboolean conclude(AccountdCall *call, gint64 id, const char *state, const char *reason)
{
    store_run(call->store,
              "UPDATE requests SET state = ?, decider = ?, verdict = ?, decided = ? WHERE id = ?",
              TEXT(state), TEXT(call->caller), TEXT(reason), NUMBER(call->now), NUMBER(id));
    const json_t *request = load(call, id, TRUE);
    send_mail(call, request, ASKER | deciders_of(request), "decided", call->caller, reason);
    call_audit(call, "%s request %u", state, (guint)id);
    g_ptr_array_insert(call->said, 0, g_strdup_printf("Request %u is %s.", (guint)id, state));
    call->result = present(request);
    return TRUE;
}

gboolean requests_approve(AccountdCall *call, GError **error)
{
    const ApproveArgs *args = call->args;
    const json_t *request = find_pending(call, args->id, args->reason, error);
    if (!request)
        return FALSE;
    if (!check_may_decide(call, request, error))
        return FALSE;
    const RequestKind *kind = request_kinds_find(object_text(request, "kind"), error);
    if (!kind)
        return FALSE;
    if (!is_kind(request, "domain") && (args->all || call_is_given(args->length)))
        return error_fail(
            error, READER_TEXT(
                       "--all and --for are for a request for a domain",
                       "only a request for a domain can be approved for everybody, or for a time"));
    if (!is_kind(request, "domain") && !is_kind(request, "limit") && call_is_given(args->until))
        return error_fail(
            error,
            READER_TEXT("--until is for a request for a domain or a limit",
                        "only a request for a domain or a limit can be approved until a day"));
    if (kind->carry_out && !kind->carry_out(call, request, error))
        return FALSE;
    if (!kind->carry_out && !is_kind(request, "help"))
        words_add(call->notes,
                  "tarn does not carry out a request of the kind %s; that is yours to do",
                  kind->name);
    return conclude(call, object_number(request, "id"), "approved", args->reason);
}

gboolean requests_deny(AccountdCall *call, GError **error)
{
    const RequestEndArgs *args = call->args;
    const json_t *request = find_pending(call, args->id, args->reason, error);
    if (!request)
        return FALSE;
    if (!check_may_decide(call, request, error))
        return FALSE;
    if (!text_matches(args->reason, "\\S"))
        return error_fail(error, READER_ENDING("say why", ", with --reason", ""));
    return conclude(call, object_number(request, "id"), "denied", args->reason);
}

gboolean requests_close(AccountdCall *call, GError **error)
{
    const RequestEndArgs *args = call->args;
    const json_t *request = find_pending(call, args->id, args->reason, error);
    if (!request)
        return FALSE;
    return conclude(call, object_number(request, "id"), "closed", args->reason);
}
