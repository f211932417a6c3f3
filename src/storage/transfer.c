#include "storage/transfer.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/run.h"
#include "base/wait.h"
#include "base/walk.h"
#include "base/words.h"
#include "storage/engine.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define PATIENCE (6 * 3600) /* seconds without progress, before it gives up */
#define PAUSE_MOST 120
#define CANCEL_TIMEOUT 90 /* another NFS client may see a new file a minute late */
#define READ_BYTES 65536
#define MESSAGES_KEPT 6
#define LONGEST (365 * 24 * 3600)

typedef struct {
    guint id;
    json_t *record;
    GPtrArray *messages; /* words: the last of this pass */
    gboolean has_moved;  /* bytes, in this pass */
    gboolean lacks_checksums;
    guint doubts; /* times that a whole copy has failed its check */
} Worker;

static char *top_path(void)
{
    return g_build_filename(g_get_user_state_dir(), "tarn", "transfers", NULL);
}

static char *path_of(guint id, const char *name)
{
    g_autofree char *top = top_path();
    return g_strdup_printf("%s/%u/%s", top, id, name);
}

static gboolean save(guint id, json_t *record, GError **error)
{
    g_autofree char *path = path_of(id, "record.json");
    return files_save_json(path, TRANSFER_FORMAT, record, error);
}

/* The worker holds it for as long as it lives. Gives -1 if somebody has it. */
static int take_lock(guint id, int kind)
{
    g_autofree char *path = path_of(id, "lock");
    files_autoclose int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return fd < 0 || (flock(fd, kind | LOCK_NB) < 0 && errno == EWOULDBLOCK) ? -1 : g_steal_fd(&fd);
}

static void set_text(json_t *record, const char *key, const char *text)
{
    json_object_set_new(record, key, json_string(text));
}

static void set_now(json_t *record, const char *key)
{
    json_object_set_new(record, key, json_integer(clock_now()));
}

gboolean transfer_is_active(const json_t *record)
{
    return g_strv_contains(WORDS("copying", "waiting", "checking"), object_text(record, "state"));
}

json_t *transfer_load(guint id, GError **error)
{
    g_autofree char *path = path_of(id, "record.json");
    if (access(path, F_OK) < 0) {
        error_fail(error, "you have no transfer %u; 'tarn transfer list' shows yours", id);
        return NULL;
    }
    files_autoclose int lock = take_lock(id, LOCK_SH);
    json_t *record = files_load_json(path, TRANSFER_FORMAT, error);
    if (lock >= 0 && transfer_is_active(record))
        set_text(record, "state", "interrupted");
    return record;
}

static guint last_id(void)
{
    g_autofree char *top = top_path();
    g_autoptr(GPtrArray) names = files_list(top);
    guint last = 0;
    for (guint i = 0; i < names->len; i++)
        last = MAX(last, (guint)g_ascii_strtoull(names->pdata[i], NULL, 10));
    return last;
}

json_t *transfer_list(void)
{
    json_t *records = json_array();
    for (guint id = 1, last = last_id(); id <= last; id++)
        json_array_append_new(records, transfer_load(id, NULL));
    return records;
}

/* Absolute, so that it can go on from anywhere. rsync heeds a last slash. */
static json_t *store_place(const char *place)
{
    g_autofree char *here = g_get_current_dir();
    g_autofree char *whole = engine_is_remote(place) || *place == '/'
                                 ? g_strdup(place)
                                 : g_strconcat(here, "/", place, NULL);
    g_autofree char *escaped = g_uri_escape_string(whole, "/:@=,~ ", TRUE);
    return json_string(escaped);
}

guint transfer_create(const char *source, const char *destination, GError **error)
{
    const char *engine = engine_choose(source, destination, error);
    if (!engine || (!engine_is_remote(source) && access(source, R_OK) < 0 &&
                    !walk_fail(error, "read", source)))
        return 0;
    g_autofree char *top = top_path();
    g_mkdir_with_parents(top, 0700);
    for (guint id = last_id() + 1;; id++) {
        g_autofree char *path = path_of(id, "");
        if (mkdir(path, 0700) < 0) {
            if (errno == EEXIST)
                continue;
            return walk_fail(error, "make", path);
        }
        g_autoptr(json_t) record =
            json_pack("{si so so ss ss}", "id", id, "source", store_place(source), "destination",
                      store_place(destination), "engine", engine, "state", "interrupted");
        set_now(record, "started");
        return save(id, record, error) ? id : 0;
    }
}

static gboolean is_cancelled(guint id)
{
    g_autofree char *path = path_of(id, "cancel");
    return access(path, F_OK) == 0;
}

/* Takes the whole lines out of TEXT. Only the copy's own progress is kept. */
static void read_lines(Worker *worker, EnginePass pass, GString *text)
{
    g_autoptr(json_t) unused = json_object();
    for (gsize length; (length = strcspn(text->str, "\r\n")) < text->len;
         g_string_erase(text, 0, (gssize)length + 1)) {
        text->str[length] = '\0';
        json_t *progress = pass == ENGINE_COPY ? worker->record : unused;
        gint64 before = object_number(progress, "bytes");
        char *message = engine_read_line(progress, text->str);
        worker->has_moved = worker->has_moved || object_number(progress, "bytes") > before;
        if (!message)
            continue;
        worker->lacks_checksums = worker->lacks_checksums ||
                                  strstr(message, "hashes could not be") ||
                                  strstr(message, "No common hash");
        g_ptr_array_add(worker->messages, message);
        if (worker->messages->len > MESSAGES_KEPT)
            g_ptr_array_remove_index(worker->messages, 0);
    }
}

static void join_streams(G_GNUC_UNUSED gpointer data)
{
    dup2(STDOUT_FILENO, STDERR_FILENO);
}

