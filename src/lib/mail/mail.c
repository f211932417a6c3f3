#include "lib/mail/mail.h"

#include "lib/base/error.h"
#include "lib/base/run.h"
#include "lib/base/system_files.h"
#include "lib/base/text.h"
#include "lib/base/words.h"

#include <string.h>

#define SEND_TIMEOUT 60
#define IMPLICIT_TLS_PORT 465
/* A character has up to 4 bytes. SMTP allows 998 bytes in a line, and 75 in an encoded word. */
#define LINE_CHARACTERS 240
#define WORD_CHARACTERS 11
#define BASE64_LINE 76

json_t *mail_settings(const Site *site)
{
    const MailPolicy *mail = &site->mail;
    const char *host = site->login.address ? site->login.address : g_get_host_name();
    g_autofree char *from = mail->from ? g_strdup(mail->from) : g_strconcat("tarn@", host, NULL);
    json_t *administrators = object_from_words(mail->administrators);
    if (mail->webhook || !mail->administrators->len)
        json_array_append_new(administrators,
                              json_string(mail->webhook ? MAIL_WEBHOOK : MAIL_LOCAL));
    return json_pack("{ss ss ss? si sb ss? ss? so}", "cluster", site->name, "from", from, "relay",
                     mail->relay, "port", mail->port, "tls", mail->tls, "user", mail->user,
                     "password_file", mail->password_file, "administrators", administrators);
}

static const char *advance(const char *text, guint characters)
{
    for (; characters && *text && *text != '\n'; characters--)
        text = g_utf8_next_char(text);
    return text;
}

static void append_subject(GString *message, const char *subject)
{
    g_string_append(message, "Subject:");
    if (text_matches(subject, "^[ -~]{1,900}\\z") && !strstr(subject, "=?")) {
        g_string_append_printf(message, " %s\n", subject);
        return;
    }
    for (const char *end; (end = advance(subject, WORD_CHARACTERS)) > subject; subject = end) {
        g_autofree char *word = g_base64_encode((const guchar *)subject, end - subject);
        g_string_append_printf(message, " =?UTF-8?B?%s?=\n", word);
    }
}

static void append_body(GString *message, const char *body)
{
    g_string_append(message,
                    "Content-Type: text/plain; charset=UTF-8\nContent-Transfer-Encoding: 8bit\n\n");
    for (const char *line = body, *end; *line; line = end + (*end == '\n')) {
        end = advance(line, LINE_CHARACTERS);
        g_string_append_printf(message, "%.*s\n", (int)(end - line), line);
    }
}

static void append_with_attachment(GString *message, const json_t *mail)
{
    g_autofree char *boundary = g_uuid_string_random();
    g_string_append_printf(message, "Content-Type: multipart/mixed; boundary=\"%s\"\n\n--%s\n",
                           boundary, boundary);
    append_body(message, object_text(mail, "body"));
    g_string_append_printf(message,
                           "\n--%s\nContent-Type: text/html; charset=UTF-8\n"
                           "Content-Disposition: attachment; filename=\"%s\"\n"
                           "Content-Transfer-Encoding: base64\n\n",
                           boundary, object_text(mail, "attachment_name"));
    const char *page = object_text(mail, "attachment");
    g_autofree char *encoded = g_base64_encode((const guchar *)page, strlen(page));
    for (gsize done = 0, length = strlen(encoded); done < length; done += BASE64_LINE)
        g_string_append_printf(message, "%.*s\n", BASE64_LINE, encoded + done);
    g_string_append_printf(message, "--%s--\n", boundary);
}

/* Returns the text of MAIL with its headers. */
static char *compose(const json_t *mail, const char *from)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(object_number(mail, "created"));
    g_autofree char *date = g_date_time_format(time, "%a, %d %b %Y %T +0000");
    GString *message = g_string_new(NULL);
    g_string_printf(message,
                    "From: %s\nTo: %s\nDate: %s\nMessage-ID: <%" G_GINT64_FORMAT
                    ".%" G_GINT64_FORMAT ".%s>\n",
                    from, object_text(mail, "recipient"), date, object_number(mail, "id"),
                    object_number(mail, "created"), from);
    append_subject(message, object_text(mail, "subject"));
    g_string_append(message, "Auto-Submitted: auto-generated\nMIME-Version: 1.0\n");
    if (*object_text(mail, "attachment"))
        append_with_attachment(message, mail);
    else
        append_body(message, object_text(mail, "body"));
    return g_string_free(message, FALSE);
}

