/* This module answers the routes that copy, move and unpack files. The operations run one after the
 * other in a thread of their own, and keep the session alive. */
#include "daemon/session/session_parts.h"
#include "feature/transfer/file_operation.h"
#include "lib/base/text.h"
#include "lib/base/words.h"

#define LISTED_MAX 100
#define KINDS WORDS("copy", "move", "unpack")

typedef struct {
    guint id;
    FileOperation work;
    const char *state; /* waiting, running, done, failed or cancelled */
    char *message;
} Operation;

static GMutex lock;
static GQueue operations;
static GThreadPool *worker;
static guint last_id;

static void operation_free(Operation *operation)
{
    g_free(operation->work.from);
    g_free(operation->work.to);
    g_free(operation->message);
    g_free(operation);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Operation, operation_free)

static gboolean has_ended(const Operation *operation)
{
    return !g_strv_contains(WORDS("waiting", "running"), operation->state);
}

static void set_state(Operation *operation, const char *state, const GError *error)
{
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    operation->state = state;
    operation->message = error ? g_strdup(error->message) : NULL;
}

static void run(gpointer data, G_GNUC_UNUSED gpointer unused)
{
    Operation *operation = data;
    g_autoptr(GError) error = NULL;
    set_state(operation, "running", NULL);
    if (file_operation_run(&operation->work, &error))
        set_state(operation, "done", NULL);
    else
        set_state(operation, error_is(error, TARN_ERROR_INTERRUPTED) ? "cancelled" : "failed",
                  error);
    http_count_out();
}

static json_t *describe(Operation *operation)
{
    FileOperation *work = &operation->work;
    gsize total = (gsize)g_atomic_pointer_get(&work->total);
    gsize done = (gsize)g_atomic_pointer_get(&work->done);
    return json_pack("{si ss so so ss sI sI so}", "id", operation->id, "kind", KINDS[work->kind],
                     "path", api_paths_escape(work->from), "to", api_paths_escape(work->to),
                     "state", operation->state, "bytes", (json_int_t)MIN(done, total), "total",
                     (json_int_t)total, "message",
                     object_from_bytes(operation->message ? operation->message : ""));
}

/* Forgets the oldest operation that has ended, if the list is full. */
static gboolean make_room(GError **error)
{
    for (GList *item = operations.head; item && operations.length >= LISTED_MAX; item = item->next)
        if (has_ended(item->data)) {
            operation_free(item->data);
            g_queue_delete_link(&operations, item);
            break;
        }
    if (operations.length < LISTED_MAX)
        return TRUE;
    return error_of_kind(error, TARN_ERROR_TOO_OFTEN,
                         "%d operations are waiting; add more when some have ended", LISTED_MAX);
}

static gboolean read_request(const HttpCall *call, FileOperation *work, GError **error)
{
    while (KINDS[work->kind] && !g_str_equal(KINDS[work->kind], http_arg(call, "kind")))
        work->kind++;
    if (!KINDS[work->kind])
        return error_of_kind(error, TARN_ERROR_USAGE, "give 'kind' as copy, move or unpack");
    work->from = api_paths_of(call, "path", error);
    work->to = work->from ? api_paths_of(call, "to", error) : NULL;
    if (!work->to)
        return FALSE;
    gboolean unpacks = work->kind == FILE_OPERATION_UNPACK;
    gboolean is_folder = g_file_test(work->to, G_FILE_TEST_IS_DIR);
    if (!unpacks && !is_folder && api_paths_means_folder(call, "to")) {
        g_autofree char *shown = text_show(work->to);
        return error_of_kind(error, TARN_ERROR_MISSING, "there is no folder %s; make it first",
                             shown);
    }
    if (!unpacks && is_folder && !g_str_equal(work->from, work->to)) {
        g_autofree char *folder = work->to;
        g_autofree char *name = g_path_get_basename(work->from);
        work->to = g_build_filename(folder, name, NULL);
    }
    return file_operation_check(work, error);
}

json_t *operations_start(HttpCall *call, GError **error)
{
    g_autoptr(Operation) operation = g_new0(Operation, 1);
    if (!read_request(call, &operation->work, error))
        return NULL;
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    if (!make_room(error))
        return NULL;
    if (!worker)
        worker = g_thread_pool_new(run, NULL, 1, FALSE, NULL);
    operation->id = ++last_id;
    operation->state = "waiting";
    g_queue_push_tail(&operations, operation);
    http_count_in();
    g_thread_pool_push(worker, operation, NULL);
    return describe(g_steal_pointer(&operation));
}

json_t *operations_list(G_GNUC_UNUSED HttpCall *call, G_GNUC_UNUSED GError **error)
{
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    json_t *list = json_array();
    for (const GList *item = operations.head; item; item = item->next)
        json_array_append_new(list, describe(item->data));
    return json_pack("{so}", "operations", list);
}

json_t *operations_cancel(HttpCall *call, GError **error)
{
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    for (GList *item = operations.head; item; item = item->next) {
        Operation *operation = item->data;
        if (operation->id != text_number(http_arg(call, "id")))
            continue;
        g_atomic_int_set(&operation->work.is_cancelled, TRUE);
        if (has_ended(operation)) {
            g_queue_delete_link(&operations, item);
            operation_free(operation);
        }
        return json_object();
    }
    return http_fail(error, TARN_ERROR_MISSING, "you have no such operation");
}
