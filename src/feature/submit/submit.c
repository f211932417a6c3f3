#include "feature/submit/submit.h"

#include "lib/base/clock.h"
#include "lib/base/duration.h"
#include "lib/base/error.h"
#include "lib/base/reader.h"
#include "lib/base/run.h"
#include "lib/base/text.h"
#include "lib/base/wait.h"
#include "lib/slurm/job_lookup.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define SBATCH_TIMEOUT 60
#define SEARCH_TIMEOUT 30
#define LOCK_TIMEOUT 120
/* A controller that has answered for this long has dealt with the requests that were waiting. */
#define SETTLE_SECONDS 3
/* After this long, the same content without a key is meant as a new job. */
#define RETRY_SECONDS ((gint64)DURATION_HOUR)
#define KEY_DIGITS 32

/* These are Slurm's errors for a request that was sent, but whose reply did not arrive. */
#define NO_REPLY                                                                                   \
    "Socket timed out|Zero Bytes were|(send|receive|shutdown) failure|Unexpected m|Insane "        \
    "message|"                                                                                     \
    "Connection reset|Broken pipe"

typedef struct {
    char *path;
    int fd;          /* holds the lock; -1 if no receipt can be kept, as in a full home */
    json_t *content; /* the "key", the time "at", and the job's "id" once it is known */
} Receipt;

static void receipt_clear(Receipt *receipt)
{
    g_free(receipt->path);
    files_close(&receipt->fd);
    json_decref(receipt->content);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Receipt, receipt_clear)

static char *name_receipt(const SubmitRequest *request)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(sum, (const guchar *)request->key, (gssize)strlen(request->key) + 1);
    for (const char *const *word = request->content; *word; word++)
        g_checksum_update(sum, (const guchar *)*word, (gssize)strlen(*word) + 1);
    return g_strdup_printf("receipt-%.32s", g_checksum_get_string(sum));
}

/* Opens and locks RECEIPT, and so waits while an identical request is under way. Returns FALSE if
 * that request does not finish. */
