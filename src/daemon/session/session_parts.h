/* This header declares what the modules of a session share. It is private to this folder. */
#pragma once

#include "daemon/session/session_handlers.h"
#include "lib/http/http.h"
#include "lib/state/instance.h"

#include <sys/stat.h>

const Instance *session_instance(const HttpCall *call);

/* Replaces the environment that this process inherited from s6, which must not reach jobs. /proc
 * still shows that environment, which is how `tarn down` finds the process. */
gboolean session_reset_environment(const Instance *instance, GError **error);

/* Returns TRUE if a new process would have other groups or another shell, or would run a newer
 * program. */
gboolean session_is_outdated(const Instance *instance);

/* Returns the environment of the user's programs, before any profile has run. */
char **session_environment(const Instance *instance);

typedef struct {
    const char *const *argv; /* "tarn" stands for this cluster's own tarn */
    const char *directory;   /* if not NULL, it runs there, after the user's profile */
    const char *input;
    guint timeout;
    char **output; /* these two get what the command printed, whatever its status */
    char **error_output;
} UserCommand;

/* A command that follows the words of user_command_login_words(), and has the environment of
 * user_command_environment(), runs in DIRECTORY after the user's profile. */
char **user_command_environment(const Instance *instance);
GPtrArray *user_command_login_words(const char *directory);

/* Runs COMMAND to its end. If it fails, ERROR has the program's own message. */
gboolean user_command_run(const Instance *instance, const UserCommand *command, GError **error);

/* Runs COMMAND, and returns the JSON that it prints. A command that prints an array of findings has
 * not failed, whatever its exit status. */
json_t *user_command_ask(const Instance *instance, const UserCommand *command, GError **error);

/* Returns the query's field KEY as an absolute path of any bytes. "~" and relative paths start at
 * the home directory. */
char *api_paths_of(const HttpCall *call, const char *key, GError **error);
char *api_paths_resolve(const char *given);

/* Returns TRUE if the query's field KEY can only mean a folder, as "results/" does. */
gboolean api_paths_means_folder(const HttpCall *call, const char *key);

/* This is api_paths_of() for the name that a file is to get. It refuses one that means a folder. */
char *api_paths_of_file(const HttpCall *call, const char *key, GError **error);

/* Returns PATH percent-encoded, as it stands in a query. */
json_t *api_paths_escape(const char *path);

/* Sets ERROR from errno, and returns NULL. */
json_t *api_paths_fail(GError **error, const char *verb, const char *path);

/* Opens a regular file for reading, without waiting for a pipe's writer. */
int api_paths_open(const char *path, struct stat *status, GError **error);

/* Returns text that changes when the file does. */
json_t *api_paths_version(const struct stat *status);

/* Returns {path, size, from, next, text} with at most 256 KB of the file PATH. The text starts at
 * the call's argument "from", or else near the file's end. */
json_t *api_paths_tail(const HttpCall *call, const char *path, GError **error);

/* Moves the content of the file PART to PATH, and removes PART. PATH keeps its mode, owner, group,
 * ACL, attributes and hard links. It is replaced at once by a rename where that loses none of them,
 * and is otherwise written over. Returns FALSE, with errno set, on failure. */
gboolean replace_content(const char *part, const char *path);

/* Returns the descriptor from which a ZIP file of the directory PATH can be read, while it is being
 * made. */
int zip_start(const char *path, GError **error);

/* Reads from FD into HEAD, which has room for SESSION_HEAD_MAX bytes and a NUL, until the request's
 * headers are complete. Returns the number of bytes read. */
#define SESSION_HEAD_MAX (20 << 10)
gsize session_read_request_head(int fd, char *head);

/* Passes nginx's connections on to the user's apps. */
void launches_relay(const Instance *instance);

/* Closes the terminals that nobody has read for an hour, and returns the number that stay open. */
guint terminals_sweep(void);

/* Sends the open terminals to a newer session over the socket FD, and stops serving them. */
void terminals_hand_over(int fd);
void terminals_take_over(int fd);

/* Passes bytes between BROWSER and APP until they end, or the sign-in does. HEAD is the start of
 * nginx's request, which names the sign-in. */
void sign_ins_join(const char *head, int browser, int app);

/* Closes the connections to apps whose sign-in has ended. The session calls this every second. */
void sign_ins_review(const Instance *instance);

/* Has root start a session in this one's place, with the user's present groups and the present
 * program, and hands the terminals over to it. */
gboolean renewal_start(const Instance *instance);

/* The new session calls this to take the terminals from the old one, which waits under NAME. */
void renewal_finish(const char *name);

/* Returns the call's job from lookup_job(). Fails if the job is another user's. */
json_t *user_jobs_find_own(const HttpCall *call, GError **error);
