tarn(1)

# NAME

tarn - turn Linux GPU machines into a Slurm cluster, from one site file

# SYNOPSIS

*tarn* [*--state* _DIR_] [*--verbose*] _COMMAND_ [_ARGUMENTS_]

# DESCRIPTION

tarn sets up and runs a Slurm cluster from one YAML file, the site file, which
*tarn-site*(5) describes. Users run their jobs with Slurm's own commands.

; scripts/command-reference puts a section for each group of commands here.
@COMMANDS@

# OPTIONS

*--state* _DIR_
	The state directory of the cluster or rehearsal to act on. This option may
	stand before or after the command's name.

*--verbose*
	Show each program that tarn runs, on standard error. It may stand before or
	after the command's name, but not after the _COMMAND_ that *exec* runs.

*--help*
	Show a command's usage, with examples.

*--version*
	Show tarn's version.

# ENVIRONMENT

*TARN_STATE*
	The state directory, unless *--state* gives one. The default is _$XDG_STATE_HOME/tarn_ (usually
	_~/.local/state/tarn_), or _/var/lib/tarn_ for root.

*TARN_NO_CHECK*
	If this variable is not empty, sbatch, srun and salloc do not show the
	findings of *tarn check*.

# EXIT STATUS

tarn exits with 0 if all is well, 1 after a failure or if a check finds a
problem, and 2 after wrong usage. The *exec* commands exit as their command does.

# EXAMPLES

```
tarn up --personal
tarn exec -- srun hostname
tarn down

sudo tarn up site.yaml
sudo tarn node invite
sudo tarn apply --dry-run

sudo tarn rehearse start site.yaml
sudo tarn rehearse exec --user demo1 -- sbatch < job.sh
sudo tarn rehearse stop
```

# SEE ALSO

*tarn-site*(5), *sinteractive*(1), *sbatch*(1), *srun*(1)

The package installs the manual, with a tutorial, in _/usr/share/doc/tarn/docs_.
