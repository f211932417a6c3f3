/* This module finds this machine's failing disks, and its degraded RAID arrays and pools.
 *
 * Each function returns an object with a lasting name for each faulty disk, array or pool. Its
 * value is {subject, fault, remedy}, where the fault continues a sentence that starts with the
 * subject. It is null for a disk that could not be asked. A function returns NULL if it could not
 * look at all, and an empty object if the machine has nothing of the kind. */
#pragma once

#include "lib/base/json_objects.h"

/* Returns TRUE if the machine has a kind of disk that can have SMART. */
gboolean disk_faults_has_smart_disks(void);

/* This asks smartctl, and wakes no disk that sleeps. It needs root. */
json_t *disk_faults_of_disks(void);
json_t *disk_faults_of_md(void);
json_t *disk_faults_of_zfs(void);
json_t *disk_faults_of_btrfs(void);

/* Adds to FAULTS what smartctl's JSON ANSWER, which may be NULL, says of the disk DEVICE. */
void disk_faults_read_smart(json_t *faults, const char *device, const json_t *answer);

/* These read the text of /proc/mdstat, and what `zpool list -H -o name,health` prints. */
json_t *disk_faults_read_mdstat(const char *text);
json_t *disk_faults_read_zpools(const char *text);
