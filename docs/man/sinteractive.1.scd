sinteractive(1)

# NAME

sinteractive - open a shell on a cluster node

# SYNOPSIS

*sinteractive* [_OPTIONS_]

# DESCRIPTION

sinteractive starts an interactive job. It waits for the resources, and then opens
your shell on the job's first node. *srun*(1) works inside the shell. Leaving the shell ends the job.

It takes the options of *sbatch*(1) and its *SBATCH\_* variables. Options that
only mean something for a script, such as *--output*, are ignored with a note.
*--array*, *--wrap* and *--test-only* are refused.

# EXAMPLES

```
sinteractive --gres=gpu:1 --time=2:00:00
```

# SEE ALSO

*tarn*(1), *salloc*(1), *sbatch*(1)