static gboolean receipt_open(Receipt *receipt)
{
    for (Wait wait = wait_begin(LOCK_TIMEOUT); wait_again(&wait);) {
        if (receipt->fd < 0)
            receipt->fd = open(receipt->path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        if (receipt->fd < 0)
            return TRUE;
        if (flock(receipt->fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
            continue;
        receipt->content = json_loadfd(receipt->fd, 0, NULL);
        struct stat status;
        gboolean is_removed = fstat(receipt->fd, &status) < 0 || status.st_nlink == 0;
        if (receipt->content || !is_removed)
            return TRUE;
        close(g_steal_fd(&receipt->fd));
    }
    return FALSE;
}

static gboolean receipt_save(const Receipt *receipt)
{
    g_autofree char *text = json_dumps(receipt->content, JSON_COMPACT);
    ssize_t length = (ssize_t)strlen(text);
    if (pwrite(receipt->fd, text, length, 0) != length)
        return FALSE;
    return ftruncate(receipt->fd, length) == 0;
}

/* The receipt is emptied first, so that a request that waits for its lock starts afresh. */
static void receipt_discard(const Receipt *receipt)
{
    if (receipt->fd < 0)
        return;
    if (ftruncate(receipt->fd, 0) == 0)
        unlink(receipt->path);
}

typedef struct {
    const SubmitRequest *request;
    int errors;
} SbatchChild;

static void prepare_child(gpointer data)
{
    const SbatchChild *child = data;
    const SubmitRecord *like = child->request->like;
    signal(SIGPIPE, SIG_DFL);
    dup2(child->errors, STDERR_FILENO);
    if (!like)
        return;
    if (chdir(like->directory) < 0)
        _exit(1);
    submit_record_apply_settings(like);
}

static char *read_descriptor(int fd)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return g_strdup("");
    return text;
}

static gint64 printed_id(int output)
{
    g_autofree char *printed = read_descriptor(output);
    return text_matches(printed, "^\\d{1,9}[;\\n]") ? text_number(printed) : 0;
}

/* Returns the job's number, 0 if it was refused, or -1 if the outcome is unknown. MESSAGES gets
 * what sbatch printed to standard error. */
static gint64 run_sbatch(const SubmitRequest *request, const char *key, char **messages)
{
    g_autofree char *value = g_strconcat("key-", key, NULL);
    g_auto(GStrv) env =
        g_environ_setenv(g_strdupv(request->env), SUBMIT_RECORD_VARIABLE, value, TRUE);
    files_autoclose int output = memfd_create("output", MFD_CLOEXEC);
    files_autoclose int errors = memfd_create("errors", MFD_CLOEXEC);
    g_autoptr(GError) failure = NULL;
    int status = -1;
    SbatchChild child = {request, errors};
    Run run = {.argv = request->argv,
               .env = env,
               .input = request->input,
               .timeout = 1,
               .sink = output,
               .status = &status,
               .setup = prepare_child,
               .setup_data = &child};
    Running *running = run_start(&run, &failure);
    if (!running) {
        *messages = g_strdup(failure->message);
        return 0;
    }
    /* With --wait, sbatch stays until the job ends, and run_finish() kills it. */
    for (guint second = 0; second < SBATCH_TIMEOUT; second++)
        if (run_await(running, 1) || printed_id(output))
            break;
    run_finish(running, NULL, NULL);
    *messages = g_strchomp(read_descriptor(errors));
    if (printed_id(output))
        return printed_id(output);
    /* With --quiet, sbatch succeeds without printing the number. */
    return status <= 0 || text_matches(*messages, NO_REPLY) ? -1 : 0;
}

/* Looks for RECEIPT's job with lookup_key(), and waits for a controller that does not answer yet.
 * Returns the job's number, 0 if there is no such job, or -1 if that is unknown. */
static gint64 await_job(const Instance *instance, const json_t *receipt)
{
    g_auto(GStrv) env = instance_plain_environment(instance);
    gint64 answers_since = 0;
    for (Wait wait = wait_begin(SEARCH_TIMEOUT); answers_since || wait_again(&wait); sleep(1)) {
        gint64 asked = g_get_monotonic_time();
        gint64 id = lookup_key(env, object_text(receipt, "key"), object_number(receipt, "at"));
        if (id > 0)
            return id;
        if (id < 0)
            answers_since = 0;
        else if (!answers_since)
            answers_since = g_get_monotonic_time();
        else if (asked - answers_since >= SETTLE_SECONDS * G_TIME_SPAN_SECOND)
            return 0;
    }
    return -1;
}

/* sbatch's filter has saved the job's record under its key, since it may never learn the number. */
static void rename_record(const Instance *instance, const json_t *receipt, gint64 id)
{
    g_autofree char *key = g_strconcat("key-", object_text(receipt, "key"), NULL);
    g_autofree char *path = submit_record_path(instance, key, NULL);
    if (!path)
        return;
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *final = g_strdup_printf("%s/%" G_GINT64_FORMAT, directory, id);
    if (id)
        rename(path, final);
    else
        unlink(path);
}

/* Without a key from the caller, only the requests that already wait for the lock read the id. */
static void save_id(const Receipt *receipt, const SubmitRequest *request, gint64 id)
{
    json_object_set_new(receipt->content, "id", json_integer(id));
    receipt_save(receipt);
    if (!*request->key && receipt->path)
        unlink(receipt->path);
}

static json_t *reply_with(gint64 id, const char *notes)
{
    return json_pack("{so so}", "id", json_sprintf("%" G_GINT64_FORMAT, id), "notes",
                     object_from_bytes(notes));
}

static json_t *fail_as_unknown(gboolean has_receipt, GError **error)
{
    error_of_kind(error, TARN_ERROR_UNREACHABLE,
                  "it is not known whether the job was submitted, since Slurm's controller does "
                  "not answer. %s",
                  has_receipt ? "Try again: it will not be submitted twice"
                              : "Look for it in the queue before you submit it again");
    return NULL;
}

/* Returns the outcome of the attempt that left RECEIPT, in the form of run_sbatch()'s result. */
static gint64 find_earlier(const Instance *instance, const SubmitRequest *request,
                           const json_t *receipt)
{
    if (!*object_text(receipt, "key"))
        return 0;
    if (!*request->key && clock_now() - object_number(receipt, "at") > RETRY_SECONDS)
        return 0;
    if (object_number(receipt, "id"))
        return object_number(receipt, "id");
    gint64 id = await_job(instance, receipt);
    if (id >= 0)
        rename_record(instance, receipt, id);
    return id;
}

static json_t *submit_anew(const Instance *instance, const SubmitRequest *request, Receipt *receipt,
                           GError **error)
{
    g_autofree char *random = g_uuid_string_random();
    g_autofree char *key = text_digest(random, KEY_DIGITS);
    json_decref(receipt->content);
    receipt->content = json_pack("{ss sI}", "key", key, "at", (json_int_t)clock_now());
    gboolean has_receipt = receipt_save(receipt);
    g_autofree char *messages = NULL;
    gint64 id = run_sbatch(request, key, &messages);
    gboolean had_reply = id >= 0;
    if (!had_reply)
        id = await_job(instance, receipt->content);
    if (id < 0)
        return fail_as_unknown(has_receipt, error);
    rename_record(instance, receipt->content, id);
    if (id && (*request->key || !had_reply))
        save_id(receipt, request, id);
    else
        receipt_discard(receipt);
    if (id)
        return reply_with(id, had_reply ? messages : "");
    g_autofree char *valid = g_utf8_make_valid(messages, -1);
    g_autoptr(GString) reason = g_string_new(valid);
    if (reader_is_in_portal())
        g_string_replace(reason, "sbatch: error: ", "", 0);
    error_fail(error, "no job was submitted. %s", reason->str);
    return NULL;
}

json_t *submit_once(const Instance *instance, const SubmitRequest *request, GError **error)
{
    g_autofree char *name = name_receipt(request);
    g_auto(Receipt) receipt = {submit_record_path(instance, name, NULL), -1, NULL};
    if (receipt.path && !receipt_open(&receipt))
        return fail_as_unknown(TRUE, error);
    gint64 id = find_earlier(instance, request, receipt.content);
    if (id < 0)
        return fail_as_unknown(TRUE, error);
    if (!id)
        return submit_anew(instance, request, &receipt, error);
    save_id(&receipt, request, id);
    return reply_with(id, "An earlier attempt had gone through, so it was not submitted twice.");
}
