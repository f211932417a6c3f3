#include "gate/letters.h"

#include "base/share.h"
#include "cluster/mail.h"
#include "cluster/portal.h"
#include "people/names.h"
#include "render/login.h"

#include <string.h>

char *letters_ssh_command(const Gate *gate, const char *user)
{
    g_autofree char *port =
        gate->site->login.port ? g_strdup_printf(" -p %u", gate->site->login.port) : g_strdup("");
    return g_strdup_printf("ssh%s %s@%s", port, user,
                           render_login_address(gate->site, gate->instance->target));
}

char *letters_register_command(const Gate *gate)
{
    return gate->site->sign_up ? letters_ssh_command(gate, NAMES_SIGN_UP)
                               : g_strdup("tarn register");
}

/* What a letter adds where there is a portal. */
static const char *postscript_of(const char *name)
{
    if (g_str_has_prefix(name, "welcome-"))
        return "mail/portal-invitation.txt";
    return g_strv_contains(WORDS("welcome", "known"), name) ? "mail/portal.txt" : NULL;
}

void letters_write(Gate *gate, const char *to, const char *name, const char *const *pairs)
{
    if (!*to)
        return;
    g_autofree char *file = g_strdup_printf("mail/%s.txt", name);
    g_autofree char *command = letters_register_command(gate);
    g_autoptr(GPtrArray) all = words_new();
    g_autofree char *url = portal_url(gate->site, gate->instance->target);
    words_extend(all, WORDS("CLUSTER", gate->site->name, "REGISTER", command, "PORTAL", url));
    words_extend(all, pairs);
    g_autoptr(GString) letter = g_string_new(NULL);
    share_append(letter, file, words_of(all));
    if (gate->instance->target->portal_port && postscript_of(name))
        share_append(letter, postscript_of(name), words_of(all));
    char *text = letter->str;
    char *end = strchr(text, '\n');
    *end = '\0';
    store_run(gate->store,
              "INSERT INTO outbox (recipient, subject, body, created) VALUES (?, ?, ltrim(?, "
              "char(10)), ?)",
              TEXT(to), TEXT(text), TEXT(end + 1), NUMBER(gate->now));
}

void letters_to_administrators(Gate *gate, const char *name, const char *const *pairs)
{
    const MailPolicy *mail = &gate->site->mail;
    for (const char *const *address = words_of(mail->administrators); *address; address++)
        letters_write(gate, *address, name, pairs);
    if (mail->webhook || !mail->administrators->len)
        letters_write(gate, mail->webhook ? MAIL_WEBHOOK : MAIL_LOCAL, name, pairs);
}
