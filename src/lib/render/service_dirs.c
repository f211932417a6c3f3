/* This file renders the service directories that s6 supervises. */
#include "lib/base/privilege.h"
#include "lib/base/share.h"
#include "lib/base/words.h"
#include "lib/history/timing.h"
#include "lib/render/render.h"
#include "lib/render/renderers.h"
#include "lib/service/services.h"
#include "lib/state/programs.h"

/* Before OpenSSH 9.1 an expiry cannot name its time zone, so the agent's sshd runs in UTC. */
char *render_authorized_key(const Machine *machine, const char *key, const char *role,
                            const char *name, gint64 expires)
{
    g_autoptr(GDateTime) end = g_date_time_new_from_unix_utc(expires);
    g_autofree char *expiry = g_date_time_format(end, ",expiry-time=\"%Y%m%d%H%M%S\"");
    /* s6-sudo finds its helpers on PATH. */
    return g_strdup_printf("restrict%s,command=\"PATH=%s/" STATE_RUNTIME
                           "/sbin exec s6-sudo -e %s/" STATE_AGENT_SOCKET
                           " %s %s $SSH_CONNECTION\" ssh-ed25519 %s\n",
                           expires ? expiry : "", machine->root, machine->root, role, name, key);
}

#define UNLIMITED_CALLS 1000

static void add_and_free(GPtrArray *argv, GPtrArray *words)
{
    words_extend(argv, words_of(words));
    g_ptr_array_unref(words);
}

static void add_program(GPtrArray *argv, const Machine *machine, const char *name,
                        const char *subcommand)
{
    g_ptr_array_add(argv, program_path(machine, name));
    words_extend(argv, WORDS(subcommand));
}

/* Adds s6-ipcserver, which starts the rest of the command for each connection to SOCKET. It serves
 * up to PER_USER of one user's connections at once. */
static void add_listener(GPtrArray *argv, const Machine *machine, const char *socket,
                         guint per_user)
{
    words_extend(argv, WORDS("s6-ipcserver", "-c1000", "-b1000"));
    words_add(argv, "-C%u", per_user);
    g_ptr_array_add(argv, machine_path(machine, socket));
}

/* tcpserver starts an sshd for each connection, because an sshd that waits would take half of a
 * node's idle memory. It looks up no name. */
static GPtrArray *sshd_command(const Machine *machine, guint port, const char *config)
{
    GPtrArray *argv = words_split("tcpserver -DHR -l0 -c1000 -b1000 0", " ");
    words_add(argv, "%u", port);
    words_extend(argv, WORDS("sshd", "-ief"));
    words_add(argv, "%s/" STATE_ETC "/%s", machine->root, config);
    return argv;
}

GPtrArray *render_login_command(const Machine *machine)
{
    return sshd_command(machine, PORT_LOGIN, "login_config");
}

GPtrArray *render_database_command(const Machine *machine, const char *directory)
{
    GPtrArray *options = words_new();
    if (!machine->platform->has_other_users) {
        words_add(options, "env");
        words_add(options, "LD_PRELOAD=%s/" STATE_LOOPBACK, machine->root);
        words_add(options, "TARN_DEFER_SYNC=%s/" STATE_UNSYNCED, machine->root);
    }
    words_add(options, "mariadbd");
    words_add(options, "--defaults-file=%s/" STATE_ETC "/mariadb.cnf", machine->root);
    words_add(options, "--datadir=%s/%s", machine->root, directory);
    words_add(options, "--user=%s", machine_account(machine, USER_SLURM));
    return options;
}

static void add_munged(GPtrArray *argv, const Machine *machine)
{
    words_add(argv, "munged");
    words_add(argv, "--foreground");
    words_add(argv, "--socket=%s/" STATE_MUNGE_SOCKET, machine->root);
    words_add(argv, "--key-file=%s/" STATE_MUNGE_KEY, machine->root);
    words_add(argv, "--seed-file=%s/munge/seed", machine->root);
    words_add(argv, "--pid-file=%s/run/munge/pid", machine->root);
    words_add(argv, "--group-update-time=-1");
    /* munged wants a socket that every user can reach; a personal cluster wants the opposite. */
    if (!machine->platform->has_other_users)
        words_add(argv, "--force");
}

static void add_nginx(GPtrArray *argv, const Machine *machine)
{
    /* nginx does not replace a socket that a crash has left. */
    if (machine->platform->has_forwarded_portal) {
        words_extend(argv, WORDS("sh", "-c", "rm -f \"$0\"; exec \"$@\""));
        words_add(argv, "%s/" STATE_PORTAL_FORWARD, machine->root);
    }
    /* nginx needs a descriptor for each of the apps' ports. */
    words_extend(argv, WORDS("s6-softlimit", "-o", "16384", "nginx", "-c"));
    words_add(argv, "%s/" STATE_PORTAL "/nginx.conf", machine->root);
}

