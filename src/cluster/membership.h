/* This module keeps the head's list of members. Machines that join, or that have changed, are
 * queued as arrivals until the next reconcile, so that many at once cost one round of changes. */
#pragma once

#include "lib/state/instance.h"

/* Returns what this machine reports of itself as a member: its processors, GPUs, addresses, keys
 * and sudoers. The GPUs are left out while their driver does not work. */
json_t *membership_describe_self(const Instance *instance, const Site *site);

/* Runs on a member. Returns TRUE if its GPUs are not what the head's bundle says of them. */
gboolean membership_has_unreported_gpus(const Instance *instance, const Site *site);

/* Returns KNOWN's new entry if REPORT, which came from ADDRESS, changes it, and otherwise NULL.
 * REPORT is from membership_describe_self(). */
json_t *membership_find_changes(const Member *known, const json_t *report, const char *address);

/* Queues MEMBER as an arrival. MEMBER is as member_to_json() makes it. The caller needs no lock. */
gboolean membership_announce(const Instance *instance, const json_t *member, GError **error);

/* Queues what REPORT changes of KNOWN, in place of what that machine reported before. The caller
 * needs no lock. */
gboolean membership_note_report(const Instance *instance, const Member *known, const json_t *report,
                                const char *address, GError **error);

gboolean membership_has_arrival(const Instance *instance, const char *name);

/* Returns FALSE if there are arrivals, or if the head's own entry is out of date. */
gboolean membership_is_current(const Instance *instance, const Site *site);

/* Brings the head's own entry up to date, and takes in the arrivals, which go into the object TAKEN
 * by name. */
gboolean membership_update(Instance *instance, const Site *site, json_t *taken, GError **error);

/* Removes the arrivals in TAKEN from the queue, but not newer ones of the same machines. Call this
 * once the machine's record is saved. */
void membership_forget_arrivals(const Instance *instance, json_t *taken);

/* Fails if SITE lacks a machine that has joined. */
gboolean membership_check_site(const Machine *machine, const Site *site, GError **error);
