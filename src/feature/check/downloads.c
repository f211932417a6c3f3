/* This rule finds downloads that the site's nodes cannot make. */
#include "feature/check/rules.h"
#include "lib/base/reader.h"
#include "lib/base/text.h"
#include "lib/base/words.h"
#include "lib/site/domains.h"

#include <string.h>

#define HTTPS_PORT 443

/* These are the hosts that commands contact when they are given no URL. Each pattern is matched
 * against the command's words, joined by blanks. */
static const struct {
    const char *pattern;
    const char *unless;
    const char *host;
    const char *set;
} default_hosts[] = {
    {"^(\\S*python[\\d.]* -m |uv )?pip[\\d.]* (-\\S+ )*(install|download) ",
     " (--no-index|-f|--find-links|-i|--index-url)\\b|install( "
     "(-\\S+|[./\x01\x02]\\S*|\\S+\\.whl))*\\z",
     "pypi.org", "pypi"},
    {"^(conda|mamba|micromamba) (env )?(install|create|update) ", " --(offline|clone|use-local)\\b",
     "conda.anaconda.org", "conda-forge"},
    {"^(huggingface-cli|hf) (download|upload|login) ", "\\z.", "huggingface.co", "huggingface"},
    {"^(apptainer|singularity) .* docker://[^./]+(/|:| |\\z)", "\\z.", "registry-1.docker.io",
     "docker-hub"},
    {"^gdown ", "\\z.", "drive.google.com", NULL},
    {"^kaggle \\w+ download", "\\z.", "www.kaggle.com", NULL},
};

gboolean rules_may_reach(CheckContext *check_context, const char *host, guint port)
{
    if (site_find_machine(check_context->site, host))
        return TRUE;
    if (check_context->site->internet != INTERNET_ALLOW_LIST)
        return FALSE;
    for (const char *const *rule = words_of(check_context->site->allowed); *rule; rule++)
        if (domains_cover(*rule, host, port))
            return TRUE;
    const json_t *rules =
        json_object_get(check_context_ask_accountd(check_context, "net list"), "rules");
    for (size_t i = 0; i < json_array_size(rules); i++)
        if (domains_cover(object_text(json_array_get(rules, i), "domain"), host, port))
            return TRUE;
    return FALSE;
}

/* Returns the first host that COMMAND names in a URL. Addresses and names without a dot are
 * skipped, since they may be inside the site. */
static char *find_host(const Command *command, guint *port)
{
    gboolean takes_bare = command_is(command, "wget|curl");
    for (const char *const *word = words_of(command->words); *word; word++) {
        const char *start = strstr(*word, "://");
        if (start && text_matches(*word, "^(git\\+)?(https?|ftp|docker|oras|git|ssh)://"))
            start += strlen("://");
        else if (text_matches(*word, "^git@[\\w.-]+:") ||
                 (takes_bare && g_str_has_prefix(*word, "www.")))
            start = *word;
        else
            continue;
        gsize length = strcspn(start, "/?#");
        const char *at = memchr(start, '@', length);
        start = at ? at + 1 : start;
        length = strcspn(start, ":/?#");
        char *host = g_ascii_strdown(start, (gssize)length);
        *port = start[length] == ':' ? g_ascii_strtoull(start + length + 1, NULL, 10) : HTTPS_PORT;
        *port = *port ? *port : 22;
        if (text_matches(host, "^([a-z0-9-]+\\.)+[a-z]{2,}\\z"))
            return host;
        g_free(host);
    }
    return NULL;
}

static void check_command(Check *check, const Command *command, guint from)
{
    g_autoptr(GPtrArray) words = words_new();
    words_extend(words, words_of(command->words) + from);
    Command own = {.words = words};
    g_autofree char *rest = words->len ? g_strjoinv(" ", (char **)words_of(words) + 1) : NULL;
    g_autofree char *line = g_strconcat(command_name(&own), " ", rest, NULL);
    guint port = HTTPS_PORT;
    g_autofree char *host =
        text_matches(
            line,
            "^(wget|curl|aria2c|svn|apptainer|singularity|git (-\\S+ )*(clone|fetch|pull|push)|"
            "(\\S*python[\\d.]* -m )?pip[\\d.]*) ")
            ? find_host(&own, &port)
            : NULL;
    const char *set = NULL;
    for (guint i = 0; !host && i < G_N_ELEMENTS(default_hosts); i++) {
        if (text_matches(line, default_hosts[i].pattern) &&
            !text_matches(line, default_hosts[i].unless)) {
            host = g_strdup(default_hosts[i].host);
            set = default_hosts[i].set;
            port = HTTPS_PORT;
        }
    }
    if (!host || rules_may_reach(check->check_context, host, port))
        return;
    g_autofree char *request =
        g_strdup_printf(READER_ENDING(", or ask for it ", "with: tarn net request %s --reason TEXT",
                                      "on the page Requests"),
                        set ? set : host);
    gboolean is_listed = check->check_context->site->internet == INTERNET_ALLOW_LIST;
    check_findings_add(
        check->findings, SEVERITY_WARNING, "network", command->line,
        "%s needs %s, and jobs here have no internet%s\ndownload on a login machine before you "
        "submit%s",
        command_name(&own), host, is_listed ? " but for approved domains" : "",
        is_listed ? request : "");
}

void rules_check_downloads(Check *check, const Body *body)
{
    if (check->check_context->site->internet == INTERNET_OPEN ||
        !check->check_context->machine->platform->manages_host ||
        body_assigns(body, "(?i)^(PIP_(NO_INDEX|INDEX|FIND|CONFIG)|HF_HUB_OFFLINE|CONDA_OFFLINE)"))
        return;
    for (guint i = 0; i < body->commands->len && check->findings->len < CHECK_FINDINGS_MAX / 2;
         i++) {
        const Command *command = body->commands->pdata[i];
        int at = command_severity(command) ? rules_find_program(command) : -1;
        if (at >= 0 && !command_is_inert(command))
            check_command(check, command, at);
    }
}
