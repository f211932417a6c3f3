/* These verbs are about what jobs have used: their charges, and their peak memory. */
#include "daemon/accountd/verbs.h"
#include "lib/store/charges.h"

#define PEAKS_DAYS 30

static gboolean answer(AccountdCall *call, ChargesRequest *request)
{
    call->result =
        request(call->store, call->json_args, call->is_administrator ? NULL : call->caller);
    return TRUE;
}

typedef struct {
    RpcObject sharing;
    RpcObject first_sharing;
    RpcObject rates;
    RpcObject first_rates;
    RpcObject hardware;
    RpcObject former_hardware;
    RpcArray runs;
    gint64 until;
} UsageRecordArgs;

const RpcField usage_record_fields[] = {RPC_OPTIONAL(UsageRecordArgs, sharing),
                                        RPC_OPTIONAL(UsageRecordArgs, first_sharing),
                                        RPC_OPTIONAL(UsageRecordArgs, rates),
                                        RPC_OPTIONAL(UsageRecordArgs, first_rates),
                                        RPC_OPTIONAL(UsageRecordArgs, hardware),
                                        RPC_OPTIONAL(UsageRecordArgs, former_hardware),
                                        RPC_OPTIONAL(UsageRecordArgs, runs),
                                        RPC_OPTIONAL(UsageRecordArgs, until),
                                        RPC_END(UsageRecordArgs)};

typedef struct {
    gint64 job;
    gint64 submit;
    gint64 eligible;
    const char *account;
    const char *user;
    const char *partition;
    const char *state;
    gint64 start;
    gint64 end;
    gint64 suspended;
    gint64 cores;
    RpcArray gpus;
} ChargedRun;

static const RpcField run_fields[] = {RPC_REQUIRED(ChargedRun, job),
                                      RPC_REQUIRED(ChargedRun, submit),
                                      RPC_REQUIRED(ChargedRun, account),
                                      RPC_REQUIRED(ChargedRun, user),
                                      RPC_REQUIRED(ChargedRun, partition),
                                      RPC_REQUIRED(ChargedRun, state),
                                      RPC_REQUIRED(ChargedRun, start),
                                      RPC_REQUIRED(ChargedRun, end),
                                      RPC_REQUIRED(ChargedRun, suspended),
                                      RPC_REQUIRED(ChargedRun, cores),
                                      RPC_REQUIRED(ChargedRun, gpus),
                                      RPC_OPTIONAL(ChargedRun, eligible),
                                      RPC_END(ChargedRun)};

typedef struct {
    gint64 count;
    const char *type;
    gboolean shared;
} ChargedGpus;

static const RpcField gpus_fields[] = {RPC_REQUIRED(ChargedGpus, count),
                                       RPC_REQUIRED(ChargedGpus, type),
                                       RPC_REQUIRED(ChargedGpus, shared), RPC_END(ChargedGpus)};

gboolean usage_record(AccountdCall *call, GError **error)
{
    const UsageRecordArgs *args = call->args;
    g_autoptr(GPtrArray) runs = call_unpack_records(args->runs, run_fields, error);
    if (!runs)
        return FALSE;
    for (guint i = 0; i < runs->len; i++) {
        const ChargedRun *run = runs->pdata[i];
        if (!call_check_records(run->gpus, gpus_fields, error))
            return FALSE;
    }
    return answer(call, charges_answer_record);
}

typedef struct {
    gint64 most;
} UsageStatusArgs;

const RpcField usage_status_fields[] = {RPC_REQUIRED(UsageStatusArgs, most),
                                        RPC_END(UsageStatusArgs)};

gboolean usage_status(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    return answer(call, charges_answer_status);
}

typedef struct {
    gint64 from;
    gint64 until;
    RpcObject starts;
    RpcArray spans;
} UsageTotalsArgs;

const RpcField usage_totals_fields[] = {
    RPC_REQUIRED(UsageTotalsArgs, from), RPC_REQUIRED(UsageTotalsArgs, until),
    RPC_OPTIONAL(UsageTotalsArgs, starts), RPC_OPTIONAL(UsageTotalsArgs, spans),
    RPC_END(UsageTotalsArgs)};

gboolean usage_totals(AccountdCall *call, G_GNUC_UNUSED GError **error)
{
    return answer(call, charges_answer_totals);
}

typedef struct {
    const char *node;
    RpcArray peaks;
} MemoryRecordArgs;

const RpcField memory_record_fields[] = {RPC_REQUIRED(MemoryRecordArgs, node),
                                         RPC_REQUIRED(MemoryRecordArgs, peaks),
                                         RPC_END(MemoryRecordArgs)};

typedef struct {
    gint64 job;
    const char *user;
    gint64 bytes;
    gint64 at;
} MemoryPeak;

static const RpcField peak_fields[] = {
    RPC_REQUIRED(MemoryPeak, job), RPC_REQUIRED(MemoryPeak, user), RPC_REQUIRED(MemoryPeak, bytes),
    RPC_REQUIRED(MemoryPeak, at), RPC_END(MemoryPeak)};

gboolean usage_record_peaks(AccountdCall *call, GError **error)
{
    const MemoryRecordArgs *args = call->args;
    if (!call_check_records(args->peaks, peak_fields, error))
        return FALSE;
    g_autofree char *peaks = json_dumps(args->peaks.items, JSON_COMPACT);
    store_run(call->store, "DELETE FROM memory_peaks WHERE at < ?",
              NUMBER(call->now - PEAKS_DAYS * CALL_DAY));
    store_run(call->store,
              "INSERT OR REPLACE INTO memory_peaks SELECT json_extract(value, '$.job'), ?, "
              "json_extract(value, '$.user'), json_extract(value, '$.bytes'), "
              "json_extract(value, '$.at') FROM json_each(?) ORDER BY json_extract(value, '$.at')",
              TEXT(args->node), TEXT(peaks));
    call->result = json_object();
    return TRUE;
}

typedef struct {
    RpcArray runs;
} MemoryPeaksArgs;

const RpcField memory_peaks_fields[] = {RPC_REQUIRED(MemoryPeaksArgs, runs),
                                        RPC_END(MemoryPeaksArgs)};

typedef struct {
    gint64 job;
    gint64 start;
    gint64 nodes;
} JobRun;

static const RpcField job_run_fields[] = {RPC_REQUIRED(JobRun, job), RPC_REQUIRED(JobRun, start),
                                          RPC_REQUIRED(JobRun, nodes), RPC_END(JobRun)};

/* The result is described at memory_peaks_of(). */
gboolean usage_peaks(AccountdCall *call, GError **error)
{
    const MemoryPeaksArgs *args = call->args;
    if (!call_check_records(args->runs, job_run_fields, error))
        return FALSE;
    g_autofree char *runs = json_dumps(args->runs.items, JSON_COMPACT);
    return call_set_result(
        call, store_row(call->store,
                        "SELECT max(bytes) AS bytes, min(reported >= nodes) AS is_complete FROM "
                        "(SELECT max(bytes) AS bytes, count(node) AS reported, "
                        "json_extract(value, '$.nodes') AS nodes FROM json_each(?1) "
                        "LEFT JOIN memory_peaks ON job = json_extract(value, '$.job') "
                        "AND at > json_extract(value, '$.start') "
                        "AND (?2 OR person = ?3) GROUP BY key)",
                        TEXT(runs), NUMBER(call->is_administrator), TEXT(call->caller)));
}
