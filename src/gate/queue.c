/* A project's leaders decide who joins it. Administrators decide that too, and all else. */
#include "gate/queue.h"

#include "base/text.h"
#include "gate/letters.h"
#include "gate/verbs.h"

#define PENDING_MAX 50
#define MESSAGES_PER_HOUR 60

/* ?1 tells whether the caller is an administrator, and ?2 is their name. */
#define SELECT_VISIBLE                                                                             \
    "SELECT id, kind, state, person, applicant, coalesce(people.email, requests.email) AS email,"  \
    " coalesce(people.full_name, requests.full_name) AS full_name, project, subject, amount, "     \
    "reason, " GATE_ISO(                                                                           \
        "created") " AS created, decider, verdict FROM requests LEFT JOIN people ON name = person" \
                   " WHERE (?1 OR person = ?2 OR kind = 'membership' AND project IN"               \
                   " (SELECT project FROM memberships WHERE person = ?2 AND is_leader)) "

static gboolean is_kind(const json_t *request, const char *kind)
{
    return g_str_equal(object_text(request, "kind"), kind);
}

static char *describe(const json_t *request)
{
    const RequestKind *kind = kinds_find(object_text(request, "kind"), NULL);
    return kind ? kind->describe(request) : g_strdup(object_text(request, "subject"));
}

static const char *asker_of(const json_t *request)
{
    return object_text(request, *object_text(request, "person") ? "person" : "email");
}

/* As `tarn request list --json` has it. */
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

static const json_t *load(Gate *gate, gint64 id, gboolean whoever_asks)
{
    return store_row(gate->store, SELECT_VISIBLE "AND id = ?3",
                     NUMBER(whoever_asks || gate->is_administrator), TEXT(gate->caller),
                     NUMBER(id));
}

static const json_t *find(Gate *gate, GError **error)
{
    const char *text = gate_arg(gate, "id");
    const json_t *request = text_matches(text, "^#?[0-9]{1,18}\\z")
                                ? load(gate, text_number(text + (*text == '#')), FALSE)
                                : NULL;
    if (!request)
        error_of_kind(error, TARN_ERROR_MISSING,
                      "you have no request with that number; 'tarn request list' shows those "
                      "that you made or decide");
    return request;
}

typedef enum {
    ASKER = 1,
    LEADERS = 2,
    ADMINISTRATORS = 4
} Audience;

static void tell(Gate *gate, const json_t *request, Audience audience, const char *letter,
                 const char *text)
{
    g_autofree char *id = g_strdup_printf("%" G_GINT64_FORMAT, object_number(request, "id"));
    g_autofree char *summary = describe(request);
    const char *const *pairs =
        WORDS("ID", id, "SUMMARY", summary, "ASKER", asker_of(request), "NAME",
              object_text(request, "full_name"), "STATE", object_text(request, "state"), "ACTOR",
              gate->caller, "TEXT", text);
    if (audience & ASKER)
        letters_write(gate, object_text(request, "email"), letter, pairs);
    if (audience & ADMINISTRATORS)
        letters_to_administrators(gate, letter, pairs);
    if (!(audience & LEADERS) || !is_kind(request, "membership"))
        return;
    const json_t *leaders = store_rows(gate->store,
                                       "SELECT email FROM memberships JOIN people ON name = person "
                                       "WHERE project = ? AND is_leader AND NOT is_disabled",
                                       TEXT(object_text(request, "project")));
    for (size_t i = 0; i < json_array_size(leaders); i++)
        letters_write(gate, object_text(json_array_get(leaders, i), "email"), letter, pairs);
}

static Audience deciders_of(const json_t *request)
{
    return is_kind(request, "membership") ? LEADERS : ADMINISTRATORS;
}

static gboolean check_prose(const Gate *gate, const char *key, GError **error)
{
    return text_is_prose(gate_arg(gate, key), GATE_TEXT_MAX) ||
           error_fail(error, "the %s may have up to %d characters, and no control characters", key,
                      GATE_TEXT_MAX);
}

