/* This module deals with the tables of recurring jobs that people keep with scrontab. Each entry of
 * a table is one job, which Slurm puts back in the queue after each run. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* The job filter puts this in the AdminComment of an entry's job. */
#define CRONTABS_NOTE " cron:1"

/* Returns the schedule of the job ID, such as "0 3 * * *", or NULL if it is no entry of a table. */
char *crontabs_schedule_of(char **env, const char *id);

/* Slurm lets nobody change an entry's job. So this submits anew the table of each user who has such
 * a job among NUMBERS, which takes its entries through the job filter again. An entry that is now
 * refused becomes disabled, and the object DISABLED gets its lines under its owner's name. The
 * caller must be root. */
void crontabs_renew(char **env, const GPtrArray *numbers, json_t *disabled);

/* Returns USER's table, with "#DISABLED: " before each line of a disabled entry, or NULL. */
char *crontabs_read(char **env, const char *user);

/* Returns TABLE with the lines FIRST to LAST disabled. Its lines count from 1. */
char *crontabs_disable_lines(const char *table, guint first, guint last);
