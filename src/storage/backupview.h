/* The view of an area that restic backs up. restic reads by paths, as root, while users rename. So
 * it runs in a mount namespace in which the area is read-only, no link is followed, and reading
 * does not count as a use. Mounts below the area are part of the view, and a home that is a link
 * appears as the directory that it leads to. */
#pragma once

#include "site/site.h"
#include "storage/losses.h"

typedef struct {
    char *path;       /* the area's, without links */
    GPtrArray *links; /* of LinkedDirectory */
} BackupView;

/* Adds to LEFT_OUT each person's or project's directory that the view cannot have. */
BackupView *backupview_new(const StorageArea *area, Losses *left_out);
void backupview_free(BackupView *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BackupView, backupview_free)

/* For a child process: makes VIEW its working directory. FALSE sets errno. */
gboolean backupview_enter(const BackupView *view);