static gboolean check_new(Gate *gate, const Asking *asking, const char *user, const char *email,
                          GError **error)
{
    const json_t *pending = store_rows(
        gate->store,
        "SELECT id, kind = ?3 AND project IS ?4 AND subject = ?5 AS is_same FROM requests"
        " WHERE state = 'pending' AND (person = ?1 OR person IS NULL AND email = ?2) ORDER BY "
        "is_same DESC",
        TEXT(user), TEXT(email), TEXT(asking->kind), TEXT(asking->project), TEXT(asking->subject));
    const json_t *first = json_array_get(pending, 0);
    if (object_flag(first, "same"))
        return error_fail(error, "request %u asks for that already, and is waiting",
                          (guint)object_number(first, "id"));
    if (json_array_size(pending) >= PENDING_MAX)
        return error_fail(error,
                          "you have %d requests waiting; 'tarn request close' takes one back",
                          PENDING_MAX);
    return !g_str_equal(asking->kind, "membership") ||
           !store_row(gate->store, "SELECT 1 FROM memberships WHERE project = ? AND person = ?",
                      TEXT(asking->project), TEXT(user)) ||
           error_fail(error, "you are a member of %s already", asking->project);
}

gboolean queue_file(Gate *gate, const Asking *asking, GError **error)
{
    const char *user = asking->person ? object_text(asking->person, "name") : NULL;
    const char *email = asking->person ? NULL : object_text(asking->applicant, "email");
    if (!check_prose(gate, "reason", error) || !check_new(gate, asking, user, email, error) ||
        !gate_attempt(gate, "messages", user ? user : email, MESSAGES_PER_HOUR, error))
        return FALSE;
    const json_t *made =
        store_row(gate->store,
                  "INSERT INTO requests (kind, person, applicant, email, full_name, project, "
                  "subject, amount, reason, created)"
                  " VALUES (?, ?, nullif(?, 0), ?, ?, ?, ?, nullif(?, 0), ?, ?) RETURNING id",
                  TEXT(asking->kind), TEXT(user), NUMBER(object_number(asking->applicant, "id")),
                  TEXT(email), TEXT(object_text(asking->applicant, "full_name")),
                  TEXT(asking->project), TEXT(asking->subject), NUMBER(asking->amount),
                  TEXT(gate_arg(gate, "reason")), NUMBER(gate->now));
    const json_t *request = load(gate, object_number(made, "id"), TRUE);
    g_autofree char *summary = describe(request);
    guint id = object_number(made, "id");
    tell(gate, request, LEADERS | ADMINISTRATORS, is_kind(request, "help") ? "ticket" : "request",
         gate_arg(gate, "reason"));
    gate_audit(gate, "request %u: %s asks for %s", id, asker_of(request), summary);
    words_add(gate->said, "Request %u asks for %s. %s", id, summary,
              *object_text(request, "email") ? "You get the answer by mail."
                                             : "'tarn request list' will show the answer.");
    gate->result = present(request);
    return TRUE;
}

gboolean requests_new(Gate *gate, GError **error)
{
    const RequestKind *kind = kinds_find(gate_arg(gate, "kind"), error);
    if (kind && !kind->read)
        return error_fail(error, "ask for that with 'tarn project join NAME --code CODE'");
    if (kind && !kind->has_amount && gate_has(gate, "amount"))
        return error_fail(error, "a request of the kind %s has no amount; put it in the reason",
                          kind->name);
    const json_t *person = kind ? gate_person_in_reach(gate, "", error) : NULL;
    if (!person || !gate_check_line(gate, "subject", error) ||
        !gate_check_line(gate, "amount", error))
        return FALSE;
    const json_t *place =
        store_row(gate->store, "SELECT project FROM places WHERE project = lower(?) AND person = ?",
                  TEXT(gate_arg(gate, "project")), TEXT(gate->caller));
    if (gate_has(gate, "project") && !place)
        return error_fail(error, "you are in no such project; 'tarn project list' shows yours");
    Asking asking = {kind->name,
                     person,
                     NULL,
                     place ? object_text(place, "project") : NULL,
                     gate_arg(gate, "subject"),
                     0};
    return kind->read(gate, &asking, error) && queue_file(gate, &asking, error);
}

gboolean requests_list(Gate *gate, G_GNUC_UNUSED GError **error)
{
    const json_t *rows =
        store_rows(gate->store, SELECT_VISIBLE "AND (NOT ?3 OR state = 'pending') ORDER BY id",
                   NUMBER(gate->is_administrator), TEXT(gate->caller),
                   NUMBER(object_flag(gate->args, "pending")));
    gate->result = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++)
        json_array_append_new(gate->result, present(json_array_get(rows, i)));
    return TRUE;
}

gboolean requests_show(Gate *gate, GError **error)
{
    const json_t *request = find(gate, error);
    if (!request)
        return FALSE;
    gate->result = present(request);
    json_object_set(gate->result, "replies",
                    store_rows(gate->store,
                               "SELECT " GATE_ISO("at") " AS at, author, text FROM replies WHERE "
                                                        "request = ? ORDER BY replies.at, rowid",
                               NUMBER(object_number(request, "id"))));
    return TRUE;
}

