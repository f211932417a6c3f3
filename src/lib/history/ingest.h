/* This module stores what a machine delivers. A delivery is
 *
 *   {node, samples: [SAMPLE]}
 *
 * and one from a spool also has "sent", the machine's time, by which the samples are moved to the
 * head's clock; "spool", the spool's id; "after", the serial number before that of its first
 * sample; and "oldest", that of the oldest sample which the machine still has.
 *
 * A sample has "at", and the "seconds" before that for which its figures stand. The rest is
 * optional:
 *
 *   shift     by how much the machine's clock has jumped since the sample was taken
 *   serial, stand_in, and the node's figures
 *   gpus      [{index, type, FIGURES}]
 *   disks     {PATH: {FIGURES}}
 *   areas     {NAME: {FIGURES}}
 *   cluster   {FIGURES}
 *   events    [{at, gpu, kind, text}]
 *   jobs      [{job, user, gpu, from, until, running, shared}]
 *   out       all that is out of service now; see outages.h
 *   outages   [{node, gpu, from, until, reason, gpus}], which have ended */
#pragma once

#include "lib/history/history_file.h"

/* Returns {serial}, which is the last of the spool that the history has. If that is less than
 * "after", as it is after a restore, nothing was stored, and the machine should go back. */
json_t *ingest_delivery(History *history, const json_t *delivery, GError **error);
