/* This module runs the user's shells on the head. Each terminal keeps its last output, so a page
 * that comes back finds it as it was. */
#include "daemon/session/session_parts.h"
#include "lib/base/sockets.h"
#include "lib/base/words.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#define TERMINALS_MAX 8
#define SCROLLBACK_BYTES (256 << 10)
#define READ_WAIT (25 * G_TIME_SPAN_SECOND)
#define WRITE_WAIT_MS 5000
#define UNREAD_LIMIT G_TIME_SPAN_HOUR

typedef struct {
    guint id;
    int master;
    GPid shell; /* 0 if an earlier session started it */
    GByteArray *scrollback;
    gint64 end; /* how much it has printed in all */
    gint64 last_read;
    gboolean has_ended;
} Terminal;

static GMutex lock;
static GCond changed;
static Terminal *terminals[TERMINALS_MAX]; /* counted references */
static guint last_id;
static gboolean is_handed_over;

static void clear_terminal(gpointer data)
{
    Terminal *terminal = data;
    close(terminal->master);
    g_byte_array_unref(terminal->scrollback);
}

static void release_terminal(Terminal *terminal)
{
    g_atomic_rc_box_release_full(terminal, clear_terminal);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Terminal, release_terminal)

/* Reads what the shell has printed. Returns FALSE once the terminal has ended or belongs to another
 * session. */
static gboolean read_piece(Terminal *terminal)
{
    guint8 piece[16 << 10];
    poll(&(struct pollfd){terminal->master, POLLIN, 0}, 1, 1000);
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    if (is_handed_over)
        return FALSE;
    ssize_t count = read(terminal->master, piece, sizeof piece);
    gboolean is_over = count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
    g_byte_array_append(terminal->scrollback, piece, MAX(count, 0));
    terminal->end += MAX(count, 0);
    if (terminal->scrollback->len > 2 * SCROLLBACK_BYTES)
        g_byte_array_remove_range(terminal->scrollback, 0,
                                  terminal->scrollback->len - SCROLLBACK_BYTES);
    terminal->has_ended = terminal->has_ended || is_over;
    g_cond_broadcast(&changed);
    return !terminal->has_ended;
}

static gpointer collect_output(gpointer data)
{
    g_autoptr(Terminal) terminal = data;
    while (read_piece(terminal))
        continue;
    GPid child = terminal->shell;
    pid_t shell = child ? child : tcgetsid(terminal->master);
    if (terminal->has_ended && shell > 0)
        kill(shell, SIGHUP);
    g_clear_pointer(&terminal, release_terminal);
    if (child)
        waitpid(child, NULL, 0);
    return NULL;
}

/* The caller holds the lock. */
static void add_terminal(guint slot, Terminal terminal)
{
    g_clear_pointer(&terminals[slot], release_terminal);
    terminals[slot] = g_atomic_rc_box_dup(sizeof terminal, &terminal);
    g_thread_unref(
        g_thread_new("terminal", collect_output, g_atomic_rc_box_acquire(terminals[slot])));
}

/* Fails for a call that reached this session just before a newer one took its place. */
static gboolean check_not_handed_over(GError **error)
{
    if (is_handed_over)
        return error_of_kind(error, TARN_ERROR_UNREACHABLE, "your terminals are moving; try again");
    return TRUE;
}

static void prepare_shell(G_GNUC_UNUSED gpointer data)
{
    for (int number = 1; number < SIGRTMIN; number++)
        signal(number, SIG_DFL);
    setsid();
    ioctl(STDIN_FILENO, TIOCSCTTY, 0);
}

static gboolean resize(const HttpCall *call, int master, GError **error)
{
    struct winsize size = {.ws_col = http_number(call, "columns", 80, 1000, error),
                           .ws_row = http_number(call, "rows", 24, 1000, error)};
    if (*error)
        return FALSE;
    if (ioctl(master, TIOCSWINSZ, &size) < 0)
        return error_errno(error, "cannot make a terminal");
    return TRUE;
}

json_t *terminals_open(HttpCall *call, GError **error)
{
    const Instance *instance = session_instance(call);
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    if (!check_not_handed_over(error))
        return NULL;
    guint slot = 0;
    while (slot < TERMINALS_MAX && terminals[slot] && !terminals[slot]->has_ended)
        slot++;
    if (slot == TERMINALS_MAX)
        return http_fail(error, TARN_ERROR_TOO_OFTEN, "you have %d terminals; close one first",
                         TERMINALS_MAX);
    files_autoclose int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    files_autoclose int slave = -1;
    if (unlockpt(master) == 0)
        slave = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (!resize(call, master, error))
        return NULL;
    g_auto(GStrv) env =
        g_environ_setenv(session_environment(instance), "TERM", "xterm-256color", TRUE);
    GPid shell = 0;
    /* A profile would take a personal cluster's commands off the PATH. */
    if (!g_spawn_async_with_fds(
            g_get_home_dir(),
            (char **)WORDS(g_getenv("SHELL"),
                           instance->machine->platform->uses_owner_environment ? "-i" : "-l"),
            env, G_SPAWN_DO_NOT_REAP_CHILD, prepare_shell, NULL, &shell, slave, slave, slave,
            error))
        return NULL;
    add_terminal(slot, (Terminal){++last_id, g_steal_fd(&master), shell, g_byte_array_new(), 0,
                                  g_get_monotonic_time(), FALSE});
    return json_pack("{si}", "id", last_id);
}

