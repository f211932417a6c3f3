/* The list of what a copy could not keep. A copy goes on past each loss, and its caller then names
 * the losses and fails. */
#pragma once

#include <glib.h>

/* Starts as {0}. Its memory is bounded: past LOSSES_NAMED, losses are only counted. */
typedef struct {
    guint64 count;
    GPtrArray *lines; /* words; NULL until the first loss */
} Losses;

#define LOSSES_NAMED 10000
#define LOSSES_SHOWN 20 /* enough for a terminal or a mail */

void losses_clear(Losses *losses);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Losses, losses_clear)

/* Adds "PATH: REASON". PATH may be any bytes. */
void losses_add(Losses *losses, const char *path, const char *reason);

/* Adds "PATH: cannot VERB" with the text of errno. */
void losses_add_errno(Losses *losses, const char *path, const char *verb);

/* Adds a line that names its file already. */
void losses_add_line(Losses *losses, const char *line);

void losses_merge(Losses *losses, const Losses *more);

/* The first MOST losses, each on an indented line, and then the number of the others. */
char *losses_describe(const Losses *losses, guint most);
