/* This module compares the figures that a page states with the running cluster. A page's "figures"
 * are an array of {line, kind, text, arguments}. The text is what the reader sees, such as "4
 * hours", and share/guide/figures.sh measures each kind. */
#pragma once

#include "feature/guide/example_shell.h"

/* Returns what FIGURE is about, such as "the longest job in main". */
char *figures_describe(const json_t *figure);

/* Returns {state} for FIGURE, from the text that figures.sh has PRINTED for it. The state is
 * "passed", "failed" or "skipped", and the last two have a "reason". */
json_t *figures_judge(const json_t *figure, const char *printed);

/* Measures FIGURE in SHELL, and returns what figures_judge() does. A failure may also have the text
 * that was "printed". */
json_t *figures_check(ExampleShell *shell, const json_t *figure);