static gboolean is_own(const Gate *gate, const json_t *request)
{
    return g_str_equal(object_text(request, "person"), gate->caller);
}

/* Makes a ticket pending again. The answer that it was closed with becomes one of its replies. */
static void reopen(Gate *gate, gint64 id)
{
    store_run(gate->store,
              "INSERT INTO replies SELECT id, coalesce(decided, ?), decider, verdict FROM requests "
              "WHERE id = ? AND verdict != ''",
              NUMBER(gate->now), NUMBER(id));
    store_run(gate->store,
              "UPDATE requests SET state = 'pending', decider = NULL, verdict = NULL, decided = "
              "NULL WHERE id = ?",
              NUMBER(id));
}

gboolean requests_reply(Gate *gate, GError **error)
{
    const json_t *request = find(gate, error);
    gint64 id = object_number(request, "id");
    if (!request || !check_prose(gate, "text", error) ||
        (!gate->is_administrator &&
         !gate_attempt(gate, "messages", gate->caller, MESSAGES_PER_HOUR, error)))
        return FALSE;
    if (!text_matches(gate_arg(gate, "text"), "\\S"))
        return error_fail(error, "the reply is empty");
    if (is_own(gate, request) && is_kind(request, "help"))
        reopen(gate, id);
    store_run(gate->store, "INSERT INTO replies VALUES (?, ?, ?, ?)", NUMBER(id), NUMBER(gate->now),
              TEXT(gate->caller), TEXT(gate_arg(gate, "text")));
    tell(gate, request, is_own(gate, request) ? deciders_of(request) : ASKER, "reply",
         gate_arg(gate, "text"));
    gate_audit(gate, "replied to request %u", (guint)id);
    words_add(gate->said, "Your reply to request %u is on its way.", (guint)id);
    return requests_show(gate, error);
}

static const json_t *find_pending(Gate *gate, gboolean to_decide, GError **error)
{
    const json_t *request = find(gate, error);
    if (!request || !check_prose(gate, "reason", error))
        return NULL;
    if (!g_str_equal(object_text(request, "state"), "pending"))
        error_fail(error, "that request is %s already", object_text(request, "state"));
    else if (to_decide && !gate->is_administrator &&
             !(is_kind(request, "membership") && gate_leads(gate, object_text(request, "project"))))
        error_of_kind(error, TARN_ERROR_DENIED, "only %s can decide that request",
                      is_kind(request, "membership") ? "the project's leaders"
                                                     : "an administrator");
    return *error ? NULL : request;
}

static gboolean conclude(Gate *gate, gint64 id, const char *state)
{
    store_run(gate->store,
              "UPDATE requests SET state = ?, decider = ?, verdict = ?, decided = ? WHERE id = ?",
              TEXT(state), TEXT(gate->caller), TEXT(gate_arg(gate, "reason")), NUMBER(gate->now),
              NUMBER(id));
    const json_t *request = load(gate, id, TRUE);
    tell(gate, request, ASKER | deciders_of(request), "decided", gate_arg(gate, "reason"));
    gate_audit(gate, "%s request %u", state, (guint)id);
    g_ptr_array_insert(gate->said, 0, g_strdup_printf("Request %u is %s.", (guint)id, state));
    gate->result = present(request);
    return TRUE;
}

gboolean requests_approve(Gate *gate, GError **error)
{
    const json_t *request = find_pending(gate, TRUE, error);
    const RequestKind *kind = request ? kinds_find(object_text(request, "kind"), error) : NULL;
    if (kind && !is_kind(request, "domain") &&
        (object_flag(gate->args, "all") || gate_has(gate, "until") || gate_has(gate, "for")))
        return error_fail(error, "--all, --until and --for are for a request for a domain");
    if (!kind || (kind->carry_out && !kind->carry_out(gate, request, error)))
        return FALSE;
    if (!kind->carry_out && !is_kind(request, "help"))
        words_add(gate->notes,
                  "tarn does not carry out a request of the kind %s; that is yours to do",
                  kind->name);
    return conclude(gate, object_number(request, "id"), "approved");
}

gboolean requests_deny(Gate *gate, GError **error)
{
    const json_t *request = find_pending(gate, TRUE, error);
    if (request && !text_matches(gate_arg(gate, "reason"), "\\S"))
        return error_fail(error, "say why, with --reason");
    return request && conclude(gate, object_number(request, "id"), "denied");
}

gboolean requests_close(Gate *gate, GError **error)
{
    const json_t *request = find_pending(gate, FALSE, error);
    return request && conclude(gate, object_number(request, "id"), "closed");
}
