/* seff and sq are also the names of other programs, such as Slurm's own seff, a site's script or
 * Sequoia's sq. This module lets those come first, wherever they are on the PATH. */
#pragma once

/* Replaces this process with the first other program called NAME, if there is one. */
void namesakes_defer(const char *name, char **argv);
