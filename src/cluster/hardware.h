/* This machine's hardware, as far as the caller may use it. */
#pragma once

#include "gpu/inventory.h"
#include "site/site.h"

typedef struct {
    char *name; /* the host name, made fit to be a node's */
    char *architecture;
    guint sockets;
    guint cores;
    guint threads_per_core;
    gboolean is_regular; /* all of the machine, with equal cores: what Slurm needs to bind jobs */
    guint64 memory;
    GpuInventory gpus;
} Hardware;

Hardware *hardware_probe(void);
void hardware_free(Hardware *hardware);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hardware, hardware_free)

/* A site file for a cluster called NAME, of this machine alone. */
char *hardware_describe(const Hardware *hardware, const char *name);

/* Takes from GROUP what this machine does not have, and says so in NOTES. */
void hardware_fit(const Hardware *hardware, NodeGroup *group, GPtrArray *notes);
