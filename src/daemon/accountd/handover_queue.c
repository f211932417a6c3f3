#include "daemon/accountd/handover_queue.h"

#include "daemon/accountd/lookup.h"
#include "daemon/accountd/mail_compose.h"
#include "daemon/accountd/verbs.h"
#include "lib/base/reader.h"
#include "lib/base/size.h"

#define RETRY_SECONDS 300

gboolean handover_queue_add(AccountdCall *call, NewHandover handover, GError **error)
{
    const json_t *replaced =
        store_row(call->store,
                  "DELETE FROM handovers WHERE holder = ? AND is_project = ? AND finished ISNULL"
                  " RETURNING recipient, folder",
                  TEXT(handover.holder), NUMBER(handover.is_project));
    if (*object_text(replaced, "folder"))
        return error_fail(error,
                          READER_ENDING("the files of %s are on their way to %s; try again once ",
                                        "'tarn user handovers' shows that as done", "that is done"),
                          handover.holder, object_text(replaced, "recipient"));
    store_run(call->store,
              "INSERT INTO handovers (kind, holder, is_project, recipient) VALUES (?, ?, ?, ?)",
              TEXT(handover.kind), TEXT(handover.holder), NUMBER(handover.is_project),
              TEXT(handover.recipient));
    call->changed = TRUE;
    return TRUE;
}

const json_t *handover_queue_latest(AccountdCall *call, const char *name)
{
    return store_row(
        call->store,
        "SELECT * FROM handovers WHERE holder = ? AND NOT is_project ORDER BY id DESC LIMIT 1",
        TEXT(name));
}

gboolean handover_queue_is_due(AccountdCall *call)
{
    return store_row(
               call->store,
               "SELECT 1 FROM handovers WHERE finished ISNULL AND abs(tried - ?) >= ? LIMIT 1",
               NUMBER(call->now), NUMBER(RETRY_SECONDS)) != NULL;
}

gboolean handovers_list(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    return call_set_result(
        call, store_rows(call->store,
                         "SELECT id, kind, holder, is_project, recipient, folder, iif(finished,"
                         " 'done', iif(failure ISNULL, 'moving', 'waiting')) AS state,"
                         " coalesce(report, failure) AS detail FROM handovers ORDER BY id"));
}

typedef struct {
    RpcObject folders; /* by the id of each handover */
    RpcArray quotas;
} BeginArgs;

const RpcField handover_begin_fields[] = {RPC_REQUIRED(BeginArgs, folders),
                                          RPC_REQUIRED(BeginArgs, quotas), RPC_END(BeginArgs)};

/* A limit of 0 stays as it is. */
typedef struct {
    const char *area;
    const char *holder;
    gint64 bytes;
    gint64 files;
} NewQuota;

static const RpcField quota_fields[] = {
    RPC_REQUIRED(NewQuota, area), RPC_REQUIRED(NewQuota, holder), RPC_REQUIRED(NewQuota, bytes),
    RPC_REQUIRED(NewQuota, files), RPC_END(NewQuota)};

static void raise_quota(AccountdCall *call, const NewQuota *quota)
{
    store_run(call->store,
              "INSERT INTO quotas VALUES (?, ?, nullif(?, 0), nullif(?, 0)) ON CONFLICT (area,"
              " holder) DO UPDATE SET bytes = coalesce(excluded.bytes, bytes),"
              " files = coalesce(excluded.files, files)",
              TEXT(quota->area), TEXT(quota->holder), NUMBER(quota->bytes), NUMBER(quota->files));
    g_autofree char *size = size_round(quota->bytes);
    if (quota->bytes)
        call_change(call, "raised the quota of %s in %s to %s, for files that they are given",
                    quota->holder, quota->area, size);
    if (quota->files)
        call_change(call,
                    "raised the quota of %s in %s to %" G_GINT64_FORMAT
                    " files, for those that they are given",
                    quota->holder, quota->area, quota->files);
}

