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

#define SIGN_IN                                                                                    \
    "You can work in your browser. If you have no password, this page mails you a link:\n "
#define INVITATION "To work in your browser, choose a password within @DAYS@ days:\n "

/* A row has a message, its page in the portal, the key whose value follows that, and the words
 * before the link if they are not the usual ones. */
static const char *const pages[][4] = {
    {"alert", "admin"},
    {"cancelled", "projects"},
    {"decided", "requests/", "ID"},
    {"ending", "requests?kind=help"},
    {"ending-leader", "projects/", "PROJECT"},
    {"endpoint-failing", "endpoints"},
    {"factor-removed", "account"},
    {"given", "files"},
    {"handover-failed", "admin?show=Leaving"},
    {"idle", "jobs/", "JOB"},
    {"job", "jobs/", "JOB"},
    {"known", "projects", NULL, SIGN_IN},
    {"limit", "limits"},
    {"loss", "jobs"},
    {"purge", "storage"},
    {"purge-held", "admin?show=People"},
    {"purged", "storage"},
    {"quota", "storage"},
    {"reply", "requests/", "ID"},
    {"reply-to-newcomer", "signup/", "TOKEN"},
    {"request", "requests/", "ID"},
    {"restored", "jobs"},
    {"revoked", "projects"},
    {"stranded", "jobs"},
    {"ticket", "requests/", "ID"},
    {"welcome", "", NULL, SIGN_IN},
    {"welcome-keyless", "signup/", "TOKEN", INVITATION},
    {"welcome-token", "signup/", "TOKEN", INVITATION},
};

/* Returns the value of @LINK@ for the message NAME: a paragraph with the portal's page for it. */
static char *make_link(const char *url, const char *name, const char *const *pairs)
{
    for (guint i = 0; url && i < G_N_ELEMENTS(pages); i++) {
        if (!g_str_equal(pages[i][0], name))
            continue;
        g_autoptr(GString) opening = g_string_new(pages[i][3] ? pages[i][3] : "In your browser:");
        const char *value = "";
        for (; *pairs; pairs += 2) {
            if (g_strcmp0(*pairs, pages[i][2]) == 0)
                value = pairs[1];
            if (g_str_equal(*pairs, "DAYS"))
                g_string_replace(opening, "@DAYS@", pairs[1], 1);
        }
        g_autofree char *escaped = g_uri_escape_string(value, NULL, FALSE);
        return g_strdup_printf("%s %s/%s%s\n\n", opening->str, url, pages[i][1], escaped);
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
