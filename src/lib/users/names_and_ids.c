#include "lib/users/names_and_ids.h"

#include "lib/base/text.h"
#include "lib/base/words.h"

#include <string.h>

#define LOW_END 99999
#define HIGH_START 700000000
#define HIGH_END 700999999
#define PROPOSED_MAX 16

gboolean names_id_is_own(gint64 id)
{
    return (id >= NAMES_FIRST_ID && id <= LOW_END) || (id >= HIGH_START && id <= HIGH_END);
}

gint64 names_id_after(gint64 id)
{
    return id == LOW_END ? HIGH_START : id + 1;
}

const char *names_user_objection(const char *name)
{
    if (!text_matches(name, "^[a-z][a-z0-9_.-]{0,31}\\z"))
        return "a user name takes a letter, then up to 31 letters, digits or _ . -";
    /* Another machine, or a package that comes later, is likely to have accounts with these
     * names. */
    return text_matches(
               name,
               "^(root|all|none|nobody|daemon|bin|sys|mail|news|backup|sshd|slurm|munge|mysql|"
               "postgres|ceph|git|www-data|admin|ubuntu|debian|" NAMES_SIGN_UP
               "|tarn(-.*)?|systemd-.*)$")
               ? "it is kept for the system"
               : NULL;
}

const char *names_project_objection(const char *name)
{
    if (!text_matches(name, "^[a-z0-9][a-z0-9_-]{0,39}\\z"))
        return "it takes up to 40 letters, digits, _ or -, and starts with a letter or digit";
    return text_matches(name, "^(root|all|default|none)$") ? "it has a meaning of its own in Slurm"
                                                           : NULL;
}

gboolean names_group_is_reserved(const char *name)
{
    return text_matches(name, "^(root|sudo|admin|wheel|adm|shadow|disk|kmem|kvm|libvirt|docker|lxd|"
                              "incus.*|staff|users|video|render|slurm|munge|" NAMES_SIGN_UP
                              "|tarn(-.*)?|systemd-.*|project-.*|[0-9].*)$");
}

/* Appends the letters and digits of TEXT to NAME, which must start with a letter. */
static void append_plain(GString *name, const char *text)
{
    g_autofree char *ascii = g_str_to_ascii(text, "C");
    for (const char *c = ascii; *c && name->len < PROPOSED_MAX; c++)
        if (g_ascii_isalpha(*c) || (name->len && g_ascii_isdigit(*c)))
            g_string_append_c(name, g_ascii_tolower(*c));
}

char *names_propose(const char *full_name, const char *email)
{
    GString *name = g_string_new(NULL);
    g_autoptr(GPtrArray) parts = words_split(full_name, " ");
    if (parts->len > 1) {
        append_plain(name, parts->pdata[0]);
        g_string_truncate(name, 1);
    }
    if (parts->len)
        append_plain(name, parts->pdata[parts->len - 1]);
    if (name->len < 3) {
        g_autofree char *local = g_strndup(email, strcspn(email, "+@"));
        /* Some universities give their students a number as their address. */
        append_plain(g_string_assign(name, text_matches(local, "^\\d+\\z") ? "u" : ""), local);
    }
    return g_string_free(name->len ? name : g_string_assign(name, "user"), FALSE);
}
