#include "site/extras.h"

void extras_read(G_GNUC_UNUSED Site *site, const Value *value, Findings *findings)
{
    g_auto(Section) section = section_open(value, "'slurm'", findings);
}
