#include "feature/containers/bubblewrap.h"

#include "feature/containers/container_accounts.h"
#include "feature/containers/container_gpus.h"
#include "feature/containers/container_mounts.h"
#include "feature/containers/container_support.h"
#include "feature/containers/image_settings.h"
#include "feature/containers/image_tree.h"
#include "lib/base/process.h"
#include "lib/base/run.h"
#include "lib/base/words.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define REPORT "/run/tarn/report"
/* A file server can take this long to answer for a mount. */
#define START_TIMEOUT 600

/* The last of Apptainer's scripts only sets its prompt and its own directory of libraries. */
static const char read_scripts[] =
    "for script in /.singularity.d/env/*.sh; do\n"
    "    case $script in */99-base.sh) ;; *) . \"$script\" </dev/null >&2 ;; esac\n"
    "done\n"
    "unset PWD OLDPWD SHLVL _\n"
    "exec " REPORT;

static const RunFailure failures[] = {
    {"Can't mkdir", TARN_ERROR_INVALID},
    {"Can't create file", TARN_ERROR_INVALID},
    {"Destination is not", TARN_ERROR_INVALID},
    {"overlay", TARN_ERROR_CONFLICT},
    {"namespace", TARN_ERROR_DENIED},
    {"uid map", TARN_ERROR_DENIED},
    {"Failed to make / slave", TARN_ERROR_DENIED},
    {"RTM_NEWADDR", TARN_ERROR_DENIED},
    {0},
};

static void add_namespaces(GPtrArray *argv, const ContainerOptions *options)
{
    words_extend(argv, WORDS("bwrap", "--unshare-user", "--clearenv"));
    if (options->remaps_root)
        words_extend(argv, WORDS("--uid", "0", "--gid", "0"));
    for (const char *const *kind = words_of(options->namespaces); *kind; kind++)
        words_add(argv, "--unshare-%s", *kind);
}

/* Even a read-only container needs an overlay, since its mount points must be made somewhere. */
static gboolean add_root(GPtrArray *argv, const StoreEntry *entry, BubblewrapRoot how,
                         const char *changes, GError **error)
{
    if (how == BUBBLEWRAP_IN_PLACE) {
        words_extend(argv, WORDS("--bind", entry->root, "/"));
        return TRUE;
    }
    words_extend(argv, WORDS("--overlay-src", entry->root));
    if (!changes) {
        words_extend(argv, WORDS("--tmp-overlay", "/"));
        return TRUE;
    }
    g_autofree char *upper = g_build_filename(changes, "upper", NULL);
    g_autofree char *work = g_build_filename(changes, "work", NULL);
    if (g_mkdir_with_parents(upper, 0755) < 0 || g_mkdir_with_parents(work, 0700) < 0)
        return error_errno(error, "cannot write to %s", changes);
    words_extend(argv, WORDS("--overlay", upper, work, "/"));
    return TRUE;
}

/* The file is copied in and not mounted, so that useradd can replace it. Returns the descriptor
 * that bubblewrap must inherit, or -1. */
static int add_accounts(GPtrArray *argv, int root, const char *path, char *make(const char *))
{
    g_autofree char *before = image_tree_read(root, path);
    g_autofree char *after = make(before);
    if (g_strcmp0(before, after) == 0)
        return -1;
    int fd = memfd_create("accounts", MFD_CLOEXEC);
    if (fd < 0 || pwrite(fd, after, strlen(after), 0) < 0)
        return fd;
    words_extend(argv, WORDS("--perms", "0644", "--file"));
    words_add(argv, "%d", fd);
    words_add(argv, "%s", path);
    return fd;
}

static void pass_accounts(gpointer data)
{
    const int *files = data;
    fcntl(files[0], F_SETFD, 0);
    fcntl(files[1], F_SETFD, 0);
}

