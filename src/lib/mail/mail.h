/* Sends one message by mail or to the webhook. This needs no store and writes no file. */
#pragma once

#include "lib/base/json_objects.h"
#include "lib/state/instance.h"

/* This recipient stands for the site's webhook. */
#define MAIL_WEBHOOK "webhook"
/* Only the machine's own sendmail can reach this recipient. */
#define MAIL_LOCAL "root"

/* Returns the site's mail settings as {cluster, from, relay, port, tls, user, password_file,
 * administrators}, without the secrets. The array "administrators" lists everyone who hears of a
 * failure, and may hold MAIL_WEBHOOK and MAIL_LOCAL. */
json_t *mail_settings(const Site *site);

/* Returns TRUE if the relay needs a password, and the instance has no copy of it. */
gboolean mail_lacks_password(const Instance *instance, const json_t *settings);

/* Sends MESSAGE, which is {id, created, recipient, subject, body}. A mail may also have an HTML
 * page as its "attachment", with an "attachment_name" that needs no quoting. The relay's password
 * and the webhook's URL are read from the instance's STATE_MAIL_PASSWORD and STATE_WEBHOOK. */
gboolean mail_send(const Instance *instance, const json_t *settings, const json_t *message,
                   GError **error);
