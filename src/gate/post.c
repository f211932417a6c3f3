#include "gate/post.h"

#include "base/run.h"
#include "gate/letters.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#define SENDMAIL "/usr/sbin/sendmail"
#define SEND_TIMEOUT 60
#define FAILURES_IN_A_ROW 3
#define FIRST_PAUSE 30
#define LONGEST_PAUSE (4 * GATE_HOUR)
#define IMPLICIT_TLS_PORT 465
#define LINE_CHARACTERS 240 /* of up to 4 bytes, within SMTP's 998 */
#define WORD_CHARACTERS 11  /* the same, within an encoded word's 75 */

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

/* The message, with its headers, for a row of the outbox. */
static char *compose(const json_t *letter, const char *from)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(object_number(letter, "created"));
    g_autofree char *date = g_date_time_format(time, "%a, %d %b %Y %T +0000");
    GString *message = g_string_new(NULL);
    g_string_printf(message,
                    "From: %s\nTo: %s\nDate: %s\nMessage-ID: <%" G_GINT64_FORMAT
                    ".%" G_GINT64_FORMAT ".%s>\n",
                    from, object_text(letter, "recipient"), date, object_number(letter, "id"),
                    object_number(letter, "created"), from);
    append_subject(message, object_text(letter, "subject"));
    g_string_append(message,
                    "Auto-Submitted: auto-generated\nMIME-Version: 1.0\n"
                    "Content-Type: text/plain; charset=UTF-8\nContent-Transfer-Encoding: 8bit\n\n");
    for (const char *line = object_text(letter, "body"), *end; *line; line = end + (*end == '\n')) {
        end = advance(line, LINE_CHARACTERS);
        g_string_append_printf(message, "%.*s\n", (int)(end - line), line);
    }
    return g_string_free(message, FALSE);
}

static void add_relay(GPtrArray *argv, const Gate *gate)
{
    const MailPolicy *mail = &gate->site->mail;
    words_add(argv, "msmtp");
    words_add(argv, "--host=%s", mail->relay);
    words_add(argv, "--port=%u", mail->port);
    words_add(argv, "--domain=%s", g_get_host_name());
    words_add(argv, "--tls=%s", mail->tls ? "on" : "off");
    words_add(argv, "--tls-starttls=%s", mail->port == IMPLICIT_TLS_PORT ? "off" : "on");
    if (!mail->user)
        return;
    words_add(argv, "--auth=on");
    words_add(argv, "--user=%s", mail->user);
    words_add(argv, "--passwordeval=cat %s/" TARGET_MAIL_PASSWORD, gate->instance->target->root);
}

static gboolean send_mail(const Gate *gate, const json_t *letter, GError **error)
{
    const MailPolicy *mail = &gate->site->mail;
    g_autofree char *from =
        mail->from
            ? g_strdup(mail->from)
            : g_strconcat("tarn@",
                          gate->site->login.address ? gate->site->login.address : g_get_host_name(),
                          NULL);
    g_autoptr(GPtrArray) argv = words_new();
    if (mail->relay)
        add_relay(argv, gate);
    else
        words_extend(argv, WORDS(SENDMAIL, "-i"));
    words_extend(argv, WORDS("-f", from, "--", object_text(letter, "recipient")));
    g_autofree char *message = compose(letter, from);
    return run_to_end(&(Run){.argv = words_of(argv), .input = message, .timeout = SEND_TIMEOUT},
                      NULL, error);
}

/* Chat services show "text", and take <...> in it for markup. */
static gboolean call_webhook(const Gate *gate, const json_t *letter, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s\n%s", object_text(letter, "subject"), object_text(letter, "body"));
    g_string_replace(text, "&", "&amp;", 0);
    g_string_replace(text, "<", "&lt;", 0);
    g_string_replace(text, ">", "&gt;", 0);
    g_autoptr(json_t) message = json_pack("{ss ss ss ss}", "cluster", gate->site->name, "subject",
                                          object_text(letter, "subject"), "body",
                                          object_text(letter, "body"), "text", text->str);
    g_autofree char *input = json_dumps(message, JSON_COMPACT);
    /* The URL is a secret, so it stays off the command line. */
    g_autofree char *url = target_path(gate->instance->target, TARGET_WEBHOOK);
    Run run = {.argv = WORDS("curl", "--disable", "--silent", "--show-error", "--fail", "--globoff",
                             "--config", url, "--json", "@-"),
               .input = input,
               .timeout = SEND_TIMEOUT};
    return run_to_end(&run, NULL, error);
}

static const json_t *next_due(const Gate *gate)
{
    const MailPolicy *mail = &gate->site->mail;
    gboolean has_sendmail = !mail->relay && g_file_test(SENDMAIL, G_FILE_TEST_IS_EXECUTABLE);
    if (!mail->relay && !mail->webhook && !has_sendmail)
        return NULL;
    return store_row(gate->store,
                     "SELECT * FROM outbox WHERE next_try <= unixepoch() AND CASE recipient WHEN "
                     "'" LETTERS_WEBHOOK "' THEN ? WHEN '" LETTERS_LOCAL
                     "' THEN ? ELSE ? END ORDER BY next_try, id LIMIT 1",
                     NUMBER(mail->webhook != NULL), NUMBER(has_sendmail),
                     NUMBER(has_sendmail || mail->relay));
}

/* FALSE if it stays in the outbox. */
static gboolean deliver(const Gate *gate, json_t *row)
{
    g_autoptr(json_t) letter = json_incref(row);
    g_autoptr(GError) error = NULL;
    gint64 id = object_number(letter, "id");
    gboolean is_sent = g_str_equal(object_text(letter, "recipient"), LETTERS_WEBHOOK)
                           ? call_webhook(gate, letter, &error)
                           : send_mail(gate, letter, &error);
    g_autofree char *failure = is_sent ? NULL : g_utf8_make_valid(error->message, -1);
    store_begin(gate->store, TRUE);
    if (is_sent)
        store_run(gate->store, "DELETE FROM outbox WHERE id = ?", NUMBER(id));
    else
        store_run(gate->store,
                  "UPDATE outbox SET tries = tries + 1, failure = ?, next_try = unixepoch() + "
                  "min(? << min(tries, 20), ?) WHERE id = ?",
                  TEXT(failure), NUMBER(FIRST_PAUSE), NUMBER(LONGEST_PAUSE), NUMBER(id));
    return store_commit(gate->store, NULL) && is_sent;
}

void post_deliver(Gate *gate)
{
    g_autofree char *path = instance_path(gate->instance, TARGET_STORE);
    files_autoclose int lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    guint failures = 0;
    /* The lock is let go between messages, so none that came meanwhile is left behind. */
    while (failures < FAILURES_IN_A_ROW && next_due(gate) && flock(lock, LOCK_EX | LOCK_NB) == 0) {
        json_t *letter = (json_t *)next_due(gate);
        failures = !letter || deliver(gate, letter) ? 0 : failures + 1;
        flock(lock, LOCK_UN);
    }
}