/* FD has the variables that the image's scripts have set, each ended by a NUL. */
static void read_variables(json_t *settings, int fd)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, NULL);
    gsize length = file ? g_mapped_file_get_length(file) : 0;
    for (gsize at = 0; at < length;) {
        g_autofree char *assignment = g_strndup(g_mapped_file_get_contents(file) + at, length - at);
        image_settings_assign(settings, assignment);
        at += strlen(assignment) + 1;
    }
}

static void explain_denial(GError **error)
{
    g_autoptr(GPtrArray) faults = faults_new();
    container_support_check_kernel(faults);
    const Fault *fault = faults->len ? faults->pdata[0] : NULL;
    if (!fault)
        return;
    g_clear_error(error);
    error_fail(error, "on %s, %s. An administrator can fix that: %s", g_get_host_name(),
               fault->what, fault->remedy);
}

static Container *run(const GPtrArray *argv, const int accounts[2], json_t *settings,
                      GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0) {
        error_errno(error, "cannot prepare to run bubblewrap");
        return NULL;
    }
    files_autoclose int ours = ends[0];
    files_autoclose int theirs = ends[1];
    files_autoclose int variables = memfd_create("variables", MFD_CLOEXEC);
    g_auto(GStrv) environment = run_system_environment();
    if (!run_to_end(&(Run){.argv = words_of(argv),
                           .env = environment,
                           .timeout = START_TIMEOUT,
                           .source = theirs,
                           .sink = variables,
                           .setup = pass_accounts,
                           .setup_data = (gpointer)accounts,
                           .failures = failures},
                    NULL, error)) {
        if (error && error_is(*error, TARN_ERROR_DENIED))
            explain_denial(error);
        else if (error && error_is(*error, TARN_ERROR_INVALID))
            g_prefix_error(error, "a mount does not suit its target. A file needs a file there, a "
                                  "directory a directory, and a new target a writable parent; ");
        return NULL;
    }
    Container *container = container_peek(ours);
    if (!container) {
        error_fail(error, "a script in the image's /.singularity.d/env ends the shell");
        return NULL;
    }
    if (object_flag(settings, "has_scripts"))
        read_variables(settings, variables);
    json_object_update(container->settings, settings);
    return container;
}

/* Docker makes an image's working directory if it is missing. */
static void add_workdir(GPtrArray *argv, int root, const char *workdir)
{
    if (*workdir == '/' && !image_tree_type(root, workdir))
        words_extend(argv, WORDS("--dir", workdir));
}

Container *bubblewrap_start(const Step *step, const StoreEntry *entry, BubblewrapRoot how,
                            const char *changes, GError **error)
{
    files_autoclose int root = open(entry->root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    g_autoptr(json_t) settings = json_deep_copy(entry->settings);
    g_autoptr(GPtrArray) argv = words_new();
    add_namespaces(argv, step->options);
    if (!add_root(argv, entry, how, changes, error))
        return NULL;
    files_autoclose int passwd = add_accounts(argv, root, "/etc/passwd", container_accounts_passwd);
    files_autoclose int group = add_accounts(argv, root, "/etc/group", container_accounts_group);
    add_workdir(argv, root, object_text(settings, "workdir"));
    if (!container_mounts_add_usual(argv, step, root, error))
        return NULL;
    container_gpus_add(argv, step, root, settings);
    container_mounts_add_own(argv, step->options);
    g_autofree char *report = process_companion("tarn-container-report");
    words_extend(argv, WORDS("--ro-bind", report, REPORT, "--chdir", "/"));
    if (!step->options->is_writable)
        words_extend(argv, WORDS("--remount-ro", "/"));
    if (object_flag(settings, "has_scripts") && image_tree_type(root, "/bin/sh"))
        words_extend(argv, WORDS("--", "/bin/sh", "-c", read_scripts));
    else
        words_extend(argv, WORDS("--", REPORT));
    json_object_set_new(settings, "mounts_home", json_boolean(step->options->mounts_home));
    return run(argv, (int[]){passwd, group}, settings, error);
}
