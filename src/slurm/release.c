#include "slurm/release.h"

#include "base/files.h"
#include "base/run.h"
#include "base/runtime.h"
#include "base/words.h"

#include <string.h>

/* From SLURM_MIN_PROTOCOL_VERSION: two releases back, and three from 24.11 on. */
static const struct {
    const char *name;
    const char *oldest;
} releases[] = {
    {"22.05", "20.11"}, {"23.02", "21.08"}, {"23.11", "22.05"}, {"24.05", "23.02"},
    {"24.11", "23.02"}, {"25.05", "23.11"}, {"25.11", "24.05"},
};

char *release_find(const char *text)
{
    g_autoptr(GRegex) pattern = g_regex_new("\\b\\d\\d\\.\\d\\d(?=\\.\\d)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(pattern, text, 0, &match) ? g_match_info_fetch(match, 0) : NULL;
}

char *release_installed(void)
{
    g_autofree char *carried = runtime_file("share/slurm-version");
    if (carried) {
        g_autofree char *version = files_peek(carried);
        return version ? release_find(version) : NULL;
    }
    /* Without a configuration, a command asks DNS for one, even to print its version. */
    g_auto(GStrv) env = g_environ_setenv(g_get_environ(), "SLURM_CONF", "/dev/stdin", TRUE);
    Run run = {.argv = WORDS("sinfo", "--version"),
               .env = env,
               .input = "ClusterName=none\nSlurmctldHost=localhost\n"};
    g_autofree char *printed = NULL;
    return run_to_end(&run, &printed, NULL) ? release_find(printed) : NULL;
}

gboolean release_accepts(const char *own, const char *other)
{
    for (guint i = 0; i < G_N_ELEMENTS(releases); i++)
        if (g_str_equal(releases[i].name, own))
            return strcmp(other, releases[i].oldest) >= 0 && strcmp(other, own) <= 0;
    return g_str_equal(own, other);
}

const char *release_step(const char *from, const char *to)
{
    for (guint i = G_N_ELEMENTS(releases); i-- > 0;) {
        const char *name = releases[i].name;
        if (strcmp(name, from) > 0 && strcmp(name, to) <= 0 && release_accepts(name, from))
            return name;
    }
    return NULL;
}

void release_check_member(const char *head, const char *own, GPtrArray *faults)
{
    if (head && *head && own && *own && !release_accepts(head, own))
        faults_add(faults, "release",
                   strcmp(own, head) > 0
                       ? "no machine's Slurm may be newer than the head's: upgrade the head first, "
                         "or give this machine the head's distribution"
                       : "upgrade this machine to the head's distribution",
                   "this machine's Slurm %s cannot work with the head's %s", own, head);
}
