#include "daemon/accountd/mail_compose.h"

#include "feature/portal/portal.h"
#include "lib/base/share.h"
#include "lib/mail/mail.h"
#include "lib/render/sshd_conf.h"
#include "lib/users/names_and_ids.h"

#include <string.h>

char *mail_compose_ssh_command(const AccountdCall *call, const char *user)
{
    g_autofree char *port =
        call->site->login.port ? g_strdup_printf(" -p %u", call->site->login.port) : g_strdup("");
    return g_strdup_printf("ssh%s %s@%s", port, user,
                           render_login_address(call->site, call->instance->machine));
}

char *mail_compose_register_command(const AccountdCall *call)
{
    return call->site->sign_up ? mail_compose_ssh_command(call, NAMES_SIGN_UP)
                               : g_strdup("tarn register");
}

/* Returns the file that the message NAME adds if the site has a portal, or NULL. */
static const char *postscript_of(const char *name)
{
    if (g_str_has_prefix(name, "welcome-"))
        return "mail/portal-invitation.txt";
    return g_strv_contains(WORDS("welcome", "known"), name) ? "mail/portal.txt" : NULL;
}

/* Returns the value of @LINK@ for the message NAME: a paragraph with the portal's page for it. */
static char *make_link(const char *url, const char *name, const char *const *pairs)
{
    /* A row has the message, its page, and the key whose value follows that. */
    static const char *const pages[][3] = {
        {"cancelled", "projects"},
        {"decided", "requests/", "ID"},
        {"ending", "requests?kind=help"},
        {"ending-leader", "projects/", "PROJECT"},
        {"endpoint-failing", "endpoints"},
        {"factor-removed", "account"},
        {"idle", "jobs/", "JOB"},
        {"job", "jobs/", "JOB"},
        {"limit", "limits"},
        {"purge", "storage"},
        {"purged", "storage"},
        {"quota", "storage"},
        {"reply", "requests/", "ID"},
        {"reply-to-newcomer", "signup/", "TOKEN"},
        {"request", "requests/", "ID"},
        {"revoked", "projects"},
        {"stranded", "jobs"},
        {"ticket", "requests/", "ID"},
    };
    for (guint i = 0; url && i < G_N_ELEMENTS(pages); i++) {
        if (!g_str_equal(pages[i][0], name))
            continue;
        const char *value = "";
        for (; pages[i][2] && *pairs; pairs += 2)
            value = g_str_equal(*pairs, pages[i][2]) ? pairs[1] : value;
        g_autofree char *escaped = g_uri_escape_string(value, NULL, FALSE);
        return g_strdup_printf("In your browser: %s/%s%s\n\n", url, pages[i][1], escaped);
    }
    return g_strdup("");
}

void mail_compose_write(AccountdCall *call, const char *to, const char *name,
                        const char *const *pairs)
{
    if (!*to)
        return;
    g_autofree char *file = g_strdup_printf("mail/%s.txt", name);
    g_autofree char *command = mail_compose_register_command(call);
    g_autoptr(GPtrArray) all = words_new();
    g_autofree char *url = portal_url(call->site, call->instance->machine);
    words_extend(all, WORDS("CLUSTER", call->site->name, "REGISTER", command, "PORTAL", url));
    words_extend(all, pairs);
    g_autofree char *link =
        make_link(call->instance->machine->portal_port ? url : NULL, name, pairs);
    words_extend(all, WORDS("LINK", link));
    g_autoptr(GString) message = g_string_new(NULL);
    share_append(message, file, words_of(all));
    if (call->instance->machine->portal_port && postscript_of(name))
        share_append(message, postscript_of(name), words_of(all));
    char *text = message->str;
    char *end = strchr(text, '\n');
    *end = '\0';
    store_run(call->store,
              "INSERT INTO outbox (recipient, subject, body, created) VALUES (?, ?, ltrim(?, "
              "char(10)), ?)",
              TEXT(to), TEXT(text), TEXT(end + 1), NUMBER(call->now));
}

void mail_compose_to_administrators(AccountdCall *call, const char *name, const char *const *pairs)
{
    const MailPolicy *mail = &call->site->mail;
    for (const char *const *address = words_of(mail->administrators); *address; address++)
        mail_compose_write(call, *address, name, pairs);
    if (mail->webhook || !mail->administrators->len)
        mail_compose_write(call, mail->webhook ? MAIL_WEBHOOK : MAIL_LOCAL, name, pairs);
}