static void add_relay(GPtrArray *argv, const Instance *instance, const json_t *settings)
{
    guint port = object_number(settings, "port");
    words_add(argv, "msmtp");
    words_add(argv, "--host=%s", object_text(settings, "relay"));
    words_add(argv, "--port=%u", port);
    words_add(argv, "--domain=%s", g_get_host_name());
    words_add(argv, "--tls=%s", object_flag(settings, "tls") ? "on" : "off");
    words_add(argv, "--tls-starttls=%s", port == IMPLICIT_TLS_PORT ? "off" : "on");
    if (!*object_text(settings, "user"))
        return;
    g_autofree char *path = instance_path(instance, STATE_MAIL_PASSWORD);
    g_autofree char *quoted = g_shell_quote(path);
    words_add(argv, "--auth=on");
    words_add(argv, "--user=%s", object_text(settings, "user"));
    words_add(argv, "--passwordeval=cat %s", quoted);
}

gboolean mail_lacks_password(const Instance *instance, const json_t *settings)
{
    return *object_text(settings, "user") && !instance_has(instance, STATE_MAIL_PASSWORD);
}

static gboolean send_mail(const Instance *instance, const json_t *settings, const json_t *mail,
                          GError **error)
{
    const char *from = object_text(settings, "from");
    const char *recipient = object_text(mail, "recipient");
    g_autoptr(GPtrArray) argv = words_new();
    g_autofree char *sendmail = system_files_program("sendmail");
    gboolean uses_relay = *object_text(settings, "relay") && !g_str_equal(recipient, MAIL_LOCAL);
    if (uses_relay && mail_lacks_password(instance, settings))
        return error_fail(
            error, "the head cannot read %s, which the site file names as 'mail.password_file'",
            object_text(settings, "password_file"));
    if (uses_relay)
        add_relay(argv, instance, settings);
    else
        words_extend(argv, WORDS(sendmail ? sendmail : "sendmail", "-i"));
    words_extend(argv, WORDS("-f", from, "--", recipient));
    g_autofree char *message = compose(mail, from);
    return run_to_end(&(Run){.argv = words_of(argv), .input = message, .timeout = SEND_TIMEOUT},
                      NULL, error);
}

/* Chat services show "text", and take <...> in it for markup. */
static gboolean call_webhook(const Instance *instance, const json_t *settings, const json_t *mail,
                             GError **error)
{
    if (!instance_has(instance, STATE_WEBHOOK))
        return error_fail(error,
                          "the site file's 'mail.webhook' gives no URL, nor a file that holds one");
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s\n%s", object_text(mail, "subject"), object_text(mail, "body"));
    g_string_replace(text, "&", "&amp;", 0);
    g_string_replace(text, "<", "&lt;", 0);
    g_string_replace(text, ">", "&gt;", 0);
    g_autoptr(json_t) message = json_pack(
        "{ss ss ss ss}", "cluster", object_text(settings, "cluster"), "subject",
        object_text(mail, "subject"), "body", object_text(mail, "body"), "text", text->str);
    g_autofree char *input = json_dumps(message, JSON_COMPACT);
    /* The URL is a secret, so it stays off the command line. */
    g_autofree char *url = instance_path(instance, STATE_WEBHOOK);
    Run run = {.argv = WORDS("curl", "--disable", "--silent", "--show-error", "--fail", "--globoff",
                             "--config", url, "--header", "Content-Type: application/json",
                             "--header", "Accept: application/json", "--data-binary", "@-"),
               .input = input,
               .timeout = SEND_TIMEOUT};
    if (run_to_end(&run, NULL, error))
        return TRUE;
    g_prefix_error(error, "the webhook did not take the message: ");
    return FALSE;
}

gboolean mail_send(const Instance *instance, const json_t *settings, const json_t *message,
                   GError **error)
{
    if (g_str_equal(object_text(message, "recipient"), MAIL_WEBHOOK))
        return call_webhook(instance, settings, message, error);
    return send_mail(instance, settings, message, error);
}
