/* These functions write the sections of a report's page. They are private to this folder. */
#pragma once

#include "feature/report/svg_chart.h"

/* sections_hardware.c */
void sections_write_capacity(const Page *page);
void sections_write_outages(const Page *page);
void sections_write_energy(const Page *page);
void sections_write_storage(const Page *page);

/* sections_jobs.c */
void sections_write_busy(const Page *page);
void sections_write_waits(const Page *page);
void sections_write_holders(const Page *page);
void sections_write_months(const Page *page);
void sections_write_waste(const Page *page);
