#include "lib/service/services.h"

static gboolean has_portal(const Machine *machine)
{
    return machine->portal_port != 0;
}

static gboolean has_proxy(const Machine *machine)
{
    return machine->has_proxy;
}

static gboolean shares_one_host(const Machine *machine)
{
    return machine->platform->shares_one_host;
}

/* In a personal cluster, accountd serves only the portal. */
static gboolean needs_accountd(const Machine *machine)
{
    return machine_is_shared(machine) ? machine->is_head : has_portal(machine);
}

static const ServiceInfo services[SERVICE_COUNT] = {
    [SERVICE_DISK_RESERVE] = {.name = "disk-reserve",
                              .role = "the reserve of space on the head's disk",
                              .group = SERVICE_GROUP_BACKGROUND,
                              .is_installed_on = machine_is_shared_head,
                              .flags = SERVICE_STARTS_WITH_S6 | SERVICE_KEEPS_NO_LOG,
                              .user = USER_SLURM},
    [SERVICE_MUNGED] = {.name = "munged",
                        .role = "Slurm's authentication",
                        .group = SERVICE_GROUP_SLURM,
                        .is_installed_on = machine_is_any,
                        .flags = SERVICE_STOPS_FOR_UPGRADE | SERVICE_READS_MUNGE_KEY |
                                 SERVICE_LOGS_NO_TIME,
                        .user = USER_MUNGE,
                        .socket = STATE_MUNGE_SOCKET},
    [SERVICE_MARIADB] = {.name = "mariadb",
                         .role = "the accounting's database",
                         .group = SERVICE_GROUP_SLURM,
                         .is_installed_on = machine_is_head,
                         .flags = SERVICE_HOLDS_SLURM_STATE | SERVICE_CONVERTS_DATABASE,
                         .socket = STATE_DATABASE_SOCKET,
                         .config = STATE_ETC "/mariadb.cnf"},
    [SERVICE_SLURMDBD] = {.name = "slurmdbd",
                          .role = "Slurm's accounting",
                          .group = SERVICE_GROUP_SLURM,
                          .is_installed_on = machine_is_head,
                          .flags = SERVICE_LOGS_NO_TIME | SERVICE_STOPS_FOR_UPGRADE |
                                   SERVICE_HOLDS_SLURM_STATE | SERVICE_CONVERTS_DATABASE,
                          .user = USER_SLURM,
                          .config = STATE_ETC "/slurmdbd.conf"},
    [SERVICE_SLURMCTLD] = {.name = "slurmctld",
                           .role = "Slurm's controller",
                           .group = SERVICE_GROUP_SLURM,
                           .is_installed_on = machine_is_head,
                           .flags = SERVICE_LOGS_NO_TIME | SERVICE_STOPS_FOR_UPGRADE |
                                    SERVICE_HOLDS_SLURM_STATE | SERVICE_READS_SLURM_FILES,
                           .user = USER_SLURM},
    [SERVICE_SLURMD] = {.name = "slurmd",
                        .role = "Slurm's daemon on a node",
                        .group = SERVICE_GROUP_SLURM,
                        .is_installed_on = machine_is_node,
                        .flags = SERVICE_LOGS_NO_TIME | SERVICE_STOPS_FOR_UPGRADE |
                                 SERVICE_READS_SLURM_FILES | SERVICE_READS_MUNGE_KEY},
    [SERVICE_GPU_METER] =
        {
            .name = "gpu-meter",
            .role = "the measurement of jobs' use of GPUs",
            .group = SERVICE_GROUP_BACKGROUND,
            .is_installed_on = machine_is_node,
        },
    [SERVICE_AGENT] = {.name = "agent",
                       .role = "the service that other machines call",
                       .group = SERVICE_GROUP_CONTROL,
                       .is_installed_on = machine_is_shared,
                       .socket = STATE_AGENT_SOCKET},
    [SERVICE_ACCOUNTD] = {.name = "accountd",
                          .role = "the store of people and projects",
                          .group = SERVICE_GROUP_CONTROL,
                          .is_installed_on = needs_accountd,
                          .flags = SERVICE_STOPS_FOR_UPGRADE,
                          .user = USER_ACCOUNTD,
                          .socket = STATE_ACCOUNTD_SOCKET},
    [SERVICE_RELAY] = {.name = "relay",
                       .role = "the relay of users' requests to the head",
                       .group = SERVICE_GROUP_CONTROL,
                       .is_installed_on = machine_is_member,
                       .flags = SERVICE_STOPS_FOR_UPGRADE,
                       .user = USER_ACCOUNTD,
                       .socket = STATE_ACCOUNTD_SOCKET},
    [SERVICE_STORAGED] = {.name = "storaged",
                          .role = "the service for quotas, restores and portal sessions",
                          .group = SERVICE_GROUP_CONTROL,
                          .is_installed_on = machine_is_shared_head,
                          .flags = SERVICE_STOPS_FOR_UPGRADE,
                          .socket = STATE_STORAGED_SOCKET},
    [SERVICE_SSHD] = {.name = "sshd",
                      .role = "the sshd through which machines reach the agent",
                      .group = SERVICE_GROUP_CONTROL,
                      .is_installed_on = machine_is_shared,
                      .flags = SERVICE_STOPS_FOR_UPGRADE | SERVICE_LOGS_NO_TIME,
                      .user = USER_AGENT_SSHD,
                      .config = STATE_ETC "/sshd_config"},
    [SERVICE_LOGIN] = {.name = "login",
                       .role = "an emulated machine's sshd for logins",
                       .group = SERVICE_GROUP_CONTROL,
                       .is_installed_on = shares_one_host,
                       .flags = SERVICE_LOGS_NO_TIME,
                       .config = STATE_ETC "/login_config"},
    [SERVICE_PROXY] = {.name = "proxy",
                       .role = "the proxy through which jobs reach the internet",
                       .group = SERVICE_GROUP_CONTROL,
                       .is_installed_on = has_proxy,
                       .config = STATE_PROXY "/squid.conf"},
    [SERVICE_NODE_PROBE] =
        {
            .name = "node-probe",
            .role = "the probe that drains silent nodes",
            .group = SERVICE_GROUP_CONTROL,
            .is_installed_on = machine_is_shared_head,
        },
    [SERVICE_ALERTS] = {.name = "alerts",
                        .role = "the service that tells administrators of failures",
                        .group = SERVICE_GROUP_CONTROL,
                        .is_installed_on = machine_is_shared,
                        .flags = SERVICE_STARTS_WITH_S6},
    [SERVICE_SAMPLER] =
        {
            .name = "sampler",
            .role = "the sampling for the cluster's history",
            .group = SERVICE_GROUP_BACKGROUND,
            .is_installed_on = machine_is_any,
        },
    [SERVICE_MONITOR] = {.name = "monitor",
                         .role = "the periodic checks and repairs",
                         .group = SERVICE_GROUP_MONITOR,
                         .is_installed_on = machine_is_shared,
                         .flags = SERVICE_STARTS_WITH_S6},
    [SERVICE_PORTAL] = {.name = "portal",
                        .role = "the portal's server",
                        .group = SERVICE_GROUP_PORTAL,
                        .is_installed_on = has_portal,
                        .flags = SERVICE_STOPS_FOR_UPGRADE,
                        .user = USER_PORTAL,
                        .socket = (STATE_PORTAL_SOCKET),
                        .config = STATE_PORTAL "/site.yaml"},
    [SERVICE_NGINX] = {.name = "nginx",
                       .role = "the portal's web server",
                       .group = SERVICE_GROUP_PORTAL,
                       .is_installed_on = has_portal,
                       .flags = SERVICE_STOPS_FOR_UPGRADE,
                       .config = STATE_PORTAL "/nginx"},
};