static void add_slurm_daemon(GPtrArray *argv, Service service, const Machine *machine)
{
    if (machine->loopback_only || service == SERVICE_SLURMD)
        words_add(argv, "env");
    if (machine->loopback_only)
        words_add(argv, "LD_PRELOAD=%s/" STATE_LOOPBACK, machine->root);
    /* slurmd forks several times for each job. A heap for each of its threads, and the stacks that
     * the C library keeps of ended ones, would make each fork slower. */
    if (service == SERVICE_SLURMD)
        words_add(argv, "GLIBC_TUNABLES=glibc.malloc.arena_max=1:glibc.pthread.stack_cache_size=0");
    words_extend(argv, WORDS(service_name(service), "-D"));
    if (service == SERVICE_SLURMD) {
        words_add(argv, "-N%s", machine->node);
        words_add(argv, "-d%s/" STATE_RUNTIME "/sbin/slurmstepd", machine->root);
    }
}

static void add_command(GPtrArray *argv, Service service, const Machine *machine)
{
    switch (service) {
    case SERVICE_DISK_RESERVE:
        add_program(argv, machine, "tarn-disk-reserve", NULL);
        g_ptr_array_add(argv, machine_path(machine, STATE_RESERVE));
        break;
    case SERVICE_MUNGED:
        add_munged(argv, machine);
        break;
    case SERVICE_MARIADB:
        add_and_free(argv, render_database_command(machine, "database"));
        break;
    case SERVICE_SLURMDBD:
    case SERVICE_SLURMCTLD:
    case SERVICE_SLURMD:
        add_slurm_daemon(argv, service, machine);
        break;
    case SERVICE_GPU_METER:
        add_program(argv, machine, "tarn-gpu-meter", NULL);
        break;
    case SERVICE_AGENT:
        add_listener(argv, machine, STATE_AGENT_SOCKET, UNLIMITED_CALLS);
        /* With -2, standard error is the agent's log and not the caller's. */
        words_extend(argv, WORDS("s6-sudod", "-2"));
        add_program(argv, machine, "tarn-agent", "serve");
        break;
    case SERVICE_ACCOUNTD:
        add_listener(argv, machine, STATE_ACCOUNTD_SOCKET, ACCOUNTD_MAX_CALLS);
        add_program(argv, machine, "tarn-accountd", NULL);
        break;
    case SERVICE_RELAY:
        add_listener(argv, machine, STATE_ACCOUNTD_SOCKET, ACCOUNTD_MAX_CALLS);
        add_program(argv, machine, "tarn-relay", NULL);
        break;
    case SERVICE_STORAGED:
        add_listener(argv, machine, STATE_STORAGED_SOCKET, STORAGED_MAX_CALLS);
        add_program(argv, machine, "tarn-storaged", "serve");
        break;
    case SERVICE_SSHD:
        words_extend(argv, WORDS("env", "TZ=UTC0"));
        add_and_free(argv, sshd_command(machine, PORT_AGENT, "sshd_config"));
        break;
    case SERVICE_LOGIN:
        add_and_free(argv, render_login_command(machine));
        break;
    case SERVICE_PROXY:
        words_add(argv, "%s/" STATE_PROXY "/start", machine->root);
        break;
    case SERVICE_NODE_PROBE:
        words_extend(argv, WORDS("../monitor/repeat", "15"));
        add_program(argv, machine, "tarn-monitor", "probe-nodes");
        break;
    case SERVICE_ALERTS:
        words_extend(argv, WORDS("../monitor/repeat", "15"));
        add_program(argv, machine, "tarn-monitor", "alerts");
        break;
    case SERVICE_SAMPLER:
        words_extend(argv, WORDS("./repeat", G_STRINGIFY(HISTORY_SAMPLE_PAUSE)));
        add_program(argv, machine, "tarn-monitor", "sample");
        break;
    case SERVICE_MONITOR:
        words_add(argv, "./rounds");
        add_program(argv, machine, "tarn-monitor", "round");
        break;
    case SERVICE_PORTAL:
        add_program(argv, machine, "tarn-portal", NULL);
        break;
    case SERVICE_NGINX:
        add_nginx(argv, machine);
        break;
    case SERVICE_COUNT:
        g_assert_not_reached();
    }
}

static GPtrArray *command_of(Service service, const Machine *machine)
{
    GPtrArray *argv = words_new();
    if (service_has(service, SERVICE_HOLDS_SLURM_STATE))
        add_program(argv, machine, "tarn-launcher", "check-release");
    if (service == SERVICE_SLURMCTLD)
        add_program(argv, machine, "tarn-launcher", "recover");
    const char *user = machine_user(machine, service_info(service)->user);
    if (user)
        privilege_add_switch(argv, user);
    add_command(argv, service, machine);
    return argv;
}

