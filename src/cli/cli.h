/* This header has what the commands share: parsing options, printing help and results, finding the
 * cluster, and turning errors into exit statuses. commands.def lists the commands. */
#pragma once

#include "feature/scheduled_tasks/scheduled_tasks.h"
#include "rehearse/rehearsal_state.h"

#include <jansson.h>

/* These are the exit statuses. */
enum {
    CLI_FINE = 0,
    CLI_FAILED = 1,
    CLI_USAGE = 2,
};

typedef struct {
    const char *name;            /* of the command; share/help/NAME.txt is its help */
    const GOptionEntry *options; /* besides --state, --verbose and --help; may be NULL */
    guint least, most;           /* the number of arguments */
    gboolean takes_command;      /* options end at the first argument */
} CliSpec;

typedef enum {
    CLI_NEEDS_SHARED = 1,
    CLI_NEEDS_HEAD = 2,
    CLI_NEEDS_UP = 4,
    CLI_NEEDS_LOCK = 8,
} CliNeeds;

/* Parses the options in ARGV, which starts with the name of a command or verb. Returns the
 * arguments, which point into ARGV. Exits after --help or wrong usage. */
const char *const *cli_parse(const CliSpec *spec, char **argv);

/* Applies any --state and --verbose at the front of ARGV, where they stand before the name of a
 * command or verb. Returns the rest of ARGV. */
char **cli_skip_common_options(char **argv);

/* Returns the state directory that the command is for. See instance_choose_state(). */
char *cli_state(gboolean own_only);

/* Each of these prints a message and returns the exit status. NAME is the command's name. */
int cli_help(const char *name);
int cli_usage(const char *name, const char *format, ...) G_GNUC_PRINTF(2, 3);
int cli_fail(const GError *error);

/* Returns TRUE if WORD, which may be NULL, is --help, -h or help. */
gboolean cli_asks_for_help(const char *word);

/* Answers a VERB, perhaps NULL, that is none of the command's VERBS. Prints the help if VERB asks
 * for it, or else a refusal, and returns the exit status. */
int cli_other_verb(const char *name, const char *verb, const char *verbs);

void cli_print_json(const json_t *value);
void cli_print_notes(const GPtrArray *notes);
void cli_print_lines(const GPtrArray *lines);

/* Returns PATH as an absolute path in which only the last part may be a link. PATH need not exist.
 */
char *cli_resolve(const char *path);

/* Returns the instance. Fails if it was never started. */
Instance *cli_open_instance(GError **error);

/* Returns the instance. Fails unless it belongs to a shared cluster. */
Instance *cli_open_shared(GError **error);

/* Returns the instance for a command that only root, or a personal cluster's owner, may give. Fails
 * unless the instance meets NEEDS. */
Instance *cli_administer(CliNeeds needs, GError **error);

/* Sets ERROR to say that the cluster is down and how to start it, and returns FALSE. */
gboolean cli_say_down(const Instance *instance, GError **error);

/* Fails if this is a personal cluster or a head, and it has been stopped. Any user may ask. */
gboolean cli_check_up(const Instance *instance, GError **error);

/* Returns the state of the rehearsal that commands go to, or NULL if there is none or it lacks the
 * machine ON. */
RehearsalState *cli_find_rehearsal(const char *on);

/* If the state directory has a running rehearsal and no running cluster, runs tarn with ARGV on the
 * rehearsal's machine ON (NULL for the head), sets *STATUS and returns TRUE. It passes --verbose
 * on. */
gboolean cli_ask_rehearsal(const char *on, const char *const *argv, int *status);

/* Does what cli_ask_rehearsal() does on the head, with the standard output going to OUTPUT. */
gboolean cli_ask_rehearsal_into(int output, const char *const *argv, int *status);

/* Keeps ARGV, which starts with the command's name, for cli_forward(). */
void cli_remember(char **argv);

/* Calls cli_ask_rehearsal() for the head, with the command line that was typed. */
gboolean cli_forward(int *status);

/* Returns the directory of the shared cluster that commands go to. That is this machine's, or that
 * of a rehearsal's head. */
char *cli_shared_dir(GError **error);

/* Returns the site file on the host that the rehearsal was last started or changed from, or NULL if
 * commands do not go to a rehearsal or it has no such file. */
char *cli_rehearsal_site(void);
void cli_set_rehearsal_site(const char *given);

/* Runs TASK on the head, prints what it did, and returns the exit status. */
int cli_run_task(ScheduledTask task, gint64 as_of);

/* Each handler takes its command's name and the words after it, and returns the exit status. */
#define COMMAND(name, handler, group, summary) int handler(char **argv);
#include "cli/commands.def"
#undef COMMAND

/* sinteractive is not in the table, since it runs only under its own name. */
int cmd_sinteractive(char **argv);

/* These parts of commands are in other files than their handlers. COMMAND names the help. */
int restore_list(char **argv, const char *command);
int guide_test(const char *const *topics, const char *user, const char *timeout, gboolean as_json);
int transfer_globus(char **argv);
