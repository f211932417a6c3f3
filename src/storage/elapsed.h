/* Time as the purge counts it: without what the clock skipped, or the head was off for. */
#pragma once

#include "base/object.h"

/* A record is an object with the last reading of the clocks, and the "gaps": pairs of moments. It
 * starts empty. */
typedef struct {
    gint64 wall;      /* seconds since the epoch */
    gint64 uptime;    /* seconds since the boot, which nobody can set */
    const char *boot; /* tells boots apart */
} Reading;

/* A smaller step of the clock is taken for a correction. */
#define ELAPSED_SLACK 3600

void elapsed_note(json_t *record, Reading reading);

/* The same with this machine's clocks. */
void elapsed_note_now(json_t *record);

/* The seconds from THEN to NOW that count; negative if THEN is later. RECORD may be NULL. */
gint64 elapsed_between(const json_t *record, gint64 then, gint64 now);