static char *shell_words(const GPtrArray *argv)
{
    g_autoptr(GPtrArray) quoted = words_new();
    for (guint i = 0; i < argv->len; i++)
        g_ptr_array_add(quoted, g_shell_quote(argv->pdata[i]));
    return words_join(quoted, " ");
}

static void add_service(GPtrArray *files, Service service, const Machine *machine)
{
    g_autoptr(GPtrArray) argv = command_of(service, machine);
    g_autofree char *command = shell_words(argv);
    const char *name = service_name(service);
    /* Each line gets its time once: from s6-log, or else from whoever writes it. */
    gboolean logger_adds_time = service_has(service, SERVICE_LOGS_NO_TIME);
    const char *const *pairs =
        WORDS("COMMAND", command, "ROOT", machine->root, "SERVICE", name, "ADD_TIME",
              logger_adds_time ? "T " : "", "TIME", logger_adds_time ? "" : "$(date '+%F %T') ");
    /* This service frees space for the others, so it must start without writing a file. */
    if (service == SERVICE_DISK_RESERVE) {
        g_autofree char *path = g_build_filename(STATE_SERVICES, name, "run", NULL);
        render_add(files, path, 0755, share_fill("service/reserve", pairs));
        return;
    }
    for (const char *const *file = WORDS("run", "finish", "down", "log/run"); *file; file++) {
        if (g_str_equal(*file, "down") && service_has(service, SERVICE_STARTS_WITH_S6))
            continue;
        g_autofree char *source = g_strconcat("service/", *file, NULL);
        g_autofree char *path = g_build_filename(STATE_SERVICES, name, *file, NULL);
        render_add(files, path, 0755, share_fill(source, pairs));
    }
}

/* srun, salloc and sattach listen on ports too. Slurm can hold them to the host name's address, and
 * to no other, so these wrappers hold them to loopback. Before glibc 2.35, the dynamic loader has
 * only the path that the architecture gives it. */
static void add_loopback_commands(GPtrArray *files, const Machine *machine)
{
    const char *loader = g_strcmp0(machine->architecture, "aarch64") == 0
                             ? "/lib/ld-linux-aarch64.so.1"
                             : "/lib64/ld-linux-x86-64.so.2";
    g_autofree char *commands = machine_path(machine, STATE_RUNTIME "/bin");
    const char *const *pairs = WORDS("ROOT", machine->root, "LOADER", loader, "PROGRAMS", commands);
    for (const char *const *name = WORDS("srun", "salloc", "sattach"); *name; name++) {
        g_autofree char *path = g_build_filename(STATE_BIN, *name, NULL);
        render_add(files, path, 0755, share_fill("slurm/on-loopback", pairs));
    }
}

/* Returns the authorized_keys of the agent's sshd. The head admits every member, and a member
 * admits the head. */
static char *authorized_members(const Machine *machine)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < machine->members->len; i++) {
        const Member *member = machine->members->pdata[i];
        g_autofree char *line =
            render_authorized_key(machine, member->key, i ? "member" : "head", member->name, 0);
        if ((i > 0) == machine->is_head)
            g_string_append(text, line);
    }
    return g_string_free(text, FALSE);
}

void render_services(GPtrArray *files, const Machine *machine)
{
    for (Service service = 0; service < SERVICE_COUNT; service++)
        if (service_info(service)->is_installed_on(machine))
            add_service(files, service, machine);
    const char *const *pairs = WORDS("ROOT", machine->root);
    render_add(files, STATE_SERVICES "/sampler/repeat", 0755, share_fill("service/repeat", NULL));
    if (machine->platform->has_other_users) {
        render_add(files, STATE_ETC "/sshd_config", 0644, share_fill("sshd_config", pairs));
        render_add(files, STATE_ETC "/login_config", 0644, share_fill("login/sshd_config", NULL));
        render_add(files, STATE_SERVICES "/monitor/rounds", 0755,
                   share_fill("service/rounds", NULL));
        render_add(files, STATE_SERVICES "/monitor/repeat", 0755,
                   share_fill("service/repeat", NULL));
        render_add(files, STATE_AGENT_MEMBERS, 0644, authorized_members(machine));
    }
    if (machine->is_head && machine->platform->sends_mail)
        render_add(files, STATE_ETC "/mail", 0755, share_fill("slurm/mail", pairs));
    if (machine->is_head)
        render_add(files, STATE_ETC "/mariadb.cnf", 0644, share_fill("mariadb.cnf", pairs));
    if (machine->loopback_only && !machine->name_is_loopback)
        add_loopback_commands(files, machine);
}