/* The engine's exit status. */
static int run_pass(Worker *worker, EnginePass pass)
{
    g_autoptr(GPtrArray) argv = engine_command(worker->record, pass);
    g_autoptr(GError) error = NULL;
    int ends[2] = {-1, -1};
    int status = -1;
    g_ptr_array_set_size(worker->messages, 0);
    set_text(worker->record, "state", pass == ENGINE_COPY ? "copying" : "checking");
    Running *running = pipe2(ends, O_CLOEXEC) < 0 ? NULL
                                                  : run_start(&(Run){.argv = words_of(argv),
                                                                     .sink = ends[1],
                                                                     .status = &status,
                                                                     .setup = join_streams},
                                                              &error);
    files_close(&ends[1]);
    files_autoclose int output = ends[0];
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *buffer = g_malloc(READ_BYTES);
    gint64 saved = 0;
    for (Wait wait = wait_begin(LONGEST); running && g_get_monotonic_time() < wait.end;) {
        gboolean is_ready = poll(&(struct pollfd){.fd = output, .events = POLLIN}, 1, 500) > 0;
        ssize_t count = is_ready ? read(output, buffer, READ_BYTES) : 0;
        read_lines(worker, pass, g_string_append_len(text, buffer, MAX(count, 0)));
        if (count <= 0 && run_await(running, is_ready))
            break;
        if (g_get_monotonic_time() - saved < G_TIME_SPAN_SECOND)
            continue;
        saved = g_get_monotonic_time();
        save(worker->id, worker->record, NULL);
        if (is_cancelled(worker->id))
            run_interrupt(running);
    }
    if (running)
        run_finish(running, NULL, NULL);
    if (error)
        words_add(worker->messages, "%s", error->message);
    return status;
}

static int attempt(Worker *worker)
{
    int status = run_pass(worker, ENGINE_COPY);
    gboolean is_rsync = g_str_equal(object_text(worker->record, "engine"), "rsync");
    if (status == 0)
        status = run_pass(worker, ENGINE_REPAIR);
    if (status != 0 || is_rsync)
        return status;
    status = run_pass(worker, ENGINE_VERIFY);
    if (status == 0 && worker->lacks_checksums)
        status = run_pass(worker, ENGINE_DOWNLOAD);
    worker->doubts += status != 0;
    if (status != 0)
        words_add(worker->messages,
                  "The check failed. Delete any copy that it names as different, and resume.");
    return status;
}

/* One that has never moved a byte has a wrong name or key, and no broken link. */
static void work(Worker *worker)
{
    json_t *record = worker->record;
    gint64 progressed = 0;
    int status = 0;
    for (guint pause = 1;; pause = MIN(2 * pause, PAUSE_MOST)) {
        json_object_set_new(record, "attempts",
                            json_integer(object_number(record, "attempts") + 1));
        worker->has_moved = FALSE;
        status = attempt(worker);
        g_autofree char *message = words_join(worker->messages, "\n");
        set_text(record, "message", status ? message : "");
        if (worker->has_moved)
            progressed = g_get_monotonic_time();
        if (!status || !progressed || worker->doubts > 1 || !engine_may_recover(record, status) ||
            g_get_monotonic_time() - progressed > PATIENCE * G_TIME_SPAN_SECOND)
            break;
        set_text(record, "state", "waiting");
        save(worker->id, record, NULL);
        for (Wait wait = wait_begin(pause); wait_again(&wait) && !is_cancelled(worker->id);)
            continue;
        if (is_cancelled(worker->id))
            break;
    }
    set_text(record, "state", !status ? "done" : is_cancelled(worker->id) ? "cancelled" : "failed");
    if (!status)
        json_object_set_new(record, "percent", json_integer(100));
    set_now(record, "ended");
    save(worker->id, record, NULL);
}

gboolean transfer_launch(guint id, guint64 limit, GError **error)
{
    g_autoptr(json_t) record = transfer_load(id, error);
    int lock = -1;
    for (Wait wait = wait_begin(2); record && lock < 0 && wait_again(&wait);)
        lock = take_lock(id, LOCK_EX);
    if (lock < 0)
        return record && error_fail(error, "transfer %u is still going, on %s", id,
                                    object_text(record, "machine"));
    g_autofree char *cancel = path_of(id, "cancel");
    unlink(cancel);
    set_text(record, "state", "copying");
    set_text(record, "machine", g_get_host_name());
    json_object_del(record, "ended");
    if (limit)
        json_object_set_new(record, "limit", json_integer((json_int_t)limit));
    json_object_set_new(record, "bytes", json_integer(0));
    fflush(NULL);
    pid_t pid = save(id, record, error) ? fork() : -1;
    if (pid == 0) {
        int null = open("/dev/null", O_RDWR);
        for (int stream = 0; stream <= STDERR_FILENO; stream++)
            dup2(null, stream);
        close_range(STDERR_FILENO + 1, lock - 1, 0);
        close_range(lock + 1, ~0U, 0);
        if (setsid() >= 0 && chdir("/") == 0)
            work(&(Worker){.id = id, .record = record, .messages = words_new()});
        _exit(0);
    }
    close(lock);
    return pid > 0 || (!*error && error_errno(error, "cannot start a process"));
}

gboolean transfer_cancel(guint id, GError **error)
{
    g_autofree char *path = path_of(id, "cancel");
    for (Wait wait = wait_begin(CANCEL_TIMEOUT); wait_again(&wait);) {
        g_autoptr(json_t) record = transfer_load(id, error);
        if (!transfer_is_active(record))
            return record != NULL;
        if (!files_update(path, "", 0600, NULL, error))
            return FALSE;
    }
    return error_fail(error, "transfer %u has not stopped yet", id);
}