const ServiceInfo *service_info(Service service)
{
    return &services[service];
}

const char *service_name(Service service)
{
    return services[service].name;
}

gboolean service_has(Service service, ServiceFlags flag)
{
    return (services[service].flags & flag) != 0;
}

gboolean service_exists(const char *name)
{
    for (Service service = 0; service < SERVICE_COUNT; service++)
        if (g_str_equal(services[service].name, name))
            return TRUE;
    return FALSE;
}

ServiceGroup service_group(Service service, const Machine *machine)
{
    if (service == SERVICE_ACCOUNTD && !machine_is_shared(machine))
        return SERVICE_GROUP_PORTAL;
    return services[service].group;
}

gboolean service_runs_on(Service service, const Machine *machine)
{
    return services[service].group != SERVICE_GROUP_BACKGROUND &&
           services[service].is_installed_on(machine);
}

guint service_port(Service service, const Machine *machine)
{
    const guint ports[SERVICE_COUNT] = {
        [SERVICE_SLURMDBD] = machine->accounting_port,
        [SERVICE_SLURMCTLD] = machine->controller_port,
        [SERVICE_SLURMD] = machine->node_port,
        [SERVICE_SSHD] = PORT_AGENT,
        [SERVICE_LOGIN] = PORT_LOGIN,
        [SERVICE_PROXY] = PORT_PROXY,
    };
    return ports[service];
}

gboolean service_reads(Service service, const char *path)
{
    for (Service owner = 0; owner < SERVICE_COUNT; owner++)
        if (services[owner].config && g_str_has_prefix(path, services[owner].config))
            return owner == service;
    if (service_has(service, SERVICE_READS_SLURM_FILES) && g_str_has_prefix(path, STATE_ETC))
        return TRUE;
    g_autofree char *script = g_build_filename(STATE_SERVICES, service_name(service), "run", NULL);
    return g_str_equal(path, script);
}
