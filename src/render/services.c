/* The service directories that s6 supervises. */
#include "base/share.h"
#include "base/words.h"
#include "render/parts.h"

const char *service_name(Service service)
{
    static const char *const names[] = {"munged", "mariadb", "slurmdbd", "slurmctld", "slurmd"};
    return names[service];
}

gboolean service_runs_on(Service service, const Target *target)
{
    if (service == SERVICE_SLURMD)
        return target->node != NULL;
    return service == SERVICE_MUNGED || target->is_head;
}

GPtrArray *render_database_command(const Target *target, const char *directory)
{
    GPtrArray *options = words_new();
    words_add(options, "mariadbd");
    words_add(options, "--defaults-file=%s/" TARGET_ETC "/mariadb.cnf", target->root);
    words_add(options, "--datadir=%s/%s", target->root, directory);
    words_add(options, "--user=%s", target->owner ? target->owner : RENDER_SLURM_USER);
    return options;
}

static void add_munged(GPtrArray *argv, const Target *target)
{
    words_add(argv, "munged");
    words_add(argv, "--foreground");
    words_add(argv, "--socket=%s/" TARGET_MUNGE_SOCKET, target->root);
    words_add(argv, "--key-file=%s/" TARGET_MUNGE_KEY, target->root);
    words_add(argv, "--seed-file=%s/munge/seed", target->root);
    words_add(argv, "--pid-file=%s/run/munge/pid", target->root);
    words_add(argv, "--group-update-time=-1");
    /* munged wants a socket that every user can reach; a personal cluster wants the opposite. */
    if (target->owner)
        words_add(argv, "--force");
}

static GPtrArray *command_of(Service service, const Target *target)
{
    static const char *const users[] = {RENDER_MUNGE_USER, NULL, RENDER_SLURM_USER,
                                        RENDER_SLURM_USER, NULL};
    GPtrArray *argv = words_new();
    if (target_user(target, users[service])) {
        words_add(argv, "s6-setuidgid");
        words_add(argv, "%s", users[service]);
    }
    if (service == SERVICE_MUNGED) {
        add_munged(argv, target);
    } else if (service == SERVICE_MARIADB) {
        g_autoptr(GPtrArray) options = render_database_command(target, "database");
        words_extend(argv, words_of(options));
    } else {
        if (target->loopback_only) {
            words_add(argv, "env");
            words_add(argv, "LD_PRELOAD=%s/" TARGET_LOOPBACK, target->root);
        }
        words_add(argv, "%s", service_name(service));
        words_add(argv, "-D");
    }
    if (service == SERVICE_SLURMD)
        words_add(argv, "-N%s", target->node);
    return argv;
}

static char *shell_words(const GPtrArray *argv)
{
    g_autoptr(GPtrArray) quoted = words_new();
    for (guint i = 0; i < argv->len; i++)
        g_ptr_array_add(quoted, g_shell_quote(argv->pdata[i]));
    return words_join(quoted, " ");
}

static void add_service(GPtrArray *files, Service service, const Target *target)
{
    g_autoptr(GPtrArray) argv = command_of(service, target);
    g_autofree char *command = shell_words(argv);
    const char *const *pairs =
        WORDS("COMMAND", command, "ROOT", target->root, "SERVICE", service_name(service));
    for (const char *const *name = WORDS("run", "finish", "down", "log/run"); *name; name++) {
        g_autofree char *source = g_strconcat("service/", *name, NULL);
        g_autofree char *path =
            g_build_filename(TARGET_SERVICES, service_name(service), *name, NULL);
        parts_add(files, path, 0755, share_fill(source, pairs));
    }
}

void parts_services(GPtrArray *files, const Target *target)
{
    for (Service service = 0; service < SERVICE_COUNT; service++)
        if (service_runs_on(service, target))
            add_service(files, service, target);
    const char *const *pairs = WORDS("ROOT", target->root);
    if (target->is_head)
        parts_add(files, TARGET_ETC "/mariadb.cnf", 0644, share_fill("mariadb.cnf", pairs));
    /* These listen too. Slurm can hold them to the host name's address, and to no other. */
    for (const char *const *name = WORDS("srun", "salloc", "sattach");
         *name && target->loopback_only && !target->name_is_loopback; name++) {
        g_autofree char *path = g_build_filename(TARGET_BIN, *name, NULL);
        parts_add(files, path, 0755, share_fill("slurm/on-loopback", pairs));
    }
}