/* Root calls this before it changes the first file. From then on nothing replaces the handovers.
 * Its permission is not PERMIT_ROOT, so that the new quotas are in force when the call returns. */
gboolean handovers_begin(AccountdCall *call, GError **error)
{
    const BeginArgs *args = call->args;
    if (!call->is_administrator)
        return error_of_kind(error, TARN_ERROR_DENIED, "only the head hands files over");
    g_autoptr(GPtrArray) quotas = call_unpack_records(args->quotas, quota_fields, error);
    if (!quotas)
        return FALSE;
    const char *id = NULL;
    json_t *folder = NULL;
    json_object_foreach (args->folders.fields, id, folder) {
        if (!store_run(call->store,
                       "UPDATE handovers SET folder = ?, failure = NULL WHERE id = ? AND folder"
                       " ISNULL",
                       TEXT(json_string_value(folder)), TEXT(id)))
            return error_of_kind(error, TARN_ERROR_CONFLICT, "a handover was replaced meanwhile");
    }
    for (guint i = 0; i < quotas->len; i++)
        raise_quota(call, quotas->pdata[i]);
    call->result = json_object();
    return TRUE;
}

typedef struct {
    RpcArray outcomes;
} EndArgs;

const RpcField handover_end_fields[] = {RPC_REQUIRED(EndArgs, outcomes), RPC_END(EndArgs)};

typedef struct {
    gint64 id;
    const char *report;
    const char *failure; /* "" if the work is done */
    gboolean only_waits; /* the failure passes by itself */
} Outcome;

static const RpcField outcome_fields[] = {RPC_REQUIRED(Outcome, id), RPC_OPTIONAL(Outcome, report),
                                          RPC_OPTIONAL(Outcome, failure),
                                          RPC_OPTIONAL(Outcome, only_waits), RPC_END(Outcome)};

/* The administrators hear of each cause once. */
static void record_failure(AccountdCall *call, const json_t *row, const Outcome *outcome)
{
    store_run(call->store, "UPDATE handovers SET failure = ?, tried = ? WHERE id = ?",
              TEXT(outcome->failure), NUMBER(call->now), NUMBER(outcome->id));
    if (!outcome->only_waits && !g_str_equal(object_text(row, "failure"), outcome->failure))
        mail_compose_to_administrators(
            call, "handover-failed",
            WORDS("HOLDER", object_text(row, "holder"), "FAILURE", outcome->failure));
}

static void mail_recipients(AccountdCall *call, json_t *reports)
{
    const char *name = NULL;
    json_t *list = NULL;
    json_object_foreach (reports, name, list) {
        g_autoptr(GPtrArray) lines = words_new();
        object_to_words(list, lines);
        g_autofree char *text = words_join(lines, "\n");
        mail_compose_write(call, object_text(lookup_person(call, name, NULL), "email"), "given",
                           WORDS("REPORT", text));
    }
}

gboolean handovers_end(AccountdCall *call, GError **error)
{
    const EndArgs *args = call->args;
    g_autoptr(GPtrArray) outcomes = call_unpack_records(args->outcomes, outcome_fields, error);
    if (!outcomes)
        return FALSE;
    g_autoptr(json_t) reports = json_object();
    for (guint i = 0; i < outcomes->len; i++) {
        const Outcome *outcome = outcomes->pdata[i];
        const json_t *row =
            store_row(call->store, "SELECT * FROM handovers WHERE id = ? AND finished ISNULL",
                      NUMBER(outcome->id));
        if (!row)
            continue;
        if (*outcome->failure) {
            record_failure(call, row, outcome);
            continue;
        }
        store_run(call->store,
                  "UPDATE handovers SET failure = NULL, finished = ?, report = ? WHERE id = ?",
                  NUMBER(call->now), TEXT(outcome->report), NUMBER(outcome->id));
        call_audit(call, "%s", outcome->report);
        if (*object_text(row, "recipient"))
            object_append(reports, object_text(row, "recipient"), json_string(outcome->report));
    }
    mail_recipients(call, reports);
    call->result = json_object();
    return TRUE;
}