/* Returns the name of the program that the terminal's shell waits for, or "". */
static json_t *name_program(const Terminal *terminal)
{
    pid_t group = tcgetpgrp(terminal->master);
    if (group <= 0 || group == getsid(group))
        return json_string("");
    g_autofree char *path = g_strdup_printf("/proc/%d/comm", group);
    g_autofree char *name = files_peek(path);
    return object_from_bytes(name ? g_strchomp(name) : "a program");
}

json_t *terminals_list(G_GNUC_UNUSED HttpCall *call, G_GNUC_UNUSED GError **error)
{
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    json_t *list = json_array();
    for (guint i = 0; i < TERMINALS_MAX; i++)
        if (terminals[i] && !terminals[i]->has_ended)
            json_array_append_new(list, json_pack("{si so}", "id", terminals[i]->id, "program",
                                                  name_program(terminals[i])));
    return json_pack("{so}", "terminals", list);
}

static Terminal *find_terminal(const HttpCall *call, GError **error)
{
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    if (!check_not_handed_over(error))
        return NULL;
    for (guint i = 0; i < TERMINALS_MAX; i++)
        if (terminals[i] && terminals[i]->id == g_ascii_strtoull(http_arg(call, "id"), NULL, 10))
            return g_atomic_rc_box_acquire(terminals[i]);
    g_set_error(error, TARN_ERROR, TARN_ERROR_MISSING, "you have no such terminal");
    return NULL;
}

json_t *terminals_read(HttpCall *call, GError **error)
{
    gint64 from = http_number(call, "from", 0, G_MAXINT64, error);
    if (from < 0)
        return NULL;
    g_autoptr(Terminal) terminal = find_terminal(call, error);
    if (!terminal)
        return NULL;
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    terminal->last_read = g_get_monotonic_time();
    gint64 until = terminal->last_read + READ_WAIT;
    while (terminal->end <= from && !terminal->has_ended && !is_handed_over &&
           g_cond_wait_until(&changed, &lock, until))
        continue;
    gsize count = CLAMP(terminal->end - from, 0, terminal->scrollback->len);
    g_autofree char *data = g_base64_encode(
        count ? terminal->scrollback->data + terminal->scrollback->len - count : NULL, count);
    return json_pack("{ss sI sb}", "data", data, "next", (json_int_t)terminal->end, "ended",
                     terminal->has_ended);
}

/* The body is what was typed. */
json_t *terminals_write(HttpCall *call, GError **error)
{
    g_autoptr(Terminal) terminal = find_terminal(call, error);
    if (!terminal)
        return NULL;
    if (*http_arg(call, "columns") && !resize(call, terminal->master, error))
        return NULL;
    for (gsize done = 0; done < call->body->len;) {
        ssize_t count = -1;
        if (poll(&(struct pollfd){terminal->master, POLLOUT, 0}, 1, WRITE_WAIT_MS) > 0)
            count = write(terminal->master, call->body->data + done, call->body->len - done);
        if (count < 0)
            return http_fail(error, TARN_ERROR_CONFLICT, "the terminal takes no more input");
        done += count;
    }
    return json_object();
}

json_t *terminals_close(HttpCall *call, GError **error)
{
    g_autoptr(Terminal) terminal = find_terminal(call, error);
    if (!terminal)
        return NULL;
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    terminal->has_ended = TRUE;
    g_cond_broadcast(&changed);
    return json_object();
}

guint terminals_sweep(void)
{
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    guint open = 0;
    for (guint i = 0; i < TERMINALS_MAX; i++) {
        Terminal *terminal = terminals[i];
        if (!terminal)
            continue;
        gint64 unread = g_get_monotonic_time() - terminal->last_read;
        if (unread > UNREAD_LIMIT)
            terminal->has_ended = TRUE;
        open += !terminal->has_ended;
        if (terminal->has_ended && unread > 2 * READ_WAIT)
            g_clear_pointer(&terminals[i], release_terminal);
    }
    return open;
}

/* A terminal is sent to a newer session as its descriptor, this struct, and its scrollback. That
 * session may be of a later release. */
typedef struct {
    gint64 id;
    gint64 end;
    gint64 last_read;
    gint64 scrollback_bytes;
} Handover;

static void send_terminal(int fd, const Terminal *terminal)
{
    if (!sockets_send_descriptor(fd, terminal->master))
        return;
    Handover handover = {terminal->id, terminal->end, terminal->last_read,
                         terminal->scrollback->len};
    sockets_send(fd, &handover, sizeof handover);
    sockets_send(fd, terminal->scrollback->data, terminal->scrollback->len);
}

void terminals_hand_over(int fd)
{
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    is_handed_over = TRUE;
    for (guint i = 0; i < TERMINALS_MAX; i++) {
        const Terminal *terminal = terminals[i];
        if (terminal && !terminal->has_ended)
            send_terminal(fd, terminal);
        g_clear_pointer(&terminals[i], release_terminal);
    }
    g_cond_broadcast(&changed);
}

void terminals_take_over(int fd)
{
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    for (guint slot = 0; slot < TERMINALS_MAX; slot++) {
        files_autoclose int master = sockets_receive_descriptor(fd);
        if (master < 0)
            return;
        Handover handover;
        if (!sockets_receive(fd, &handover, sizeof handover))
            return;
        g_autoptr(GByteArray) scrollback =
            g_byte_array_set_size(g_byte_array_new(), handover.scrollback_bytes);
        if (scrollback->len && !sockets_receive(fd, scrollback->data, scrollback->len))
            return;
        last_id = MAX(last_id, handover.id);
        add_terminal(slot,
                     (Terminal){handover.id, g_steal_fd(&master), 0, g_steal_pointer(&scrollback),
                                handover.end, handover.last_read, FALSE});
    }
}
